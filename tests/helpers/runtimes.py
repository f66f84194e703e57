"""Runs programs on other OpenMP runtimes than the one that they were linked with."""

import functools
import os
import shutil
from pathlib import Path

import pytest
from support import BUILD, run

FOLDER = Path(os.environ.get("TEST_RUNTIMES", BUILD / "runtimes"))
INSTALLED = sorted(mark.parent.name for mark in FOLDER.glob("*/installed"))
LINKED_NAMES = {"gcc": "libgomp.so.1", "clang": "libomp.so.5"}


def needs(runtime):
    return pytest.mark.skipif(runtime not in INSTALLED, reason=f"{runtime} is not installed: run 'make runtimes'")


def pairs():
    """In conda-forge's environments with MKL, GCC's programs run on libomp too."""
    usual = [("libgomp@newest", "gcc"), ("llvm-openmp@newest", "clang"), ("llvm-openmp@newest", "gcc")]
    found = [(runtime, "gcc" if runtime.startswith("libgomp") else "clang") for runtime in INSTALLED]
    return [pytest.param(runtime, family, marks=needs(runtime)) for runtime, family in sorted({*usual, *found})]


each_runtime = pytest.mark.parametrize("runtime, family", pairs())


@functools.cache
def system_library(name):
    path = Path(run(["gcc", f"-print-file-name={name}"]).stdout.strip())
    if not path.exists():
        pytest.skip(f"{name} is not installed")
    return path.resolve()


def runtime_file(runtime):
    """The library of an installed runtime, or the system's libgomp for None."""
    if runtime is None:
        return system_library("libgomp.so.1")
    return FOLDER / runtime / "lib" / ("libgomp.so.1.0.0" if runtime.startswith("libgomp") else "libomp.so")


def on_runtime(runtime, family):
    """The variables that make a program of that family load the runtime in place of its own."""
    folder = Path(os.environ["HOME"]) / f"{runtime}-{family}"
    if not folder.exists():
        folder.mkdir()
        (folder / LINKED_NAMES[family]).symlink_to(runtime_file(runtime))
    return {"LD_LIBRARY_PATH": folder}


def with_own_runtime(program, folder, name, runtime=None):
    """Copies a program or plugin together with a renamed libgomp, as auditwheel does to a Python extension."""
    copy, own = folder / f"{name}.so", folder / f"libgomp-{name}.so.1"
    shutil.copy(program, copy)
    shutil.copy(runtime_file(runtime), own)
    for edit in (["--set-soname", own.name, own], ["--set-rpath", "$ORIGIN", copy],
                 ["--replace-needed", "libgomp.so.1", own.name, copy]):
        assert run(["patchelf", *edit]).returncode == 0
    return copy
