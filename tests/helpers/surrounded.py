"""Builds random programs with the events of tests/cases/random/, and runs them with and without regul."""

import functools
import os
import platform
import re
import runpy
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from folding import TIMEOUT, count_calls
from support import CASES, LIBRARY, ROOT, build, run

random_program = runpy.run_path(str(ROOT / "tools/random_program.py"))
STEPS = random_program["STEPS"]
SOURCES = CASES / "random"
MODES = {
    "regulated": {},
    "shuffled": {"REGUL_SHUFFLE": 1},
    "turns": {"REGUL_CORES": 1, "REGUL_FOLD": "turns"},
    "carry": {"REGUL_CORES": 1, "REGUL_FOLD": "carry"},
    "two carriers": {"REGUL_CORES": 2, "REGUL_FOLD": "carry"},
    "observed": {"REGUL_OBSERVE": 1},
}


@functools.cache
def system_calls():
    macros = run(["gcc", "-dM", "-E", "-include", "sys/syscall.h", "-"]).stdout
    return {name: int(number) for name, number in re.findall(r"#define __NR_(\w+) (\d+)", macros)}


@functools.cache
def tracer():
    if platform.machine() != "x86_64":
        pytest.skip("the tracer knows only the registers of x86-64")
    program = build("random/fail_calls.c", "gcc", "-ldw", openmp=False)
    if "ptrace" in run([program, os.devnull, "", 0, "list-numbers", shutil.which("true")]).stderr:
        pytest.skip("this machine does not allow ptrace")
    return program


def outcome(command, env, timeout=TIMEOUT):
    try:
        done = run(command, env, timeout, errors="replace")
    except subprocess.TimeoutExpired:
        return "hangs", "", ""
    return done.returncode, done.stdout, done.stderr


class Program:
    """A random program in a folder that any user can read. Its runs have a home folder each."""

    def __init__(self, generated, folder):
        self.generated, self.folder, self.path = generated, folder, folder / "program"
        family = generated.compiler[0]
        parts = [build(f"random/{name}.c", family, "-c", "-Wno-unused-command-line-argument")
                 for name in ("inside", "restrictions")]
        # Link libgcc_s, or glibc opens it when a worker exits, perhaps while the program needs every descriptor.
        unwinder = ["-Wl,--push-state,--no-as-needed", "-lgcc_s", "-Wl,--pop-state"]
        compiled = run([*generated.compiler, "-pipe", "-DSURROUNDED", *parts, *unwinder, "-o", self.path,
                        "-x", "c", "-"], input=generated.source)
        assert compiled.returncode == 0, compiled.stderr
        self.launcher = build("random/launch.c", "gcc", SOURCES / "restrictions.c", openmp=False)
        self.library = shutil.copy(LIBRARY, folder)
        status, output, errors = self.run({"OMP_WAIT_POLICY": "passive"})
        assert (status, errors) == (0, "") and output
        self.expected = (0, output, "")

    def run(self, env, prefix=()):
        env = {**self.generated.variables, **env}
        command = [*prefix, self.launcher, self.path]
        self.last_command = shlex.join(["env", *(f"{name}={value}" for name, value in env.items()), *map(str, command)])
        return outcome(command, env)

    def run_regulated(self, env, prefix=(), traced=False):
        """Returns the outcome, and the calls of the regions."""
        with tempfile.TemporaryDirectory(dir=self.folder) as name:
            home = Path(name)
            (home / "stats").mkdir()
            for folder in (home, home / "stats"):
                folder.chmod(0o777)
            recording = {"REGUL_OUT": home / "run", "REGUL_TRACE": 1} if traced else {}
            result = self.run({"LAUNCH_PRELOAD": self.library, "HOME": home, "XDG_RUNTIME_DIR": home,
                               "REGUL_ROOT": home, "REGUL_LEDGER": home / "stats", **recording, **env}, prefix)
            return result, count_calls(home / "stats")

    def describe(self, result):
        status, output, errors = result
        return f"status {status}, {'right' if output == self.expected[1] else 'wrong'} output, errors {errors!r}"


@pytest.fixture
def open_folder():
    with tempfile.TemporaryDirectory(prefix="regul-random-") as name:
        os.chmod(name, 0o755)
        yield Path(name)
