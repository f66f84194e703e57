"""'regul run --fill', with a stand-in program that lends and reclaims cores when told to."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest
from daemons import leave_nothing  # noqa: F401
from daemons import (claimer_program, home, is_gone, is_stopped, own_processes, parent_of, pid_in, program,
                     regul, sleeper, state_of)
from support import LIBRARY, REGUL, build, run, wait_until

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="lending needs two CPUs")

TREE = ["leader", "grandchild", "orphan", "session"]


@contextlib.contextmanager
def filling(*commands, options=(), env=None):
    fills = [word for command in commands for word in ("--fill", command)]
    with program([REGUL, "run", *options, *fills, "--", claimer_program()], cwd=home(), env=env) as claimer:
        claimer.claim(2)
        claimer.expect(jobs_running=0)
        yield claimer


def worker(path):
    """Like sleeper, but it needs its core."""
    return f"echo $$ > {path}; while :; do :; done"


def tree_command():
    return (f"(sh -c '{sleeper('grandchild')}'; :) & (sh -c '{sleeper('orphan')}' &); "
            f"setsid -f sh -c '{sleeper('session')}'; {worker('leader')}")


def stopped_tree(claimer):
    claimer.claim(1)
    pids = [pid_in(home() / name) for name in TREE]
    claimer.claim(2)
    wait_until(lambda: all(map(is_stopped, pids)))
    return pids


def process_named(text):
    return next(pid for pid in own_processes() if Path(f"/proc/{pid}/cmdline").read_bytes().startswith(text))


def test_one_job_runs_for_each_lent_core():
    with filling(worker("first"), worker("second"), env={"OMP_NUM_THREADS": 1}) as claimer:
        claimer.expect(waiting=2)
        assert not (home() / "first").exists()
        claimer.claim(1)
        first = pid_in(home() / "first")
        claimer.claim(2)
        wait_until(lambda: is_stopped(first))
        claimer.claim(1, serial=True)
        claimer.expect(jobs_running=1)
        wait_until(lambda: not is_stopped(first))
        assert not (home() / "second").exists()
        os.kill(first, signal.SIGKILL)
        pid_in(home() / "second")


def test_a_job_runs_before_the_programs_first_region():
    script = "while [ ! -e first ]; do sleep 0.01; done; sleep 0.1; [ ! -e second ]"
    regul("run", "--fill", worker("first"), "--fill", "touch second", "--fill-end", "kill", "--", "sh", "-c", script,
          cwd=home(), env={"OMP_NUM_THREADS": 2})


def test_a_sleeping_job_leaves_its_core_to_the_next():
    with filling(sleeper("first"), worker("second")) as claimer:
        claimer.claim(1)
        pid_in(home() / "second")
        assert not is_gone(pid_in(home() / "first"))


def test_a_job_keeps_the_nice_value():
    assert run(["nice", "-n3", REGUL, "run", "--quiet", "--fill", "nice", "true"]).stderr == f"{os.nice(0) + 3}\n"


def test_the_whole_tree_stops_and_continues():
    with filling(tree_command()) as claimer:
        pids = stopped_tree(claimer)
        claimer.claim(1)
        wait_until(lambda: not any(map(is_stopped, pids)))


def test_a_job_that_keeps_forking_stops_too():
    def is_no_running_sleep(pid):
        with contextlib.suppress(OSError):
            return b"sleep" not in Path(f"/proc/{pid}/comm").read_bytes() or is_stopped(pid)
        return True

    with filling("echo $$ > leader; while :; do setsid -f sleep 600; sleep 0.005; done") as claimer:
        for _ in range(20):
            claimer.claim(1)
            leader = pid_in(home() / "leader")
            wait_until(lambda: state_of(leader) in "RS")
            claimer.claim(2)
            # A shell that is stopped during vfork stays in state D until its child continues.
            wait_until(lambda: state_of(leader) in "TD" and all(map(is_no_running_sleep, own_processes())))


@pytest.mark.parametrize("victims", ["program", "run", "daemon", "supervisor", "run daemon supervisor"])
def test_no_job_stays_stopped_whoever_is_killed(victims):
    with filling(tree_command()) as claimer:
        pids = stopped_tree(claimer)
        named = {"program": process_named(bytes(claimer_program())), "run": claimer.process.pid,
                 "daemon": process_named(b"reguld\0"), "supervisor": parent_of(pids[0])}
        targets = [named[victim] for victim in victims.split()]
        if len(targets) > 1:
            for pid in targets:  # so that none can clean up after another
                os.kill(pid, signal.SIGSTOP)
        for pid in targets:
            os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not any(map(is_stopped, pids)))
        assert not any(map(is_gone, pids))


def test_jobs_are_awaited_and_reported_after_the_daemon_is_killed():
    with filling("while [ ! -e go ]; do sleep 0.01; done; exit $((70 + 7))") as claimer:
        assert list(home().glob("regul-fill-*"))
        os.kill(process_named(b"reguld\0"), signal.SIGKILL)
        claimer.process.stdin.close()
        (home() / "go").touch()
        assert claimer.process.wait(30) == 0
        assert "status 77" in " ".join(claimer.process.stderr.read().split())
    assert not list(home().glob("regul-fill-*"))


def test_jobs_are_awaited_and_do_not_share_the_programs_input_output_or_preload():
    job = 'cat; echo "[$LD_PRELOAD|$REGUL_LEDGER|$REGUL_SOCKET]"; ls /proc/self/fd; (sleep 0.1; echo late) &'
    done = regul("run", "--quiet", "--fill", job, "--", "cat", input="mine\n",
                 env={"LD_PRELOAD": f"{LIBRARY}:libm.so.6"})
    assert done.stdout == "mine\n"
    assert done.stderr.split() == ["[libm.so.6||]", "0", "1", "2", "3", "late"]


def test_fill_end_kill_ends_the_tree_even_if_it_ignores_sigterm():
    with filling("trap '' TERM; " + tree_command(), "touch never", options=["--fill-end", "kill"]) as claimer:
        pids = stopped_tree(claimer)
        claimer.process.stdin.close()
        assert claimer.process.wait(30) == 0
        assert all(map(is_gone, pids)) and not (home() / "never").exists()


def test_fill_end_kill_holds_when_regul_is_killed():
    with filling(tree_command(), options=["--fill-end", "kill"]) as claimer:
        pids = stopped_tree(claimer)
        claimer.process.kill()
        wait_until(lambda: all(map(is_gone, pids)))


@pytest.mark.parametrize("moment", ["program", "wait"])
def test_ctrl_c_ends_the_jobs(moment):
    with filling(tree_command()) as claimer:
        pids = stopped_tree(claimer)
        if moment == "wait":
            claimer.process.stdin.close()
            wait_until(lambda: not list(home().glob("regul-fill-*")))
        os.killpg(claimer.process.pid, signal.SIGINT)
        assert claimer.process.wait(30) in (-signal.SIGINT, 128 + signal.SIGINT)
        assert all(map(is_gone, pids))


def test_a_missing_daemon_gets_one_line(tmp_path):
    subprocess.run(["install", "-D", REGUL, tmp_path / "bin/regul"], check=True)
    subprocess.run(["install", "-D", LIBRARY, tmp_path / "lib/libregul.so"], check=True)
    done = run([tmp_path / "bin/regul", "run", "--fill", "true", "--", "/bin/true"], env={"PATH": "/nowhere"})
    assert done.returncode == 125 and done.stderr.count("\n") == 1 and "reguld" in done.stderr


@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_a_real_program_lends_the_core_that_it_gives_up(family):
    regul("run", "--cores", 1, "--fill", "touch ran", "--", build("daemon/until_file.c", family), "ran", cwd=home(),
          env={"OMP_NUM_THREADS": 2})
