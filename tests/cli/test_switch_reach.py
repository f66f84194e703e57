"""The lines of 'regul enable --print-lines', and what regul doctor and regul disable make of them."""

import json
import os
import pwd
import re
import shlex
from pathlib import Path

import pytest
from cli_support import assert_one_line, install
from config_support import configure, query
from support import LIBRARY, REGUL, run

SCOPES = pytest.mark.parametrize("scope", [[], ["--user"]], ids=["system", "user"])
TARGETS = ("logins", "services", "cron", "ssh")
CRONTAB = f"root/var/spool/cron/crontabs/{pwd.getpwuid(os.getuid()).pw_name}"
GENERATOR = "root/etc/systemd/system-environment-generators/90-regul"
SSHD = "root/etc/ssh/sshd_config"
AWKWARD = "it's\"a\\b%c`d;[é]"
PRELOAD, STARTER = f"LD_PRELOAD={LIBRARY.resolve()}", "REGUL_STARTED_BY=login"
HOOK = ". ~/.config/regul/login.sh\n"


@pytest.fixture(autouse=True)
def bash_user(monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/bash")


def output(*command, env=None):
    done = run(command, env)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def write(name, text):
    """The name is relative to HOME, in which REGUL_ROOT is the folder 'root'."""
    path = Path.home() / name
    return configure(path.parent, text, path.name)


def follow_instructions(scope, regul=REGUL):
    """Enables regul, and writes each printed block to its file. Returns the files."""
    output(regul, "enable", *scope)
    text = output(regul, "enable", "--print-lines", *scope)
    paths = []
    for heading, lines in re.findall(r"^--- (.*)\n((?:(?!---).*\n)+)", text, re.M):
        paths.append(write(heading[heading.index("/"):] if "/" in heading else CRONTAB, lines))
        if "executable" in heading:
            paths[-1].chmod(0o755)
    return paths


def doctor():
    checks = json.loads(run([REGUL, "doctor", "--json"]).stdout)["checks"]
    return {name: checks[name] for name in TARGETS}


def covered():
    return tuple(name for name, check in doctor().items() if check["facts"]["covered"])


@SCOPES
def test_enable_names_the_option_and_the_option_changes_nothing(scope):
    assert "so run that too" in output(REGUL, "enable", "--print-lines", *scope)
    assert list(Path.home().iterdir()) == [] and covered() == ()
    assert shlex.join(["regul", "enable", *scope, "--print-lines"]) in output(REGUL, "enable", *scope)
    assert covered() == ("logins",)
    assert_one_line(run([REGUL, "disable", "--print-lines"]), 125, "unknown option")


@SCOPES
@pytest.mark.parametrize("folder", ["plain", AWKWARD])
def test_the_lines_cover_everything_until_the_library_is_gone(scope, folder, tmp_path):
    follow_instructions(scope, install(tmp_path / folder))
    assert covered() == TARGETS
    assert {(check["status"], check["facts"]["scope"]) for check in doctor().values()} == {
        ("ok", "user" if scope else "machine")}
    (tmp_path / folder / "lib/libregul.so").unlink()
    assert covered() == () and all("is gone" in check["summary"] for check in doctor().values())
    assert [name for name, check in doctor().items() if check["status"] == "problem"] == (
        ["services", "cron"] if scope else ["cron", "ssh"])


@SCOPES
def test_commented_lines_cover_nothing(scope):
    for path in follow_instructions(scope):
        path.write_text(re.sub(r"(?m)^", "  #", path.read_text()))
    assert covered() == ("logins",)
    assert "still has" not in output(REGUL, "disable", *scope)


@SCOPES
def test_disable_names_the_lines_and_leaves_them(scope):
    paths = follow_instructions(scope)
    named = re.findall(r"^(.*):\d+ still has", output(REGUL, "disable", *scope), re.M)
    assert named == [str(path) for path in paths]
    assert covered() == () and all(path.exists() for path in paths)
    assert "switch is off" in doctor()["cron"]["summary"]


def test_a_user_who_opts_out_leaves_only_the_machines_services_covered():
    follow_instructions([])
    assert "still has" not in output(REGUL, "disable", "--user")
    assert covered() == ("services",)


def test_the_generator_prints_nothing_without_the_library(tmp_path):
    follow_instructions([], install(tmp_path / AWKWARD))
    library, generator = tmp_path / AWKWARD / "lib/libregul.so", Path.home() / GENERATOR
    variables = dict(word.split("=", 1) for word in shlex.split(output(generator)))
    assert variables.pop("LD_PRELOAD") == str(library)
    assert query(env=variables)["disabled"] == "0"
    output(REGUL, "disable")
    assert query(env=variables)["disabled"] == "1"
    library.unlink()
    assert output(generator) == ""


@pytest.mark.parametrize("scope, name", [([], "root/etc/bash.bashrc"), (["--user"], ".bashrc")])
def test_the_shells_line_is_silent_once_regul_is_disabled(scope, name):
    command = ["sh", "-uc", '. "$0"; echo "${REGUL_STARTED_BY-}"', write(name, "")]
    follow_instructions(scope)
    (Path.home() / SSHD).unlink(missing_ok=True)
    assert output(*command) == "login\n" and "ssh" in covered()
    output(REGUL, "disable", *scope)
    assert output(*command) == "\n"


def test_the_lines_follow_the_shell_and_the_kind_of_cron(monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/zsh")
    assert Path.home() / ".zshenv" in follow_instructions(["--user"]) and "ssh" in covered()
    monkeypatch.setenv("SHELL", "/bin/tcsh")
    assert "only if your shell is bash" in output(REGUL, "enable", "--user", "--print-lines")
    assert "ssh" not in covered()
    cronie = write("root/etc/pam.d/crond", "")
    assert cronie in follow_instructions([]) and doctor()["cron"]["facts"]["scope"] == "machine"


def test_paths_that_a_format_cannot_hold(tmp_path):
    text = output(install(tmp_path / "a#b"), "enable", "--print-lines")
    assert "/etc/crontab" in text and "pam_env" not in text
    assert_one_line(run([install(tmp_path / "a\nb"), "enable", "--print-lines"]), 125, "control character")


BY_HAND = {
    "manager": ("services", True, "", {
        "root/etc/systemd/system.conf.d/a.conf": f'[Manager]\nDefaultEnvironment=A=1 "{PRELOAD}" {STARTER}\n'}),
    "replaced": ("services", False, "later line", {
        ".config/environment.d/1.conf": f"{PRELOAD}\n", ".config/environment.d/2.conf": "LD_PRELOAD=libm.so.6\n"}),
    "extended": ("services", True, "", {
        ".config/environment.d/1.conf": f"{PRELOAD}\n{STARTER}\nLD_PRELOAD=$LD_PRELOAD:libm.so.6\n"}),
    "not executable": ("services", False, "not executable", {GENERATOR: f"{PRELOAD}\n"}),
    "other library": ("services", False, "", {".config/environment.d/1.conf": f"{PRELOAD}.old\n"}),
    "quoted crontab": ("cron", True, "", {CRONTAB: f"LD_PRELOAD = '{LIBRARY}'\n@daily true\n"}),
    "below a job": ("cron", False, "jobs above", {CRONTAB: f"* * * * * A=1 true\n{PRELOAD}\n"}),
    "one crontab": ("cron", False, "only the jobs of that file", {"root/etc/cron.d/a": f"{PRELOAD}\n"}),
    "no PAM rule": ("cron", False, "", {"root/etc/regul/cron.env": f"{PRELOAD}\n"}),
    "environment": ("cron", True, "", {
        "root/etc/pam.d/cron": "session required pam_env.so\n", "root/etc/environment": f"{PRELOAD}\n"}),
    "included": ("ssh", True, "", {
        SSHD: "Include d/*.conf\n", "root/etc/ssh/d/a.conf": "Match User a\n",
        "root/etc/ssh/d/b.conf": f"setenv {PRELOAD} {STARTER}\r\n"}),
    "includes itself": ("ssh", False, "", {SSHD: "Include /etc/ssh/sshd_config\n"}),
    "second SetEnv": ("ssh", False, "first SetEnv", {SSHD: f"SetEnv A=1\nSetEnv {PRELOAD}\n"}),
    "Match": ("ssh", False, "Match block", {SSHD: f"Match User a\n  SetEnv {PRELOAD}\n"}),
    "trailing comment": ("ssh", False, "", {SSHD: f"SetEnv A=1 # {PRELOAD}\n", ".bashrc": f": # {HOOK}"}),
    "before return": ("ssh", True, "", {".bashrc": f"{HOOK}case $- in *i*) ;; *) return;; esac\n"}),
    "after return": ("ssh", False, "may return", {".bashrc": f"case $- in *i*) ;; *) return;; esac\n{HOOK}"}),
    "hidden profile": ("logins", False, "", {".bash_profile": "A=1\n"}),
}


@pytest.mark.parametrize("kind", BY_HAND)
def test_lines_that_were_written_by_hand(kind):
    target, expected, words, texts = BY_HAND[kind]
    output(REGUL, "enable", *([] if kind == "manager" else ["--user"]))
    for name, text in texts.items():
        write(name, text)
    check = doctor()[target]
    assert check["facts"]["covered"] == expected and words in check["summary"]


def test_a_line_that_ignores_the_switch_is_pointed_out():
    write(CRONTAB, f"{PRELOAD}\n")
    assert covered() == ("cron",) and STARTER in doctor()["cron"]["advice"]
    assert "stay regulated" in output(REGUL, "disable", "--user")
