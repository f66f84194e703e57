"""Kills the daemon at random points, makes its writes fail and fills its disk, while jobs are submitted and run.
No job may be lost, run twice or left stopped. 'make crashes' runs this with many more kills."""

import collections
import contextlib
import errno
import itertools
import os
import random
import signal
import struct
import subprocess
import threading

import pytest
from daemons import leave_nothing  # noqa: F401
from daemons import (DONE, Daemon, assert_queue_intact, home, is_stopped, jobs, needs_root, pid_in, program, regul,
                     small_disk, submission, submit)
from folding import library
from support import REGUL, run, wait_until

KILLS = int(os.environ.get("TEST_KILLS", 100))
SEED = int(os.environ.get("TEST_SEED", 5))

pytestmark = pytest.mark.timeout(300 + KILLS)


class Submitter(threading.Thread):
    """Submits jobs that note their runs in a file. Like the real client, it repeats a request that gets no answer."""

    def __init__(self, daemon):
        super().__init__()
        self.target, self.over = daemon, threading.Event()
        self.acknowledged, self.refusals = {}, 0

    def run(self):
        for token in itertools.count(1):
            while not self.over.wait(0.02) and not self.is_answered(token):
                pass
            if self.over.is_set():
                return

    def is_answered(self, token):
        with contextlib.suppress(OSError):
            request = submission(token, f"echo {token} >> ran; echo {token}; sleep 0.01; exit {token % 7}")
            for kind, fields in self.target.ask(request):
                if kind == DONE and 3 in fields:
                    number = struct.unpack("=q", fields[3])[0]
                    assert self.acknowledged.setdefault(number, token) == token
                self.refusals += kind == DONE and 1 in fields
                return kind == DONE
        return False


def fault_library():
    return library("daemon/write_faults.c", "gcc", "-ldl", openmp=False)


def random_faults(chance):
    faults = {"LD_PRELOAD": fault_library()}
    if chance.random() < 0.7:
        faults["FAULT_KILL_AT"] = chance.randint(1, 250)
    if chance.random() < 0.4:
        faults.update(FAULT_FAIL_AT=chance.randint(1, 150), FAULT_FAILURES=chance.choice([1, 2, 10, 1000]),
                      FAULT_ERRNO=chance.choice([errno.ENOSPC, errno.EIO, errno.EDQUOT]))
    return {name: str(value) for name, value in faults.items()}


def toggle_filler(path):
    """Fills the disk, or frees it if it is full."""
    if path.exists():
        path.unlink()
        return
    with contextlib.suppress(OSError), path.open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 20))


def kill_once(daemon, chance, canary):
    """Returns whether the daemon died by a kill. If its writes fail as it starts, it exits instead."""
    daemon.configure(cores=chance.randint(2, 6), freezer=chance.choice(["yes", "no"]))
    if chance.random() < 0.05:
        daemon.spawn()
        with program() as claimer:
            claimer.claim(6, full=6)
            wait_until(lambda: claimer.tell() and is_stopped(canary) or daemon.process.poll() is not None)
            status = daemon.kill()
    else:
        faults = random_faults(chance)
        daemon.spawn(**faults)
        with contextlib.suppress(subprocess.TimeoutExpired):
            daemon.process.wait(0.25 if "FAULT_KILL_AT" in faults else chance.uniform(0, 0.1))
        status = daemon.kill()
    assert status in (-signal.SIGKILL, 125), daemon.said()[-2000:]
    wait_until(lambda: not is_stopped(canary))
    return status == -signal.SIGKILL


def crash_under_load(daemon, fills_disk):
    chance, filler = random.Random(SEED), daemon.state / "filler"
    daemon.start()
    submit(f"echo $$ > {home()}/canary; exec sleep {600 + KILLS}", "--priority", -1)
    canary = pid_in(home() / "canary")
    daemon.kill()
    submitter, kills = Submitter(daemon), 0
    submitter.start()
    try:
        while kills < KILLS:
            kills += kill_once(daemon, chance, canary)
            if fills_disk and chance.random() < (0.3 if filler.exists() else 0.05):
                toggle_filler(filler)
    finally:
        submitter.over.set()
        submitter.join()
    filler.unlink(missing_ok=True)
    daemon.configure(cores=8)
    daemon.start()
    wait_until(lambda: run([REGUL, "top", "--once"]).returncode == 0)
    regul("cancel", 1)
    regul("wait", timeout=60 + KILLS)
    return submitter


def check_jobs(daemon, submitter, fills_disk):
    ended, ran = jobs(), collections.Counter(map(int, (home() / "ran").read_text().split()))
    assert len(submitter.acknowledged) >= KILLS / 20 and max(ran.values()) == 1
    assert len(ran) == len(ended) - 1 and list(ended) == list(range(1, len(ended) + 1))
    for number, token in submitter.acknowledged.items():
        assert token in ran and ended[number]["exit_status"] == token % 7, ended[number]
        log = (daemon.state / f"logs/{number}").read_text()
        assert log == f"{token}\n" or (fills_disk and (not log or "error" in log))
    wait_until(lambda: not any((daemon.state / "records").iterdir()))
    assert_queue_intact(daemon)
    print(f"{KILLS} kills, {len(ran)} jobs, {submitter.refusals} refused submissions")


def test_kills_and_failing_writes():
    daemon = Daemon()
    check_jobs(daemon, crash_under_load(daemon, fills_disk=False), fills_disk=False)


@needs_root
def test_kills_and_failing_writes_on_a_disk_that_fills_up():
    daemon = Daemon()
    with small_disk(daemon.state, megabytes=16 + KILLS // 20):
        check_jobs(daemon, crash_under_load(daemon, fills_disk=True), fills_disk=True)


def test_a_kill_at_any_point_of_the_first_start_leaves_a_queue_that_opens():
    daemon = Daemon()
    for point in itertools.count(1, 3):
        for path in daemon.state.glob("queue.db*"):
            path.unlink()
        said = daemon.said()
        daemon.spawn(LD_PRELOAD=str(fault_library()), FAULT_KILL_AT=str(point))
        wait_until(lambda: daemon.process.poll() is not None or "sharing" in daemon.said()[len(said):])
        if daemon.process.poll() is None:
            break
        daemon.start()
        assert jobs() == {}
        daemon.kill()
    assert point > 20
