"""How the daemon shares cores among programs and jobs."""

import fcntl
import os
import re
import signal
import time
from pathlib import Path

import pytest
from daemons import leave_nothing  # noqa: F401
from daemons import (Daemon, home, is_stopped, job_cgroup, jobs, occupy, pid_in, program, regul, sleeper,
                     state_of, states, submit)
from support import LIBRARY, build, started, wait_until


def test_jobs_get_idle_lent_and_serial_cores():
    Daemon().start()
    regul("submit", input="sleep 600\n" * 3)
    wait_until(lambda: states() == ["running", "running", "queued"])
    with program() as claimer:
        for claim, running in (({"cores": 2}, 0), ({"cores": 1}, 1), ({"cores": 2}, 0),
                               ({"cores": 2, "serial": True}, 1)):
            claimer.claim(**claim)
            claimer.expect(jobs_running=running, granted=0, waiting=3, max_slowdown=-1)
            assert states().count("running") == running
        claimer.process.kill()
        wait_until(lambda: states() == ["running", "running", "queued"])


def test_sleeping_jobs_leave_their_cores_to_others_until_they_wake():
    Daemon(asleep_after="0.5s").start()
    submit("mkfifo wake; read _ < wake; echo $$ > pid; while :; do :; done", cwd=home())
    regul("submit", input="sleep 600\n" * 5)
    regul("wait", submit("true"))
    wait_until(lambda: sum("asleep" in job["reason"] for job in jobs().values()) == 6)
    with program() as claimer:
        occupy(claimer)
        claimer.expect(waiting=0, jobs_running=0)
        (home() / "wake").write_text("\n")
        wait_until(lambda: states() == ["stopped"] + ["running"] * 5 + ["done"])


@pytest.mark.alone
def test_jobs_that_wake_together_are_stopped_although_each_gets_little_time():
    Daemon(cores=15, asleep_after="0.5s").start()
    with open(home() / "gate", "w") as gate:
        fcntl.flock(gate, fcntl.LOCK_EX)
        cpu = min(os.sched_getaffinity(0))
        command = f"flock -s gate true; exec taskset -c {cpu} sh -c 'while :; do :; done'\n"
        regul("submit", input=command * 30, cwd=home())
        wait_until(lambda: sum("asleep" in job["reason"] for job in jobs().values()) == 30, 30)
    wait_until(lambda: states().count("stopped") == 15, 30)


def test_sleeping_jobs_are_bounded_by_their_memory():
    available = int(re.search(r"MemAvailable: +(\d+)", Path("/proc/meminfo").read_text())[1])
    Daemon(asleep_after="0.5s", job_memory=f"{available // 4}K").start()
    regul("submit", input="sleep 600\n" * 8)
    wait_until(lambda: jobs()[8]["reason"] == "waits for memory")
    assert states().count("running") <= 5


def freezer_is_usable():
    """Asks the kernel and not the daemon, so that a daemon that fails to use it is caught."""
    group = Path("/proc/self/cgroup").read_text().partition("0::")[2].strip()
    mounts = re.findall(r" (\S+) cgroup2 ", Path("/proc/mounts").read_text())
    linux = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    return linux >= (5, 7) and bool(group and mounts) and os.access(mounts[0] + group, os.W_OK)


@pytest.mark.skipif(not freezer_is_usable(), reason="this user has no writable version 2 cgroup")
def test_the_freezer_is_used_where_it_is_writable():
    Daemon().start()
    submit(sleeper(home() / "pid"))
    pid = pid_in(home() / "pid")
    folder = job_cgroup(pid)
    assert folder
    regul("hold", 1)
    wait_until(lambda: is_stopped(pid))
    assert state_of(pid) != "T"
    regul("cancel", 1)
    regul("wait")
    assert not folder.exists()


def test_cores_go_to_the_program_that_gains_most():
    Daemon(cores=8).start()
    with program() as good, program() as poor:
        good.claim(8, full=8, speedup=7.5)
        good.expect(granted=0, waiting=0)
        poor.claim(8, full=8, speedup=1.2)
        good.expect(granted=7, waiting=1)
        poor.expect(granted=1, waiting=1)
        good.claim(1, full=8, serial=True)
        poor.expect(granted=7)


def test_a_program_finds_a_daemon_that_comes_later_or_again():
    daemon = Daemon(cores=1)
    with program() as claimer:
        claimer.claim(2)
        for _ in range(2):
            wait_until(lambda: not claimer.tell()["connected"])
            assert claimer.tell()["granted"] == 0
            daemon.start()
            claimer.expect(granted=1)
            daemon.kill()


def test_a_frozen_daemon_blocks_no_program_and_the_last_claim_arrives():
    daemon = Daemon(cores=8).start()
    with program() as claimer:
        claimer.expect()
        daemon.process.send_signal(signal.SIGSTOP)
        for number in range(2000):
            claimer.claim(1 + number % 2)
        claimer.claim(3, full=5)
        daemon.process.send_signal(signal.SIGCONT)
        wait_until(lambda: "3/5" in regul("top", "--once").stdout)


