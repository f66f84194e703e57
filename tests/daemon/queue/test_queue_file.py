"""The queue's file is deleted, replaced, damaged, backed up and restored."""

import contextlib
import os
import random
import shutil
import signal
import sqlite3

import pytest
from daemons import leave_nothing  # noqa: F401
from daemons import Daemon, assert_queue_intact, home, jobs, pid_in, regul, sleeper, states, submit
from support import REGULD, wait_until

PAGE = 4096


def reguld(*words, status=0, **options):
    return regul(*words, program=REGULD, status=status, **options).stderr


def delete_queue(daemon, pattern="queue.db*"):
    for path in daemon.state.glob(pattern):
        path.unlink()


@pytest.mark.parametrize("also_gone", ["last-job", "logs/1"])
def test_a_new_queue_uses_no_number_or_log_again(also_gone):
    daemon = Daemon().start()
    regul("wait", submit("echo secret"))
    daemon.kill()
    delete_queue(daemon)
    (daemon.state / also_gone).unlink()
    daemon.start()
    assert submit("echo new") == 2 and "go on from 2" in daemon.said()
    assert regul("log", "-f", 2).stdout == "new\n"


def test_a_job_does_not_show_or_extend_a_log_that_was_there_before_it():
    daemon = Daemon().start()
    submit("echo new", "--hold")
    (daemon.state / "logs/1").write_text("secret\n")
    assert regul("log", 1).stdout == ""
    regul("release", 1)
    assert regul("log", "-f", 1).stdout == "new\n"
    assert (daemon.state / "logs/1.old").read_text() == "secret\n"


@pytest.mark.parametrize("pattern", ["queue.db", "queue.db-wal", "queue.db*"])
def test_a_queue_that_is_deleted_under_the_daemon_loses_no_job(pattern):
    daemon = Daemon().start()
    submit("echo one", "--hold")
    delete_queue(daemon, pattern)
    assert submit("echo two", "--hold") == 2
    daemon.kill()
    daemon.start()
    assert states() == ["held", "held"]
    assert_queue_intact(daemon)


def test_a_queue_that_is_deleted_just_before_the_daemon_stops_loses_no_job():
    daemon = Daemon().start()
    submit("true", "--hold")
    delete_queue(daemon)
    daemon.kill(signal.SIGTERM)
    assert states() == ["held"]


def test_a_file_that_replaces_the_queue_under_the_daemon_is_kept():
    daemon = Daemon().start()
    (home() / "other").write_text("other")
    (home() / "other").replace(daemon.state / "queue.db")
    submit("true", "--hold")
    daemon.kill()
    assert states() == ["held"]
    assert [path.read_text() for path in daemon.state.glob("queue.db.*")] == ["other"]


def test_the_daemon_ends_when_its_state_folder_is_gone():
    daemon = Daemon().start()
    shutil.rmtree(daemon.state)
    number = submit("echo kept")
    assert daemon.process.wait(30) == 1 and "deleted or moved" in daemon.said()
    assert regul("log", "-f", number).stdout == "kept\n"


@pytest.fixture
def full_queue():
    """A stopped daemon whose queue has 2,000 held jobs in 10 submissions."""
    daemon = Daemon().start()
    for first in range(1, 2000, 200):
        regul("submit", "--hold", input="".join(f"echo {number}\n" for number in range(first, first + 200)))
    daemon.kill(signal.SIGTERM)
    return daemon


def overwrite(data, start, length):
    return data[:start] + random.Random(1).randbytes(length) + data[start + length:]


