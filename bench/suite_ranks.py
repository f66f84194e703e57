"""Two MPI ranks on two cores: what balancing gains where they are uneven, and what it costs where they are not."""

import functools
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from bench.field_programs import water_box
from bench.paired import paired_within
from bench.rows import Plan, Row, Sample, Setting, Skipped, same_output
from bench.runner import MAX_RUN_SECONDS, Command, Runner, finished, on_two_cpus

LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", "--allow-run-as-root", "--mca", "pml", "ob1", "--mca", "btl", "self,vader",
                "-H", "localhost:2", "-n", "2"],
    "mpich": ["env", "UCX_TLS=self,sm", "mpirun.mpich", "-n", "2"],
}
ONE_THREAD_A_RANK = "one thread a rank"


def require(program: str) -> None:
    if not shutil.which(program):
        raise Skipped(f"{program} is not installed. Run 'make deps bench'")


def compile_for(runner: Runner, source: str, mpi: str) -> Path:
    require(f"mpicc.{mpi}")
    return runner.compile(source, f"mpicc.{mpi}")


def setting(runner: Runner, mpi: str, name: str, command: Command, env: Mapping[str, str] | None = None,
            binding: str = "none") -> Setting:
    def run(limit: float) -> Sample:
        with on_two_cpus():
            return runner.time([*LAUNCHERS[mpi], "--bind-to", binding, *command], limit, env)
    return Setting(name, run)


def dlb_setting(runner: Runner, mpi: str, command: Command) -> Setting | None:
    """DLB needs ranks that are bound and that yield when they wait, and libomp, which can run GCC's programs too."""
    library = Path(os.environ.get("BENCH_DLB", ""), mpi, "lib/libdlb_mpi.so")
    if not os.environ.get("BENCH_DLB") or not library.exists():
        return None
    preloaded = ["env", f"LD_PRELOAD={library} libomp.so.5", *command]
    return setting(runner, mpi, "DLB", preloaded, binding="core", env={
        "OMP_WAIT_POLICY": "passive", "OMPI_MCA_mpi_yield_when_idle": "1",
        "DLB_ARGS": "--lewi --lewi-affinity=mask --ompt --lewi-ompt=borrow --quiet"})


def balancing_plan(runner: Runner, mpi: str, command: Command, limit: float, against_dlb: bool) -> Plan:
    settings = [setting(runner, mpi, "regul", runner.regulated(command)),
                setting(runner, mpi, ONE_THREAD_A_RANK, command, {"OMP_NUM_THREADS": "1"})]
    targets = [paired_within(limit, ONE_THREAD_A_RANK)]
    if against_dlb and (dlb := dlb_setting(runner, mpi, command)):
        settings.append(dlb)
        targets.append(paired_within(1, "DLB"))
    default = setting(runner, mpi, "default", command, {"OMP_WAIT_POLICY": "passive"})
    reference = [finished(default.run(MAX_RUN_SECONDS), "default") for _ in range(2)]
    return Plan(settings, [same_output(reference)], paired=targets)


def uneven_plan(runner: Runner, mpi: str, words: list[str], limit: float) -> Plan:
    command: Command = [compile_for(runner, "tests/cases/mpi/uneven_ranks.c", mpi), *words]
    return balancing_plan(runner, mpi, command, limit, against_dlb=limit < 1)


def gromacs_plan(runner: Runner) -> Plan:
    """One rank computes the long-range forces, and has far less to do than the other."""
    require("gmx_mpi")
    script = 'gmx_mpi -quiet mdrun -npme 1 -pin off -reprod -s "$0" && { [ "$OMPI_COMM_WORLD_RANK" = 1 ] || ' \
             'sha256sum confout.gro; }'
    threads = 'export OMP_NUM_THREADS="${OMP_NUM_THREADS:-2}"'  # or GROMACS would divide the cores itself
    command: Command = ["sh", "-c", f"{threads}; {script}", water_box(runner, "3.5")]
    return balancing_plan(runner, "openmpi", command, 1, against_dlb=False)


def message_plan(runner: Runner, mpi: str, words: list[str]) -> Plan:
    """The time is the one that the program prints."""
    command: Command = [compile_for(runner, "bench/programs/ping_pong.c", mpi), *words]

    def timed_by_itself(name: str, launched: Command) -> Setting:
        def run(limit: float) -> Sample:
            sample = finished(setting(runner, mpi, name, launched).run(limit), name)
            sample.seconds = float(sample.outputs[0])
            return sample
        return Setting(name, run)

    return Plan([timed_by_itself("regul", runner.regulated(command)), timed_by_itself("default", command)], [],
                paired=[paired_within(1.05, "default")])


def rows(runner: Runner) -> Iterator[Row]:
    for mpi in LAUNCHERS:
        for name, words, limit in (("uneven ranks", ["60"], 0.75), ("uneven ranks, moving", ["60", "moving"], 0.75),
                                   ("even ranks", ["120", "even"], 1.02)):
            yield Row(f"{name}, {mpi}", functools.partial(uneven_plan, runner, mpi, words, limit))
        for name, words in (("ping-pong of 8 bytes", ["300000", "8"]), ("ping-pong of 4 MiB", ["300", "4194304"]),
                            ("sum of 8 bytes", ["300000", "8", "reduce"])):
            yield Row(f"{name}, {mpi}", functools.partial(message_plan, runner, mpi, words))
    yield Row("GROMACS with a rank for PME", functools.partial(gromacs_plan, runner))
