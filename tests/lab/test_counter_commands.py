"""regul events and regul record."""

import collections
import json
import os
import re
import resource
import shutil
import signal
import subprocess

import pytest
from cli_support import assert_one_line
from counters import (HARDWARE, can_count, needs_kernel_mode, needs_perf_events, needs_pmu, needs_the_machine,
                      paranoia, plotted_charts, recorded_rows, without_privilege)
from support import REGUL, build, run, started, wait_until

pytestmark = needs_perf_events

PAGES = 10000
needs_perf = pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")
needs_paranoia = pytest.mark.skipif(paranoia() != 2, reason="kernel.perf_event_paranoid is not 2")
needs_no_pmu = pytest.mark.skipif(can_count(HARDWARE), reason="this machine has a PMU")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def toucher():
    return build("counters/touch_pages.c", "gcc", "-pthread", openmp=False)


def record(*words, **options):
    return run([REGUL, "record", "-o", "out", *words], **options)


def totals(text):
    return {name: int(count) for count, name in re.findall(r"^ +(\d+) (?:ns)? +(\S+)", text, re.M)}


def counted(*words, **options):
    done = record(*words, **options)
    assert done.returncode == 0, done.stderr
    return totals(done.stderr)


def perf_totals(text):
    rows = [line.split(",") for line in text.splitlines()]
    return {row[2]: float(row[0]) * (1e6 if row[1] == "msec" else 1) for row in rows if len(row) > 2}


def listed(*words, **options):
    return json.loads(run([REGUL, "events", "--json", *words], **options).stdout)["events"]


def test_every_listed_event_has_a_description_and_can_be_recorded():
    events = listed()
    names = [event["name"] for event in events]
    assert {"task-clock", "page-faults", "tsc"} <= set(names) and all(event["description"] for event in events)
    assert len(counted("-e", ",".join(names[:20]), "--", "true")) > 1
    lines = run([REGUL, "events", "--all", "cache"]).stdout.splitlines()
    assert lines and all(len(line) <= 80 for line in lines)


def test_a_pattern_is_text_or_a_glob():
    assert [event["name"] for event in listed("M??OR-*")] == ["minor-faults", "major-faults"]
    assert [event["name"] for event in listed("waited for a DISK")] == ["major-faults"]
    assert_one_line(run([REGUL, "events", "page-fualts"]), 1, "nearest are page-faults")


def test_presets_and_native_events_are_known():
    assert [event["source"] for event in listed("--all", "PAPI_TOT_IN?")] == ["preset"]
    if os.uname().machine == "x86_64":
        events = listed("--all", "CYCLE_ACTIVITY:STALLS_L3_*", env={"LIBPFM_FORCE_PMU": "skx"})
        assert [(event["name"], event["source"]) for event in events] == [
            ("CYCLE_ACTIVITY:STALLS_L3_MISS", "native")]


@needs_perf
@pytest.mark.parametrize("events", [
    "page-faults:u,minor-faults:u", pytest.param("page-faults,minor-faults", marks=needs_kernel_mode),
    pytest.param("instructions:u", marks=needs_pmu)])
def test_totals_agree_with_perf_stat(events):
    command = [toucher(), PAGES]
    expected = perf_totals(run(["perf", "stat", "-x,", "-e", events, "--", *command], {"LC_ALL": "C"}).stderr)
    assert counted("-e", events, "--", *command) == pytest.approx(expected, rel=0.02)


@needs_perf
@needs_kernel_mode
def test_counts_that_vary_agree_with_perf_stat_on_the_same_run():
    """perf attaches to the program that regul has started, and has acknowledged that before the work begins."""
    events = "task-clock,context-switches"
    for name in ("control", "ack"):
        os.mkfifo(name)
    command = [REGUL, "record", "-e", events, "--", "sh", "-c", 'echo $$; exec "$0" 100000 wait', toucher()]
    with started(command, stdin=subprocess.PIPE) as process:
        pid, _ = int(process.stdout.readline()), process.stdout.readline()
        with started(["perf", "stat", "-x,", "-e", events, "--control", "fifo:control,ack", "-D", "-1", "-p", pid],
                     {"LC_ALL": "C"}) as perf:
            with open("control", "w") as control, open("ack") as ack:
                print("enable", file=control, flush=True)
                assert ack.readline() == "ack\n"
                own = totals(process.communicate("\n", timeout=60)[1])
                perf.send_signal(signal.SIGINT)
                expected = perf_totals(perf.communicate(timeout=20)[1])
    assert own == pytest.approx(expected, rel=0.02, abs=20)  # the start, which perf has not seen


