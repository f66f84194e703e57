"""The wrappers on other libraries than those that they were built with. These are altered copies of Debian's."""

import re
import shutil
from pathlib import Path

import pytest
from recording import FLAVOURS, mpi_program, mpirun, record
from support import ROOT, SANITIZED, build, run
from traces import report_of

pytestmark = pytest.mark.skipif(SANITIZED, reason="the sanitized build has no MPI wrappers")
SOLVER = str(ROOT / "bench/programs/cg.c")
SONAMES = {"openmpi": "libmpi.so.40", "mpich": "libmpich.so.12"}


def copy_of_library(folder, flavour):
    listing = run(["ldd", mpi_program(SOLVER, flavour)]).stdout
    return Path(shutil.copy(re.search(rf"{SONAMES[flavour]} => (\S+)", listing)[1], folder))


def without(library, pattern):
    """Hides the symbols whose names match, by changing their last letter. Returns how many there were."""
    content, count = re.subn(rb"(?<=\0)(?:%s)(?=\0)" % pattern, lambda name: name[0][:-1] + b"~", library.read_bytes())
    library.write_bytes(content)
    return count


def solve(folder, launcher, *program):
    """Returns each rank's recorded calls of MPI_Waitall, the MPI libraries that were loaded, and the messages."""
    found, done = record(folder / "run", "--trace", "env", f"LD_LIBRARY_PATH={folder}", "LD_DEBUG=libs",
                         f"LD_DEBUG_OUTPUT={folder}/loader", *program, 8, 5, launcher=launcher,
                         env={"OMP_NUM_THREADS": 1})
    assert re.fullmatch(r"\d\.\d+e[+-]\d+\n", done.stdout)
    log = "".join(path.read_text() for path in folder.glob("loader.*"))
    loaded = set(re.findall(r"calling init: (\S*/libmpi[^/\s]*)$", log, re.M))
    return [profile.total("*/MPI_Waitall", "visits") for profile in found], loaded, done.stderr


@pytest.mark.parametrize("soname", ["libmpi_gnu_123.so.12", "libmpi.so.12"])
def test_mpich_under_the_names_of_cray_and_intel(tmp_path, soname):
    launcher = mpirun("mpich", 2)
    library = copy_of_library(tmp_path, "mpich").rename(tmp_path / soname)
    program = shutil.copy(mpi_program(SOLVER, "mpich"), tmp_path)
    assert run(["patchelf", "--set-soname", soname, library]).returncode == 0
    assert run(["patchelf", "--replace-needed", SONAMES["mpich"], soname, program]).returncode == 0
    assert solve(tmp_path, launcher, program)[:2] == ([5, 5], {str(library)})


def test_open_mpi_with_the_number_of_mpich_gets_no_wrappers(tmp_path):
    """Open MPI 1.10 is libmpi.so.12, as Intel MPI is."""
    launcher = mpirun("openmpi", 1)
    library = copy_of_library(tmp_path, "openmpi").rename(tmp_path / "libmpi.so.12")
    program = shutil.copy(build("mpi/version.c", "openmpi"), tmp_path)
    assert run(["patchelf", "--set-soname", library.name, library]).returncode == 0
    assert run(["patchelf", "--replace-needed", SONAMES["openmpi"], library.name, program]).returncode == 0
    _, done = record(tmp_path / "run", program, launcher=launcher, env={"LD_LIBRARY_PATH": tmp_path})
    assert done.stdout == "ok\n" and "without wrappers for libmpi.so.12" in done.stderr
    assert "MPI calls are missing" in report_of(tmp_path / "run")["notes"][0]


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_a_library_that_lacks_wrapped_functions(tmp_path, flavour):
    launcher = mpirun(flavour, 2)
    library = copy_of_library(tmp_path, flavour)
    assert without(library, rb"PMPI_(?:Isendrecv\w*|Allgatherv_c|Ineighbor_alltoallw)") > 0
    assert solve(tmp_path, launcher, mpi_program(SOLVER, flavour))[:2] == ([5, 5], {str(library)})


@pytest.mark.parametrize("function", ["PMPI_Type_size_x", "PMPI_Comm_split_type"])
def test_a_library_that_lacks_what_the_wrappers_need_runs_unrecorded(tmp_path, function):
    launcher = mpirun("openmpi", 2)
    assert without(copy_of_library(tmp_path, "openmpi"), function.encode()) == 1
    calls, _, messages = solve(tmp_path, launcher, mpi_program(SOLVER, "openmpi"))
    assert calls == [0, 0] and f"has no {function}" in messages


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_an_mpi_that_a_plug_in_loads(tmp_path, flavour):
    launcher = mpirun(flavour, 2)
    host, plug_in = build("mpi/as_plugin.c", openmp=False), mpi_program(SOLVER, flavour, "-shared", "-fPIC")
    calls, loaded, _ = solve(tmp_path, launcher, host, plug_in)
    assert calls == [5, 5] and len(loaded) == 1
