"""Runs the code that shares memory between threads under ThreadSanitizer. 'make races' builds it and runs these.

ThreadSanitizer cannot see how an OpenMP runtime orders its threads, so all programs use libomp, whose tool Archer
tells it. GCC's code reaches libomp through regul's GOMP wrappers. regul never carries under a sanitizer."""

import functools
import os
import signal
from pathlib import Path

import daemons
import pytest
from daemons import Daemon, leave_nothing, program, regul, states  # noqa: F401
from folding import FAMILIES, needs_two_cpus, run_regulated
from memory_support import needs_perf
from recording import profiles
from support import BUILD, ROOT, build, run, started, wait_until

pytestmark = needs_two_cpus

CHECKED = BUILD / "races"
LIBRARY = CHECKED / "lib/libregul.so"
SANITIZE = "-fsanitize=thread"


@functools.cache
def archer():
    """It lies beside Clang's own folder, where the loader does not look."""
    return (Path(run(["clang", "-print-resource-dir"]).stdout.strip()) / "../../libarcher.so").resolve(strict=True)


@pytest.fixture(autouse=True)
def reports(private_environment, monkeypatch, tmp_path):
    """Any report fails the test, from whichever process it comes."""
    monkeypatch.setenv("TSAN_OPTIONS", f"log_path={tmp_path}/report:suppressions={ROOT}/tests/races.txt:exitcode=0:"
                                       "atexit_sleep_ms=0:ignore_noninstrumented_modules=1")
    monkeypatch.setenv("OMP_TOOL_LIBRARIES", str(archer()))
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    monkeypatch.setattr(daemons, "REGULD", CHECKED / "bin/reguld")
    yield lambda: list(tmp_path.glob("report.*"))
    text = "".join(path.read_text() for path in tmp_path.glob("report.*"))
    if text:
        pytest.fail(text, pytrace=False)


def on_libomp(name, family, *flags):
    """GCC links the program, so that it has the same ThreadSanitizer as the library."""
    path = Path(os.environ["HOME"]) / "program"
    code = build(name, family, "-c", "-Wno-unused-command-line-argument", *flags)
    done = run(["gcc", SANITIZE, code, "-l:libomp.so.5", "-o", path])
    assert done.returncode == 0, done.stderr
    return path


def run_masters(family, mode, *arguments, **env):
    calls = run_regulated([on_libomp("races/masters.c", family), *arguments], mode, LD_PRELOAD=LIBRARY, **env)
    assert calls.total > 0 and (calls.turns > 0 or mode == "regulated"), calls
    return calls


def test_a_planted_race_is_reported(reports):
    run([on_libomp("races/planted.c", "gcc", SANITIZE)], {"LD_PRELOAD": LIBRARY})
    report, = reports()
    text = report.read_text()
    report.unlink()
    assert "data race" in text and "racy" in text, text


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("mode, masters", [("turns", 1), ("turns", 3), ("regulated", 3), ("shuffled", 3)])
def test_masters_and_the_monitor(family, mode, masters):
    run_masters(family, mode, masters)


@pytest.mark.parametrize("family", FAMILIES)
def test_standing_down(family):
    assert "stood down" in run_masters(family, "turns", 3, "filter").notes[0]


@pytest.mark.parametrize("family", FAMILIES)
def test_recording(family, tmp_path):
    run_masters(family, "shuffled", 3, REGUL_OUT=tmp_path / "run", REGUL_TRACE=1)
    assert run([daemons.REGUL, "report", tmp_path / "run"]).returncode == 0 and profiles(tmp_path / "run")


def test_programs_that_lend_cores_to_jobs():
    Daemon().start()
    regul("submit", input="sleep 600\n" * 3)
    run_masters("clang", "shuffled", 3)


def test_the_daemons_two_threads():
    daemon = Daemon().start()
    regul("submit", input="sleep 600\n" * 3)
    with program() as claimer:
        for number, cores in enumerate([2, 1] * 4):
            with started([daemons.REGUL, "top", "--once"]), started([daemons.REGUL, "submit", "--", "true"]):
                claimer.claim(cores)
                daemon.process.send_signal(signal.SIGHUP)
                regul("release" if number % 2 else "hold", 1)
                claimer.expect(jobs_running=2 - cores)
    assert daemon.metrics() and daemon.kill(signal.SIGTERM) == 0
    daemon.start()
    regul("cancel", 1, 2, 3)
    wait_until(lambda: set(states()) <= {"done", "cancelled"})
    assert daemon.kill(signal.SIGTERM) == 0


@needs_perf
def test_the_memory_api():
    linked = f"-I{ROOT}/libregul/include", LIBRARY, f"-Wl,-rpath,{LIBRARY.parent}"
    assert run([build("races/memory_session.c", "gcc", SANITIZE, *linked, openmp=False)]).stdout == "ok\n"


def test_calibrations_pool():
    linked = CHECKED / "obj/calib/worker_pool.o", CHECKED / "obj/calib/kernels.o", CHECKED / "obj/libregul.a"
    assert run([build("races/worker_pool.c", "gcc", SANITIZE, *linked, openmp=False)]).stdout == "ok\n"
