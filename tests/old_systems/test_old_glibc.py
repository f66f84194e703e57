"""The libraries that regul loads into programs work with glibc 2.28, wherever they were built.

TEST_SYSROOT names a real glibc 2.28 within a conda environment that has GCC. 'make sysroot' installs one.
"""

import json
import os
import platform
import re
from pathlib import Path

import pytest
from folding import check_case, needs_two_cpus
from memory_support import needs_perf
from support import BUILD, COMPILERS, LIBRARY, REGUL, SANITIZED, build, run

SYSROOT = Path(os.environ.get("TEST_SYSROOT", "/nowhere/target/sysroot"))
MEMORY_LIBRARY = BUILD / "lib/regul/libregul-mem.so"
COMPILERS["old-gcc"] = {".c": str(SYSROOT.parents[1] / f"bin/{platform.machine()}-conda-linux-gnu-gcc")}

needs_sysroot = pytest.mark.skipif(not (SYSROOT / "lib64/libc.so.6").exists(),
                                   reason="glibc 2.28 is not installed: run 'make sysroot'")


def old_program(source, *flags, openmp=True):
    """Builds a program that runs with the old loader and C library, as do the libraries that it is given."""
    loader = next(SYSROOT.glob("lib64/ld-linux*"))
    folders = f"{SYSROOT}/lib64:{SYSROOT.parents[1]}/lib"
    return build(source, "old-gcc", f"-Wl,--dynamic-linker={loader},--disable-new-dtags,-rpath,{folders},--as-needed",
                 *flags, openmp=openmp)


def test_no_library_needs_a_newer_symbol():
    for library in [LIBRARY, MEMORY_LIBRARY, *([] if SANITIZED else BUILD.glob("lib/regul/wrap-*"))]:
        needs = run(["readelf", "--version-info", library]).stdout
        versions = re.findall(r"Name: GLIBC_(\S+)", needs)
        assert versions and all(re.fullmatch(r"2(\.\d+)+", version) for version in versions), needs
        assert max(int(version.split(".")[1]) for version in versions) <= 28, f"{library}\n{needs}"


@needs_sysroot
@pytest.mark.parametrize("library", [LIBRARY, MEMORY_LIBRARY], ids=lambda path: path.name)
def test_a_program_without_threads_is_unchanged(library):
    """Here libc comes before libpthread in the search order, and the old loader is strict about that."""
    program = old_program("hosts/no_openmp.c", "-ldl", openmp=False)
    listed = run([program], {"LD_PRELOAD": library, "LD_TRACE_LOADED_OBJECTS": 1}).stdout
    assert str(library) in listed and f"libc.so.6 => {SYSROOT}" in listed
    done = run([program], {"LD_PRELOAD": library})
    assert (done.returncode, done.stdout, done.stderr) == (0, run([program]).stdout, "")


@needs_sysroot
@needs_two_cpus
@pytest.mark.parametrize("mode", ["turns", "carry"])
@pytest.mark.parametrize("source", ["hosts/plain.c", "hosts/fork.c", "constructs/locks.c"])
def test_a_program_is_folded(source, mode):
    check_case([old_program(source)], mode, carried=True)


@needs_sysroot
@needs_perf
def test_regul_mem_unwinds_the_stack_of_an_allocation(tmp_path):
    done = run([REGUL, "mem", "--out", tmp_path / "run", "--", old_program("memory/three_arrays.c"), 20])
    assert done.returncode == 0, done.stderr
    structures = json.loads((tmp_path / "run/memory/0.json").read_text())["structures"]
    assert len({each["name"] for each in structures if re.match(r"three_arrays.c:\d+ < :\d+", each["name"])}) == 2
