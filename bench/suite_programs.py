"""Real programs in five situations, against every fixed setting."""

import functools
from collections.abc import Iterator

from bench.contest import REGULATED, Contest, Situation, fixed_settings
from bench.paired import not_above
from bench.real_programs import PROGRAMS
from bench.rows import BenchError, Plan, Results, Row, Target, Verdict, time_within
from bench.workshop import Workshop

SITUATIONS = {"alone": Situation(), "two at once": Situation(2), "four at once": Situation(4),
              "beside a busy process": Situation(busy=True), "under a quota": Situation(quota=True)}


def program_plan(contest: Contest, program: str, situation: Situation) -> Plan:
    plan = contest.against_fixed_settings(program, situation, 1.05)
    plan.targets.append(time_within(1.15, "default", "one thread"))
    plan.keep = contest.measured
    return plan


def overall(contest: Contest, subject: str, rival: str | None) -> Target:
    def judge(_: Results) -> Verdict:
        ratio = contest.geometric_mean(subject, rival)
        if rival:
            return Verdict(ratio.value < 1, f"{subject} over {rival}: {ratio}, below 1")
        return not_above(ratio, 1.02, f"{subject} over each row's best")
    return judge


def overall_plan(contest: Contest) -> Plan:
    if not contest.measured:
        raise BenchError("none of the programs' rows was measured")
    return Plan([], [overall(contest, subject, rival) for subject in REGULATED for rival in [None, *fixed_settings()]],
                note=f"over {len(contest.measured)} rows")


def rows(workshop: Workshop) -> Iterator[Row]:
    contest = Contest(workshop, PROGRAMS)
    for program in PROGRAMS:
        for name, situation in SITUATIONS.items():
            yield Row(f"{program}, {name}", functools.partial(program_plan, contest, program, situation))
    yield Row("geometric means", functools.partial(overall_plan, contest))
