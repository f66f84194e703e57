"""Calibration, prediction and recording on a simulated hybrid CPU, whose events count on one kind of core."""

import json
import re

import pytest
from counters import (FED_EVENT, install_model, needs_perf_events, needs_the_machine, needs_two_cpus, recorded_rows,
                      simulate_calibration, user_model)
from simulated_pmu import ABSENT_CPU, ZEN_3, confined_to, simulated_hybrid, simulated_pmu, two_cpus
from support import ARCHIVE, REGUL, build, run

pytestmark = [needs_perf_events, needs_two_cpus]

RAW_EVENT = "kernel:4:0x820:0"
REFUSAL = "it counts on only one kind of core"


def calibrate_by_force(env):
    done = simulate_calibration("--force", env=env)
    assert done.returncode == 0, done.stderr
    return done, json.loads(user_model().read_text())["counter"]


def test_the_model_has_the_fast_cores_event_in_the_kernels_form():
    done, counter = calibrate_by_force(simulated_hybrid(two_cpus(), [ABSENT_CPU]))
    codes = {"OFFCORE_REQUESTS_OUTSTANDING:CYCLES_WITH_DATA_RD": 0x1000820, "XQ:FULL_CYCLES": 0x100012d,
             "OFFCORE_REQUESTS_OUTSTANDING:DATA_RD": 0x820, "MEMORY_ACTIVITY:STALLS_L3_MISS": 0x9000947}
    assert all(name in done.stdout for name in codes) and "too few readings" not in done.stdout
    assert counter["kernel_event"] == f"kernel:4:{codes[counter['event']]:#x}:0"


def test_only_the_fast_cores_are_calibrated():
    slow, fast = two_cpus()
    done, counter = calibrate_by_force(simulated_hybrid([fast], [slow]))
    assert "only those CPUs are measured (1)" in done.stderr
    assert counter is None and "there is only one core to use" in done.stdout


def test_force_does_not_keep_an_event_that_stays_at_zero():
    done = simulate_calibration("--force", "--event", RAW_EVENT, env=simulated_pmu(ZEN_3, "cycles"))
    assert re.search(f"{RAW_EVENT} .* rejected: always zero", done.stdout)
    assert json.loads(user_model().read_text())["counter"] is None


def use_sensor(scenario, event, kernel_event, *allowed):
    fast, slow = two_cpus()
    program = build("counters/sensor_user.c", "gcc", str(ARCHIVE), "-lsde", openmp=False)
    return run([program, scenario, event, kernel_event, slow], simulated_hybrid([fast], [slow]),
               preexec_fn=confined_to(*allowed)).stdout


@pytest.mark.parametrize("event, kernel_event", [("perf::TASK-CLOCK", RAW_EVENT), ("kernel:cache-misses", "")])
def test_a_count_is_dropped_if_its_thread_ran_on_a_slow_core(event, kernel_event):
    assert use_sensor("moves", event, kernel_event, two_cpus()[0]) == "ok\n"


def test_an_event_that_only_papi_can_count_is_refused():
    assert use_sensor("threads", "PAPI_L3_TCM", "", two_cpus()[0]) == f"failed: {REFUSAL}\n"


@pytest.mark.parametrize("event", [FED_EVENT, "kernel:page-faults"])
def test_a_software_event_counts_on_both_kinds(event):
    assert use_sensor("threads", event, "", *two_cpus()) == "ok\n"


def test_only_a_program_that_is_confined_to_fast_cores_gets_predictions():
    def summary(env):
        command = [REGUL, "run", "--estimator", "model", "--", build("control/fed_phases.c", "gcc", "-lsde")]
        return run(command, {**env, "REGUL_REMEMBER": 0, "OMP_NUM_THREADS": 2}, input="0" * 200,
                   preexec_fn=confined_to(*two_cpus())).stderr

    env = simulated_hybrid(two_cpus(), [ABSENT_CPU])
    calibrate_by_force(env)
    install_model(json.dumps({**json.loads(user_model().read_text()), "costs_ns": {}}))
    assert "predicted" in summary(env)
    env = simulated_hybrid(two_cpus()[:1], two_cpus()[1:])
    mixed = summary(env)
    assert f"cannot use the model: {REFUSAL}" in mixed and "predicted" not in mixed
    assert REFUSAL in json.loads(run([REGUL, "doctor", "--json"], env).stdout)["checks"]["calibration"]["summary"]


def record(folder, events, *subject):
    fast, slow = two_cpus()
    done = run([REGUL, "record", "-o", folder / "out", "-e", events, "--interval", "10s", *subject],
               {**simulated_hybrid([fast], [slow]), "REGUL_PRELOAD_SELF": 1})
    assert done.returncode == 0, done.stderr
    return {row["event"].removesuffix(":u"): row for row in recorded_rows(folder / "out.csv")}


def test_a_generic_event_is_recorded_on_both_kinds(tmp_path):
    """The process ends on the fast core, since a kernel may not add the last span on another to the time enabled."""
    fast, slow = two_cpus()
    work = "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done"
    rows = record(tmp_path, f"cycles,task-clock,{RAW_EVENT}", "--", "taskset", "-c", slow, "sh", "-c",
                  f"{work}; exec taskset -c {fast} sh -c '{work}'")
    assert rows["cycles"]["scaled"] == "0"
    assert int(rows["cycles"]["count"]) == pytest.approx(int(rows["task-clock"]["count"]), rel=0.05)
    assert rows[RAW_EVENT]["scaled"] == "1" and float(rows[RAW_EVENT]["running_percent"]) < 95


@needs_the_machine
def test_the_whole_machine_is_recorded_on_the_cpus_that_have_each_event(tmp_path):
    rows = record(tmp_path, f"cycles,{RAW_EVENT}", "--machine", "--duration", "500ms")
    assert int(rows["cycles"]["count"]) / int(rows[RAW_EVENT]["count"]) == pytest.approx(2, rel=0.2)
