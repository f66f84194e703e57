"""The counters view of regul top, in tmux."""

import os
import re
import signal

import pytest
from counters import needs_perf_events, plotted_charts, recorded_rows
from daemons import leave_nothing  # noqa: F401
from daemons import home, own_processes
from support import REGUL, children, run, wait_until

pytestmark = needs_perf_events


class Terminal:
    def __init__(self, options="--counters", locale="C.UTF-8"):
        self.tmux("new-session", "-d", "-x", 80, "-y", 24, "-c", home(),
                  f"LC_ALL={locale} {REGUL} top --interval 0.1 {options}; echo ended $?; read line")
        self.shows("q quit")

    def tmux(self, *words):
        return run(["tmux", "-u", "-S", home() / "tmux", "-f", "/dev/null", *words], {"SHELL": "/bin/sh"}).stdout

    def shows(self, pattern):
        screens = []

        def found():
            screens.append(self.tmux("capture-pane", "-p"))
            return re.search(pattern, screens[-1], re.M)

        try:
            return wait_until(found, timeout=20)
        except AssertionError:
            pytest.fail(f"no '{pattern}' in:\n{screens[-1]}")

    def press(self, *keys, shows=""):
        self.tmux("send-keys", *keys)
        return self.shows(shows)

    def resize(self, columns, rows, shows=""):
        self.tmux("resize-window", "-x", columns, "-y", rows)
        return self.shows(shows)


def processes(name):
    found = []
    for pid in own_processes():
        done = run(["cat", f"/proc/{pid}/comm"])
        found += [pid] * (done.stdout == f"{name}\n")
    return found


def test_a_kernel_is_graphed_resized_recorded_and_stopped():
    terminal = Terminal()
    terminal.press("k", "triad 64 KB delay=4", "Enter", shows=r"^> 1 triad 64K delay=4 +running +[\d.]+ GB/s .*█")
    terminal.shows(r"task-clock of triad 64K delay=4: [01]\.\d\d CPUs")
    terminal.press("r", shows="RECORDING 1 s")
    terminal.press("+", shows=r"1 triad 128K delay=4 +running")
    terminal.press("x", shows="1 triad 128K delay=4 +stopped")
    name = terminal.press("r", shows=r"wrote (regul-record-\S+)\.csv")[1]
    moved = [row for row in recorded_rows(home() / f"{name}.csv") if row["event"] == "bytes-moved"]
    subjects = ["triad 64K delay=4 (1)", "all workloads", "triad 128K delay=4 (1)"]
    sums = [sum(int(row["count"]) for row in moved if row["subject"] == subject) for subject in subjects]
    assert sums[1] == sums[0] + sums[2] > 0
    assert [line["name"] for line in plotted_charts(home() / f"{name}.html")["bytes-moved"]["series"]] == subjects
    terminal.press("x", shows=r"^> +all workloads.*\n\n")
    terminal.press("q", shows="ended 0")


def test_the_view_follows_a_resize():
    terminal = Terminal()
    terminal.press("c", "sleep 600", "Enter", shows="sleep 600 +running")
    terminal.shows(r"^ +0 \|.{66}[▁-█]$")
    terminal.resize(150, 50, shows=r"^ +0 \|.{136}[▁-█]\n\? help.*\n\Z")
    assert len(terminal.tmux("capture-pane", "-p").splitlines()) == 50
    terminal.resize(40, 5, shows=r"\ACounters.*\n.*\n.*\n> 1 sleep 600 +running.*\n\? help.*\n\Z")
    terminal.resize(2, 1)
    terminal.press("e", "Down", "x", "Escape")
    terminal.resize(80, 24, shows=r"^ +0 \|.{66}[▁-█]\n\? help.*q quit\n\Z")


def test_it_needs_no_daemon_and_no_unicode_and_explains_itself():
    terminal = Terminal(options="", locale="C")
    terminal.shows("no daemon")
    terminal.press("Tab", "?", shows="(?s)start a kernel.*Up to ten workloads")
    terminal.press("Space", "c", "sleep 600", "Enter", shows=r"^ +0 \|[ _.:=#]*_$")
    terminal.press("Tab", shows="no daemon")
    terminal.press("Tab", shows="sleep 600 +running")


def test_events_are_picked_and_dropped():
    terminal = Terminal()
    terminal.press("c", "while sleep 0.02; do :; done", "Enter", shows="running")
    terminal.press("e", "minor", shows=r">\[ \] minor-faults +Page faults that")
    terminal.press("Enter", shows=r">\[x\] minor-faults")
    terminal.press("C-u", "task-clock", "Enter", shows=r">\[ \] task-clock")
    terminal.press("C-u", "major-faults:u", "Enter", shows=r">\[x\] major-faults:u")
    terminal.press("C-u", "page-fualts", "Enter", shows="nearest are page-faults")
    terminal.press("Escape", shows="WORKLOAD")
    screen = terminal.shows(r"minor-faults\S* of while.*: [1-9]").string
    assert "major-faults:u" in screen and "task-clock" not in screen


def test_mistakes_and_failures_are_shown():
    terminal = Terminal()
    for text, message in [("triat 1M", "no kernel 'triat'"), ("triad 64", "with its unit"), ("add 9T", "half of the"),
                          ("copy 1M cpu=1023", "CPU 1023"), ("copy 1M threads=0", "from 1 to")]:
        terminal.press("k", "C-u", text, "Enter", shows=message)
    terminal.press("Escape", shows="q quit")
    terminal.press("c", r"printf 'first\nsé \033[2J\n' >&2; exit 3", "Enter", shows=r"(?s)exit 3 .*said: sé \?\[2J$")


def test_ten_workloads_run_at_once():
    terminal = Terminal()
    for number in range(1, 11):
        terminal.press("c", "sleep 600", "Enter", shows=f"> ?{number} sleep")
    terminal.press("c", "sleep 601", "Enter", shows="10 workloads are running")
    terminal.press("Escape", shows="q quit")
    terminal.press("Up", "x", shows="9 sleep 600 +stopped")
    screen = terminal.press("c", "sleep 601", "Enter", shows="11 sleep 601").string
    assert len(re.findall(r"sleep 60\d +running", screen)) == 10


@pytest.mark.parametrize("ending", ["q", "C-c", "hang-up", "SIGKILL"])
def test_no_workload_outlives_the_view(ending):
    terminal = Terminal()
    terminal.press("r", "c", "trap '' TERM; setsid sleep 600 & sleep 600", "Enter", shows=r"running +\S+ CPUs")
    wait_until(lambda: len(processes("sleep")) == 2)
    if ending == "hang-up":
        terminal.tmux("kill-server")
    elif ending == "SIGKILL":
        shell = terminal.tmux("display", "-p", "#{pane_pid}").strip()
        (child,) = children(shell)
        os.kill(child, signal.SIGKILL)
    else:
        terminal.press(ending)
    wait_until(lambda: not processes("sleep") and not processes("regul"))
    assert len(list(home().glob("regul-record-*.html"))) == (ending != "SIGKILL")
