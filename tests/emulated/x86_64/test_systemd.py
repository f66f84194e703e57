"""The installed units, under the machine's systemd. Each test runs for the system's daemon and for a user's."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from daemons import is_gone, is_stopped, job_cgroup, pid_in, regul, sleeper, states, submit
from support import run, wait_until

UID = 1000
HOME = Path("/home/tester")
AS_TESTER = {"user": UID, "group": UID, "extra_groups": [], "cwd": HOME,
             "env": {"HOME": HOME, "XDG_RUNTIME_DIR": f"/run/user/{UID}"}}
CLIENT = {"program": "/usr/local/bin/regul", **AS_TESTER}
MISTAKE = "max-stop = soon"


class Unit:
    def __init__(self, scope):
        self.scope = scope
        self.caller = AS_TESTER if scope == "user" else {}
        self.config = (HOME / ".config" if scope == "user" else Path("/etc")) / "regul/regul.conf"
        self.socket = Path(f"/run/user/{UID}" if scope == "user" else "/run") / "regul/queue.sock"

    def control(self, *words, succeeds=True):
        done = run(["systemctl", f"--{self.scope}", *words, "reguld"], **self.caller)
        assert succeeds is None or (done.returncode == 0) == succeeds, done.stderr
        return done.stdout.strip()

    def property(self, name):
        return self.control("show", "--value", f"--property={name}")

    def configure(self, line=""):
        self.config.parent.mkdir(parents=True, exist_ok=True)
        self.config.write_text(f"[daemon]\ncount-other-load = no\n{line}\n")


@pytest.fixture(params=["system", "user"])
def unit(request, monkeypatch):
    monkeypatch.delenv("REGUL_ROOT")
    for folder in HOME, HOME / ".config":
        folder.mkdir(exist_ok=True)
        os.chown(folder, UID, UID)
    if request.param == "user":
        assert run(["systemctl", "start", f"user@{UID}"]).returncode == 0
    unit = Unit(request.param)
    unit.configure()
    yield unit
    unit.control("kill", "--signal=KILL", succeeds=None)  # 'stop' leaves the jobs running
    unit.control("stop")
    unit.control("reset-failed", succeeds=None)
    unit.config.unlink()
    for folder in HOME, "/var/lib/regul", "/run/regul":
        shutil.rmtree(folder, ignore_errors=True)


def start_job():
    """Returns its id and its pid."""
    return submit(sleeper(HOME / "pid"), **CLIENT), pid_in(HOME / "pid")


def test_a_job_runs_as_its_owner_and_is_frozen_within_the_unit(unit):
    unit.control("start")
    job, pid = start_job()
    assert Path(f"/proc/{pid}").stat().st_uid == UID
    assert job_cgroup(pid).parent == Path("/sys/fs/cgroup" + unit.property("ControlGroup"))
    regul("hold", job, **CLIENT)
    wait_until(lambda: "frozen 1" in (job_cgroup(pid) / "cgroup.events").read_text())
    regul("release", job, **CLIENT)
    wait_until(lambda: not is_stopped(pid))


def test_the_daemon_answers_as_soon_as_systemd_says_that_it_has_started(unit):
    unit.control("start")
    assert unit.socket.exists()
    unit.control("reload")
    assert unit.property("ActiveState") == "active" and states(**CLIENT) == []


def test_enabling_starts_it_and_makes_the_default_target_want_it(unit):
    unit.control("enable", "--now")
    try:
        assert unit.property("ActiveState") == "active"
        assert unit.property("WantedBy") == {"system": "multi-user.target", "user": "default.target"}[unit.scope]
    finally:
        unit.control("disable")


def test_stopping_continues_a_held_job_and_the_next_daemon_adopts_it(unit):
    unit.control("start")
    job, pid = start_job()
    regul("hold", job, **CLIENT)
    wait_until(lambda: is_stopped(pid))
    unit.control("stop")
    wait_until(lambda: not is_stopped(pid))
    assert unit.property("Result") == "success" and not is_gone(pid)
    unit.control("start")
    wait_until(lambda: is_stopped(pid))
    regul("cancel", job, **CLIENT)
    wait_until(lambda: is_gone(pid))


def test_a_killed_daemon_is_restarted_and_keeps_its_job(unit):
    unit.control("start")
    _, pid = start_job()
    os.kill(int(unit.property("MainPID")), signal.SIGKILL)
    wait_until(lambda: unit.property("NRestarts") == "1" and unit.property("ActiveState") == "active")
    wait_until(lambda: states(**CLIENT) == ["running"])
    assert not is_gone(pid)


def test_a_reload_applies_settings_and_fails_on_a_mistake(unit):
    unit.control("start")
    daemon = unit.property("MainPID")
    unit.configure("cores = 5")
    unit.control("reload")
    wait_until(lambda: "5 cores" in regul("top", "--once", **CLIENT).stdout)
    unit.configure(MISTAKE)
    unit.control("reload", succeeds=False)
    assert unit.property("MainPID") == daemon and "5 cores" in regul("top", "--once", **CLIENT).stdout


def test_a_mistake_fails_the_start_and_causes_no_restart(unit):
    unit.configure(MISTAKE)
    unit.control("start", succeeds=False)
    assert [unit.property(name) for name in ("ActiveState", "ExecMainStatus", "NRestarts")] == ["failed", "125", "0"]
