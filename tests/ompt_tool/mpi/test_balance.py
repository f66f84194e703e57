"""Ranks that wait in MPI sleep, and lend their cores. The launches keep to two CPUs."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest
from daemons import Daemon, leave_nothing, submit  # noqa: F401
from recording import FLAVOURS, mpi_program, mpirun
from support import REGUL, build, run, started, wait_until
from traces import report_of

pytestmark = pytest.mark.parametrize("flavour", FLAVOURS)
CPUS = sorted(os.sched_getaffinity(0))[:2]
TWO_CPUS = ["taskset", "-c", ",".join(map(str, CPUS))]


def launch(flavour, ranks, *words, **options):
    done = run([*TWO_CPUS, *mpirun(flavour, ranks), *words], **options)
    assert done.returncode == 0, done.stderr
    return done


def summary_of(done):
    [line] = [line for line in done.stderr.splitlines() if line.startswith("{")]
    return json.loads(line)


def uneven(flavour, *words):
    return [build("mpi/uneven_ranks.c", flavour), *words]


def claimed_cores(daemon):
    return sorted(cores for name, cores in daemon.metrics().items() if name.startswith("regul_program_cores"))


def shared_files():
    return list(Path(os.environ["XDG_RUNTIME_DIR"]).glob("regul/regul-ranks-*"))


@pytest.mark.alone
@pytest.mark.parametrize("recorded", [False, True])
def test_a_rank_sleeps_in_every_kind_of_blocking_call(tmp_path, flavour, recorded):
    options = ["--out", tmp_path] if recorded else []
    assert launch(flavour, 2, REGUL, "run", *options, mpi_program("mpi/sleeping.c", flavour)).stdout == ""


@pytest.mark.alone
def test_without_balancing_it_spins(flavour):
    spun = launch(flavour, 2, REGUL, "run", "--no-balance", mpi_program("mpi/sleeping.c", flavour)).stdout.split()
    assert len(spun) > 20


@pytest.mark.parametrize("binding", [1, 2, 3])
def test_fortran_callers_sleep_too(flavour, binding):
    program = mpi_program("mpi/late.f90", flavour, "-cpp", f"-DBINDING={binding}", "-w")
    assert summary_of(launch(flavour, 2, REGUL, "run", "--json", program))["balance"]["lent_core_seconds"] > 0.35


def test_sleeping_holds_up_nobody_and_keeps_the_order_of_messages(flavour):
    assert launch(flavour, 3, REGUL, "run", mpi_program("mpi/ordering.c", flavour)).stdout == "ok\n"


@pytest.mark.parametrize("source", ["mpi/ordering.c", "mpi/sleeping.c"])
def test_some_ranks_may_run_without_regul(flavour, source):
    program = mpi_program(source, flavour)
    done = launch(flavour, 1, REGUL, "run", "--json", program, ":", "-n", 1, program,
                  ":", "-n", 1, REGUL, "run", program)
    assert summary_of(done)["balance"]["ranks"] == 2
    assert shared_files() == []


def test_errors_are_the_same_as_without_regul(flavour):
    program = mpi_program("mpi/errors.c", flavour)
    assert launch(flavour, 2, REGUL, "run", program).stdout == launch(flavour, 2, program).stdout != ""


@pytest.mark.alone
def test_a_rank_stays_awake_while_another_needs_it(flavour):
    done = launch(flavour, 2, REGUL, "run", "--json", mpi_program("mpi/served.c", flavour))
    window, stream = map(int, done.stdout.split())
    assert window < 500 and stream < 500
    assert not any("could not be matched" in note for note in summary_of(done)["notes"])


def test_a_failure_of_regul_within_a_rank_does_not_end_the_launch(flavour):
    program = shlex.join(map(str, uneven(flavour, 1)))
    assert launch(flavour, 2, "sh", "-c", f"{REGUL} run --no-such-option true || {program}").stdout != ""


def test_every_kind_of_communicator(flavour):
    assert launch(flavour, 4, REGUL, "run", mpi_program("mpi/calls.c", flavour)).stdout == "ok\n"


def test_a_long_region_unfolds_and_folds_again(tmp_path, flavour):
    done = launch(flavour, 2, REGUL, "run", mpi_program("mpi/long_region.c", flavour), tmp_path / "stage")
    own, both = 1 << CPUS[0], 1 << CPUS[0] | 1 << CPUS[1]
    assert [int(word, 16) for word in done.stdout.split()] == [own, both, own]


def test_a_killed_rank_leaves_its_core_and_no_file(tmp_path, flavour):
    """The shell outlives the rank, so that the launcher does not end the other."""
    words = shlex.join(map(str, [REGUL, "run", mpi_program("mpi/long_region.c", flavour), tmp_path / "stage", "die"]))
    script = f"{words}; until [ -e {tmp_path}/end ]; do sleep 0.1; done"
    with open(tmp_path / "out", "w") as out, \
            started([*TWO_CPUS, *mpirun(flavour, 2), "sh", "-c", script], stdout=out) as launcher:
        try:
            wait_until(lambda: len((tmp_path / "out").read_text().split()) >= 2, 30)
            assert int((tmp_path / "out").read_text().split()[1], 16) == 1 << CPUS[0] | 1 << CPUS[1]
            assert shared_files() == []
        finally:
            (tmp_path / "end").touch()
            launcher.wait(30)


def test_the_file_of_a_launch_that_died_as_it_started_is_removed(flavour):
    stale = Path(os.environ["XDG_RUNTIME_DIR"], "regul/regul-ranks-0")
    stale.parent.mkdir(0o700, exist_ok=True)
    stale.touch(0o600)
    os.utime(stale, (0, 0))
    launch(flavour, 2, REGUL, "run", *uneven(flavour, 1))
    assert shared_files() == []


def test_two_launches_do_not_meet(flavour):
    words = shlex.join(map(str, [*TWO_CPUS, *mpirun(flavour, 2), REGUL, "run", "--json", *uneven(flavour, 5)]))
    done = run(["sh", "-c", f"TMPDIR=$(mktemp -d -p $HOME) {words} & {words}; wait"])
    summaries = [json.loads(line) for line in done.stderr.splitlines() if line.startswith("{")]
    assert [(summary["balance"]["ranks"], summary["notes"]) for summary in summaries] == [(2, [])] * 2


@pytest.mark.parametrize("words", [[10], [10, "moving"]])
def test_one_summary_has_all_ranks_and_the_answer_is_the_same(flavour, words):
    plain = launch(flavour, 2, *uneven(flavour, *words), env={"OMP_WAIT_POLICY": "passive"})
    done = launch(flavour, 2, REGUL, "run", "--json", *uneven(flavour, *words))
    assert done.stdout == plain.stdout != ""
    summary = summary_of(done)
    [region], balance = summary["regions"], summary["balance"]
    assert (region["calls"], region["team"], region["reason"]) == (200, 2, "ranks")
    assert (balance["ranks"], balance["bound"], balance["advice"]) == (2, False, "")
    assert 0 < balance["saved_seconds"] <= balance["borrowed_core_seconds"] * 1.01 < 2 * summary["seconds"]
    assert summary["estimate"]["unknown_seconds"] == pytest.approx(region["seconds"], rel=0.01)


def test_bound_ranks_keep_their_cpus_and_the_summary_says_what_that_cost(flavour):
    first, second = (["taskset", "-c", cpu, REGUL, "run", *uneven(flavour, 10)] for cpu in CPUS)
    text = " ".join(launch(flavour, 1, *first, ":", "-n", 1, *second).stderr.split())
    assert re.search(r"No rank borrowed them.*would have saved up to .* --bind-to none", text), text


def test_the_report_shows_what_was_lent(tmp_path, flavour):
    launch(flavour, 2, REGUL, "run", "--quiet", "--out", tmp_path, *uneven(flavour, 10))
    report = report_of(tmp_path)
    heavy, light = (rank["balance"] for rank in report["ranks"])
    assert heavy["borrowed_core_seconds"] > 0 and light["lent_core_seconds"] > heavy["lent_core_seconds"]
    assert report["balance"]["saved_seconds"] == pytest.approx(heavy["saved_seconds"] + light["saved_seconds"], 1e-3)
    assert re.search(r"^Balancing +the 2 ranks lent", run([REGUL, "report", tmp_path]).stdout, re.M)


@pytest.mark.alone
@pytest.mark.parametrize("options, lends", [([], True), (["--no-balance"], False)])
def test_a_job_runs_on_the_core_of_a_waiting_rank_without_openmp(tmp_path, flavour, options, lends):
    program = [build("mpi/late_rank.c", flavour, openmp=False), tmp_path / "ran", 20 if lends else 1]
    launch(flavour, 1, REGUL, "run", *options, "--fill-end", "kill", "--fill", f"touch {tmp_path}/ran", *program,
           ":", "-n", 1, REGUL, "run", *program)
    assert (tmp_path / "ran").exists() == lends


@pytest.mark.alone
def test_the_daemon_gives_a_job_the_core_of_a_waiting_rank(tmp_path, flavour):
    daemon = Daemon().start()
    program = [build("mpi/late_rank.c", flavour, openmp=False), tmp_path / "ran", 60]
    with started([*TWO_CPUS, *mpirun(flavour, 2), REGUL, "run", "--quiet", *program]) as launcher:
        wait_until(lambda: claimed_cores(daemon) == [0, 1], 30)
        submit(f"touch {tmp_path}/ran")
        assert launcher.wait(30) == 0


def test_a_second_launch_cannot_complete_a_partly_recorded_run(tmp_path, flavour):
    program = mpi_program("mpi/late_rank.c", flavour), tmp_path / "none"
    recorded = [REGUL, "run", "--out", tmp_path / "run", *program]
    launch(flavour, 1, *recorded, ":", "-n", 1, *program)
    for verdict in (tmp_path / "run").glob("mpi/*/.verdict"):  # as if it had been killed while it started
        verdict.unlink()
    done = run([*mpirun(flavour, 1), *program, ":", "-n", 1, *recorded], timeout=30)
    assert done.returncode != 0 and "holds an earlier run" in done.stderr
