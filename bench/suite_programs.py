"""Real programs in five scenarios, against every fixed setting."""

import functools
from collections.abc import Iterator

from bench.comparison import REGULATED, Comparison, Scenario, fixed_settings
from bench.paired import not_above
from bench.real_programs import PROGRAMS
from bench.rows import BenchError, Plan, Results, Row, Target, Verdict, time_within
from bench.runner import Runner

SCENARIOS = {"alone": Scenario(), "two at once": Scenario(2), "four at once": Scenario(4),
             "beside a busy process": Scenario(busy=True), "under a quota": Scenario(quota=True)}


def program_plan(comparison: Comparison, program: str, scenario: Scenario) -> Plan:
    plan = comparison.against_fixed_settings(program, scenario, 1.05)
    plan.targets.append(time_within(1.15, "default", "one thread"))
    plan.keep = comparison.measured
    return plan


def overall(comparison: Comparison, subject: str, rival: str | None) -> Target:
    def check(_: Results) -> Verdict:
        ratio = comparison.geometric_mean(subject, rival)
        if rival:
            return Verdict(ratio.value < 1, f"{subject} over {rival}: {ratio}, below 1")
        return not_above(ratio, 1.02, f"{subject} over each row's best")
    return check


def overall_plan(comparison: Comparison) -> Plan:
    if not comparison.measured:
        raise BenchError("none of the programs' rows was measured")
    targets = [overall(comparison, subject, rival) for subject in REGULATED for rival in [None, *fixed_settings()]]
    return Plan([], targets, note=f"over {len(comparison.measured)} rows")


def rows(runner: Runner) -> Iterator[Row]:
    comparison = Comparison(runner, PROGRAMS)
    for program in PROGRAMS:
        for name, scenario in SCENARIOS.items():
            yield Row(f"{program}, {name}", functools.partial(program_plan, comparison, program, scenario))
    yield Row("geometric means", functools.partial(overall_plan, comparison))
