"""Installs from a clone of the last commit and from its package, into scratch folders."""

import os
import pwd
import re
import shlex
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import BUILD, ROOT, build, run

pytestmark = [pytest.mark.timeout(600), pytest.mark.xdist_group("ship"),
              pytest.mark.skipif(not (ROOT / ".git").exists(), reason="the sources are not a git repository")]
needs_debian = pytest.mark.skipif(not (shutil.which("dh") and shutil.which("lintian")),
                                  reason="debhelper and lintian are not installed")

EXPECTED = {"bin/regul", "bin/reguld", "lib/libregul.so", "lib/pkgconfig/regul.pc",
            "lib/systemd/system/reguld.service", "lib/systemd/user/reguld.service", "share/man/man1/regul.1",
            "share/man/man1/regul-run.1", "share/man/man8/reguld.8", "share/doc/regul/docs/install.md",
            "share/bash-completion/completions/regul", "share/bash-completion/completions/reguld",
            *(f"include/{header.name}" for header in ROOT.glob("libregul/include/*.h"))}
OTHERS = {"bin/other", "lib/regul/other"}


def succeed(*command, **options):
    done = run(command, timeout=500, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def reuse_objects(sources):
    """Copies the object files into the clone, if they are up to date and from the same commit."""
    changed = run(["git", "status", "--porcelain"], cwd=ROOT)
    if changed.returncode or changed.stdout or BUILD != ROOT / "build":
        return
    if run(["make", "-q", "all"], cwd=ROOT, env={"MAKEFLAGS": ""}).returncode:
        return
    for path in BUILD.glob("obj/**/*.o"):
        copy = sources / path.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


@pytest.fixture(scope="module")
def shipped():
    """Builds once, and removes the sources when all is installed."""
    with tempfile.TemporaryDirectory(prefix="regul-ship-") as name:
        top = Path(name)
        top.chmod(0o755)
        sources, prefix, staged = top / "sources", top / "R&D tools", top / "staged"

        def make(*words):
            succeed("make", "-s", f"-j{len(os.sched_getaffinity(0))}", "CFLAGS=-O0", *words, cwd=sources,
                    env={"MAKEFLAGS": "", "WERROR": ""}, umask=0o077)

        succeed("git", "clone", "-q", "--depth", "1", ROOT.as_uri(), sources)
        reuse_objects(sources)
        make("install", f"PREFIX={prefix}")
        shutil.copytree(prefix, staged / "opt", symlinks=True)
        for other in OTHERS:
            (staged / "opt" / other).touch()
        make("uninstall", f"DESTDIR={staged}", "PREFIX=/opt")
        if shutil.which("dh"):
            make("deb")
            shutil.copy(*sources.glob("build/regul_*.deb"), top / "regul.deb")
        assert succeed("git", "status", "--porcelain", cwd=sources).stdout == ""
        shutil.rmtree(sources)
        yield SimpleNamespace(prefix=prefix, uninstalled=staged / "opt", package=top / "regul.deb", top=top)


@pytest.fixture
def as_user():
    """Runs a command in a home that holds the program 'slots'. Under root, it runs as the user nobody."""
    home = Path(os.environ["HOME"])
    shutil.copy(build("slots.c"), home)
    rights = {}
    if os.geteuid() == 0:
        account = pwd.getpwnam("nobody")
        os.chown(home, account.pw_uid, account.pw_gid)
        rights = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
    return lambda *command, **env: succeed(*command, cwd=home, env={"OMP_NUM_THREADS": 2, **env}, **rights)


def check_regulates(prefix, as_user):
    done = as_user("regul", "run", "--cores", 1, "--fill", "touch filled", "--", "./slots",
                   PATH=f"{prefix}/bin:{os.defpath}")
    assert done.stdout == "ok\n" and (Path.home() / "filled").exists()
    assert re.search(r"slots\.c:\d+.*\n.* 1 of \d", done.stderr), done.stderr
    assert "--min-gain" in as_user("man", "-M", prefix / "share/man", "regul-run", LC_ALL="C").stdout


def test_an_ordinary_user_regulates_with_what_make_installed(shipped, as_user):
    assert EXPECTED <= files_in(shipped.prefix)
    for path in shipped.prefix.rglob("*"):
        assert path.stat().st_mode & 0o777 in (0o644, 0o755), path
    check_regulates(shipped.prefix, as_user)


def test_a_program_builds_with_pkg_config(shipped, as_user):
    flags = as_user("pkg-config", "--cflags", "--libs", "regul",
                    PKG_CONFIG_PATH=shipped.prefix / "lib/pkgconfig")
    includes = "".join(f"#include <{header}>\n" for header in files_in(shipped.prefix / "include"))
    (Path.home() / "linked.c").write_text(includes + "int main(void) {\n#pragma omp parallel\n;}\n")
    as_user("gcc", "-fopenmp", "-Wall", "-Werror", "linked.c", *shlex.split(flags.stdout))
    loaded = as_user("./a.out", LD_TRACE_LOADED_OBJECTS=1).stdout
    assert f"{shipped.prefix}/lib/libregul.so" in loaded and "libgomp" in loaded


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
@pytest.mark.parametrize("scope", ["system", "user"])
def test_systemd_accepts_the_unit(shipped, scope):
    done = succeed("systemd-analyze", "verify", shipped.prefix / f"lib/systemd/{scope}/reguld.service",
                   env={"PATH": os.defpath, "MANPATH": shipped.prefix / "share/man"})
    assert "reguld" not in done.stderr, done.stderr


def test_uninstall_removes_only_its_own_files_and_folders(shipped):
    assert files_in(shipped.uninstalled) == OTHERS
    assert list(shipped.uninstalled.rglob("*regul*")) == [shipped.uninstalled / "lib/regul"]


@pytest.mark.parametrize("goal", ["install", "uninstall"])
def test_a_relative_prefix_is_refused(goal):
    done = run(["make", "-n", goal, "PREFIX=~/.local"], cwd=ROOT, env={"MAKEFLAGS": ""})
    assert done.returncode != 0 and "absolute path" in done.stderr


@needs_debian
def test_lintian_finds_no_error(shipped):
    succeed("lintian", "--fail-on", "error", shipped.package)


@needs_debian
def test_an_ordinary_user_regulates_with_the_package(shipped, as_user):
    root = shipped.top / "root"
    for folder in ("updates", "info"):
        (root / "var/lib/dpkg" / folder).mkdir(parents=True)
    (Path.home() / "systemctl").symlink_to("/bin/true")  # so that the machine's systemd is not reloaded

    def dpkg(*words):
        succeed("dpkg", f"--root={root}", "--log=/dev/null", "--path-include=*",
                "--force-depends,not-root,script-chrootless,bad-path", *words,
                env={"PATH": f"{Path.home()}:{os.defpath}"})

    depends = succeed("dpkg-deb", "--field", shipped.package, "Depends").stdout.strip()
    assert "libsqlite3" in depends and "mpi" not in depends
    succeed("dpkg-checkbuilddeps", "-I", "-d", depends, "/dev/null")
    dpkg("--install", shipped.package)
    packed = {name.removeprefix("usr/").removesuffix(".gz") for name in files_in(root)}
    assert files_in(shipped.prefix) <= packed and not list(root.glob("etc/systemd/*/*.wants/*"))
    check_regulates(root / "usr", as_user)
    dpkg("--purge", "regul")
    assert not list(root.rglob("*regul*"))
