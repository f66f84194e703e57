"""The daemon shares out 32 CPUs, and places programs and jobs on two NUMA nodes."""

import os

import pytest
from daemons import leave_nothing  # noqa: F401
from daemons import Daemon, home, occupy, pid_in, program, regul, sleeper, states, submit
from support import wait_until
from two_nodes import NODES, cores_of, team


@pytest.fixture(autouse=True)
def daemon(leave_nothing):  # noqa: F811
    return Daemon(cores="all").start()


def cpus_of_new_job(name):
    submit(sleeper(home() / name))
    return os.sched_getaffinity(pid_in(home() / name))


def test_jobs_get_the_cores_that_a_program_leaves_and_give_them_back():
    with program() as claimer:
        occupy(claimer, 29)
        regul("submit", input="sleep 600\n" * 4)
        wait_until(lambda: states() == ["running"] * 3 + ["queued"])
        claimer.claim(31, full=31)
        wait_until(lambda: sorted(states()) == ["queued", "running", "stopped", "stopped"])


def test_two_programs_that_scale_get_half_of_the_machine_each():
    with program() as first, program() as second:
        for claimer in first, second:
            claimer.claim(32, full=32, speedup=30)
        for claimer in first, second:
            claimer.expect(granted=16)


def test_a_job_is_bound_to_one_node_until_the_daemon_goes(daemon):
    assert cpus_of_new_job("pid") in NODES
    daemon.kill()
    wait_until(lambda: os.sched_getaffinity(pid_in(home() / "pid")) == NODES[0] | NODES[1])


def test_jobs_keep_away_from_the_node_of_a_memory_bound_program():
    """Without that program the second job would get the node that has more free CPUs."""
    with program() as claimer:
        claimer.claim(2, memory_bound=True)
        wait_until(lambda: "2/2" in regul("top", "--once").stdout)
        first, *others = [cpus_of_new_job(f"pid{number}") for number in range(4)]
    assert first in NODES and others == [first] * 3


def test_two_folded_programs_get_cores_of_their_own():
    options = ("--cores", 4, "--fold", "turns")
    with team(*options, OMP_NUM_THREADS=8) as first, team(*options, OMP_NUM_THREADS=8) as second:
        wait_until(lambda: len(cores_of(first.usual_cpus() | second.usual_cpus())) == 8)
