"""Short regions, where a cheaper fork should beat every fixed setting. Also a pipeline whose threads spin."""

import functools
import os
from collections.abc import Iterator
from pathlib import Path

from bench.comparison import ALONE, ROW_LIMIT, TWO_AT_ONCE, Comparison, within
from bench.real_programs import Program
from bench.rows import MeanTarget, Plan, Row, Skipped
from bench.runner import Command, Runner

POISSON_STEPS = {60: 35000, 100: 15000, 140: 8000, 200: 5000}  # by edge, for a run of 0.5 to 1 s
POISSON_MEAN = MeanTarget("Poisson", 0.92)


def poisson(family: str, edge: int, runner: Runner) -> Command:
    return [runner.compile("bench/programs/poisson.c", family), str(edge), str(POISSON_STEPS[edge])]


def lulesh(_: Runner) -> Command:
    name = os.environ.get("BENCH_LULESH")
    if not name:
        raise Skipped("LULESH is not part of regul. Build it with OpenMP and without MPI, and set LULESH to the binary")
    if not (Path(name).is_file() and os.access(name, os.X_OK)):
        raise Skipped(f"{name} is not a program. Set LULESH to a built binary of LULESH")
    return [Path(name).resolve(), "-s", "10"]


def wavefront(runner: Runner) -> Command:
    return [runner.compile("tests/cases/wavefront.c")]


def rows(runner: Runner) -> Iterator[Row]:
    solvers = {f"Poisson, {edge * edge:,} unknowns, {family}": Program(functools.partial(poisson, family, edge))
               for edge in POISSON_STEPS for family in ("gcc", "clang")}
    comparison = Comparison(runner, {**solvers, "LULESH": Program(lulesh, rb"Final Origin Energy *= *\S+"),
                                     "wavefront": Program(wavefront)})

    def solver_plan(name: str) -> Plan:
        return comparison.plan(name, ALONE, within(ROW_LIMIT), [POISSON_MEAN])

    for name in solvers:
        yield Row(name, functools.partial(solver_plan, name))
    yield Row("LULESH -s 10", lambda: comparison.plan("LULESH", ALONE, within(0.85)))
    yield Row("a wavefront, two at once",
              lambda: comparison.plan("wavefront", TWO_AT_ONCE, [*within(1.5, "one thread"), *within(1, "default")]))
