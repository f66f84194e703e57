"""Each estimator's speedup against the measured one, region by region.

ACCURACY_PROGRAMS names more programs to check, separated by colons, which GCC must have built. Every run of
one must print something that matches the regular expression in ACCURACY_EXPECT."""

import functools
import json
import os
import re
import statistics
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bench.rows import BenchError, Plan, Results, Row, Sample, Setting, Target, Verdict, outputs, same_output
from bench.runner import MAX_RUN_SECONDS, Runner, finished

MAX_ERROR_PERCENT = 10
FED_EVENT = "sde:::simulated::BYTES"
ONE_THREAD, FOLDED = "one thread", "folded"  # what a speedup is measured against. regul's refer to the second


@dataclass
class Estimator:
    label: str
    name: str  # as --estimator takes it
    env: Mapping[str, str] = field(default_factory=dict)
    held_to_target: bool = True
    options: tuple[str, ...] = ()


@dataclass
class Estimate:
    """A line of bench/programs/print_estimates.c."""
    offset: str
    speedup: float
    predicted: bool
    seconds: float


def calibrate(runner: Runner, program: str, *options: str) -> dict[str, str] | None:
    """Returns the variables under which regul finds the new model, or None if no event was usable."""
    folder = runner.folder / f"{program}-model"
    env = {"XDG_DATA_HOME": str(folder)}
    command = [str(runner.regul.with_name(program)), "calibrate", "--quick", *options]
    print(finished(runner.time(command, MAX_RUN_SECONDS, env), "calibration").outputs[0].decode())
    return env if json.loads((folder / "regul/model.json").read_text())["counter"] else None


def supported_estimators(runner: Runner) -> list[Estimator]:
    doctor = json.loads(runner.time([runner.regul, "doctor", "--json"], MAX_RUN_SECONDS).outputs[0])
    env = calibrate(runner, "regul") if doctor["checks"]["counters"]["facts"]["events"] else None
    if not env:
        print("  This machine supports no model on hardware counters.")
    # The probe may spend more on trials while a job waits. This job sleeps, so it disturbs nothing.
    waiting = Estimator("probe, with job", "probe", options=("--fill", "sleep 1000", "--fill-end", "kill"))
    return [Estimator("probe", "probe"), waiting, *([Estimator("model", "model", env)] if env else [])]


def simulated_estimator(runner: Runner) -> Estimator:
    env = calibrate(runner, "regul-fed", "--event", FED_EVENT, "--force")
    if not env:
        raise BenchError("the simulated counter gave no model")
    return Estimator("simulated model", "model", env, held_to_target=False)


def mean_error(speedups: list[float], measured: float) -> float:
    return statistics.fmean(100 * abs(speedup / measured - 1) for speedup in speedups)