def test_the_series_adds_up_and_is_plotted(tmp_path):
    found = counted("-e", "page-faults:u", "-e", "tsc", "--interval", "10ms", "--", toucher(), PAGES)
    assert found["page-faults:u"] == pytest.approx(3 * PAGES, rel=0.02) and found["tsc"] > 0
    sums, rows = collections.Counter(), recorded_rows("out.csv")
    for row in rows:
        sums[row["event"]] += int(row["count"])
        assert (row["version"], row["subject"], row["scaled"]) == ("1", "touch_pages", "0")
    assert sums == found and len(rows) >= 6
    assert sum(float(row["interval_s"]) for row in rows[::2]) == pytest.approx(float(rows[-1]["time_s"]), abs=1e-3)
    charts = plotted_charts(tmp_path / "out.html")
    assert list(charts) == ["page-faults:u", "tsc"] and len(charts["tsc"]["series"][0]["points"]) >= 2


def test_a_short_last_interval_is_plotted(tmp_path):
    """The command ends once the first interval has been written, so the second is much shorter."""
    counted("-e", "task-clock", "--interval", "700ms", "--", "sh", "-c",
            "until grep -q task-clock out.csv; do sleep 0.01; done")
    ends = [float(row["time_s"]) for row in recorded_rows("out.csv")]
    points = plotted_charts(tmp_path / "out.html")["task-clock"]["series"][0]["points"]
    assert len(ends) >= 2 and [at for at, _ in points] == pytest.approx(ends, rel=1e-3)


def test_threads_that_come_and_go_lose_no_count():
    script = f"for i in $(seq 20); do {toucher()} 500 & done; wait"
    found = counted("-e", "page-faults:u,minor-faults:u", "--interval", "1ms", "--", "sh", "-c", script)
    assert 20 * 1500 < found["minor-faults:u"] < 20 * 1800
    assert min(int(row["count"]) for row in recorded_rows("out.csv")) >= 0


@needs_kernel_mode
def test_user_and_kernel_mode_add_up():
    """dd's buffer is first written by the kernel."""
    found = counted("-e", "page-faults:u,page-faults:k,page-faults:uk", "--",
                    "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=1", "status=none")
    assert found["page-faults:u"] + found["page-faults:k"] == found["page-faults:uk"]
    assert min(found.values()) >= 10


@needs_pmu
def test_events_that_outnumber_the_counters_are_marked():
    names = [f"kernel:0:{'0' * digits}4:0:u" for digits in range(1, 33)]  # branches, under 32 names
    done = record("-e", ",".join(names), "--", toucher(), 20 * PAGES)
    assert "scaled from" in done.stderr and "1" in {row["scaled"] for row in recorded_rows("out.csv")}


def test_a_running_process_is_watched_with_its_threads_and_later_children():
    with started([toucher(), PAGES, "wait"], stdin=subprocess.PIPE) as process:
        process.stdout.readline()
        with started([REGUL, "record", "-e", "page-faults:u", "--pid", process.pid]) as recorder:
            assert f"touch_pages ({process.pid})" in recorder.stderr.readline()
            process.communicate("\n", timeout=30)
            assert totals(recorder.communicate(timeout=30)[1])["page-faults:u"] == pytest.approx(3 * PAGES, rel=0.02)


@needs_the_machine
def test_the_machine_is_watched_for_a_command_or_until_an_interrupt(tmp_path):
    assert counted("-e", "page-faults", "--machine", "--", toucher(), PAGES)["page-faults"] >= 3 * PAGES
    with started([REGUL, "record", "-a", "-o", "later.csv"]) as recorder:
        wait_until(lambda: (tmp_path / "later.csv").exists() and recorded_rows("later.csv"))
        recorder.send_signal(signal.SIGINT)
        assert "task-clock" in totals(recorder.communicate(timeout=20)[1]) and recorder.returncode == 0
    assert "page-faults" in plotted_charts(tmp_path / "later.html")


