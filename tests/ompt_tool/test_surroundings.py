"""A regulated program survives its surroundings: debuggers, job control, bad disks and a bad daemon."""

import contextlib
import os
import random
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from folding import (TIMEOUT, check_case, check_folded, count_calls, each_family, each_mode, needs_two_cpus,
                     preloaded, run_regulated)
from support import ARCHIVE, LIBRARY, REGULD, build, run, started, wait_until

pytestmark = needs_two_cpus


@contextlib.contextmanager
def busy_program(family, mode, stats_folder, **options):
    """Runs regions for as long as the block lasts, and then checks that the program succeeds."""
    env = preloaded(mode, REGUL_LEDGER=stats_folder, OMP_NUM_THREADS=3)
    with started([build("hosts/until_told.c", family)], env, stdin=subprocess.PIPE, **options) as program:
        assert program.stdout.readline() == "started\n"
        yield program
        assert program.communicate(timeout=TIMEOUT) == ("ok\n", "") and program.returncode == 0
    check_folded(count_calls(stats_folder), mode)


def wait_for_more_calls(stats_folder):
    before = count_calls(stats_folder).total
    wait_until(lambda: count_calls(stats_folder).total > before + 100, TIMEOUT)


@each_mode
@each_family
def test_ctrl_z_and_fg(family, mode, tmp_path):
    with busy_program(family, mode, tmp_path, start_new_session=False, preexec_fn=os.setpgrp) as program:
        for _ in range(5):
            os.killpg(program.pid, signal.SIGTSTP)
            assert os.WIFSTOPPED(os.waitpid(program.pid, os.WUNTRACED)[1])
            count_calls(tmp_path)
            os.killpg(program.pid, signal.SIGCONT)
            wait_for_more_calls(tmp_path)


@each_family
@pytest.mark.parametrize("mode", ["turns", "carry"])
def test_debugger(family, mode, tmp_path):
    env = preloaded(mode, REGUL_LEDGER=tmp_path, OMP_NUM_THREADS=3)
    script = [*(f"set environment {name}={value}" for name, value in env.items()), "break landmark", "run >output",
              "backtrace", "info threads", "next", "delete", "continue"]
    done = run(["gdb", "-nx", "-batch", "-readnever", *(f"-ex={line}" for line in script),
                build("hosts/debuggee.c", family, "-O0")], timeout=TIMEOUT, cwd=Path.home())
    if "ptrace" in done.stderr:
        pytest.skip("this machine does not allow ptrace")
    assert "in landmark ()" in done.stdout and "corrupt stack" not in done.stdout, done.stdout + done.stderr
    assert (Path.home() / "output").read_text() == "ok\n"  # gdb may lose track of the threads as they exit
    check_folded(count_calls(tmp_path), mode, carried=True)


def check_quiet_success(command, env):
    done = run(command, {"OMP_NUM_THREADS": 3, **env}, TIMEOUT)
    assert (done.returncode, done.stdout, done.stderr) == (0, "ok\n", "")


@each_mode
@pytest.mark.parametrize("options", ["ro", "size=4k", "nr_inodes=1"])
def test_full_or_read_only_disk(options, mode):
    if run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("this machine allows no private mounts")
    script = f'mount -t tmpfs -o {options} none "$HOME" || exit; (cat /dev/zero >"$HOME/full") 2>&-; exec "$0"'
    check_quiet_success(["unshare", "-rm", "sh", "-c", script, build("hosts/plain.c")],
                        preloaded(mode, REGUL_LEDGER=os.environ["HOME"]))


@each_mode
def test_no_room_under_the_file_size_limit(mode, tmp_path):
    env = preloaded(mode, REGUL_LEDGER=tmp_path)
    check_quiet_success(["prlimit", "--fsize=0", build("hosts/plain.c")], env)


def can_cache_a_decision(*launcher):
    done = run([*launcher, build("tools/store_decision.c", "gcc", ARCHIVE, openmp=False)], timeout=TIMEOUT)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout == "remembered\n"


def test_no_room_to_remember_decisions():
    assert not can_cache_a_decision("prlimit", "--fsize=0") and can_cache_a_decision()