class AccuracyCheck:
    """Runs one program. A sample has a figure for each region, by its offset: seconds, or an estimate."""

    def __init__(self, runner: Runner, program: Path) -> None:
        self.runner = runner
        self.program = program
        self.names: dict[str, str] = {}

    def timed(self, env: Mapping[str, str], limit: float) -> Sample:
        with tempfile.NamedTemporaryFile("r") as times:
            timer = {"LD_PRELOAD": str(self.runner.build / "bench/region_timer.so"), "REGION_TIMES": times.name}
            sample = self.runner.time([self.program], limit, {**env, **timer})
            sample.figures = {offset: float(seconds) for offset, seconds in map(str.split, times)}
        return sample

    def regulated(self, options: list[str], env: Mapping[str, str], limit: float) -> tuple[Sample, list[Estimate]]:
        with self.runner.with_region_stats([self.program], *options) as (command, stats):
            sample = self.runner.time(command, limit, env)
            lines = self.runner.time([self.runner.build / "bench/print_estimates", stats], limit).outputs[0]
        estimates = []
        for line in lines.decode().splitlines():
            offset, speedup, basis, seconds, self.names[offset] = line.split(maxsplit=4)
            estimates.append(Estimate(offset, float(speedup), basis == "predicted", float(seconds)))
        return sample, estimates

    def folded(self, limit: float) -> Sample:
        sample, estimates = self.regulated(["--cores", "1"], {}, limit)
        sample.figures = {each.offset: each.seconds for each in estimates}
        return sample

    def estimated(self, estimator: Estimator, limit: float) -> Sample:
        sample, estimates = self.regulated(["--estimator", estimator.name, *estimator.options], estimator.env, limit)
        sample.figures = {each.offset: each.speedup for each in estimates
                          if each.speedup > 0 and (each.predicted or estimator.name != "model")}
        return sample

    def accuracy(self, estimator: Estimator, base: str, results: Results) -> Verdict:
        """The target applies to medians, since the true speedup varies between runs on a shared host. In the table,
        "noise" is the error of a single measurement, and "one run" is the error of a single estimate."""
        lines = [f"{'region':<18} seconds measured noise estimated error one run  runs"]
        errors, single_errors, weights = [], [], []
        rounds = list(zip(results[base], results["default"]))
        for offset in results["default"][0].figures:
            pairs = [(one.figures[offset], every.figures[offset]) for one, every in rounds
                     if offset in one.figures and offset in every.figures]
            if not pairs:
                continue
            measured = statistics.median(one / every for one, every in pairs)
            seconds = statistics.median(every for _, every in pairs)
            estimates = [run.figures[offset] for run in results[estimator.label] if offset in run.figures]
            noise = mean_error([one / every for one, every in pairs], measured)
            line = f"{self.names.get(offset, offset):<18.18}{seconds:>8.3f}{measured:>9.2f}{noise:>5.0f}%"
            if not estimates:
                lines.append(f"{line} not estimated")
                continue
            estimated = statistics.median(estimates)
            errors.append(mean_error([estimated], measured))
            single_errors.append(mean_error(estimates, measured))
            weights.append(seconds)
            lines.append(f"{line}{estimated:>10.2f}{errors[-1]:>5.0f}%{single_errors[-1]:>7.0f}%"
                         f"{len(estimates):>6}")
        table = "".join(f"\n        {line}" for line in lines)
        label, held = f"{estimator.label}, against {base}", estimator.held_to_target and base == FOLDED
        if not errors:
            return Verdict.of(False, f"{label}: no region was estimated{table}")
        error = statistics.fmean(errors)
        target = f"at most {MAX_ERROR_PERCENT}%" if held else "only reported"
        return Verdict.of(error <= MAX_ERROR_PERCENT or not held,
                          f"{label}: mean error {error:.1f}% over {len(errors)} of {len(lines) - 1} "
                          f"regions, {target}\n        weighted by time {statistics.fmean(errors, weights):.1f}%, "
                          f"of one run {statistics.fmean(single_errors):.1f}%{table}")

    def plan(self, estimators: list[Estimator], bases: list[str], output_checks: list[Target]) -> Plan:
        runs: dict[str, Callable[[float], Sample]] = {
            "default": functools.partial(self.timed, {}), FOLDED: self.folded,
            ONE_THREAD: functools.partial(self.timed, {"OMP_NUM_THREADS": "1"})}
        settings = [*(Setting(name, runs[name]) for name in ["default", *bases]),
                    *(Setting(each.label, functools.partial(self.estimated, each)) for each in estimators)]
        accuracies: list[Target] = [functools.partial(self.accuracy, each, base)
                                    for each in estimators for base in bases]
        return Plan(settings, accuracies + output_checks)


def verifies(results: Results) -> Verdict:
    expected = os.environ.get("ACCURACY_EXPECT")
    if not expected:
        return Verdict.of(True, "output: not checked, since ACCURACY_EXPECT is not set")
    met = all(re.search(expected.encode(), output) for runs in results.values() for output in outputs(runs))
    return Verdict.of(met, f"output: {'every' if met else 'not every'} run matches '{expected}'")


def rows(runner: Runner) -> Iterator[Row]:
    supported = functools.cache(lambda: supported_estimators(runner))

    def kernels_plan() -> Plan:
        estimators = [*supported(), simulated_estimator(runner)]
        check = AccuracyCheck(runner, runner.build / "bench/unseen_kernels")
        same = same_output([], subjects=[each.label for each in estimators])
        return check.plan(estimators, [FOLDED, ONE_THREAD], [same])

    def program_plan(program: Path) -> Plan:
        return AccuracyCheck(runner, program).plan(supported(), [FOLDED, ONE_THREAD], [verifies])

    yield Row("estimates for kernels that calibration never ran", kernels_plan)
    for path in filter(None, os.environ.get("ACCURACY_PROGRAMS", "").split(":")):
        yield Row(f"estimates for {Path(path).name}", functools.partial(program_plan, Path(path).resolve()))
