"""What profiles and traces cost a hybrid solver."""

import functools
from collections.abc import Iterator

from bench.paired import paired_within
from bench.rows import Plan, Row, same_output
from bench.runner import Runner

MPIRUN = ["mpirun.openmpi", "--allow-run-as-root", "--bind-to", "none", "--oversubscribe", "--mca", "pml", "ob1",
          "--mca", "btl", "self,vader"]
SHAPES = {"two ranks of one thread": (2, 1), "one rank of two threads": (1, 2)}


def plan(runner: Runner, ranks: int, threads: int) -> Plan:
    solver = [str(runner.compile("bench/programs/cg.c", "mpicc.openmpi")), "40", str(6000 * threads)]
    commands = {"default": solver,
                "profile": runner.regulated(solver, "--out", "run"),
                "trace": runner.regulated(solver, "--out", "run", "--trace")}
    return Plan([runner.setting(name, [*MPIRUN, "-n", str(ranks), *command], {"OMP_NUM_THREADS": str(threads)})
                 for name, command in commands.items()],
                [same_output([], subjects=["profile", "trace"])],
                paired=[paired_within(1.02, "default", subject="profile"),
                        paired_within(1.05, "default", subject="trace")],
                note="from the launch until the run directory is finished")


def rows(runner: Runner) -> Iterator[Row]:
    for name, shape in SHAPES.items():
        yield Row(f"recording a solver on {name}", functools.partial(plan, runner, *shape))
