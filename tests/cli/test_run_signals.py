"""regul run: signals and job control reach the program as they would without regul, and only once."""

import contextlib
import ctypes
import fcntl
import os
import signal
import subprocess
import sys
import termios
from pathlib import Path

import pytest
from support import REGUL, build, children, run, started, wait_until

RUN = [REGUL, "run", "--quiet"]


def state(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    return "Z"


def logger():
    return build("signal_log.c", openmp=False)


@contextlib.contextmanager
def logging(*prefix, **options):
    """Yields regul and the pid of a program that logs its signals, once the signal sentinel has started."""
    with started([*RUN, *prefix, logger()], **options) as regul:
        pid = int(regul.stdout.readline())
        wait_until(lambda: len(children(regul.pid)) == 2)
        yield regul, pid


def rest_of_log(regul):
    regul.send_signal(signal.SIGRTMAX)
    assert regul.wait(30) == 0
    return regul.stdout.read().split()


def take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


@pytest.fixture
def terminal():
    ends = os.openpty()
    with open(ends[0], "r+b", buffering=0) as keyboard, open(ends[1], "rb") as device:
        yield keyboard, {"stdin": device, "preexec_fn": take_terminal}


@pytest.mark.parametrize("options", [[], ["--fill", "true"]])
def test_dispositions_and_the_mask_are_inherited(options):
    def prepare():
        for number in (signal.SIGCHLD, signal.SIGHUP, signal.SIGPIPE):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGTERM])

    show = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
    done = run([*RUN, *options, *show], preexec_fn=prepare)
    assert (done.returncode, done.stdout) == (0, run(show, preexec_fn=prepare).stdout)


@pytest.mark.parametrize("name", ["INT", "TERM", "KILL", "SEGV", "PIPE"])
def test_regul_dies_of_the_programs_signal(name, tmp_path):
    done = run([REGUL, "run", "sh", "-c", f"ulimit -c 0; kill -{name} $$"], cwd=tmp_path)
    assert done.returncode == -signal.Signals[f"SIG{name}"]
    assert "nothing was regulated" in done.stderr and not list(tmp_path.iterdir())


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_to_regul_or_its_group_arrives_once(send):
    with logging() as (regul, _):
        for name in ("INT", "TERM", "HUP", "QUIT", "USR1", "ALRM", "WINCH", "CONT", "INT"):
            send(regul.pid, signal.Signals[f"SIG{name}"])
            assert regul.stdout.readline() == f"{name}\n"
        for _ in range(20):  # these are queued, so a second delivery cannot merge with the first
            send(regul.pid, signal.SIGRTMIN)
        assert rest_of_log(regul) == ["RT0"] * 20


@contextlib.contextmanager
def frozen(pid):
    """Holds a process in a ptrace stop, which no signal ends."""
    seize, interrupt, detach, any_child = 0x4206, 0x4207, 17, 0x40000000
    ptrace = ctypes.CDLL(None).ptrace
    if ptrace(seize, pid, None, None) != 0:
        pytest.skip("this machine does not allow ptrace")
    assert ptrace(interrupt, pid, None, None) == 0
    os.waitpid(pid, any_child)
    try:
        yield
    finally:
        ptrace(detach, pid, None, None)


def has_no_pending_signal(pid):
    return "ShdPnd:\t0000000000000000" in Path(f"/proc/{pid}/status").read_text()


def test_a_signal_that_the_group_gets_again_while_regul_handles_it_is_not_passed_on():
    with logging() as (regul, pid):
        (sentinel,) = set(children(regul.pid)) - {pid}
        with frozen(sentinel):
            for _ in range(2):
                wait_until(lambda: has_no_pending_signal(regul.pid))
                os.killpg(regul.pid, signal.SIGINT)
                assert regul.stdout.readline() == "INT\n"
        assert rest_of_log(regul) == []


