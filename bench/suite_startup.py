"""What preloading regul adds to the start of a program that has no OpenMP."""

import functools
from collections.abc import Iterator

from bench.rows import Plan, Results, Row, Verdict, at_most, median
from bench.runner import Runner

STARTS = 500
LIMIT_MS = 0.5


def starts_quickly(results: Results) -> Verdict:
    added_ms = 1000 * (median(results["regul"]) - median(results["default"])) / STARTS
    return at_most(added_ms, LIMIT_MS, "milliseconds added to each start")


def startup_plan(runner: Runner, program: str) -> Plan:
    loop = ["sh", "-ec", f'i=0; while [ "$i" -lt {STARTS} ]; do {program}; i=$((i + 1)); done']
    library = runner.build / "lib/libregul.so"
    library.stat()  # the loader would only warn of a missing one, and the row would pass
    return Plan([runner.setting("default", loop),
                 runner.setting("regul", loop, {"LD_PRELOAD": str(library)})],
                [starts_quickly], note=f"{STARTS} starts of '{program}'")


def rows(runner: Runner) -> Iterator[Row]:
    for name, program in (("true", "/bin/true"), ("a shell", "/bin/bash -c :")):
        yield Row(f"the start of {name}", functools.partial(startup_plan, runner, program))
