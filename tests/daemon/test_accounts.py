"""The system daemon, with two real accounts."""

import json
import os
import pwd
import shutil
import signal
import subprocess
import time

import pytest
from daemons import leave_nothing  # noqa: F401
from daemons import (Daemon, claimer_program, home, jobs, needs_root, program, regul, states, submit)
from support import REGUL, REGULD, run, started, wait_until

pytestmark = needs_root

GROUP = 100  # "users"


@pytest.fixture(scope="module")
def accounts():
    names = [f"regul-test-{os.getpid()}{letter}" for letter in "ab"]
    try:
        for name, groups in zip(names, (["-G", str(GROUP)], [])):
            subprocess.run(["useradd", "--no-create-home", "--no-log-init", "-U", *groups, name], check=True)
        yield [pwd.getpwnam(name) for name in names]
    finally:
        for name in names:
            subprocess.run(["userdel", "--force", name], capture_output=True)


@pytest.fixture
def users(accounts):
    """For each account, the options that run a command as it."""
    home().chmod(0o755)
    for source in (REGUL, REGULD, claimer_program()):
        shutil.copy(source, home())
    options = []
    for account in accounts:
        folder = home() / account.pw_name
        folder.mkdir(0o700)
        os.chown(folder, account.pw_uid, account.pw_gid)
        options.append({"program": home() / "regul", "user": account.pw_uid, "group": account.pw_gid,
                        "cwd": folder, "extra_groups": os.getgrouplist(account.pw_name, account.pw_gid)})
    return options


def rights(user):
    return {key: value for key, value in user.items() if key != "program"}


def test_a_job_has_its_owners_rights_and_no_more(users):
    alice, bob = users
    Daemon("--system").start()
    command = f"id -u; id -g; id -G; grep -E '^Cap(Prm|Eff)' /proc/self/status; touch own {bob['cwd']}/x"
    regul("wait", submit(command, **alice), status=1, **alice)
    uid, gid, groups, *capabilities, refused = regul("log", 1, **alice).stdout.splitlines()
    assert (int(uid), int(gid)) == (alice["user"], alice["group"])
    assert set(map(int, groups.split())) == {alice["group"], GROUP}
    assert [int(line.split()[1], 16) for line in capabilities] == [0, 0]
    assert "Permission denied" in refused and (alice["cwd"] / "own").stat().st_uid == alice["user"]


def test_a_job_inherits_no_descriptor_and_the_daemon_none_of_its_environment(users):
    alice = users[0]
    Daemon("--system").start()
    regul("submit", "--", "sh", "-c", "echo $PPID; exec sleep 600", env={"SECRET": "1"}, **alice)
    supervisor = int(wait_until(lambda: regul("log", 1, **alice).stdout))
    with open(f"/proc/{supervisor}/environ", "rb") as environment:
        assert b"SECRET" not in environment.read()
    regul("submit", "--", "ls", "/proc/self/fd", **alice)
    regul("wait", 2, **alice)
    assert regul("log", 2, **alice).stdout.split() == ["0", "1", "2", "3"]


def test_the_folder_is_entered_with_the_owners_rights(users):
    alice, bob = users
    Daemon("--system").start()
    regul("wait", submit("touch x", **{**alice, "cwd": bob["cwd"]}), status=125, **alice)
    assert "Permission denied" in regul("log", 1, **alice).stdout and not any(bob["cwd"].iterdir())


def test_nobody_reads_or_controls_anothers_job(users):
    alice, bob = users
    daemon = Daemon("--system").start()
    submit("echo secret; sleep 600", **alice)
    with program([home() / "claimer"], **rights(alice)) as claimer:
        claimer.claim(1)
        claimer.expect(jobs_running=1, max_slowdown=10)
        claimer.tell("region /secret")
        wait_until(lambda: "secret+0x" in regul("top", "--once", **alice).stdout)
        shown = regul("top", "--once", **bob).stdout
        assert "claimer" in shown and "secret" not in shown
        daemon.process.send_signal(signal.SIGHUP)  # it rewrites the metrics at once
        wait_until(lambda: "claimer" in str(daemon.metrics()))
        assert "secret" not in str(daemon.metrics())
    for words in (["log"], ["wait"], ["cancel"], ["hold"], ["release"], ["jobs"], ["submit", "--after"]):
        said = [regul(*words, number, status=125, input="true", **bob).stderr for number in (1, 9)]
        assert said[0] == said[1].replace("9", "1")
    for words in (["cancel", "--all"], ["hold", "--all"], ["jobs", "--clear"], ["drain"], ["wait"]):
        regul(*words, **bob)
    assert jobs(**bob) == {} and states(**alice) == ["running"]
    regul("wait", submit("true", **alice), **alice)
    for name in ("queue.db", "logs/1"):
        assert "Permission denied" in run(["cat", daemon.state / name], **rights(bob)).stderr

    assert pwd.getpwuid(alice["user"]).pw_name in regul("jobs").stdout
    regul("cancel", 1)
    regul("drain")
    assert "only root" in regul("drain", "--resume", status=125, **alice).stderr


def test_users_get_equal_shares_whatever_they_claim(users):
    alice, bob = users
    Daemon("--system", cores=4).start()
    regul("submit", "--priority", 1000, input="sleep 600\n" * 8, **alice)
    wait_until(lambda: states(**alice).count("running") == 4)
    regul("submit", input="sleep 600\n" * 8, **bob)
    wait_until(lambda: [states(**user).count("running") for user in users] == [2, 2])
    with program([home() / "claimer"], **rights(alice)) as greedy:
        greedy.claim(1000, full=1000, speedup=60000, memory_bound=True, slowdown=9)
        greedy.expect(granted=2)
        wait_until(lambda: all(job["heavy"] for job in jobs(**bob).values() if job["started_at"]))
        assert [states(**user).count("running") for user in users] == [0, 2]


