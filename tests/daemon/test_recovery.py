"""No job is lost, run twice or left stopped."""

import contextlib
import itertools
import os
import random
import signal
import sqlite3
import struct
import subprocess
import threading
import time

import pytest
from daemons import leave_nothing  # noqa: F401
from daemons import (DONE, SUBMIT, Daemon, end_own_processes, frame, home, is_gone, is_stopped, jobs,
                     needs_root, parent_of, pid_in, program, regul, sleeper, states, submit)
from support import REGUL, REGULD, run, started, wait_until


def submission(token, command):
    return frame(SUBMIT, {1: token, 2: command.encode() + b"\0", 3: 1, 5: bytes(home()) + b"\0",
                          4: b"PATH=/usr/bin:/bin\0HOME=" + bytes(home()) + b"\0"})


def assert_queue_intact(daemon):
    assert daemon.kill(signal.SIGTERM) == 0
    with contextlib.closing(sqlite3.connect(daemon.state / "queue.db")) as queue:
        assert queue.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert (queue.execute("SELECT state, jobs FROM tally WHERE jobs ORDER BY 1").fetchall() ==
                queue.execute("SELECT state, count(*) FROM jobs GROUP BY 1 ORDER BY 1").fetchall())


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


def test_two_hundred_kills_under_load():
    daemon = Daemon(cores=4).start()
    submit(sleeper(home() / "canary"), "--priority", -1)
    canary = pid_in(home() / "canary")
    acknowledged, over, chance = {}, threading.Event(), random.Random(5)

    def keep_submitting():
        for token in itertools.count(1):
            if over.wait(0.03):
                return
            with contextlib.suppress(OSError):
                command = f"echo {token} >> ran; sleep 0.02; exit {token % 7}"
                for kind, fields in daemon.ask(submission(token, command)):
                    if kind == DONE and 3 in fields:
                        acknowledged[struct.unpack("=q", fields[3])[0]] = token

    submitter = threading.Thread(target=keep_submitting)
    submitter.start()
    try:
        for round_number in range(200):
            if round_number % 10 == 0:  # a fresh program connects at once
                with program() as claimer:
                    claimer.claim(4, full=4)
                    wait_until(lambda: is_stopped(canary))
                    daemon.kill()
            else:
                time.sleep(chance.uniform(0, 0.1))
                daemon.kill()
            wait_until(lambda: not is_stopped(canary))
            daemon.configure(cores=chance.randint(1, 4), freezer=chance.choice(["yes", "no"]))
            daemon.spawn()
    finally:
        over.set()
        submitter.join()
    wait_until(lambda: run([REGUL, "top", "--once"]).returncode == 0)
    regul("cancel", 1)
    regul("wait")
    ended, ran = jobs(), list(map(int, (home() / "ran").read_text().split()))
    assert len(acknowledged) >= 20
    assert len(ran) == len(set(ran)) == len(ended) - 1
    for number, token in acknowledged.items():
        assert token in ran and ended[number]["exit_status"] == token % 7
    assert not any((daemon.state / "records").iterdir())
    assert_queue_intact(daemon)


@needs_root
def test_a_full_disk_fails_submit_and_keeps_the_queue():
    daemon = Daemon()
    daemon.state.mkdir(parents=True)
    if run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", daemon.state]).returncode:
        pytest.skip("this root may not mount a small file system")
    try:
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
    finally:
        end_own_processes()
        subprocess.run(["umount", "-l", daemon.state], check=True)


@pytest.mark.parametrize("damage, said", [("garbage", "not a database"), ("newer", "later release")])
def test_a_queue_that_cannot_be_read_is_left_alone(damage, said):
    daemon = Daemon().start()
    daemon.kill(signal.SIGTERM)
    path = daemon.state / "queue.db"
    with contextlib.closing(sqlite3.connect(path)) as queue:
        queue.execute("PRAGMA user_version = 99")
    if damage == "garbage":
        path.write_bytes(b"garbage" * 999)
    before = path.read_bytes()
    assert said in regul("submit", "true", status=125).stderr
    assert path.read_bytes() == before


def test_a_second_daemon_refuses_to_start():
    daemon = Daemon().start()
    done = run([REGULD])
    assert done.returncode == 125 and f"process {daemon.process.pid}" in done.stderr
    regul("wait", submit("true"))
