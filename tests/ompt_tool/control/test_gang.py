"""Programs whose threads spin for each other take turns on all the CPUs."""

import fcntl
import os
from pathlib import Path

import pytest
from folding import each_family, load, needs_two_cpus
from support import REGUL, build, run

pytestmark = [needs_two_cpus,
              pytest.mark.skipif(len(os.sched_getaffinity(0)) < os.cpu_count(),
                                 reason="the load is used only by a program that has all of the machine's CPUs")]
STEPS = 60


def lock_file():
    return Path(os.environ["XDG_RUNTIME_DIR"], "regul/cpus.lock")


def slow_steps(family="gcc"):
    return [REGUL, "run", "--", build("control/slow_steps.c", family), STEPS]


@each_family
def test_two_programs_take_turns(family):
    done = run(["sh", "-c", '"$@" & "$@" && wait $!', "sh", *slow_steps(family)], load(4000))
    assert (done.returncode, done.stdout) == (0, f"{STEPS}\n" * 2), done.stderr
    assert "shares all cores in turn" in done.stderr, done.stderr


def test_a_program_with_no_partner_does_not_wait():
    done = run(slow_steps(), load(4000))
    assert done.stdout == f"{STEPS}\n" and "in turn" not in done.stderr and lock_file().exists()


def test_a_holder_that_never_lets_go_only_delays_a_program():
    lock_file().parent.mkdir(mode=0o700)
    with open(lock_file(), "w+") as held:
        fcntl.lockf(held, fcntl.LOCK_SH)
        done = run(slow_steps(), load(4000), 30)
    assert done.stdout == f"{STEPS}\n" and "in turn" not in done.stderr, done.stderr


def test_an_mpi_rank_never_joins():
    done = run(slow_steps(), {**load(4000), "OMPI_COMM_WORLD_RANK": 0, "OMPI_COMM_WORLD_SIZE": 2})
    assert done.stdout == f"{STEPS}\n" and not lock_file().exists()


def test_a_folder_that_others_can_write_is_not_used():
    lock_file().parent.mkdir()
    lock_file().parent.chmod(0o777)
    assert run(slow_steps(), load(4000)).stdout == f"{STEPS}\n" and not lock_file().exists()