def test_one_users_connections_do_not_shut_another_out(users):
    daemon = Daemon("--system", request_timeout="100s").start()
    connections = [daemon.connect() for _ in range(256)]
    assert "256 a user" in regul("jobs", status=125).stderr
    regul("wait", submit("true", **users[0]), **users[0])
    for client in connections:
        client.close()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_submit_starts_no_user_daemon_while_the_system_daemon_restarts(number):
    daemon = Daemon("--system").start()
    submit("true")
    daemon.kill(number)
    with started([REGUL, "submit", "true"]) as command:
        time.sleep(0.2)  # time for a wrong start to happen
        daemon.start()
        assert command.stdout.read() == "2\n"


def test_commands_fail_while_the_systems_daemon_is_down():
    Daemon("--system").start().kill(signal.SIGTERM)
    os.utime(f"{os.environ['REGUL_ROOT']}/run/regul", (0, 0))
    for words in ["submit", "true"], ["wait"], ["jobs"]:
        assert "system's daemon does not answer" in regul(*words, status=125).stderr


def test_submit_group(users):
    Daemon("--system", submit_group=GROUP).start()
    assert submit("true", **users[0]) == 1
    assert "only members" in regul("submit", "true", status=125, **users[1]).stderr


def test_a_user_needs_no_root_for_a_daemon_of_their_own(users):
    alice = users[0]
    env = {name: alice["cwd"] for name in ("XDG_RUNTIME_DIR", "XDG_STATE_HOME", "XDG_CONFIG_HOME")}
    (alice["cwd"] / "regul").mkdir()
    os.chown(alice["cwd"] / "regul", alice["user"], -1)
    Daemon().config.rename(alice["cwd"] / "regul/regul.conf")
    regul("wait", submit("true", env=env, **alice), env=env, **alice)
    assert "needs root" in run([home() / "reguld", "--system"], **rights(alice)).stderr
    assert "not a folder of this user's" in regul("submit", "true", status=125,
                                                  env={"XDG_RUNTIME_DIR": alice["cwd"]}).stderr


def test_a_log_is_shown_only_if_it_belongs_to_the_jobs_owner(users):
    alice, bob = users
    daemon = Daemon("--system").start()
    regul("wait", submit("echo secret", **alice), **alice)
    regul("wait", submit("true", **bob), **bob)
    (daemon.state / "logs/1").replace(daemon.state / "logs/2")
    done = regul("log", 2, status=125, **bob)
    assert done.stdout == "" and "another user" in done.stderr


@pytest.mark.parametrize("first_settings, later_settings, accepted", [
    (None, "", False), (None, "cores = 2", False), (None, "service-accounts = yes", True),
    (None, "submit-group = any", True), ("cores = 2", "cores = 2", True), ("cores = 2", "", True),
    ("max-log = 1G", "", False),
    ("cores = 2", "service-accounts = no", False)])
def test_only_a_new_installation_refuses_service_accounts(users, first_settings, later_settings, accepted):
    daemon = Daemon("--system")
    daemon.config.write_text(f"[daemon]\n{first_settings}\n") if first_settings else daemon.config.unlink()
    daemon.start().kill()
    daemon.config.write_text(f"[daemon]\n{later_settings}\n")
    daemon.start()
    for uid in (33, 65534):
        done = regul("submit", "--hold", "true", status=0 if accepted else 125, **{**users[0], "user": uid, "cwd": "/"})
        assert accepted or "service account" in done.stderr
    submit("true", "--hold", **users[0])
    submit("true", "--hold")


def test_a_user_cannot_escape_limits_or_raise_a_cap(users):
    alice = users[0]
    Daemon("--system", max_log="1K").start()
    assert "allows a job at most 1K" in regul("submit", "--max-log", "2K", "true", status=125, **alice).stderr
    submit("true", "--max-log", "2K")
    run(["prlimit", "--cpu=300", alice["program"], "submit", "--", "sh", "-c", "ulimit -Ht"], **rights(alice))
    assert regul("log", "-f", 2, **alice).stdout == "300\n"


def test_users_see_their_own_usage_and_only_root_gets_a_backup(users):
    def uids(**options):
        return sorted(row["uid"] for row in json.loads(regul("usage", "--json", **options).stdout)["rows"])

    Daemon("--system").start()
    for user in users:
        with program([home() / "claimer"], **rights(user)) as claimer:
            claimer.expect()
    assert [uids(**user) for user in users] == [[user["user"]] for user in users]
    assert uids() == sorted(user["user"] for user in users)
    assert "only root" in regul("backup", "copy", status=125, **users[0]).stderr


def test_the_systems_backup_is_not_restored_as_a_users_queue(users):
    daemon = Daemon("--system").start()
    submit("true", "--hold", **users[0])
    regul("backup", home() / "copy")
    daemon.kill()
    done = regul("--restore", home() / "copy", program=REGULD, status=125, env={"XDG_RUNTIME_DIR": home() / "run"})
    assert "Add --system" in done.stderr
    regul("--system", "--restore", home() / "copy", program=REGULD)
    daemon.start()
    assert states(**users[0]) == ["held"]
