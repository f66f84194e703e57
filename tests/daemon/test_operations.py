"""The daemon's configuration, dry run and metrics, and 'regul top'."""

import contextlib
import re
import select
import shutil
import signal
import socket

import pytest
from daemons import leave_nothing  # noqa: F401
from daemons import (Daemon, claimer_program, home, is_stopped, occupy, pid_in, program, regul, sleeper,
                     states, submit)
from support import BUILD, REGUL, REGULD, ROOT, run, wait_until

PROMTOOL = shutil.which("promtool") or shutil.which(BUILD / "tools/promtool")


@pytest.mark.parametrize("text", [
    "version = 1\n[daemon]\ncores = 3\nmax-slowdown = 25\ncount-other-load = no\n",
    "\ufeff[daemon]\r\ncores = 3\r\nmax-slowdown = 25\r\ncount-other-load = no",
    "[run]\nmin-gain = 0.5\n [ DAEMON ]\n\tCores=3  ; why\n  Max_Slowdown  =  25 %\nCOUNT-OTHER-LOAD = Off\n"
    "max-stop = 2 MIN\njob-memory = 1.5 gib\n"], ids=["plain", "windows", "odd"])
def test_a_configuration_means_the_same_however_it_is_saved(text):
    daemon = Daemon()
    daemon.config.write_bytes(text.encode())
    assert run([REGULD, "--check"]).returncode == 0
    daemon.start()
    with program() as claimer:
        claimer.claim(8, full=8)
        claimer.expect(granted=3, max_slowdown=25)


@pytest.mark.parametrize("line, said", [
    ("cores = many", "whole number"), ("coers = 2", "no such key"), ("max-stop = 0", "a time"),
    ("job-memory = 512", "a size"), ("max-slowdown = 1,5", "percentage"), ("freezer = maybe", "yes or no"),
    ("submit-group = no such group", "group"), ("metrics-file = here", "path"), ("cores", "name = value")])
def test_a_mistake_is_named_with_its_file_and_line(line, said):
    (home() / "my.conf").write_text(f"# comment\n[daemon]\n{line}\n")
    for flags in (["--check"], []):
        done = run([REGULD, *flags, "--config", "my.conf"], cwd=home())
        assert done.returncode == 125 and done.stderr.count("\n") == 1
        assert re.search(rf"{home()}/my.conf(:|, line )3", done.stderr) and said in done.stderr


@pytest.mark.parametrize("lines, said", [
    ("[daemon]\nkeep = 30", "taken as seconds"), ("[daemon]\nkeep = 6m", "taken as minutes"),
    ("[exempt]\nuser = root, no-such-user", "no user 'no-such-user'"),
    ("[exempt]\nregion = libm.so.6+1a30", "run unregulated"), ("[run]\nmin-gian = 1", "run unregulated"),
    *((f"[exempt]\nregion = {region}", f"'{region}' is taken for the file name")
      for region in ("solve at grid.c:40", "grid.c", "0x1a30", "libm.so.6:0x1a30", "libm.so.6+abc", "main._omp_fn.0"))])
def test_a_doubtful_line_gets_a_warning_that_says_what_was_understood(lines, said):
    daemon = Daemon()
    daemon.config.write_text(lines + "\n")
    done = run([REGULD, "--check"])
    assert done.returncode == 0 and re.search(rf"warning: {daemon.config}:2: .*{re.escape(said)}", done.stderr)
    assert "is valid" not in done.stderr and said in daemon.start().said()


def test_sound_lines_get_no_warning():
    Daemon().config.write_text("[daemon]\nkeep = 30 d\nturn = 1m\n[exempt]\nuser = root, 54321\n"
                               "region = libstdc++.so.6, g++, /opt/a:b/solver + 0x1A30, lib*.so+0x10\n")
    assert run([REGULD, "--check"]).stderr.endswith("regul.conf is valid\n")


def test_the_daemon_and_programs_read_one_file_alike():
    config = Daemon().config
    sample = re.search(r"```ini\n(.*?)```", (ROOT / "docs/switch.md").read_text(), re.S)[1]
    statuses = {sample + config.read_text(): 0, "version = 2\n": 125, "[demon]\nturn = 1s\n": 125}
    for text, status in statuses.items():
        config.write_text(text)
        assert run([REGULD, "--check"]).returncode == run([REGUL, "run", "true"]).returncode == status


@pytest.mark.parametrize("words", [["--config", "/no/such.conf"], ["--config"], ["--sytsem"],
                                   ["start"], ["--keep"]])
def test_a_bad_command_line_gets_one_line(words):
    done = run([REGULD, *words])
    assert done.returncode == 125 and done.stderr.count("\n") == 1 and words[-1] in done.stderr


def test_a_reload_applies_all_settings_or_none():
    daemon = Daemon(cores=1).start()
    regul("submit", input="sleep 600\n" * 3)
    daemon.configure(cores=3, turn="soon")
    daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "old settings" in daemon.said())
    assert "1 cores" in regul("top", "--once").stdout
    daemon.configure(cores=3)
    daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: states() == ["running"] * 3)


