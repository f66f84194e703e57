"""Unpacks what 'make archive' wrote, and runs it in a root folder that holds only glibc 2.28 and libgomp."""

import json
import os
import platform
import pwd
import re
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import BUILD, CASES, LIBRARY, ROOT, SANITIZED, build, run, started, wait_until

ARCH = platform.machine()
ARCHIVES = sorted(BUILD.glob(f"regul-*-linux-{ARCH}.tar.gz"), key=os.path.getmtime)
TOOLS = BUILD / "archive/tools"
C_LIBRARY = TOOLS / f"{ARCH}-conda-linux-gnu/sysroot/lib64"
USER = 1000  # inside the namespace
# The first namespace may mount, and the second is that of an ordinary user.
ENTER = f"""for folder in dev proc sys; do mount --rbind /$folder "$0/$folder" || exit; done
            exec unshare --map-user={USER} --map-group={USER} --root="$0" --wd=/home -- "$@" """

pytestmark = [pytest.mark.timeout(200), pytest.mark.xdist_group("archive"),
              pytest.mark.skipif(SANITIZED, reason="it tests another build than the sanitized one")]


def succeed(*command, **options):
    done = run(command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def compile_old(source, program, *flags):
    succeed(TOOLS / f"bin/{ARCH}-conda-linux-gnu-gcc", "-O2", "-g", "-fopenmp", "-D_GNU_SOURCE", f"-I{ROOT}",
            CASES / source, "-o", program, *flags, "-ldl")
    succeed(TOOLS / "bin/patchelf", "--remove-rpath", program)


@pytest.fixture(scope="module")
def unpacked():
    """The prefix, which has a space in its path, two folders below the root."""
    if not ARCHIVES:
        pytest.skip("there is no archive: run 'make archive'")
    with tempfile.TemporaryDirectory(prefix="regul-archive-") as name:
        Path(name).chmod(0o755)
        folder = Path(name) / "my tools"
        folder.mkdir()
        succeed("tar", "-x", "-f", ARCHIVES[-1], "-C", folder)
        prefix, = folder.iterdir()
        yield prefix


@pytest.fixture(scope="module")
def elf_files(unpacked):
    """What readelf says of each ELF file's dynamic section and symbol versions."""
    paths = [path for path in unpacked.rglob("*") if path.is_file() and path.read_bytes()[:4] == b"\x7fELF"]
    assert {"regul", "reguld", "libregul.so", "libregul-mem.so", "wrap-libmpi.so.40", "wrap-libmpich.so.12"} <= {
        path.name for path in paths}
    return {path: succeed("readelf", "-dVW", path).stdout for path in paths}


def test_no_file_needs_more_than_glibc_2_28(elf_files):
    for path, text in elf_files.items():
        versions = re.findall(r"Name: GLIBC_(\S+)", text)
        assert versions and all(re.fullmatch(r"2\.(1?\d|2[0-8])(\.\d+)?", one) for one in versions), (path, versions)


def test_each_file_finds_its_libraries_in_the_archive(unpacked, elf_files):
    for path, text in elf_files.items():
        needed = {name for name in re.findall(r"\(NEEDED\).*\[(.*)\]", text) if not (C_LIBRARY / name).exists()}
        search = re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", text)
        if path.parent.name in ("bin", "bundled"):
            assert all(folder.startswith("$ORIGIN/") and ":" not in folder for folder in search), path
            assert all((path.parent / search[0].removeprefix("$ORIGIN/") / name).exists() for name in needed), path
        else:  # it is loaded into the user's program, or is an OpenMP program itself
            assert not search and needed <= {"libgomp.so.1"}, path
        if path.parent.name == "bundled":
            assert path.suffix == ".regul" and f"soname: [{path.name}]" in text
            assert not path.name.startswith(("libgomp", "libomp", "libgcc_s", "libstdc++", "libmpi"))


def test_every_library_has_its_licence(unpacked):
    licences = unpacked / "share/licenses/regul"
    packages = dict(line.split("\t")[:2] for line in (licences / "LIBRARIES").read_text().splitlines())
    assert set(packages) == {path.stem for path in unpacked.glob("lib/regul/bundled/*")} | {"libotf2.a"}
    for package in packages.values():
        texts = [path.read_text(errors="replace") for path in (licences / package).iterdir()]
        assert any(len(text) > 500 and "copyright" in text.lower() for text in texts), package


def test_the_module_file_finds_its_prefix_through_a_link(unpacked, tmp_path):
    if not shutil.which("modulecmd"):
        pytest.skip("Environment Modules is not installed")
    (tmp_path / "regul").mkdir()
    (tmp_path / "regul/1").symlink_to(*unpacked.glob("share/modulefiles/regul/*"))
    script = 'eval "$(modulecmd sh load regul)"; command -v regul; pkg-config --variable=libdir regul'
    done = succeed("sh", "-c", script, env={"MODULEPATH": tmp_path})
    program, libraries = done.stdout.replace("\\ ", " ").splitlines()
    assert (Path(program), Path(libraries).resolve()) == (unpacked / "bin/regul", unpacked / "lib")


def test_top_finds_this_machines_terminals(unpacked):
    done = run(["script", "-qec", f"'{unpacked}/bin/regul' top", "/dev/null"], env={"TERM": "xterm"}, input="q")
    assert done.returncode == 0 and "\x1b[?1049h" in done.stdout, done.stdout


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_the_calls_of_debians_mpi_are_recorded(unpacked, mpi, tmp_path):
    (tmp_path / "barrier.c").write_text("#include <mpi.h>\nint main(void) { MPI_Init(0, 0); "
                                        "MPI_Barrier(MPI_COMM_WORLD); return MPI_Finalize(); }\n")
    succeed(f"mpicc.{mpi}", "barrier.c", cwd=tmp_path)
    done = succeed(unpacked / "bin/regul", "run", "--out", "run", "--", "./a.out", cwd=tmp_path,
                   env={"OMPI_MCA_ess_singleton_isolated": 1, "OMPI_MCA_btl": "self", "OMPI_MCA_pml": "ob1"})
    assert any("MPI_Barrier" in path.read_text() for path in tmp_path.glob("run/parts/*/profile.json")), done.stderr


def test_the_substitute_for_omp_tools_h_fits_libomp(unpacked, tmp_path):
    (tmp_path / LIBRARY.name).symlink_to(unpacked / "lib" / LIBRARY.name)
    done = succeed(unpacked / "bin/regul", "run", "--json", "--cores", 1, "--", "env", "-u", "LD_PRELOAD",
                   f"OMP_TOOL_LIBRARIES={tmp_path / LIBRARY.name}", build("slots.c", "clang"), 50,
                   env={"OMP_NUM_THREADS": 3})
    region, = json.loads(done.stderr)["regions"]
    assert (done.stdout, region["calls"], region["team"], region["cores"]) == ("ok\n", 50, 3, 1)


def test_without_micromamba_make_says_how_to_get_it(tmp_path):
    for name in ("make", "uname"):
        (tmp_path / name).symlink_to(shutil.which(name))
    done = run(["make", "archive", f"BUILD={tmp_path}"], cwd=ROOT, env={"PATH": tmp_path, "MAKEFLAGS": ""})
    assert done.returncode != 0 and "conda install --channel conda-forge micromamba" in done.stderr


class TestOnGlibc228:
    @pytest.fixture(scope="class")
    def old(self, unpacked):
        root, rights = unpacked.parents[1], {}
        for folder in ("dev", "proc", "sys", "home", "tmp", "lib64"):
            (root / folder).mkdir()
        (root / "lib").symlink_to("lib64")
        for name in ("ld-linux*", "libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1"):
            shutil.copy(next(C_LIBRARY.glob(name)), root / "lib64")
        shutil.copy(TOOLS / "lib/libgomp.so.1", root / "lib64")
        compile_old("slots.c", root / "slots")
        if os.geteuid() == 0:
            account = pwd.getpwnam("nobody")
            rights = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            for folder in ("home", "tmp"):
                os.chown(root / folder, account.pw_uid, account.pw_gid)
        if run(["unshare", "-Urm", "mount", "--rbind", "/proc", root / "proc"], **rights).returncode:
            pytest.skip("an ordinary user may not make a user namespace here")
        prefix = "/" / unpacked.relative_to(root)
        enter = ["unshare", "-Urm", "sh", "-c", ENTER, root]
        options = {"env": {"HOME": "/home", "XDG_RUNTIME_DIR": "/tmp", "REGUL_ROOT": "", "OMP_NUM_THREADS": 3},
                   "cwd": "/", **rights}
        assert "version 2.28" in succeed(*enter, "/lib64/libc.so.6", **options).stdout
        return SimpleNamespace(
            root=root, prefix=prefix, start=lambda *words: started([*enter, *words], **options),
            regul=lambda *words: succeed(*enter, prefix / "bin/regul", *words, **options),
            run=lambda *words, **env: succeed(*enter, *words, **{**options, "env": {**options["env"], **env}}))

    @pytest.mark.parametrize("way", ["carry", "turns"])
    def test_a_program_is_folded(self, old, way):
        done = old.regul("run", "--cores", 1, "--fold", way, "--json", "--", "/slots", 2000)
        region, = json.loads(done.stderr)["regions"]
        assert (done.stdout, region["way"], region["cores"], region["file"]) == ("ok\n", way, 1, "slots.c")

    def test_a_run_is_summarised_traced_and_reported(self, old):
        done = old.regul("run", "--cores", 1, "--out", "run", "--trace", "--", "/slots", 2000)
        assert re.search(r"slots\.c:\d+.*\n.* 1 of \d", done.stderr), done.stderr
        assert (old.root / "home/run/traces.otf2").exists()
        assert "slots.c" in old.regul("report", "--all", "run").stdout

    def test_the_daemon_runs_a_job(self, old):
        with old.start(old.prefix / "bin/reguld") as daemon:
            wait_until(lambda: daemon.poll() is not None or list(old.root.glob("tmp/regul/*.sock")))
            job = old.regul("submit", "--", "/slots", 10).stdout.strip()
            old.regul("wait", job)
            assert old.regul("log", job).stdout == "ok\n"
            assert json.loads(old.regul("jobs", "--json").stdout)["jobs"][0]["uid"] == USER
            daemon.terminate()
            assert daemon.wait(30) == 0

    def test_the_doctor_finds_every_feature(self, old):
        checks = json.loads(old.regul("doctor", "--json").stdout)["checks"]
        assert checks["build"]["facts"]["missing"] == [] and len(checks["build"]["facts"]["mpi"]) == 2
        assert checks["topology"]["facts"]["cores"] > 0
        assert "PAPI_TOT_CYC" in old.regul("events", "--all", "PAPI_TOT").stdout

    def test_papi_and_hwloc_are_found_but_never_given_to_the_program(self, old, unpacked):
        program = unpacked / "bin/own_libraries"
        compile_old("shipping/own_libraries.c", program, "-DREAD_CPU_ORDER", BUILD / "archive/build/obj/libregul.a")
        (old.root / LIBRARY.name).symlink_to(old.prefix / "lib" / LIBRARY.name)  # as for a path with a space
        names = [path.stem for path in unpacked.glob("lib/regul/bundled/*")]
        try:
            done = old.run(old.prefix / "bin/own_libraries", *names, "hwloc_topology_init", "PAPI_start",
                           LD_PRELOAD=f"/{LIBRARY.name}", REGUL_OUT="counted", REGUL_COUNTERS="PAPI_TOT_CYC")
        finally:
            program.unlink()
        assert re.match(r"[1-9]\d* CPUs", done.stdout) and "leaked" not in done.stdout, done.stdout
        assert "mapped libhwloc" in done.stdout and "mapped libpapi" in done.stdout
        xml, = unpacked.glob("lib/regul/bundled/libxml2*")
        assert " xml" not in succeed("nm", "-D", xml).stdout
