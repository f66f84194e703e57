"""How much initial-exec TLS a program can still open with dlopen, without regul and with it. See mk/tls.mk."""

import re
from pathlib import Path

import pytest
from folding import each_family, library
from memory_support import needs_perf
from recording import FLAVOURS, mpirun
from support import BUILD, LIBRARY, REGUL, SANITIZED, build, run

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitized regul preloads the same libraries")
TEAM = {"OMP_NUM_THREADS": 2, "OMP_WAIT_POLICY": "passive"}
MOST_BYTES = 384  # of libregul.so's TLS


def room(*launcher, family="gcc", flags=(), opened=(), **env):
    program = build("neighbours/tls_room.c", family, *flags)
    done = run([*launcher, program, library("neighbours/tls_block.c", openmp=False), *opened], {**TEAM, **env})
    assert done.returncode == 0, done.stderr
    return int(done.stdout)


def tls_segment(path):
    size, alignment = re.search(r"TLS +(?:\S+ +){4}(\S+) +R +(\S+)", run(["readelf", "-lW", path]).stdout).groups()
    return int(size, 16), int(alignment, 16)


@pytest.mark.parametrize("path", [LIBRARY, BUILD / "lib/regul/libregul-mem.so"], ids=lambda path: path.name)
def test_a_preloaded_library_moves_other_tls_by_whole_units(path):
    """On x86-64, a thread-local array of 16 bytes or more raises the alignment. Put it in a struct."""
    size, alignment = tls_segment(path)
    assert size % 64 == 0 and size <= MOST_BYTES and alignment <= 8


@each_family
def test_preloading_takes_no_room_whatever_came_before(family):
    rooms = set()
    for size, alignment in [(1, 1), (4, 4), (8, 8), (16, 16), (24, 8), (32, 32), (40, 8), (56, 8), (64, 64)]:
        earlier = library("neighbours/tls_block.c", "gcc", f"-DBYTES={size}", f"-DALIGNMENT={alignment}", openmp=False)
        plain = room(family=family, LD_PRELOAD=earlier)
        assert room(family=family, LD_PRELOAD=f"{earlier}:{LIBRARY}") == plain, (size, alignment)
        rooms.add(plain)
    assert len(rooms) > 2  # the rounding did vary


@pytest.mark.parametrize("command", [
    "run --cores 1 --fold carry", "run --out run --trace",
    pytest.param("run --out run --counters task-clock", marks=needs_perf),
    pytest.param("mem", marks=needs_perf)])
def test_a_command_takes_no_room(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    assert room(REGUL, *command.split(), "--") == room()


def test_the_libraries_that_regul_opens_take_no_room():
    """Some are opened only on a machine with more CPUs, with a PMU or with a model. hwloc opens its plug-ins."""
    names = ["libhwloc.so.15", "libpapi.so", "libjansson.so.4", "libgcc_s.so.1", "libstdc++.so.6"]
    assert room(opened=[*names, *Path("/usr/lib").glob("*/hwloc/hwloc_*.so")]) == room()


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_the_mpi_wrappers_take_no_room(flavour):
    mpirun(flavour, 1)
    name = {"openmpi": "wrap-libmpi.so.40", "mpich": "wrap-libmpich.so.12"}[flavour]
    assert room(opened=[BUILD / "lib/regul" / name]) == room()


def test_opening_the_library_takes_only_its_own_tls_and_none_if_it_is_preloaded():
    size, alignment = tls_segment(LIBRARY)
    for family, how in ("clang", {"OMP_TOOL_LIBRARIES": LIBRARY}), ("gcc", {"opened": [LIBRARY]}):
        plain = room(family=family)
        assert size <= plain - room(family=family, **how) < size + alignment
        assert room(family=family, LD_PRELOAD=LIBRARY, **how) == plain
