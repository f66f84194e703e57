"""regul.conf: the precedence of settings, exemptions and mistakes."""

import os
import pwd
import shutil
from pathlib import Path

import pytest
from config_support import configure, query, query_program, system_folder, user_folder
from support import run


def test_variables_override_the_users_file_which_overrides_the_systems():
    configure(system_folder(), "version = 1\n[run]\ncores = 3\nfold = carry\nmin-gain = 0.1\n[daemon]\nx = y")
    configure(user_folder(), "\ufeff[Run]\r\n  CORES=4\r\nMin_Gain : 0.2 ; note\r\n")
    found = query(env={"REGUL_CORES": 5})
    assert (found["cores"], found["min-gain"], found["fold"]) == ("5", "0.2", "carry")


def test_a_setting_is_ignored_if_it_conflicts_with_one_of_higher_precedence():
    configure(system_folder(), "[run]\ncores = 3\nfold = turns\n")
    assert query(env={"REGUL_SHRINK": 1})["fold"] == "auto"
    configure(user_folder(), "[run]\nobserve = yes\n")
    assert (query()["observe"], query()["cores"]) == ("1", "0")
    assert query(env={"REGUL_OBSERVE": 0})["cores"] == "3"


def test_the_switch_makes_turns_the_default_except_under_regul_run():
    assert query()["fold"] == "auto"
    configure(system_folder(), "", "login.sh")
    assert query()["fold"] == "turns"
    assert query(env={"REGUL_STARTED_BY": "login"})["fold"] == "turns"
    assert query(env={"REGUL_STARTED_BY": "run"})["fold"] == "auto"
    configure(system_folder(), "[run]\nfold = auto\n")
    assert query(env={"REGUL_STARTED_BY": "login"})["fold"] == "auto"


@pytest.mark.parametrize("pattern, exempt", [
    ("solver", True), ("sol*", True), ("other, 'solver'", True), ("{home}/my bin/solver", True),
    ("~/my bin/*", True), ("~/my bin/", True), ("~/m? bin/", True), ("/", True), ("~/m?/", False),
    ("~/link", True),
    ("solve", False), ("/solver", False), ("~/my", False), ("", False)])
def test_a_program_is_exempt_by_name_path_folder_or_link(pattern, exempt):
    program = Path.home() / "my bin/solver"
    program.parent.mkdir()
    (Path.home() / "my").mkdir()
    shutil.copy(query_program(), program)
    (Path.home() / "link").symlink_to(program)
    configure(system_folder(), f"[exempt]\nprogram = {pattern.format(home=Path.home())}\n")
    assert query(program=program)["exempt"] == ("regul.conf exempts this program" if exempt else "")


def test_a_user_is_exempt_by_name_or_number():
    for users, exempt in [(f"x, {pwd.getpwuid(os.getuid()).pw_name}", True), (os.getuid(), True),
                          (f"x, {os.getuid() + 1}", False)]:
        configure(system_folder(), f"[exempt]\nuser = {users}\n")
        assert query()["exempt"] == ("regul.conf exempts this user" if exempt else "")


def test_regions_are_exempt_by_both_files():
    configure(system_folder(), "[exempt]\nregion = libc++.so+0x1A0\nregion = /opt/a + 0x10\n")
    configure(user_folder(), "[exempt]\nregion = libblas*\n")
    asked = {("/lib/libc++.so", "1a0"): "1", ("/lib/libc++.so", "1a1"): "0", ("/opt/a", "10"): "1",
             ("/usr/a", "10"): "0", ("/lib/libblas.so.3", "77"): "1", ("", "0"): "0"}
    assert query(*(word for region in asked for word in region))["regions"] == "".join(asked.values())


@pytest.mark.parametrize("text, problem", [
    ("[run]\nmin-gain = 0,5", "'min-gain = 0,5': expected a number from 0 to 1"),
    ("[run]\ncoers = 1", "no such setting"),
    ("[exmept]\nprogram = a", "expected [run], [exempt] or [daemon]"),
    ("[exempt]\nprograms = a", "expected program, user or region"),
    ("[exempt]\nprogram = bin/a", "a path that begins with /"),
    ("[exempt]\nregion = a+1230", "as the summary shows them"),
    ("[exempt]\nuser = a b", "commas"),
    ("[exempt]\n/usr/bin/a", "expected '[section]' or 'name = value'"),
    ("\nversion = 2", "this release reads version 1")])
def test_a_mistake_is_named_by_file_and_line(text, problem):
    path = configure(user_folder(), text)
    done = run([query_program()])
    assert done.returncode == 1
    assert done.stderr.startswith(f"{path}:2: ") and problem in done.stderr