def overwrite_page_of_job(data):
    return overwrite(data, data.index(b"echo 1000\0") // PAGE * PAGE, PAGE)


DAMAGES = {"header": (lambda data: overwrite(data, 0, 100), 2000),
           "first page": (lambda data: overwrite(data, 0, PAGE), 2000),
           "a page of jobs": (overwrite_page_of_job, 1850),
           "cut short": (lambda data: data[:len(data) * 2 // 3], 500),
           "everything": (lambda data: b"garbage" * 999, 0)}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_queue_is_named_kept_and_recovered(full_queue, damage):
    spoil, least_saved = DAMAGES[damage]
    path = full_queue.state / "queue.db"
    path.write_bytes(damaged := spoil(path.read_bytes()))
    said = regul("submit", "true", status=125).stderr
    assert "is damaged" in said and "'reguld --recover'" in said and "space" not in said
    assert path.read_bytes() == damaged
    said = reguld("--recover")
    assert [kept.read_bytes() for kept in full_queue.state.glob("queue.db.*[0-9]")] == [damaged]
    full_queue.start()
    saved = jobs()
    assert len(saved) >= least_saved and f"saved {len(saved)} " in said
    assert all(job["command"][2] == f"echo {number}" for number, job in saved.items())
    assert "drained" in regul("submit", "true").stderr and max(jobs()) == 2001
    regul("drain", "--resume")
    for number in [number for number, job in saved.items() if job["state"] == "held"][-1:]:
        regul("release", number)
        assert regul("log", "-f", number).stdout == f"{number}\n"
    assert_queue_intact(full_queue)


def test_random_damage_is_survived(full_queue):
    path = full_queue.state / "queue.db"
    whole, chance = path.read_bytes(), random.Random(2)
    for _ in range(15):
        delete_queue(full_queue)
        damaged = whole
        for _ in range(chance.randint(1, 5)):
            damaged = overwrite(damaged, chance.randrange(len(whole) - PAGE), chance.choice([1, 50, PAGE]))
        path.write_bytes(damaged)
        reguld("--recover")
        full_queue.start()
        regul("cancel", "--all")
        assert_queue_intact(full_queue)


def test_recovery_holds_a_job_whose_predecessor_is_gone():
    daemon = Daemon().start()
    first, second = submit("true", "--hold"), submit("true", "--hold")
    submit("true", "--after", first)
    submit("true", "--after", second)
    daemon.kill(signal.SIGTERM)
    with contextlib.closing(sqlite3.connect(daemon.state / "queue.db")) as queue, queue:
        queue.execute("DELETE FROM jobs WHERE id = 1")
    assert "1 of them are held" in reguld("--recover")
    regul("release", second)
    regul("drain", "--resume")
    regul("wait", 4)
    assert states() == ["done", "held", "done"]


def test_a_restored_backup_adopts_running_jobs_and_runs_none_twice():
    daemon = Daemon().start()
    submit(sleeper(home() / "pid"))
    pid = pid_in(home() / "pid")
    ran, later = (submit(f"echo {name} >> {home()}/ran", "--hold") for name in "ab")
    submit("true", "--after", ran)
    (home() / "copy").touch(0o644)
    regul("backup", "copy", cwd=home())
    assert (home() / "copy").stat().st_mode & 0o777 == 0o600
    regul("release", ran)
    regul("wait", 4)
    submit(sleeper(home() / "newer"))
    pid_in(home() / "newer")
    assert "already uses" in reguld("--restore", "copy", cwd=home(), status=125)
    daemon.kill()
    (daemon.state / "logs/4").unlink()
    said = reguld("--restore", "copy", cwd=home())
    assert "saved 4 of its 4 jobs" in said and "job 5 had started" in said
    daemon.start()
    regul("release", later)
    wait_until(lambda: states() == ["running", "lost", "queued", "held"])
    regul("drain", "--resume")
    regul("wait", later)
    assert (home() / "ran").read_text() == "a\nb\n" and pid_in(home() / "pid") == pid and submit("true") == 6


def test_a_queue_that_loses_its_journal_runs_no_job_twice():
    daemon = Daemon().start()
    for name in "ab":
        submit(f"echo {name} >> {home()}/ran", "--hold")
    daemon.kill(signal.SIGTERM)
    daemon.start()
    regul("release", 1)
    regul("wait", 1)
    daemon.kill()
    delete_queue(daemon, "queue.db-wal")
    daemon.start()
    regul("release", 1, 2)
    assert states() == ["lost", "queued"] and "set back" in daemon.said()
    regul("drain", "--resume")
    regul("wait")
    assert (home() / "ran").read_text() == "a\nb\n"


def test_a_log_that_the_first_release_left_of_a_failed_start_is_no_run():
    daemon = Daemon().start()
    submit("echo ran", "--hold")
    daemon.kill()
    (daemon.state / "last-job").unlink()
    (daemon.state / "logs/1").touch()
    daemon.start().kill()
    regul("release", 1)
    assert regul("log", "-f", 1).stdout == "ran\n"


def test_a_restored_backup_does_not_hold_a_running_job_whose_predecessor_has_ended():
    daemon = Daemon(cores=8).start()
    for _ in range(6):
        submit("sleep 600", "--after", submit("true", "--hold"))
    regul("backup", home() / "copy")
    regul("release", "--all")
    wait_until(lambda: states() == ["done", "running"] * 6)
    daemon.kill(signal.SIGTERM)
    reguld("--restore", home() / "copy")
    wait_until(lambda: states() == ["lost", "running"] * 6)


def test_a_damaged_backup_is_not_restored(full_queue):
    regul("backup", home() / "copy")
    os.kill(pid_in(full_queue.state / "reguld.pid"), signal.SIGTERM)
    os.truncate(home() / "copy", (home() / "copy").stat().st_size // 2)
    assert "it is damaged" in reguld("--restore", home() / "copy", status=125)
    assert len(jobs()) == 2000


@pytest.mark.parametrize("content, said", [(None, "No such file"), (b"", "not a queue"), (b"x" * 9000, "not a queue")])
def test_restoring_a_wrong_file_changes_nothing(full_queue, content, said):
    if content is not None:
        (home() / "wrong").write_bytes(content)
    assert said in reguld("--restore", home() / "wrong", status=125)
    assert len(jobs()) == 2000 and not list(full_queue.state.glob("salvage*"))


def test_a_queue_of_a_later_release_is_left_alone():
    daemon = Daemon().start()
    daemon.kill(signal.SIGTERM)
    path = daemon.state / "queue.db"
    with contextlib.closing(sqlite3.connect(path)) as queue:
        queue.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    assert "later release" in regul("submit", "true", status=125).stderr
    assert "later release" in reguld("--recover", status=125)
    assert path.read_bytes() == before


def test_a_backup_needs_a_queue_and_a_writable_file():
    assert "no queue" in regul("backup", home() / "copy", status=125).stderr
    Daemon().start()
    assert "cannot write" in regul("backup", home() / "no/copy", status=125).stderr