@pytest.mark.parametrize("damage", ["noise", "empty", "pipe", "folder", "link"])
def test_damaged_decisions(damage, tmp_path):
    assert can_cache_a_decision()
    [file], other = Path(os.environ["HOME"]).glob(".cache/regul/*"), tmp_path / "other"
    file.unlink()
    other.write_text("the user's own")
    {"noise": lambda: file.write_bytes(random.Random(1).randbytes(4 << 20)), "empty": file.touch,
     "pipe": lambda: os.mkfifo(file), "folder": file.mkdir, "link": lambda: file.symlink_to(other)}[damage]()
    check_quiet_success([build("hosts/plain.c")], preloaded("regulated"))
    assert can_cache_a_decision() == (damage in ("noise", "empty"))
    assert other.read_text() == "the user's own"


@each_mode
@each_family
def test_no_home_folder(family, mode):
    program = build("hosts/plain.c", family)
    for launcher in (["env", "-u", "HOME", "-u", "XDG_RUNTIME_DIR"], ["env", "HOME=/nonexistent"]):
        check_case([*launcher, program], mode)


@contextlib.contextmanager
def daemon():
    path = Path(os.environ["XDG_RUNTIME_DIR"]) / "regul"
    with started([REGULD]) as process:
        wait_until(lambda: any(file.is_socket() for file in path.glob("*")))
        yield process


@each_mode
@pytest.mark.parametrize("number", [signal.SIGSTOP, signal.SIGKILL], ids=["frozen", "dead"])
def test_bad_daemon(number, mode, tmp_path):
    with daemon() as process, busy_program("gcc", mode, tmp_path) as program:
        descriptors = Path(f"/proc/{program.pid}/fd")
        wait_until(lambda: any("socket:" in os.path.realpath(fd) for fd in descriptors.iterdir()))
        process.send_signal(number)
        wait_for_more_calls(tmp_path)
        check_case([build("hosts/plain.c")], mode)


@each_mode
@each_family
def test_closed_and_reused_descriptors(family, mode):
    with daemon():
        check_folded(run_regulated([build("hosts/descriptors.c", family)], mode, OMP_NUM_THREADS=3), mode)


def test_lowest_descriptor_stays_free():
    with daemon():
        run_regulated([build("hosts/lowest_descriptor.c")], "carry", OMP_NUM_THREADS=2)


def test_library_does_nothing_in_a_setgid_program(tmp_path):
    def privileged(path):
        copy = shutil.copy(path, tmp_path)
        os.chown(copy, -1, 1)
        os.chmod(copy, 0o2755)
        return copy

    if os.geteuid() != 0 or run([privileged(shutil.which("id")), "-g"]).stdout != "1\n":
        pytest.skip("making a setgid program needs root, and a file system that allows it")
    program = build("hosts/plain.c", "gcc", "-Wl,--no-as-needed", LIBRARY, f"-Wl,-rpath,{LIBRARY.parent}")
    assert run_regulated([program], "turns", LD_PRELOAD="", OMP_NUM_THREADS=2).turns > 0
    assert run_regulated([privileged(program)], "turns", LD_PRELOAD="", OMP_NUM_THREADS=2).notes == []


def test_program_without_openmp_sees_no_trace():
    program = build("hosts/no_openmp.c", openmp=False)
    expected = run([program]).stdout
    assert "threads 1\n" in expected
    for mode in ("regulated", "carry"):
        assert run_regulated([program], mode, expected).notes == []


def test_program_without_openmp_touches_no_file(tmp_path):
    def calls(*options):
        done = run(["strace", "-f", "-qq", "-e", "trace=%file,%process,%network,write", *options,
                    "/bin/sh", "-c", ":"])
        if "PTRACE" in done.stderr.upper():
            pytest.skip("this machine does not allow ptrace")
        loaded = (str(LIBRARY), "/libpthread.so.0", "/libdl.so.2", '""')
        return [line.split(",")[:2] for line in done.stderr.splitlines()
                if not any(name in line for name in loaded) and not line.startswith("execve")]

    assert calls("-E", f"LD_PRELOAD={LIBRARY}") == calls() != []
