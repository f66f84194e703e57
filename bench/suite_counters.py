"""What 'regul record' costs a program that keeps every core busy, and whether its memory grows."""

import functools
from collections.abc import Iterator

from bench.paired import paired_within
from bench.rows import Plan, Results, Row, Sample, Setting, Verdict, at_most, median, same_output
from bench.runner import Command, Runner

MAX_PERCENT = 1
MAX_GROWTH = 1.05
# Runs its arguments, and then prints its parent's peak KiB and CPU nanoseconds as the last line.
REPORTER = ["sh", "-ec", '"$@"; awk \'/^VmHWM/ { kib = $2 } FILENAME ~ /schedstat/ { ns += $1 } '
            'END { printf "%d %.0f", kib, ns }\' /proc/$PPID/status /proc/$PPID/task/*/schedstat', "sh"]


def recorded(runner: Runner, interval: str, command: Command, limit: float) -> Sample:
    sample = runner.time([runner.regul, "record", "--interval", interval, "--", *REPORTER, *command], limit)
    if not sample.cut_off:
        output, newline, report = sample.outputs[0].rpartition(b"\n")
        kib, cpu_ns = map(int, report.split())
        sample.outputs = [output + newline]
        sample.figures.update({"peak MiB": kib / 1024, "own CPU %": cpu_ns / 1e7 / sample.seconds})
    return sample


def takes_little_cpu(results: Results) -> Verdict:
    """Noise can hide a change of 1% in the elapsed time, so this also checks regul's own CPU time."""
    return at_most(median(results["regul"], "own CPU %"), MAX_PERCENT, "regul's own time, in percent of one CPU")


def cost_plan(runner: Runner) -> Plan:
    command: Command = [runner.compile("bench/programs/scales.c"), "200", "10000"]
    settings = [runner.setting("default", command),
                Setting("regul", functools.partial(recorded, runner, "10ms", command))]
    return Plan(settings, [takes_little_cpu, same_output([])],
                paired=[paired_within(1 + MAX_PERCENT / 100, "default")])


def stays_flat(results: Results) -> Verdict:
    growth = median(results["5 s"], "peak MiB") / median(results["0.5 s"], "peak MiB")
    return at_most(growth, MAX_GROWTH, "peak memory of the long run over the short one's")


def memory_plan(runner: Runner) -> Plan:
    settings = [Setting(f"{seconds} s", functools.partial(recorded, runner, "1ms", ["sleep", seconds]))
                for seconds in ("0.5", "5")]
    return Plan(settings, [stays_flat], ["peak MiB"], note="a reading every millisecond")


def rows(runner: Runner) -> Iterator[Row]:
    yield Row("counters recorded every 10 ms", functools.partial(cost_plan, runner))
    yield Row("counters recorded for ten times as long",
              functools.partial(memory_plan, runner.with_default_malloc()))
