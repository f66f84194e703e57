"""Two phases and a job, against an oracle that knows each phase's speedup and applies the same rule."""

import functools
from collections.abc import Iterator

from bench.paired import paired_within
from bench.phases import TwoPhases
from bench.rows import Plan, Row, Setting, figure_reaches, same_output
from bench.runner import Runner

MIN_GAIN = 0.7
POOR_LOOPS = {"triad": "a triad", "atomics": "shared atomics", "short": "short regions"}


def plan(runner: Runner, poor_loop: str) -> Plan:
    phases = TwoPhases(runner, poor_loop)
    speedups = phases.speedups()
    threads = [1 if speedup - 1 < MIN_GAIN else 2 for speedup in speedups]
    settings = [
        Setting("oracle", lambda limit: phases.oracle(limit, threads)),
        Setting("regul", lambda limit: phases.regulated(limit, "--min-gain", str(MIN_GAIN))),
        Setting("no job", phases.alone),
        Setting("nice -n19", lambda limit: phases.beside_job(limit, "nice", "-n19"), rival=True),
        Setting("chrt --idle", lambda limit: phases.beside_job(limit, "chrt", "--idle", "0"), rival=True)]
    return Plan(settings, [figure_reaches(0.9, "job", "oracle"), same_output([], "no job")], figures=["job"],
                paired=[paired_within(1.03, "oracle")],
                note=f"speedups {speedups[0]:.2f} and {speedups[1]:.2f}, "
                     f"so the oracle uses {threads[0]} and {threads[1]} threads")


def rows(runner: Runner) -> Iterator[Row]:
    for poor_loop, description in POOR_LOOPS.items():
        yield Row(f"two phases and a job, {description}", functools.partial(plan, runner, poor_loop))
