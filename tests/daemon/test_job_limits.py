"""A job's resource limits, its nice value, and the caps on its memory and its log."""

import os
import signal
import sys

import pytest
from daemons import leave_nothing  # noqa: F401
from daemons import Daemon, home, is_gone, pid_in, regul, states, submit
from support import REGUL, REGULD, run, started, wait_until

SHOW_LIMITS = "ulimit -Sn; ulimit -Hn; ulimit -t; nice"


def using(megabytes, then="time.sleep(600)"):
    return f"{sys.executable} -c 'import os, time; data = b\"x\" * ({megabytes} << 20); {then}'"


def submit_with(*prefix):
    number = run([*prefix, REGUL, "submit", "--", "sh", "-c", SHOW_LIMITS]).stdout
    return regul("log", "-f", number).stdout.split()


def test_a_job_has_its_submitters_limits_and_nice_value():
    Daemon().start()
    nice = str(min(os.nice(0) + 7, 19))
    assert submit_with("nice", "-n7", "prlimit", "--nofile=100:200", "--cpu=300") == ["100", "200", "300", nice]
    assert submit_with() == run(["sh", "-c", SHOW_LIMITS]).stdout.split()


def test_a_job_gets_no_more_than_the_daemon_has():
    daemon = Daemon()
    with started(["nice", "-n5", "prlimit", "--nofile=300", "--cpu=400", REGULD]):
        wait_until((daemon.runtime / "queue.sock").exists)
        assert submit_with("prlimit", "--nofile=100:500") == ["100", "300", "400", str(min(os.nice(0) + 5, 19))]


@pytest.mark.parametrize("command", [using(150), using(150, then="pass"), f"{using(60)} & {using(60)}; wait"],
                         ids=["lasting", "brief", "two processes"])
def test_a_job_that_passes_its_memory_cap_ends_and_says_so(command):
    Daemon().start()
    assert "mem-limit" in regul("wait", submit(command, "--max-memory", "100M"), status=125).stderr
    assert regul("log", 1).stdout.endswith("passed its max-memory of 100M.\n")


def test_memory_that_processes_share_counts_once():
    Daemon().start()
    regul("wait", submit(using(60, then="os.fork(); os.fork(); time.sleep(1)"), "--max-memory", "120M"))


@pytest.mark.parametrize("command", ["yes | head -c 5000",
                                     "trap '' TERM; while yes | head -c 5000; do sleep 0.1; done"])
def test_a_job_that_passes_its_log_cap_ends_and_its_log_is_cut(command):
    Daemon(max_log="1K").start()
    regul("wait", submit(command), status=125)
    regul("wait", submit("yes | head -c 1024"), submit("yes | head -c 5000", "--max-log", "5K"))
    assert states() == ["log-limit", "done", "done"]
    log = regul("log", 1).stdout
    assert log == "y\n" * 512 + "\nregul: the job passed its max-log of 1K, and the log was cut there.\n"


def test_a_cap_holds_while_the_daemon_is_down():
    daemon = Daemon(max_memory="100M").start()
    submit(f"echo $$ > pid; while [ ! -e go ]; do sleep 0.01; done; {using(150)}", cwd=home())
    pid = pid_in(home() / "pid")
    daemon.kill(signal.SIGTERM)
    (home() / "go").touch()
    wait_until(lambda: is_gone(pid), 30)
    regul("wait", 1, status=125)
    assert states() == ["mem-limit"]
