"""From 'regul calibrate' to a continued job, with the kernel's PMU driver and PAPI's perf_event component.

QEMU's cycles are nanoseconds, and its caches and memory have no timing, so the fitted line means nothing. The tests
of decisions keep the calibrated event, and give it a line that they know.
"""

import contextlib
import json
import subprocess

import pytest
from counters import install_model, without_costs, without_privilege
from daemons import leave_nothing  # noqa: F401
from daemons import home, is_stopped, pid_in
from folding import each_family, load
from support import REGUL, build, run, started, wait_until

EVENT = "CPU_CYCLES"


@pytest.fixture(scope="module")
def calibrated(tmp_path_factory):
    """The model's text."""
    folder = tmp_path_factory.mktemp("calibrated")
    done = run([REGUL, "calibrate", "--quick", "--event", EVENT, "--force"], {"XDG_DATA_HOME": folder},
               preexec_fn=without_privilege)
    assert done.returncode == 0, done.stdout + done.stderr
    return (folder / "regul/model.json").read_text()


def install_known_line(calibrated, **names):
    """The speedup falls from 2 with no cycles in user mode to 1.1 with 0.6 of them in a nanosecond."""
    model = json.loads(without_costs(calibrated))
    model["counter"].update({"event": EVENT, "error": 0.01, **names})
    for line in model["counter"]["lines"]:
        line.update(intercept=2.15, slope=-1.75, floor=1.1, ceiling=2, error=0.01)
    install_model(json.dumps(model))


@contextlib.contextmanager
def regulated(*options, family="gcc"):
    command = [REGUL, "run", "--json", "--estimator", "model", *options, "--", build("emulated/user_cycles.c", family)]
    with started(command, load(1), stdin=subprocess.PIPE, preexec_fn=without_privilege) as process:
        yield process


def work_in(place, process):
    process.stdin.write(place[0])
    process.stdin.flush()


def summary_of(process, calls=""):
    output, summary = process.communicate(calls)
    assert (process.returncode, output) == (0, "ok\n"), summary
    return json.loads(summary)


def test_doctor_finds_the_pmu_and_papi():
    done = run([REGUL, "doctor", "--json"], preexec_fn=without_privilege)
    facts = json.loads(done.stdout)["checks"]["counters"]["facts"]
    assert facts["pmu"] and facts["papi"] and facts["perf_event_paranoid"] == 2, facts


def test_calibration_fits_a_model_that_predicts(calibrated):
    counter = json.loads(calibrated)["counter"]
    assert counter["kernel_event"].startswith("kernel:") and counter["cores"] == [1, 2], counter
    install_model(calibrated)
    with regulated() as process:
        region, = summary_of(process, "u" * 12)["regions"]
    assert region["basis"] == "predicted" and region["speedup"] > 0, region


@pytest.mark.parametrize("names", [{"kernel_event": ""}, {"event": "NO_SUCH_EVENT", "kernel_event": "kernel:cycles"}],
                         ids=["papi", "kernel"])
def test_the_prediction_follows_the_counter(calibrated, names):
    """Only one of the event's two names is usable, so that neither way of counting can stand in for the other."""
    install_known_line(calibrated, **names)
    speedups = {}
    for place in "uk":
        with regulated("--no-remember") as process:
            region, = summary_of(process, place * 12)["regions"]
        assert region["basis"] == "predicted", region
        speedups[place] = region["speedup"]
    assert speedups["u"] < 1.3 < speedups["k"], speedups


@each_family
def test_a_region_is_folded_by_its_prediction_and_a_job_is_continued(calibrated, family):
    install_known_line(calibrated, kernel_event="")
    busy = f"echo $$ > {home()}/pid; while :; do :; done"
    with regulated("--fill", busy, "--fill-end", "kill", family=family) as process:
        work_in("user mode", process)
        job = pid_in(home() / "pid")
        work_in("kernel", process)
        wait_until(lambda: is_stopped(job))
        work_in("user mode", process)
        wait_until(lambda: not is_stopped(job))
        summary = summary_of(process)
    region, = summary["regions"]
    assert (region["cores"], region["full_cores"], region["basis"]) == (1, 2, "predicted"), region
    assert summary["freed_core_seconds"] > 0
