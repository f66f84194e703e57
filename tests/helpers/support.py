"""Builds and runs programs for the tests."""

import contextlib
import fcntl
import functools
import hashlib
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TEST_BUILD", ROOT / "build"))
REGUL = BUILD / "bin/regul"
REGULD = BUILD / "bin/reguld"
LIBRARY = BUILD / "lib/libregul.so"
ARCHIVE = BUILD / "obj/libregul.a"  # for test programs that call libregul's internal functions
CASES = ROOT / "tests/cases"
BUILT_CASES = Path(os.environ.get("TEST_CASES", BUILD / "tests/cases"))
SANITIZED = "TEST_SANITIZED" in os.environ
SLOWDOWN = int(os.environ.get("TEST_SLOWDOWN", 1))  # multiplies the time limits, in an emulated machine

COMPILERS = {
    "gcc": {".c": "gcc", ".cpp": "g++", ".f90": "gfortran"},
    "clang": {".c": "clang", ".cpp": "clang++"},
    "g++": {".c": "g++"},
    **{mpi: {".c": f"mpicc.{mpi}", ".f90": f"mpif90.{mpi}"} for mpi in ("openmpi", "mpich")},
}
# A test that starts one of these is skipped if it is missing. CI installs them all, and accepts no such skip.
OPTIONAL_PROGRAMS = {"clang", "clang++", "g++", "gfortran", "gdb", "groff", "man", "otf2-print", "patchelf",
                     "pkg-config", "spin", "strace", "tmux"}


def skip_if_missing(program):
    if program in OPTIONAL_PROGRAMS and not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def with_headers(path, found):
    """Adds a file, and the project's headers that it includes, to a set."""
    if path.is_file() and path not in found:
        found.add(path)
        for name in re.findall(rb'^#include "(.*)"', path.read_bytes(), re.M):
            with_headers(ROOT / name.decode(), with_headers(path.parent / name.decode(), found))
    return found


@functools.cache
def build(name, family="gcc", *flags, openmp=True):
    """Compiles tests/cases/NAME if need be, and returns the program. The flags follow the source."""
    source = CASES / name
    if SANITIZED and any(str(flag).startswith(str(BUILD / "obj")) for flag in flags):
        flags += ("-fsanitize=address,undefined",)
    tag = hashlib.sha1(repr((name, family, flags, openmp)).encode()).hexdigest()[:8]
    folder = BUILT_CASES / f"{source.stem}-{family}-{tag}"
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / source.stem
    command = [COMPILERS[family][source.suffix], "-O2", "-g", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE",
               f"-I{ROOT}", *(["-fopenmp"] if openmp else []), source, "-o", program, *flags, "-lm"]
    skip_if_missing(command[0])
    inputs = set()
    for word in (source, *flags):
        with_headers(folder / word, inputs)
    stamp = repr((command, sorted((path, path.stat().st_mtime_ns) for path in inputs)))
    with open(folder / "stamp", "a+") as record:
        fcntl.flock(record, fcntl.LOCK_EX)  # tests run in several processes
        record.seek(0)
        if record.read() != stamp or not program.exists():
            record.truncate(0)
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=100)
            assert done.returncode == 0, done.stderr
            record.write(stamp)
    return program


@contextlib.contextmanager
def started(command, env=None, **options):
    """Starts a command in a session of its own, with env added, and ends its process group afterwards."""
    skip_if_missing(command[0])
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
               "text": True, "start_new_session": True, **options}
    added = {key: str(value) for key, value in (env or {}).items()}
    with subprocess.Popen([str(word) for word in command], env={**os.environ, **added}, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def run(command, env=None, timeout=60, input=None, **options):
    """Runs a command to its end, and returns its status and output."""
    if input is not None:
        options["stdin"] = subprocess.PIPE
    with started(command, env, **options) as process:
        output, errors = process.communicate(input, timeout and timeout * SLOWDOWN)
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def wait_until(condition, timeout=10):
    """Returns the first true value of condition(), and fails if none comes in time."""
    deadline = time.monotonic() + timeout * SLOWDOWN
    while not (value := condition()):
        assert time.monotonic() < deadline, f"the condition did not hold within {timeout * SLOWDOWN} s"
        time.sleep(0.01)
    return value
