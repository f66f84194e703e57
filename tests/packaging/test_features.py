"""Builds with libraries hidden, behind headers that cannot be compiled."""

import os
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import BUILD, ROOT, SANITIZED, build, run

pytestmark = [pytest.mark.timeout(400), pytest.mark.xdist_group("features"),
              pytest.mark.skipif(SANITIZED, reason="it tests another build than the sanitized one")]

TABLE = (ROOT / "packaging/features.txt").read_text()
HEADERS = dict(re.findall(r"^feature +(\S+).*\nprobe +(\S+)", TABLE, re.M))
# All that a machine without Python, apt-get, MPI and help2man needs.
BASIC_PROGRAMS = ("ar as awk cat chmod cp date dirname env find gcc grep head install ld ln make mkdir mktemp mv rm "
                  "readelf sed sh sort timeout touch uname wc").split()


def hide(folder, *features):
    for feature in features:
        header = folder / "hidden" / HEADERS[feature]
        header.parent.mkdir(parents=True, exist_ok=True)
        header.write_text("#error this library is hidden\n")


def make(folder, *words, **env):
    return run(["make", "-s", f"-j{len(os.sched_getaffinity(0))}", f"BUILD={folder}", "CFLAGS=-O0", "WERROR=1",
                f"CPPFLAGS=-I{folder}/hidden", *words], cwd=ROOT, timeout=350, env={"MAKEFLAGS": "", **env})


def link_programs(folder, names):
    for name in names:
        (folder / name).symlink_to(shutil.which(name))


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    folder, path = tmp_path_factory.mktemp("bare"), tmp_path_factory.mktemp("path")
    link_programs(path, BASIC_PROGRAMS)
    # The demonstration gets a program that ends at once.
    (path / "cc").write_text("""#!/bin/sh
        case $* in *two_sizes.c*) echo 'int main(void) { return 0; }' | gcc -x c - -o "$6" ;; *) gcc "$@" ;; esac""")
    (path / "cc").chmod(0o755)
    hide(folder, *HEADERS)

    def make_there(*words):
        return make(folder, "PYTHON=/no/python", *words, PATH=path)

    done = make_there("deps", "demo")
    assert done.returncode == 0, done.stderr
    return SimpleNamespace(folder=folder, make=make_there, demo=done, regul=folder / "bin/regul")


def test_deps_says_what_is_missing_and_the_demo_runs(bare):
    before, after = bare.demo.stderr.split("this system has no apt-get")
    for package in ("jansson-devel", "elfutils-devel", "sqlite-devel", "libotf2-trace-dev", "help2man", "openmpi"):
        assert package in before and package in after
    assert re.search(r"^regulated +\d+\.\d\d s$", bare.demo.stdout, re.M)


def test_make_test_runs_the_short_check_and_does_not_claim_more(bare):
    done = bare.make("test")
    assert done.stdout == "5 passed, 0 failed\n"
    assert done.returncode != 0 and re.search("The other tests need: jansson .* pytest", done.stderr)


def test_a_bare_build_needs_only_libc_and_installs(bare, tmp_path):
    assert bare.make("install", f"PREFIX={tmp_path}").returncode == 0
    for name in ("bin/regul", "bin/reguld", "lib/libregul.so"):
        needed = re.findall(r"\(NEEDED\).*\[(.*)\]", run(["readelf", "-d", tmp_path / name]).stdout)
        assert needed and all(re.match(r"(lib(c|m|dl|pthread)\.so|ld-)", one) for one in needed), needed


def test_the_doctor_lists_what_a_bare_build_lacks(bare):
    done = run([bare.regul, "doctor"])
    assert done.returncode == 0 and re.search(r"^build +note", done.stdout, re.M)
    assert re.findall(r"Without\s+(\S+)", done.stdout) == [
        "Jansson", "libdw", "SQLite", "hwloc", "ncurses", "OTF2", "PAPI", "libpfm", "Zydis", "libarchive", "MPI"]


def commands_of(regul):
    return set(re.findall(r"^  ([a-z]+) ", run([regul, "--help"]).stdout, re.M))


def check_each_absent_command_explains_itself(regul, libraries):
    for command in commands_of(BUILD / "bin/regul") - commands_of(regul):
        done = run([regul, command])
        assert done.returncode == 125 and re.search(f"'regul {command}' needs ({libraries}), ", done.stderr)


def test_a_bare_build_explains_each_absent_command(bare):
    assert commands_of(bare.regul) >= {"run", "doctor", "enable", "disable"} and "top" not in commands_of(bare.regul)
    check_each_absent_command_explains_itself(bare.regul, r"\w+")
    assert "unknown command" in run([bare.regul, "nonsense"]).stderr


