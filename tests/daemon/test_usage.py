"""'regul usage' and the history behind it."""

import contextlib
import csv
import datetime
import io
import json
import os
import shutil
import signal
import sqlite3

import pytest
from daemons import leave_nothing  # noqa: F401
from daemons import Daemon, claimer_program, home, program, regul, submit
from folding import load, needs_two_cpus
from support import REGUL, build, run, wait_until


def usage(*words, **options):
    return json.loads(regul("usage", "--json", *words, **options).stdout)


def run_as(name, saved_seconds):
    with program([shutil.copy(claimer_program(), home() / name)]) as claimer:
        claimer.expect()
        claimer.tell(f"usage {saved_seconds} 2 3")
        claimer.process.stdin.close()
        claimer.process.wait(30)


def add_history(daemon, *rows):
    """Each row is a date, a program and the seconds saved."""
    daemon.kill(signal.SIGTERM)
    with contextlib.closing(sqlite3.connect(daemon.state / "queue.db")) as queue, queue:
        queue.executemany("INSERT INTO usage VALUES(?, ?, ?, 1, 0, ?, 0, 0, 0)",
                          [(os.geteuid(), f"{day:%Y%m%d}", name.encode(), saved) for day, name, saved in rows])
    daemon.start()


def test_savings_add_up_by_program_and_outlast_a_restart():
    daemon = Daemon().start()
    for name, saved in (("solver", 100), ("mesher", -1.5), ("solver", 7100)):
        run_as(name, saved)
    wait_until(lambda: usage()["total"]["saved_seconds"] == 7198.5)
    daemon.kill()
    daemon.start()
    names = ("program", "runs", "saved_seconds", "uncompared_seconds", "freed_core_seconds")
    assert [[row[name] for name in names] for row in usage()["rows"]] == [["solver", 2, 7200, 4, 6],
                                                                          ["mesher", 1, -1.5, 2, 3]]
    [row] = usage("--by", "user")["rows"]
    assert (row["uid"], row["runs"], "program" in row) == (os.geteuid(), 3, False)
    text = regul("usage").stdout
    assert [line.split()[1:3] + line.split()[5:7] for line in text.splitlines()[2:4]] == [
        ["solver", "2", "2.0", "h"], ["mesher", "1", "-1.5", "s"]]
    assert "leaves out 6.0 s" in text and max(map(len, text.splitlines())) <= 80


def test_the_lent_time_that_jobs_use_is_credited_to_the_lender():
    Daemon().start()
    submit("while :; do :; done")
    with program() as claimer:
        claimer.claim(1)
        total = wait_until(lambda: (total := usage()["total"])["recovered_core_seconds"] > 0.1 and total)
    assert total["recovered_core_seconds"] <= total["run_seconds"]


@needs_two_cpus
@pytest.mark.alone
def test_a_real_programs_history_agrees_with_its_summary():
    Daemon().start()
    done = run([REGUL, "run", "--json", "--cores", 1, build("../../bench/programs/empty.c"), 5000000], load(1))
    freed = json.loads(done.stderr)["freed_core_seconds"]
    [row] = usage()["rows"]
    assert row["program"] == "empty" and 0.5 * freed < row["freed_core_seconds"] <= 1.001 * freed


def test_a_period_takes_in_its_first_and_last_day():
    daemon = Daemon().start()
    first = datetime.date.today().replace(day=1)
    last_month = first - datetime.timedelta(1)
    add_history(daemon, (first, "a", 1), (last_month, "a", 10), (last_month.replace(day=1), "a", 100))
    periods = {(): 1, ("--month", f"{last_month:%Y-%m}"): 110, ("--since", last_month): 11,
               ("--until", last_month - datetime.timedelta(1)): 100}
    assert {words: usage(*words)["total"]["saved_seconds"] for words in periods} == periods


def test_the_history_is_bounded():
    daemon = Daemon().start()
    today = datetime.date.today()
    add_history(daemon, (today - datetime.timedelta(402), "old", 1), (today - datetime.timedelta(398), "kept", 1),
                *((today, f"program {number}", 1) for number in range(50)))
    for name in ("one more", "another", "program 7"):
        run_as(name, 5)
    wait_until(lambda: usage("--since", "2000-01-01")["total"]["saved_seconds"] == 66)
    saved = {row["program"]: row["saved_seconds"] for row in usage("--since", "2000-01-01")["rows"]}
    assert (len(saved), saved["(others)"], saved["program 7"], "old" in saved) == (52, 10, 6, False)


def test_a_programs_name_stays_text():
    Daemon().start()
    run_as('=1+"2",\x1b\n', 1)
    [row] = csv.DictReader(io.StringIO(regul("usage", "--csv").stdout))
    assert row["program"] == "'=1+\"2\",??" and row["runs"] == "1"
    assert "\x1b" not in regul("usage").stdout


def test_without_a_daemon_there_is_no_history():
    done = regul("usage")
    assert "no history" in done.stderr and "no regulated program" in done.stdout


@pytest.mark.parametrize("words, said", [
    (["--month", "13"], "2027-01"), (["--since", "2027-02-30"], "2027-01-31"), (["--since", "1.2.2027"], "--since"),
    (["--since", "2999-01-01"], "later"), (["--by", "day"], "user or program"), (["--json", "--csv"], "either"),
    (["--month", "2027-01", "--until", "2027-01-05"], "either"), (["alice"], "alice")])
def test_a_mistake_gets_one_line(words, said):
    done = regul("usage", *words, status=125)
    assert said in done.stderr and done.stderr.count("\n") == 1
