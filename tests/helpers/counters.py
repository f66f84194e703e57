"""Helpers for the tests of counters and of calibration."""

import csv
import ctypes
import functools
import json
import os
import platform
import re
import struct
import tempfile
from pathlib import Path

import pytest
from support import BUILD, run

FED_REGUL = BUILD / "bin/regul-fed"
FED_EVENT = "sde:::simulated::BYTES"
HARDWARE, SOFTWARE = 0, 1


@functools.cache
def can_count(kind, user_only=True, machine=False):
    """Whether the kernel lets us count cycles (HARDWARE) or CPU time (SOFTWARE). It uses none of regul's code."""
    number = {"x86_64": 298, "aarch64": 241, "riscv64": 241, "ppc64le": 319}[platform.machine()]
    attr = struct.pack("IIQQQQQ16x", kind, 64, 0, 0, 0, 0, 0b1100000 * user_only)
    fd = ctypes.CDLL(None).syscall(number, attr, *((-1, 0) if machine else (0, -1)), -1, 0)
    if fd >= 0:
        os.close(fd)
    return fd >= 0


needs_pmu = pytest.mark.skipif(not can_count(HARDWARE), reason="this machine exposes no PMU")
needs_perf_events = pytest.mark.skipif(not can_count(SOFTWARE), reason="perf_event_open is refused here")
needs_kernel_mode = pytest.mark.skipif(not can_count(SOFTWARE, False), reason="kernel mode may not be counted")
needs_the_machine = pytest.mark.skipif(not can_count(SOFTWARE, False, True),
                                       reason="the whole machine may not be counted")
needs_two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="a speedup needs two CPUs")


def on_two_cpus():
    """For preexec_fn: keeps a test's time and memory the same on a large machine."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])


def user_model():
    return Path(os.environ["HOME"]) / ".local/share/regul/model.json"


def system_model():
    return Path(os.environ["REGUL_ROOT"]) / "var/lib/regul/model.json"


def simulate_calibration(*options, env=None, preexec_fn=on_two_cpus, **more):
    """Calibrates on simulated memory, where the speedup falls from 2 at a counter rate of 0 to 1.1 at a rate of 1."""
    return run([FED_REGUL, "calibrate", "--quick", *options], {"SIMULATED_MEMORY": 1, **(env or {})},
               preexec_fn=preexec_fn, **more)


def without_costs(text):
    """Removes a model's costs. They are timed on the real clock, so on a busy machine they can be anything."""
    return json.dumps({**json.loads(text), "costs_ns": {}}, indent=1)


@functools.cache
def simulated_model_text():
    with tempfile.TemporaryDirectory() as folder:
        done = simulate_calibration("--event", FED_EVENT, env={"XDG_DATA_HOME": folder})
        assert done.returncode == 0, done.stderr
        return without_costs(Path(folder, "regul/model.json").read_text())


def install_model(text=None, path=None):
    path = path or user_model()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(simulated_model_text() if text is None else text)
    return path


def edited(edit):
    """The simulated model's text, after a function has changed its JSON."""
    model = json.loads(simulated_model_text())
    edit(model)
    return json.dumps(model)


# For each kind of bad model: a function that returns its text, and words that the warning must contain.
BAD_MODELS = {
    "corrupt": (lambda: simulated_model_text().replace(":", "\x1b[2J", 5), "is damaged"),
    "truncated": (lambda: simulated_model_text()[:400], "is damaged"),
    "newer": (lambda: edited(lambda model: model.update(version=2, machine=None)), "newer regul"),
    "foreign": (lambda: edited(lambda model: model["machine"].update(cpus=4096)), "another machine"),
}


def without_privilege():
    """For preexec_fn: root loses CAP_SYS_ADMIN and CAP_PERFMON, and is then refused what other users are."""
    for capability in (21, 38):
        ctypes.CDLL(None).prctl(24, ctypes.c_ulong(capability), 0, 0, 0)  # PR_CAPBSET_DROP


def paranoia():
    path = Path("/proc/sys/kernel/perf_event_paranoid")
    return int(path.read_text()) if path.exists() else 4


def recorded_rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def plotted_charts(path):
    page = re.search(r'<script id="page" type="application/json">(.*?)</script>', path.read_text(), re.S)
    return {chart["title"]: chart for chart in json.loads(page[1])["sections"][0]["charts"]}
