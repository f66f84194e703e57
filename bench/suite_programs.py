"""Real programs in five scenarios, against every fixed setting."""

import functools
from collections.abc import Iterator

from bench.comparison import ALONE, TWO_AT_ONCE, Comparison, Scenario
from bench.real_programs import PROGRAMS
from bench.rows import Row
from bench.runner import Runner

SCENARIOS = {"alone": ALONE, "two at once": TWO_AT_ONCE, "four at once": Scenario(4),
             "beside a busy process": Scenario(busy=True), "under a quota": Scenario(quota=True)}


def rows(runner: Runner) -> Iterator[Row]:
    comparison = Comparison(runner, PROGRAMS)
    for program in PROGRAMS:
        for name, scenario in SCENARIOS.items():
            yield Row(f"{program}, {name}", functools.partial(comparison.real_program_plan, program, scenario))