@contextlib.contextmanager
def notify_socket(abstract):
    """Stands in for systemd. Gives the socket and the variable that names it."""
    path = str(home() / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind("\0" * abstract + path)
        yield listener, {"NOTIFY_SOCKET": "@" * abstract + path}


@pytest.mark.parametrize("abstract", [False, True])
def test_systemd_is_told_when_the_daemon_listens(abstract):
    with notify_socket(abstract) as (listener, variable):
        daemon = Daemon()
        daemon.spawn(**variable)
        listener.settimeout(30)
        assert listener.recv(100) == b"READY=1"
        daemon.connect().close()


def test_a_daemon_that_submit_starts_does_not_speak_for_the_callers_service():
    with notify_socket(False) as (listener, variable):
        regul("wait", submit("true", env=variable))
        assert select.select([listener], [], [], 0)[0] == []


def test_a_dry_run_only_logs():
    daemon = Daemon(cores=1).start()
    submit(sleeper(home() / "pid"))
    pid = pid_in(home() / "pid")
    daemon.kill()
    daemon = Daemon("--dry-run").start()
    assert "dry run" in regul("submit", "true").stderr
    wait_until(lambda: "would_start=1" in daemon.said())
    with program() as claimer:
        claimer.claim(4, full=4)
        wait_until(lambda: "would_limit=1 would_start=0 would_stop=1" in daemon.said())
        claimer.expect(granted=0, waiting=0)
        assert states() == ["running", "queued"] and not is_stopped(pid)


@pytest.fixture
def lending_daemon():
    daemon = Daemon(metrics_interval="0.5s").start()
    named = shutil.copy(claimer_program(), home() / 'a"b\\c\n\x1b) R \udcff')
    submit("while :; do :; done")
    with program([named]) as claimer:
        claimer.claim(1, speedup=1.25)
        claimer.expect(jobs_running=1)
        claimer.tell("region /lib/libwork\x1b.so")
        wait_until(lambda: daemon.metrics()["regul_recovered_core_seconds_total"] > 0)
        yield daemon, claimer


def test_metrics(lending_daemon):
    daemon, claimer = lending_daemon
    metrics = daemon.metrics()
    assert metrics[f'regul_program_cores{{pid="{claimer.process.pid}",name="a\\"b\\\\c??) R ?"}}'] == 1
    names = ("cores", "lent_cores", 'jobs{state="started"}')
    assert [metrics[f"regul_{name}"] for name in names] == [2, 1, 1]


@pytest.mark.skipif(not PROMTOOL, reason="promtool is missing; 'make deps' unpacks it")
def test_promtool_accepts_the_metrics(lending_daemon):
    text = (lending_daemon[0].runtime / "metrics.prom").read_text()
    done = run([PROMTOOL, "check", "metrics"], input=text)
    assert (done.returncode, done.stdout + done.stderr) == (0, "") and "regul_program_cores{" in text
    assert run([PROMTOOL, "check", "metrics"], input=text.replace('\\"', '"')).returncode != 0


def test_top_prints_one_frame(lending_daemon):
    submit("echo " + "long " * 40, "--hold")
    shown = regul("top", "--once").stdout
    for pattern in (r"2 cores, 1 lent", r"Cores \[[j.]*P", r'a"b\\c\?\?\) R \? +1/2 +- +1\.25',
                    r"libwork\?\.so\+0x1230 +1\.0s +1/2 +1\.25 +turns",
                    r"1 \S+ +running .*while", r"2 \S+ +held"):
        assert re.search(pattern, shown), shown
    assert max(map(len, shown.splitlines())) == 80


def test_top_without_a_daemon_says_so():
    assert "no daemon" in regul("top", "--once", status=125).stderr


def test_tops_keys_hold_release_and_cancel():
    def tmux(*words):
        return run(["tmux", "-S", home() / "tmux", "-f", "/dev/null", *words], env={"SHELL": "/bin/sh"})

    def press(keys, text):
        tmux("send-keys", *keys)
        wait_until(lambda: re.search(text, tmux("capture-pane", "-p").stdout))

    daemon = Daemon().start()
    regul("submit", input="sleep 600\n" * 2)
    wait_until(lambda: states() == ["running"] * 2)
    tmux("new-session", "-d", "-x", 80, "-y", 24, f"{REGUL} top --interval 0.1; echo ended $?; sleep 600")
    press([], "q quit")
    press(["h"], "Choose a job")
    press(["Down", "Down", "h"], r"2 \S+ +held")
    press(["r"], r"2 \S+ +running")
    with program() as claimer:
        occupy(claimer)
        press([], r"(?s)claimer.*1 \S+ +stopped")
    press(["Up", "c"], "Cancel job 1")
    press(["n", "Down", "c", "y"], "q quit")
    wait_until(lambda: states() == ["running", "cancelled"])
    daemon.kill()
    press([], "no daemon")
    press(["q"], "ended 0")
