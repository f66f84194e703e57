"""Records real MPI programs, with Open MPI and with MPICH."""

import shlex
from collections import Counter

import pytest
from recording import FLAVOURS, check_planted_waits, events, mpi_program, mpirun, record, waits_of
from support import REGUL, ROOT, run
from traces import figures, report_of

pytestmark = pytest.mark.parametrize("flavour", FLAVOURS)
SOLVER = str(ROOT / "bench/programs/cg.c")


@pytest.mark.alone
def test_each_planted_wait_is_found_at_its_path_and_rank(tmp_path, flavour):
    launcher = mpirun(flavour, 3)
    found, _ = record(tmp_path, "--trace", mpi_program("planted/mpi.c", flavour), launcher=launcher)
    assert [(profile["rank"], profile["ranks"], profile["clock"]) for profile in found] == [
        (rank, 3, None) for rank in range(3)]
    check_planted_waits(tmp_path, 3)


def test_every_kind_of_call_on_every_kind_of_communicator(tmp_path, flavour):
    launcher = mpirun(flavour, 4)
    found, done = record(tmp_path, "--trace", mpi_program("mpi/calls.c", flavour), launcher=launcher)
    assert done.stdout == "ok\n"
    counts = Counter(name for name, *_ in events(tmp_path))
    messages = 4 * (5 * 13 + 1)
    assert counts["MPI_SEND"] + counts["MPI_ISEND"] == counts["MPI_RECV"] + counts["MPI_IRECV"] == messages
    assert counts["MPI_ISEND"] == counts["MPI_ISEND_COMPLETE"] and counts["MPI_REQUEST_CANCELLED"] == 4 * 5
    assert counts["NON_BLOCKING_COLLECTIVE_COMPLETE"] == 4 * 6 * 2
    for profile in found:
        assert profile.total("/main/ring/*", "sent_bytes") == 5 * 13 * 4
        assert profile.total("/main/collectives/MPI_Gatherv", "visits") == 5
    report = report_of(tmp_path)
    assert report["notes"] == []
    assert [process["coordinates"][:2] for process in report["processes"]] == [[0, 0], [0, 1], [1, 0], [1, 1]]


@pytest.mark.parametrize("binding", [1, 2, 3])
@pytest.mark.alone
def test_fortran_callers(tmp_path, flavour, binding):
    launcher = mpirun(flavour, 2)
    program = mpi_program("mpi/late.f90", flavour, "-cpp", f"-DBINDING={binding}", "-w")
    found, _ = record(tmp_path, "--trace", program, launcher=launcher)
    waits = {(metric, *path.split("/")[-2:], rank): ms for (metric, path, rank), ms in waits_of(tmp_path).items()}
    assert waits == pytest.approx({("late_sender", "waits::late_sender", "MPI_Wait", 0): 300,
                                   ("wait_at_nxn", "waits::wait_at_nxn", "MPI_Allreduce", 0): 300}, rel=0.1)
    assert [profile.total("*/MPI_Barrier", "visits") for profile in found] == [2, 2]


def test_a_hybrid_program_is_regulated_in_each_rank(tmp_path, flavour):
    launcher = mpirun(flavour, 2)
    solver, env = [mpi_program(SOLVER, flavour), 12, 20], {"OMP_NUM_THREADS": 2}
    plain = run([*launcher, *solver], env)
    found, done = record(tmp_path, "--trace", "--cores", 1, *solver, launcher=launcher, env=env)
    assert done.stdout == plain.stdout != "" and len(found) == 2
    for profile in found:
        assert {(region["name"], region["team"], region["cores"]) for region in profile["regions"]} == {
            (name, 2, 1) for name in ("multiply", "dot", "combine")}
        assert profile.total("/main/solve/multiply/exchange_halos/MPI_Waitall", "visits") == 20
    assert events(tmp_path) and report_of(tmp_path)["notes"] == []


def test_a_job_of_which_one_rank_records_runs_to_its_end(tmp_path, flavour):
    launcher = mpirun(flavour, 1)
    program = mpi_program("mpi/calls.c", flavour)
    done = run([*launcher, REGUL, "run", "--out", tmp_path, program, ":", "-n", 3, program])
    assert (done.returncode, done.stdout) == (0, "ok\n"), done.stderr
    report = report_of(tmp_path)
    assert report["partial"] and any("not corrected" in note for note in report["notes"])


def test_a_second_launch_leaves_the_first_run_alone(tmp_path, flavour):
    launcher = mpirun(flavour, 2)
    solver = [mpi_program(SOLVER, flavour), 8, 2]
    first, _ = record(tmp_path, *solver, launcher=launcher)
    done = run([*launcher, REGUL, "run", "--out", tmp_path, *solver])
    assert done.returncode != 0 and str(tmp_path) in done.stderr and done.stdout.count("e+") == 0
    assert len(first) == len(list(tmp_path.glob("parts/*"))) == 2


def test_a_script_launches_several_jobs_in_one_run(tmp_path, flavour):
    def launch(ranks, *words):
        return shlex.join(map(str, [*mpirun(flavour, ranks), *words]))

    late, calls = mpi_program("mpi/late.f90", flavour, "-cpp", "-DBINDING=2", "-w"), mpi_program("mpi/calls.c", flavour)
    record(tmp_path / "twice", "--trace", "sh", "-ec", f"{launch(2, late)}; {launch(2, late)}")
    report = report_of(tmp_path / "twice")
    waiters = [report["processes"][thread]["rank"] for (_, _, thread), ms in figures(report, "late_sender").items()
               if ms > 100]
    assert waiters == [0, 0]
    partly = launch(1, calls, ":", "-n", 3, "env", "-u", "LD_PRELOAD", calls)
    _, done = record(tmp_path / "partly", "sh", "-ec", f"{launch(4, calls)}; {partly}; {partly}")
    assert done.stdout == "ok\n" * 3
