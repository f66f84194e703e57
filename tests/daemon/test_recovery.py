"""No job is lost, run twice or left stopped."""

import os
import signal
import subprocess

import pytest
from daemons import leave_nothing  # noqa: F401
from daemons import (Daemon, assert_queue_intact, home, is_gone, is_stopped, jobs, needs_root, parent_of, pid_in, regul,
                     sleeper, small_disk, states, submission, submit)
from support import REGUL, REGULD, run, started, wait_until


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_new_daemon_adopts_jobs_and_their_statuses(number):
    daemon = Daemon().start()
    for name, status in (("a", 5), ("b", 6)):
        submit(f"echo $$ >> {name}; while [ ! -e {name}.go ]; do sleep 0.01; done; exit {status}", cwd=home())
    early, late = pid_in(home() / "a"), pid_in(home() / "b")
    regul("hold", 1, 2)
    wait_until(lambda: is_stopped(early) and is_stopped(late))
    daemon.kill(number)
    (home() / "a.go").touch()
    wait_until(lambda: is_gone(early) and not is_stopped(late))
    daemon.start()
    regul("wait", 1, status=5)
    wait_until(lambda: is_stopped(late))
    regul("release", 2)
    (home() / "b.go").touch()
    regul("wait", 2, status=6)
    assert (pid_in(home() / "a"), pid_in(home() / "b")) == (early, late)


def test_wait_outlasts_the_daemon():
    daemon = Daemon().start()
    submit("exit 4", "--hold")
    with started([REGUL, "wait", 1]) as waiter:
        daemon.kill()
        regul("release", 1)
        assert waiter.wait(30) == 4


@pytest.mark.parametrize("freezer", ["yes", "no"])
def test_a_job_whose_supervisor_is_killed_runs_on_and_is_listed_as_lost(freezer):
    Daemon(freezer=freezer).start()
    submit(sleeper(home() / "pid"))
    pid = pid_in(home() / "pid")
    regul("hold", 1)
    wait_until(lambda: is_stopped(pid))
    os.kill(parent_of(pid), signal.SIGKILL)
    regul("wait", 1, status=125)
    assert states() == ["lost"] and not is_stopped(pid) and not is_gone(pid)


@pytest.mark.parametrize("freezer", ["yes", "no"])
def test_a_job_runs_on_when_its_supervisor_and_the_daemon_die_together(freezer):
    daemon = Daemon(freezer=freezer).start()
    submit(sleeper(home() / "pid"))
    pid = pid_in(home() / "pid")
    regul("hold", 1)
    wait_until(lambda: is_stopped(pid))
    victims = [parent_of(pid), daemon.process.pid]
    for number in (signal.SIGSTOP, signal.SIGKILL):  # so that neither can tidy up after the other
        for victim in victims:
            os.kill(victim, number)
    daemon.process.wait(30)
    wait_until(lambda: not is_stopped(pid))
    assert not is_gone(pid)


def test_a_repeated_submission_adds_nothing():
    daemon = Daemon().start()
    assert daemon.ask(submission(77, "true")) == daemon.ask(submission(77, "true"))
    assert list(jobs()) == [1]


@needs_root
def test_a_full_disk_fails_submit_and_keeps_the_queue():
    daemon = Daemon()
    with small_disk(daemon.state, megabytes=4):
        daemon.start()
        submit("echo kept", "--hold")
        submit(f"cat /dev/zero; {sleeper(home() / 'filled')}")
        pid_in(home() / "filled")
        said = regul("submit", input="true\n" * 1000, status=125).stderr
        assert "disk is full" in said and "Nothing was submitted" in said
        assert states() == ["held", "running"]
        run([REGUL, "cancel", 2])
        regul("wait", 2, status=125)
        daemon.kill()
        daemon.start()
        regul("jobs", "--clear")
        regul("release", 1)
        regul("wait", 1, submit("true"))
        assert regul("log", 1).stdout == "kept\n"
        assert_queue_intact(daemon)


def test_a_second_daemon_refuses_to_start():
    daemon = Daemon().start()
    done = run([REGULD])
    assert done.returncode == 125 and f"process {daemon.process.pid}" in done.stderr
    regul("wait", submit("true"))


def test_a_blocked_standard_error_stalls_nothing():
    daemon = Daemon()
    reader, writer = os.pipe2(os.O_NONBLOCK)
    with open(reader, "rb", buffering=0) as log, open(writer, "wb", buffering=0) as pipe:
        while pipe.write(b"x" * 4096):
            pass
        os.set_blocking(writer, True)
        process = subprocess.Popen([REGULD], stderr=pipe)
        wait_until((daemon.runtime / "queue.sock").exists)
        regul("wait", submit("true"), submit("true"))
        said = bytearray()
        wait_until(lambda: said.extend(log.read() or b"") or b"job 2: done" in said)
        os.set_blocking(writer, False)
        while pipe.write(b"x" * 4096):
            pass
        process.terminate()
        assert process.wait(30) == 0