def test_a_group_that_is_continued_while_regul_handles_its_stop_signal_is_not_stopped_again():
    with logging() as (regul, pid):
        (sentinel,) = set(children(regul.pid)) - {pid}
        with frozen(sentinel):
            for name in ("TTIN", "CONT"):
                wait_until(lambda: has_no_pending_signal(regul.pid))
                os.killpg(regul.pid, signal.Signals[f"SIG{name}"])
                assert regul.stdout.readline() == f"{name}\n"
        assert rest_of_log(regul) == []


def test_a_stop_signal_that_the_program_sends_its_group_never_reaches_reguls_parent():
    parent = """import signal, subprocess, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTIN])
subprocess.run(sys.argv[1:], process_group=0, timeout=30)
print(signal.sigpending())"""
    program = "echo $PPID $$; read line; kill -TTIN 0; echo sent; read line"
    with started([sys.executable, "-c", parent, *RUN, "bash", "-c", f"trap '' TTIN; {program}"],
                 stdin=subprocess.PIPE) as caller:
        regul, pid = map(int, caller.stdout.readline().split())
        (sentinel,) = wait_until(lambda: set(children(regul)) - {pid})
        with frozen(sentinel):
            print(file=caller.stdin, flush=True)
            assert caller.stdout.readline() == "sent\n"
            wait_until(lambda: has_no_pending_signal(regul))
            os.killpg(regul, signal.SIGCONT)
        assert caller.communicate("\n", 30)[0] == "set()\n"


def test_a_queued_signal_keeps_its_value():
    with logging() as (regul, _):
        assert ctypes.CDLL(None).sigqueue(regul.pid, int(signal.SIGRTMIN), ctypes.c_void_p(77)) == 0
        assert rest_of_log(regul) == ["RT77"]


def test_ctrl_c_arrives_once(terminal):
    keyboard, options = terminal
    with logging(**options) as (regul, _):
        regul.send_signal(signal.SIGSTOP)  # so that a forwarded SIGINT could not merge with the first
        wait_until(lambda: state(regul.pid) == "T")
        keyboard.write(b"\x03")
        assert regul.stdout.readline() == "INT\n"
        regul.send_signal(signal.SIGCONT)
        assert rest_of_log(regul) == ["CONT"]


def test_ctrl_c_reaches_a_program_that_has_left_the_group(terminal):
    keyboard, options = terminal
    with logging("setsid", **options) as (regul, _):
        keyboard.write(b"\x03")
        assert regul.stdout.readline() == "INT\n"


def test_a_hangup_reaches_the_program_when_regul_leads_the_session(terminal):
    keyboard, options = terminal
    with logging(**options) as (regul, _):
        keyboard.close()
        assert regul.stdout.readline() == "HUP\n"


def test_ctrl_z_and_fg_work_in_a_shell(terminal):
    keyboard, options = terminal
    script = 'set -m; "$@"; echo "stopped $?"; read line; fg >/dev/null; echo "ended $?"'
    with started(["bash", "-c", script, "bash", *RUN, logger()], stderr=options["stdin"], **options) as shell:
        pid = int(shell.stdout.readline())
        regul = os.getpgid(pid)
        try:
            wait_until(lambda: len(children(regul)) == 2)
            keyboard.write(b"\x1a")
            assert shell.stdout.readline() == f"stopped {128 + signal.SIGTSTP}\n"
            assert state(pid) == "T"
            keyboard.write(b"\n")
            assert shell.stdout.readline() == "CONT\n"
            os.kill(regul, signal.SIGRTMAX)
            assert shell.stdout.read() == "ended 0\n"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(regul, signal.SIGKILL)


@pytest.mark.parametrize("whom", ["regul", "program"])
def test_regul_stops_with_the_program_and_either_can_be_continued(whom):
    with logging() as (regul, pid):
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: state(regul.pid) == "T")
        os.kill(regul.pid if whom == "regul" else pid, signal.SIGCONT)
        assert rest_of_log(regul) == ["CONT"]


def test_killing_regul_leaves_no_process():
    with logging() as (regul, _):
        pids = children(regul.pid)
        regul.kill()
        wait_until(lambda: all(state(pid) in "ZX" for pid in pids))