def test_the_duration_ends_a_command_and_leaves_a_process_alone():
    assert counted("--duration", "50ms", "--", "sleep", 600)
    with started(["sleep", 600]) as process:
        assert counted("--duration", "50ms", "-p", process.pid) and process.poll() is None


def test_the_commands_input_output_and_status_are_its_own():
    done = record("--", "sh", "-c", "cat; exit 7", input="text")
    assert (done.returncode, done.stdout) == (7, "text")
    assert record("--", "sh", "-c", "kill -USR1 $$").returncode == -signal.SIGUSR1


def test_recordings_are_replaced_only_when_named_and_when_the_command_starts(tmp_path):
    for _ in range(2):
        assert run([REGUL, "record", "true"]).returncode == 0
    assert len(list(tmp_path.glob("regul-record-*.csv"))) == 2
    (tmp_path / "out.csv").write_text("earlier")
    assert_one_line(record("--", "no-such-program"), 127, "cannot find")
    assert (tmp_path / "out.csv").read_text() == "earlier"


@pytest.mark.parametrize("limit", range(6, 10))
def test_counters_that_just_fill_the_soft_limit_on_descriptors_leave_room_for_the_rest(limit):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with started([toucher(), 1, "wait"], stdin=subprocess.PIPE) as process:
        process.stdout.readline()
        done = record("-e", "page-faults:u,minor-faults:u", "--pid", process.pid, "--duration", "1ms",
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard)))
    assert done.returncode == 0, done.stderr


def test_a_write_that_fails_is_reported_with_the_totals():
    done = record("--interval", "1ms", "--", "sleep", 0.2,
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)))
    assert done.returncode == 125 and "out.csv is incomplete" in done.stderr and totals(done.stderr)


@pytest.mark.parametrize("name, cell", [
    ("=1+1", "'=1+1"), ("+1", "'+1"), ("-1", "'-1"), ("@SUM(A1)", "'@SUM(A1)"), (" =1", " '=1"), ("\t=1", "?=1"),
    ("a;=1", "a;'=1"), ('a",=1\n=2', 'a",=1?=2'), ("<script>é", "<script>é")])
def test_a_name_stays_text(name, cell, tmp_path):
    (tmp_path / name).symlink_to(shutil.which("sh"))
    assert counted("--", f"./{name}", "-c", ":")
    assert {row["subject"] for row in recorded_rows("out.csv")} == {cell}
    assert (tmp_path / "out.html").read_text().count("<script>") == 1


@needs_paranoia
@pytest.mark.parametrize("words, missing", [
    ("-e page-faults:k true", "kernel mode needs kernel.perf_event_paranoid at 1"),
    ("-e context-switches true", "kernel mode needs kernel.perf_event_paranoid at 1"),
    ("--machine", "the whole machine needs kernel.perf_event_paranoid at 0")])
def test_a_refusal_names_the_permission(words, missing):
    assert_one_line(record(*words.split(), preexec_fn=without_privilege), 125, missing, "CAP_PERFMON")


@needs_paranoia
def test_without_the_permission_user_mode_is_counted_and_named():
    done = record("-e", "page-faults", "true", preexec_fn=without_privilege)
    assert list(totals(done.stderr)) == ["page-faults:u"] and "leave out kernel mode" in done.stderr


@pytest.mark.parametrize("words, message", [
    ("-e page_fault true", "nearest are page-faults"), ("-e instrutcions:u true", "nearest are instructions"),
    ("-e tot_cyc true", "PAPI_TOT_CYC"), (f"-e {'x' * 5000} true", "no event"), ("-e , true", "needs a name"),
    ("-e page-faults:duration true", "only a native event"), ("--interval 0 true", "1ms to 1h"),
    ("--duration soon true", "expected a time"), ("", "name one thing"), ("-p 1 true", "name one thing"),
    ("-p 2147483647", "No such process"), ("-p x", "number of one process"), ("-o no/folder true", "cannot write"),
    pytest.param("-e cycles true", "exposes no PMU", marks=needs_no_pmu)], ids=lambda text: text[:30])
def test_a_mistake_gets_one_line_and_no_file(words, message, tmp_path):
    assert_one_line(record(*words.split()), 125, message)
    assert not list(tmp_path.iterdir())
