"""regul enable and regul disable, with a scratch REGUL_ROOT and HOME."""

import os
import subprocess
from pathlib import Path

import pytest
from cli_support import assert_one_line, in_login, install
from config_support import configure, query, query_program, system_folder, user_folder
from support import LIBRARY, REGUL, run, started

SCOPES = pytest.mark.parametrize("scope", [[], ["--user"]], ids=["system", "user"])


def switch(*words, regul=REGUL, **options):
    done = run([regul, *words], **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def login_preload(env=None):
    done = run(in_login("printenv", "LD_PRELOAD"), env)
    assert done.stderr == ""
    return done.stdout.strip()


def files():
    return {path: path.read_bytes() if path.exists() else None
            for path in Path.home().rglob("*") if not path.is_dir()}


def root():
    return Path(os.environ["REGUL_ROOT"])


@SCOPES
def test_enable_preloads_once_and_disable_leaves_no_file(scope):
    for _ in range(2):
        assert "regul disable" in switch("enable", *scope)
    assert login_preload() == str(LIBRARY.resolve())
    assert login_preload({"LD_PRELOAD": "libm.so.6"}) == f"libm.so.6:{LIBRARY.resolve()}"
    assert "is disabled" in switch("disable", *scope)
    assert (login_preload(), files()) == ("", {})
    assert "was not enabled" in switch("disable", *scope)


def test_the_systems_files_are_readable_whatever_the_umask():
    switch("enable", umask=0o077)
    paths = list(root().rglob("*"))
    assert root() / "etc/regul/login.sh" in paths and all(path.stat().st_mode & 0o004 for path in paths)


@SCOPES
def test_a_removed_library_harms_no_login_and_can_be_disabled(scope, tmp_path):
    regul = install(tmp_path / "it's")
    switch("enable", *scope, regul=regul)
    assert login_preload() == f"{tmp_path}/it's/lib/libregul.so"
    (tmp_path / "it's/lib/libregul.so").unlink()
    assert login_preload() == ""
    broken = configure(user_folder(), "nonsense")
    switch("disable", *scope, regul=regul)
    assert list(files()) == [broken]


def test_the_users_profiles_come_back_as_they_were():
    home = Path.home()
    configure(home / "dotfiles", "export A=1\r\n# é\n", "profile").chmod(0o640)
    (home / ".profile").symlink_to("dotfiles/profile")
    configure(home, "", ".bash_profile")
    before = files()
    switch("enable", "--user")
    assert run(["bash", "--noprofile", "-c", ". ~/.bash_profile; printenv LD_PRELOAD"]).returncode == 0
    switch("disable", "--user")
    assert files() == before
    assert (home / ".profile").is_symlink() and (home / ".profile").stat().st_mode & 0o777 == 0o640


def test_a_profile_without_a_last_newline_keeps_its_last_line():
    configure(Path.home(), "export A=1", ".profile")
    switch("enable", "--user")
    assert run(in_login("printenv", "A")).stdout == "1\n" and login_preload()


def test_a_user_can_opt_out_of_the_systems_switch_and_back_in():
    switch("enable")
    switch("disable", "--user")
    assert login_preload() == "" and query(env={"REGUL_STARTED_BY": "login"})["disabled"] == "1"
    switch("enable", "--user")
    assert login_preload() == str(LIBRARY.resolve())
    assert "still enabled for your own" in switch("disable")


@SCOPES
def test_a_running_process_sees_the_switch(scope):
    switch("enable", *scope)
    with started(in_login(query_program()), stdin=subprocess.PIPE) as process:
        assert any(line.startswith("regions=") for line in process.stdout)
        for word, disabled in (("enable", 0), ("disable", 1), ("enable", 0)):
            switch(word, *scope)
            print(file=process.stdin, flush=True)
            assert process.stdout.readline() == f"disabled={disabled}\n"


def test_after_disable_an_old_login_is_off_but_an_explicit_request_is_not():
    starters = ("login", "run", "")
    assert [query(env={"REGUL_STARTED_BY": name})["disabled"] for name in starters] == ["1", "0", "0"]


@pytest.mark.parametrize("source, named", [
    (None, "failed its check"), ("int x;", "not regul's library"),
    ("int GOMP_parallel, ompt_start_tool; __attribute__((constructor)) void f(void) { __builtin_trap(); }",
     "failed its check")])
def test_a_broken_library_is_refused(source, named, tmp_path):
    regul, library = install(tmp_path), tmp_path / "lib/libregul.so"
    library.write_bytes(LIBRARY.read_bytes()[:2000])
    if source:
        command = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", library]
        assert run(command, {"CCACHE_DISABLE": 1}, input=source).returncode == 0
    assert_one_line(run([regul, "enable"]), 125, named)
    assert files() == {}


@pytest.mark.parametrize("part, mode, named", [
    ("opt", 0o700, "cannot read"), ("opt/lib", 0o777, "can change"),
    ("opt/lib/libregul.so", 0o666, "can change")])
def test_an_unreadable_or_world_writable_library_is_refused_for_the_system(part, mode, named):
    regul = install(root() / "opt")
    run(["chmod", "-R", "755", root()])
    switch("enable", regul=regul)
    (root() / part).chmod(mode)
    assert_one_line(run([regul, "enable"]), 125, f"{root() / part} ", named)


def test_other_refusals_get_one_line(tmp_path):
    assert_one_line(run([install(tmp_path / "a b"), "enable"]), 125, "has a space")
    assert_one_line(run([REGUL, "enable", "--user", "alice"]), 125, "'alice'")
    assert_one_line(run([REGUL, "disable", "--user"], {"HOME": ""}), 125, "HOME")
    foreign = configure(root() / "etc/profile.d", "# mine\n", "regul.sh")
    assert_one_line(run([REGUL, "enable"]), 125, "regul did not make it")
    switch("disable")
    assert list(files()) == [foreign]
    configure(system_folder(), "[exempt]\nprogam = a\n")
    assert_one_line(run([REGUL, "enable"]), 125, "regul.conf:2:")


def test_a_dangling_link_is_kept():
    profile = Path.home() / ".profile"
    profile.symlink_to("elsewhere/profile")
    done = run([REGUL, "enable", "--user"])
    assert done.returncode == 125 and ".profile" in done.stderr and profile.is_symlink()