@pytest.mark.parametrize("words", ["run --json touch ran", "run --out ran true", "doctor --json", "events --json"])
def test_what_needs_jansson_is_refused_at_the_start(bare, words, tmp_path):
    done = run([bare.regul, *words.split()], cwd=tmp_path)
    assert (done.returncode, done.stdout) == (125, "") and "needs Jansson" in done.stderr
    assert not (tmp_path / "ran").exists()


def test_the_configuration_is_read_without_inih(bare):
    file = Path.home() / ".config/regul/regul.conf"
    file.parent.mkdir(parents=True)
    file.write_text("[run]\nquiet = yes ; a comment\n")
    done = run([bare.regul, "run", build("slots.c"), 10])
    assert (done.stdout, done.stderr) == ("ok\n", "")
    file.write_text("[run]\nnonsense\n")
    assert "regul.conf:2: expected" in run([bare.regul, "run", "true"]).stderr


def test_the_substitute_for_inih_passes_the_same_tests(bare):
    program = bare.folder / "test_ini"
    done = run(["gcc", "-D_GNU_SOURCE", "-I.", "tests/libregul/config/test_ini.c", bare.folder / "obj/libregul.a",
                "-lcmocka", "-o", program], cwd=ROOT)
    assert done.returncode == 0, done.stderr
    assert run([program]).returncode == 0


def reuse_objects(folder, header):
    """Copies the objects that were compiled without this header, so that only the others are compiled again."""
    for rules in BUILD.glob("obj/**/*.d"):
        files = [ROOT / name for name in re.findall(r"\S+\.[chS]\b", rules.read_text())]
        built = rules.with_suffix(".o")
        if built.exists() and all(file.exists() and file.stat().st_mtime <= built.stat().st_mtime and
                                  f"<{header}>" not in file.read_text() for file in files):
            copy = folder / built.relative_to(BUILD)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(built, copy)


@pytest.mark.parametrize("feature, library, words", [
    ("libdw", "libdw", "regul mem true"), ("sqlite", "SQLite", "reguld"), ("hwloc", "hwloc", "regul calibrate"),
    ("ncurses", "ncurses", "regul top"), ("otf2", "OTF2", "regul run --out run --trace true"),
    ("papi", "PAPI", "regul record -e PAPI_TOT_CYC true"), ("libpfm", "libpfm", "regul events"),
    ("zydis", "Zydis", "regul mem --faults true"), ("jansson", "Jansson", "regul jobs --json"),
    ("libarchive", "libarchive", "regul report --cube run.cubex run")])
def test_one_missing_library_drops_only_its_feature(feature, library, words, tmp_path):
    hide(tmp_path, feature)
    reuse_objects(tmp_path, HEADERS[feature])
    done = make(tmp_path, "MPICC=")
    assert done.returncode == 0, done.stderr
    assert set(re.findall(r"without (\S+), ", done.stderr)) - {"MPI", "help2man"} == {library}
    check_each_absent_command_explains_itself(tmp_path / "bin/regul", library)
    program, *arguments = words.split()
    assert f"needs {library}, which" in run([tmp_path / "bin" / program, *arguments], cwd=tmp_path).stderr
    done = run([ROOT / "tests/packaging/smoke", tmp_path])
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_library_that_arrives_later_is_found_and_nothing_stale_is_kept(tmp_path):
    stale = tmp_path / "obj/stale.o"
    hide(tmp_path, "otf2")
    assert "otf2 is in REQUIRE" in make(tmp_path, "-n", "REQUIRE=otf2").stderr
    assert "there is no feature 'otf'" in make(tmp_path, "-n", "WITHOUT=otf").stderr
    assert "-lotf2" not in make(tmp_path, "-n").stdout
    stale.parent.mkdir(exist_ok=True)
    stale.touch()
    shutil.rmtree(tmp_path / "hidden")
    assert "-lotf2" in make(tmp_path, "-n").stdout and not stale.exists()
    assert "-lotf2" not in make(tmp_path, "-n", "WITHOUT=otf2").stdout


def test_deps_goes_on_for_a_user_who_may_not_install(tmp_path):
    link_programs(tmp_path, ["awk", "cat", "dirname", "sort"])
    scripts = {"id": "echo 1000", "dpkg-query": "exit 1", "apt-get": "echo called apt-get",
               "sudo": '[ "$1" != -n ] && echo asked for a password'}
    for program, text in scripts.items():
        (tmp_path / program).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / program).chmod(0o755)
    done = run([ROOT / "packaging/install-deps", "build", "--", "cc"], env={"PATH": tmp_path})
    assert (done.returncode, done.stdout) == (0, "")
    assert re.search(r"may not use sudo.*\n.*apt-get install .*libdw-dev", done.stderr)