def test_the_link_leaves_a_reused_descriptor_alone():
    Daemon(cores=1).start()
    with program() as claimer:
        claimer.expect()
        claimer.tell("steal")
        claimer.claim(2)
        claimer.expect(granted=1)


def test_a_program_within_a_job_keeps_to_the_jobs_core():
    Daemon().start()
    with program(env={"REGUL_JOB": 7}) as claimer:
        claimer.claim(2)
        assert [claimer.tell()[key] for key in ("connected", "granted")] == [0, 1]


def test_an_unused_claim_is_reduced():
    Daemon(check_claims="yes").start()
    with program() as claimer:
        claimer.claim(2)
        claimer.expect()
        regul("submit", input="sleep 600\n" * 2)
        claimer.expect(jobs_running=2)
        claimer.tell("burn")
        wait_until(lambda: claimer.tell()["jobs_running"] < 2, 30)


def test_other_load_takes_cores_from_jobs():
    cpu = str(min(os.sched_getaffinity(0)))
    daemon = Daemon(cores=1, count_other_load="yes")
    with started(["taskset", "-c", cpu, "sh", "-c", "while :; do :; done"]):
        daemon.start(HWLOC_SYNTHETIC=f"pu:1(indexes={cpu})")
        wait_until(lambda: "[o]" in regul("top", "--once").stdout)
        submit("true")
        time.sleep(0.5)  # time for a wrong start to happen
        assert states() == ["queued"]
        daemon.configure(cores=1)
        daemon.process.send_signal(signal.SIGHUP)
        regul("wait", 1)


def test_a_job_that_slows_a_memory_bound_program_is_stopped():
    Daemon().start()
    with program() as claimer:
        claimer.claim(1, memory_bound=True, slowdown=1.02)
        claimer.expect()
        submit("sleep 600")
        claimer.expect(jobs_running=1)
        claimer.claim(1, memory_bound=True, slowdown=1.6)
        claimer.expect(jobs_running=0)
        assert (jobs()[1]["heavy"], jobs()[1]["note"]) == (True, "too heavy on memory")
        claimer.claim(1, memory_bound=True, slowdown=1.0)
        regul("wait", submit("true"))
        assert states() == ["stopped", "done"]
        claimer.claim(1)
        wait_until(lambda: states() == ["running", "done"])


def test_no_job_starves():
    Daemon(max_stop="0.6s", turn="0.5s").start()
    with program() as claimer:
        occupy(claimer)
        submit(sleeper(home() / "pid"))
        pid = pid_in(home() / "pid")
        for stopped in (True, False, True):
            wait_until(lambda: is_stopped(pid) == stopped)


def test_a_stopped_job_runs_again_if_the_daemon_hangs():
    daemon = Daemon(max_stop="1s", turn="0.5s").start()
    submit(sleeper(home() / "pid"))
    pid = pid_in(home() / "pid")
    with program() as claimer:
        claimer.claim(2)
        wait_until(lambda: is_stopped(pid))
        daemon.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: not is_stopped(pid))


@pytest.mark.skipif(not {0, 1} <= os.sched_getaffinity(0), reason="it needs CPUs 0 and 1")
def test_jobs_are_kept_to_separate_caches_until_the_daemon_goes():
    daemon = Daemon().start(HWLOC_SYNTHETIC="pack:2 l3:1 core:1 pu:1")
    for name in "ab":
        submit(sleeper(home() / name))
    pids = [pid_in(home() / name) for name in "ab"]
    assert sorted(sorted(os.sched_getaffinity(pid)) for pid in pids) == [[0], [1]]
    daemon.kill()
    wait_until(lambda: all(os.sched_getaffinity(pid) == os.sched_getaffinity(0) for pid in pids))


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="a grant of one core needs two CPUs to show")
def test_a_preloaded_program_finds_the_daemon_and_obeys_its_grant():
    env = {"LD_PRELOAD": LIBRARY, "OMP_NUM_THREADS": 2}
    shown = r"until_file +1/2 +1 (.*\n)+  main:\d+ .* 1/2 "
    with started([build("daemon/until_file.c"), home() / "end"], env) as real:
        Daemon(cores=1).start()
        wait_until(lambda: re.search(shown, regul("top", "--once").stdout), 30)
        (home() / "end").touch()
        assert real.wait(30) == 0


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="lending needs two CPUs")
@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_a_job_follows_a_real_programs_phases_a_restart_and_its_death(family):
    daemon = Daemon().start()
    submit(sleeper(home() / "pid"))
    job = pid_in(home() / "pid")
    env = {"LD_PRELOAD": LIBRARY, "OMP_NUM_THREADS": 2, "REGUL_CORES": 2}
    with started([build("daemon/until_file.c", family), "serial", "parallel", "end"], env, cwd=home()) as real:
        wait_until(lambda: is_stopped(job))
        (home() / "serial").touch()
        wait_until(lambda: not is_stopped(job))
        (home() / "parallel").touch()
        wait_until(lambda: is_stopped(job))
        daemon.kill()
        wait_until(lambda: not is_stopped(job))
        daemon.start()
        wait_until(lambda: is_stopped(job))
        real.kill()
        wait_until(lambda: not is_stopped(job))
