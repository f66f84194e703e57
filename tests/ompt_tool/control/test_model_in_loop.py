"""The counter model inside a regulated program, with a simulated counter that is read through PAPI."""

import contextlib
import json
import re
import subprocess
import time

import pytest
from counters import (BAD_MODELS, FED_EVENT, edited, install_model, needs_perf_events, needs_pmu,
                      needs_two_cpus, on_two_cpus, simulate_calibration, user_model,
                      without_costs)
from folding import each_family, load
from support import LIBRARY, REGUL, build, run, started, wait_until

pytestmark = needs_two_cpus


@contextlib.contextmanager
def regulated(*options, family="gcc", arguments=(), flags=()):
    """regul is shown an idle machine, because real contention would rightly keep the region folded."""
    command = [REGUL, "run", *options, "--", build("control/fed_phases.c", family, "-lsde", *flags), *arguments]
    with started(command, load(1), stdin=subprocess.PIPE, preexec_fn=on_two_cpus) as process:
        yield process


def feed(process, rate):
    process.stdin.write(str(round(rate * 10)))
    process.stdin.flush()


def summary_after(rate, calls, *options, **program):
    """The program reads one byte of input for each call."""
    with regulated(*options, **program) as process:
        output, summary = process.communicate(str(round(rate * 10)) * calls, timeout=60)
    assert (process.returncode, output) == (0, "ok\n"), summary
    return summary


def predicted(summary):
    found = re.search(r"(\d+\.\d+) predicted", summary)
    assert found, summary
    return float(found[1])


class TickingJob:
    def __init__(self, folder):
        self.file = folder / "ticks"
        self.file.touch()
        self.command = f"while :; do echo >> {self.file}; timeout 0.01 sh -c 'while :; do :; done'; done"

    def ticks_within(self, seconds):
        before = self.file.stat().st_size
        time.sleep(seconds)
        return self.file.stat().st_size - before


@each_family
def test_from_the_sweep_to_a_job_that_is_continued_and_stopped(family, tmp_path):
    assert simulate_calibration("--event", FED_EVENT).returncode == 0
    assert json.loads(user_model().read_text())["counter"]["event"] == FED_EVENT
    install_model(without_costs(user_model().read_text()))
    job = TickingJob(tmp_path)
    options = ("--estimator", "model", "--fill", job.command, "--fill-end", "kill")
    with regulated(*options, family=family) as process:
        for _ in range(2):
            feed(process, 0.9)
            wait_until(lambda: job.ticks_within(0.4) >= 8, timeout=20)
            feed(process, 0)
            wait_until(lambda: job.ticks_within(0.5) == 0, timeout=20)
        output, summary = process.communicate(timeout=20)
    assert (process.returncode, output) == (0, "ok\n")
    assert predicted(summary) > 1.8, summary
    assert float(re.search(r"freed (\S+) core-seconds", summary)[1]) > 0.3
    assert "2 of 2" in summary, summary


@each_family
def test_a_few_ordinary_calls_give_the_speedup(family):
    install_model()
    summary = summary_after(0.9, 12, "--estimator", "model", family=family)
    assert predicted(summary) == pytest.approx(1.19, abs=0.1)


@each_family
@pytest.mark.parametrize("kind", ["uneven", "barrier"])
def test_an_uneven_region_does_not_scale_whatever_its_rate(family, kind):
    install_model()
    assert predicted(summary_after(0, 8, "--estimator", "model", family=family, arguments=[kind])) < 1.2


@each_family
def test_tasks_are_left_to_the_probe(family):
    install_model()
    assert "predicted" not in summary_after(0.9, 12, "--estimator", "model", family=family, flags=["-DTASKS"])


@pytest.mark.alone
def test_the_probe_overrules_a_model_that_is_wrong():
    """The counter says that the region waits for memory, and in truth it scales."""
    install_model()
    assert "predicted" in summary_after(0.9, 4)
    assert any("measured" in summary_after(0.9, calls) for calls in (1000, 4000))


def test_the_probe_alone_ignores_the_model():
    install_model()
    assert "predicted" not in summary_after(0.9, 30, "--estimator", "probe")


@needs_perf_events
def test_the_kernel_counts_when_papi_cannot():
    """CPU time rises at a rate of 1, which the simulated model takes for a saturated memory bus."""
    events = {"event": "NO_SUCH_EVENT", "kernel_event": "kernel:task-clock"}
    install_model(edited(lambda model: model["counter"].update(events)))
    assert predicted(summary_after(0, 30, "--estimator", "model")) == pytest.approx(1.1, abs=0.1)


@needs_pmu
def test_a_hardware_counter_is_read_in_the_loop():
    def count_instructions(model):
        model["counter"].update(event="kernel:instructions")
        for line in model["counter"]["lines"]:
            line["slope"] = -1000

    install_model(edited(count_instructions))
    assert predicted(summary_after(0, 30, "--estimator", "model")) < 1.3


@pytest.mark.parametrize("kind", BAD_MODELS)
def test_a_bad_model_gives_one_warning_and_the_probe_goes_on(kind):
    make_text, words = BAD_MODELS[kind]
    install_model(make_text())
    program = build("control/fed_phases.c", "gcc", "-lsde")
    done = run([program], {"LD_PRELOAD": LIBRARY}, input="0" * 5, preexec_fn=on_two_cpus)
    assert (done.returncode, done.stdout) == (0, "ok\n")
    assert done.stderr.count("\n") == 1 and words in done.stderr and "\x1b" not in done.stderr
    summary = summary_after(0, 200, "--fill", "sleep 100", "--fill-end", "kill")
    assert summary.count(words) == 1 and re.search(r"\d (measured|roughly)", summary)


def test_calibration_stores_the_costs_of_forking_and_folding():
    assert simulate_calibration(env={"REGUL_CORES": "nonsense", "OMP_THREAD_LIMIT": 1}).returncode == 0
    costs = json.loads(user_model().read_text())["costs_ns"]
    assert set(costs) == {"fork", "turns", "carry", "shrink"} and all(cost > 0 for cost in costs.values())
