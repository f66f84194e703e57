"""Two phases and a job, against an oracle that knows each phase's speedup and applies the same rule."""

import functools
from collections.abc import Iterator

from bench.paired import paired_within
from bench.phases import TwoPhases
from bench.rows import Plan, Results, Row, Setting, Verdict, at_least, at_most, same_output, values
from bench.runner import MAX_RUN_SECONDS, Runner

MIN_GAIN = 0.7
POOR_LOOPS = {"triad": "a triad", "atomics": "shared atomics", "short": "short regions",
              "wandering": "a speedup that wanders"}


def total(results: Results, setting: str, figure: str = "seconds") -> float:
    return sum(values(results[setting], figure))


def no_slow_run(results: Results) -> Verdict:
    ratios = [own.seconds / oracle.seconds for own, oracle in zip(results["regul"], results["oracle"], strict=True)]
    return at_most(max(ratios), 1.1, "the slowest run over the oracle's")


def work_recovered(results: Results) -> Verdict:
    """An oracle that keeps both cores gives its job no work to compare with."""
    gained = total(results, "regul", "job") + total(results, "oracle") - total(results, "regul")
    oracles = total(results, "oracle", "job")
    if not oracles:
        return Verdict.of(True, "the oracle lent nothing")
    return at_least(gained / oracles, 0.9, "the job's work and the time saved, over the oracle job's work")


def worth_by_the_rule(results: Results) -> Verdict:
    """--min-gain says that a second of the job is worth that much of the program's work. At a speedup of exactly
    1 + MIN_GAIN, lending and not lending therefore get the same done in a second."""
    def work_a_second(setting: str) -> float:
        work = total(results, "oracle", "serial") + MIN_GAIN * total(results, setting, "job")
        return work / total(results, setting)

    return at_least(work_a_second("regul") / work_a_second("oracle"), 0.97, "work a second, over the oracle's")


def plan(runner: Runner, poor_loop: str) -> Plan:
    phases = TwoPhases(runner, poor_loop)
    settings = [
        Setting("oracle", lambda limit: phases.oracle(limit, MIN_GAIN)),
        Setting("regul", lambda limit: phases.regulated(limit, "--min-gain", str(MIN_GAIN), "--no-remember")),
        Setting("nice -n19", lambda limit: phases.beside_job(limit, "nice", "-n19"), rival=True),
        Setting("chrt --idle", lambda limit: phases.beside_job(limit, "chrt", "--idle", "0"), rival=True)]
    targets = [worth_by_the_rule, same_output([phases.alone(MAX_RUN_SECONDS)])]
    if poor_loop == "wandering":  # either choice is right, and they take very different times
        return Plan(settings, targets, figures=["job"])
    return Plan(settings, [no_slow_run, work_recovered, *targets], figures=["job"],
                paired=[paired_within(1.03, "oracle")])


def rows(runner: Runner) -> Iterator[Row]:
    for poor_loop, description in POOR_LOOPS.items():
        yield Row(f"two phases and a job, {description}", functools.partial(plan, runner, poor_loop))
