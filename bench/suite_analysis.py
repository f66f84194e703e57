"""The speed and the memory of regul report, on generated traces of a hybrid solver."""

import functools
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.rows import Plan, Results, Row, Sample, Setting, Verdict, at_most, median, values
from bench.runner import Runner

MIN_MILLIONS_A_SECOND = 5
MAX_MIB = 1024
PAGE_NOISE = 1.02  # how far two runs' peaks differ on one trace


def analysis_of(runner: Runner, name: str, ranks: int, threads: int, steps: int) -> Setting:
    folder = Path(tempfile.mkdtemp(dir=runner.folder))
    runner.call([runner.build / "bench/ring_trace", folder / "trace",
                 *map(str, (ranks, threads, steps))])

    def run(limit: float) -> Sample:
        sample = runner.time(["time", "--format", "%M", "--output", folder / "peak",
                              runner.regul, "report", "--json", folder / "trace"], limit)
        if not sample.cut_off:
            millions = json.loads(sample.outputs.pop())["events"] / 1e6
            sample.figures.update({"million events": millions, "million a second": millions / sample.seconds,
                                   "MiB": int((folder / "peak").read_text()) / 1024})
        return sample
    return Setting(name, run)


def fast_enough(results: Results) -> Verdict:
    rate = min(median(samples, "million a second") for samples in results.values())
    return Verdict.of(rate >= MIN_MILLIONS_A_SECOND,
                      f"million events a second: {rate:.2f}, at least {MIN_MILLIONS_A_SECOND}")


def small_enough(results: Results) -> Verdict:
    return at_most(max(max(values(samples, "MiB")) for samples in results.values()), MAX_MIB, "MiB at the peak")


def does_not_grow(results: Results) -> Verdict:
    return at_most(median(results["ten times"], "MiB") / median(results["short"], "MiB"), PAGE_NOISE,
                   "memory for ten times the events")


def speed_plan(runner: Runner) -> Plan:
    return Plan([analysis_of(runner, "hybrid", 64, 4, 3000), analysis_of(runner, "one thread", 64, 1, 5000)],
                [fast_enough], ["million events", "million a second"], "64 ranks, analysed by one process")


def memory_plan(runner: Runner) -> Plan:
    return Plan([analysis_of(runner, "short", 2048, 2, 100), analysis_of(runner, "ten times", 2048, 2, 1000)],
                [small_enough, does_not_grow], ["million events", "MiB"], "2,048 ranks of two threads")


def rows(runner: Runner) -> Iterator[Row]:
    yield Row("the speed of the analysis", functools.partial(speed_plan, runner))
    yield Row("the memory of the analysis", functools.partial(memory_plan, runner.with_default_malloc()))
