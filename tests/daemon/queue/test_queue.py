"""The queue's commands."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from daemons import leave_nothing  # noqa: F401
from daemons import (Daemon, home, is_gone, is_stopped, jobs, occupy, own_processes, pid_in, program, regul, sleeper,
                     states, submit)
from support import REGUL, started, wait_until


def test_submit_starts_a_daemon_and_keeps_folder_environment_and_umask():
    Daemon()
    folder = home() / "a folder"
    folder.mkdir()
    assert jobs() == {} and not (home() / "regul").exists()
    regul("submit", "--", "sh", "-c", 'pwd; umask; cat; printf "%s|" "$ODD" "$@" $REGUL_JOB >&2',
          "sh", "", "a\nb", "\udcff", cwd=folder, umask=0o027, env={"ODD": "x=\udcfe"})
    regul("wait", 1)
    log = regul("log", 1, encoding="latin-1").stdout
    assert log == f"{folder}\n0027\nx=\xfe||a\nb|\xff|1|"
    job = jobs()[1]
    assert (job["state"], job["exit_status"], job["folder"]) == ("done", 0, str(folder))
    assert job["submitted_at"] <= job["started_at"] <= job["ended_at"]


def test_commands_that_start_at_once_start_one_daemon():
    daemon = Daemon()
    commands = [subprocess.Popen([REGUL, "submit", "--hold", "true"], stdout=subprocess.PIPE) for _ in range(20)]
    assert sorted(int(command.communicate()[0]) for command in commands) == list(range(1, 21))
    daemons = [pid for pid in own_processes() if Path(f"/proc/{pid}/comm").read_text() == "reguld\n"]
    assert daemons == [pid_in(daemon.state / "reguld.pid")]


def test_a_session_with_another_runtime_folder_finds_the_daemon():
    Daemon().start()
    assert submit("true", env={"XDG_RUNTIME_DIR": home() / "other"}) == 1
    assert not (home() / "other").exists()


@pytest.mark.parametrize("command, status, said", [
    (["sh", "-c", "exit 3"], 3, ""), (["sh", "-c", "kill -9 $$"], 137, ""),
    (["no-such-program"], 127, "cannot run 'no-such-program'"), (["/etc/passwd"], 126, "Permission denied")])
def test_wait_gives_the_status(command, status, said):
    Daemon().start()
    regul("submit", "--", *command)
    regul("wait", 1, status=status)
    log = regul("log", 1).stdout
    assert said in log if said else log == ""
    assert states() == ["failed"]


def test_a_folder_that_has_gone_fails_the_job():
    Daemon().start()
    (home() / "gone").mkdir()
    submit("true", "--hold", cwd=home() / "gone")
    (home() / "gone").rmdir()
    regul("release", 1)
    regul("wait", 1, status=125)
    assert "cannot enter the job's folder" in regul("log", 1).stdout


@pytest.mark.parametrize("text, options", [
    ("echo a\necho 'b  c'\n", []), ("\ufeffecho a\r\n\r\n  # note\r\necho 'b  c'", []),
    ("echo a\recho 'b  c'\r", []), ("echo a\0echo 'b  c'\0", ["-0"])])
def test_many_commands_from_standard_input(text, options):
    Daemon().start()
    assert regul("submit", *options, input=text).stdout == "1\n2\n"
    regul("wait")
    assert [regul("log", number).stdout for number in (1, 2)] == ["a\n", "b  c\n"]


def test_priority_and_then_age_decide():
    Daemon(cores=1).start()
    for name, priority in (("c", 0), ("e", -5), ("a", 9), ("d", 0), ("b", 1)):
        submit(f"printf {name} >> {home()}/order", "--hold", "--priority", priority)
    regul("release", "--all")
    regul("wait")
    assert (home() / "order").read_text() == "abcde"


def test_after_waits_for_all_and_skips_on_failure():
    Daemon().start()
    first, second, bad = submit("true", "--hold"), submit("true", "--hold"), submit("false", "--hold")
    both = submit("true", "--after", f"{first},{second}")
    doomed = submit("true", "--after", bad, "--after", first)
    submit("true", "--after", doomed)
    regul("release", first)
    regul("wait", first)
    assert states() == ["done", "held", "held", "waiting", "waiting", "waiting"]
    regul("release", second, bad)
    regul("wait")
    submit("true", "--after", bad)
    regul("wait", submit("true", "--after", both))
    assert states() == ["done", "done", "failed", "done", "skipped", "skipped", "skipped", "done"]


def test_a_timeout_counts_only_running_time():
    Daemon().start()
    slow = submit(sleeper(home() / "pid"), "--timeout", "3s")
    wait_until(lambda: states() == ["running"])
    regul("hold", slow)
    regul("wait", submit("sleep 600", "--timeout", "3.1"), status=124)
    assert states() == ["held", "timed-out"]
    regul("release", slow)
    regul("wait", slow, status=124)
    assert jobs()[slow]["run_seconds"] >= 3


@pytest.mark.parametrize("freezer", ["yes", "no"])
def test_hold_release_and_cancel_a_started_job(freezer):
    Daemon(freezer=freezer).start()
    submit(f"setsid -f sh -c '{sleeper('orphan')}'; {sleeper('leader')}", cwd=home())
    pids = [pid_in(home() / name) for name in ("leader", "orphan")]
    for command, stopped in (("hold", True), ("release", False), ("hold", True)):
        regul(command, 1)
        wait_until(lambda: all(is_stopped(pid) == stopped for pid in pids))
    regul("cancel", 1)
    regul("wait", 1, status=125)
    assert all(map(is_gone, pids)) and states() == ["cancelled"]


def test_cancel_takes_queued_jobs_off_and_changes_nothing_if_one_is_unknown():
    Daemon().start()
    regul("submit", "--hold", input="true\n" * 2500)
    assert "no job 9999" in regul("cancel", 1, 9999, status=125).stderr
    assert set(states()) == {"held"}
    regul("cancel", "--all")
    assert states() == ["cancelled"] * 2500
    regul("jobs", "--clear")
    assert jobs() == {} and submit("true") == 2501


def test_log_follows_a_job_from_before_its_start_to_its_end():
    Daemon().start()
    submit("echo one; while [ ! -e go ]; do sleep 0.01; done; echo two", "--hold", cwd=home())
    assert "has not run" in regul("log", 1).stderr
    with started([REGUL, "log", "-f", 1]) as follower:
        regul("release", 1)
        assert follower.stdout.readline() == "one\n"
        (home() / "go").touch()
        assert follower.stdout.read() == "two\n" and follower.wait(30) == 0


def test_drain_waits_for_started_jobs_and_outlasts_a_restart():
    daemon = Daemon(cores=1).start()
    submit(sleeper(home() / "pid"))
    submit("true")
    pid = pid_in(home() / "pid")
    with started([REGUL, "drain"]) as drain:
        wait_until(lambda: "drained" in regul("jobs").stderr)
        assert drain.poll() is None
        os.kill(pid, signal.SIGKILL)
        assert drain.wait(30) == 0
    daemon.kill()
    daemon.start()
    assert "drained" in regul("submit", "true").stderr
    assert states() == ["failed", "queued", "queued"]
    regul("drain", "--resume")
    regul("wait", 2, 3)


def test_a_job_waits_for_memory():
    daemon = Daemon(job_memory="900T").start()
    submit("true")
    wait_until(lambda: jobs()[1]["note"] == "waits for memory")
    assert "smaller --memory" in regul("submit", "--memory", "900T", "true", status=125).stderr
    regul("wait", submit("true", "--memory", "1M", "--priority", 1))
    assert states() == ["queued", "done"]
    daemon.configure()
    daemon.process.send_signal(signal.SIGHUP)
    regul("wait", 1)


def test_every_job_that_does_not_run_says_why():
    def reasons():
        return [job["reason"] for job in jobs().values()]

    Daemon(cores=1).start()
    submit("sleep 600")
    submit("sleep 600")
    submit("true", "--hold")
    submit("true", "--after", 3)
    others = ["waits for 'regul release'", "waits for job 3"]
    wait_until(lambda: reasons() == ["", "waits for a core; they are in use by jobs", *others])
    with program() as claimer:
        occupy(claimer, cores=1)
        assert reasons() == ["waits for a core; they are in use by programs"] * 2 + others
    assert "(waits for job 3) " in regul("jobs").stdout
    with started([REGUL, "drain"]):
        wait_until(lambda: reasons()[1] == "waits for 'regul drain --resume'")


def test_the_queue_size_is_limited_and_given_back():
    Daemon(queue_size="100K").start()
    for _ in range(3):
        regul("submit", "--hold", input="true\n" * 300)
        assert "--clear" in regul("submit", input="true\n" * 300, status=125).stderr
        regul("cancel", "--all")
        regul("jobs", "--clear")


def test_ended_jobs_are_deleted_after_the_keep_time():
    daemon = Daemon(keep="0.5s").start()
    submit("true", "--hold")
    submit("echo text")
    wait_until(lambda: states() == ["held"])
    assert not list((daemon.state / "logs").iterdir())


@pytest.mark.parametrize("words, text, said", [
    (["submit"], "\n# nothing\n", "no command"), (["submit", ""], "", "no command"),
    (["submit"], "t\0r\0", "UTF-16"), (["submit"], "a\n" + "x" * 140000, "line 2"),
    (["submit"], "a\n" * 250001, "250000"),
    (["submit", "--priority", "2000", "true"], "", "--priority"),
    (["submit", "--timeout", "-1", "true"], "", "--timeout"),
    (["submit", "--memory", "5", "true"], "", "500M"), (["submit", "--max-log", "0", "true"], "", "--max-log"),
    (["submit", "--memory", "2M", "--max-memory", "1M", "true"], "", "larger than --max-memory"),
    (["submit", "--after", "8", "true"], "", "no job 8"), (["submit", "--nice", "true"], "", "--nice"),
    (["wait", "x"], "", "'x'"), (["wait", "8"], "", "no job 8"), (["cancel"], "", "--all"),
    (["cancel", ""], "", "''"), (["log"], "", "one job"), (["drain", "3"], "", "hold"),
    (["top", "--interval", "0"], "", "--interval")], ids=lambda value: str(value)[:30])
def test_a_mistake_gets_one_line(words, text, said):
    Daemon().start()
    done = regul(*words, input=text, status=125)
    assert said in done.stderr and done.stderr.count("\n") == 1 and jobs() == {}


def test_control_characters_reach_no_terminal_or_log():
    daemon = Daemon().start()
    name = "\x1b]0;x\x07\x7f\x9b\n\udcff"
    with program() as claimer:
        occupy(claimer)
        regul("submit", "--", name, name)
        shown = regul("top", "--once").stdout
    regul("wait", 1, status=127)
    for text in (shown, regul("jobs").stdout, regul("jobs", "--json").stdout, regul("log", 1).stdout,
                 daemon.said()):
        assert "]0;x" in text and all(character.isprintable() for character in text.replace("\n", ""))


def test_jobs_that_wait_for_queued_jobs_do_not_block_them():
    Daemon(asleep_after="0.5s").start()
    regul("wait", *(submit(f"sleep 0.3; {REGUL} wait $({REGUL} submit true)") for _ in range(2)))


def test_a_job_never_starts_a_daemon():
    with started([REGUL, "submit", "true"], {"REGUL_JOB": 1}) as command:
        time.sleep(0.3)  # time for a wrong start to happen
        Daemon().start()
        assert command.stdout.read() == "1\n"


def test_a_carriage_return_within_a_line_stays():
    Daemon().start()
    assert regul("submit", "--hold", input="echo 'a\rb'\r\ntrue\n").stdout == "1\n2\n"


def test_an_option_cannot_be_abbreviated():
    assert "'--prio'" in regul("submit", "--prio", 1, "true", status=125).stderr
