"""regul leaves real-time threads alone, and adds no cancellation point."""

import os

import pytest
from folding import check_folded, each_family, each_mode, needs_two_cpus, run_regulated
from support import build, run

pytestmark = needs_two_cpus

DEADLINE = 6


def skip_without_real_time():
    if run(["chrt", "-f", "1", "true"]).returncode:
        pytest.skip("this user may not set a real-time policy")


def run_realtime(launcher, how, policy, mode):
    skip_without_real_time()
    calls = run_regulated([*launcher, build("limits/realtime.c"), how, policy], mode, QUICK_CALLS=200)
    assert "has a real-time scheduling policy" in calls.notes[0], calls
    return calls


@pytest.mark.alone
@pytest.mark.parametrize("mode", ["turns", "carry"])
@pytest.mark.parametrize("option", ["--fifo", "--rr"])
def test_real_time_policy_from_the_start(option, mode):
    assert run_realtime(["chrt", option, "1"], "inherited", 0, mode).total == 0


@pytest.mark.alone
@pytest.mark.parametrize("mode", ["turns", "carry"])
@pytest.mark.parametrize("how, policy", [("pthread_setschedparam", os.SCHED_FIFO), ("sched_setscheduler", os.SCHED_RR),
                                         ("sched_setattr", os.SCHED_FIFO), ("sched_setattr", DEADLINE)])
def test_real_time_policy_that_is_set_later(how, policy, mode):
    """The kernel refuses SCHED_DEADLINE to a thread that is pinned."""
    if policy == DEADLINE and run(["chrt", "--deadline", "-T", 3000000, "-P", 10000000, 0, "true"]).returncode:
        pytest.skip("this user may not set a real-time policy")
    calls = run_realtime([], how, policy, mode)
    check_folded(calls, mode, carried=True)
    assert calls.total == 201


@pytest.mark.alone
def test_real_time_policy_that_is_set_from_outside():
    check_folded(run_realtime([], "inline", os.SCHED_FIFO, "turns"), "turns")


@pytest.mark.alone
@pytest.mark.parametrize("files", [256, 1024])
def test_real_time_policy_of_a_thread_beside_the_team(files):
    """With the lower limit on open files, regul does not know which CPUs are idle."""
    skip_without_real_time()
    command = ["prlimit", f"--nofile={files}", build("limits/realtime_poller.c")]
    calls = run_regulated(command, "turns", OMP_NUM_THREADS=2, QUICK_CALLS=200)
    check_folded(calls, "turns")


@each_mode
@each_family
@pytest.mark.parametrize("recorded", [False, True], ids=["plain", "recorded"])
def test_pending_cancellation(recorded, family, mode, tmp_path):
    """Without regul, libomp's master reaches a cancellation point only if it has to wait for 200 ms."""
    for count in (0, 200):
        env = {"REGUL_OUT": tmp_path / str(count), "REGUL_TRACE": 1} if recorded else {}
        calls = run_regulated([build("hosts/pending_cancel.c", family)], mode, QUICK_CALLS=count, OMP_NUM_THREADS=2,
                              **env)
        check_folded(calls, mode)
