"""The sensor counts each thread's own events, and leaves the program around it as it was."""

import pytest
from counters import FED_EVENT, needs_perf_events
from support import BUILD, build, run

FAULTS = "kernel:page-faults"


def run_scenario(scenario, event, kernel_event="", *more, env=None):
    program = build("counters/sensor_user.c", "gcc", str(BUILD / "obj/libregul.a"), "-lsde", openmp=False)
    done = run([program, scenario, event, kernel_event, *more], env)
    return done.stdout + done.stderr


@pytest.mark.parametrize("scenario", ["threads", "overlap", "forks", "few_descriptors"])
@pytest.mark.parametrize("event", [FED_EVENT, pytest.param(FAULTS, marks=needs_perf_events)])
def test_counts(scenario, event):
    assert run_scenario(scenario, event) == "ok\n"


@needs_perf_events
@pytest.mark.parametrize("event", [FED_EVENT, FAULTS])
def test_a_program_that_closes_descriptors_keeps_its_new_ones(event):
    assert run_scenario("closes", event, FAULTS) == "ok\n"


@needs_perf_events
@pytest.mark.parametrize("when", ["at start", "later"])
def test_a_program_that_uses_papi_keeps_its_counts(when):
    plug_in = build("counters/papi_plug_in.c", "gcc", "-shared", "-fPIC", "-lpapi", openmp=False)
    env = {"LD_PRELOAD": plug_in} if when == "at start" else {}
    assert run_scenario("papi", FED_EVENT, FAULTS, plug_in, env=env) == "ok\n"


@needs_perf_events
def test_the_kernel_counts_what_papi_does_not_know():
    assert run_scenario("threads", "NO_SUCH_EVENT", FAULTS) == "ok\n"


@pytest.mark.parametrize("event", ["NO_SUCH_EVENT", "kernel:no-such-event", "kernel:1:2"])
def test_an_unknown_event_is_refused(event):
    assert run_scenario("threads", event) == "failed: no event has that name here\n"


@needs_perf_events
def test_papis_perf_event_component_counts_each_thread():
    if run([build("counters/papi_knows.c", "gcc", "-lpapi", openmp=False), "perf::PAGE-FAULTS"]).returncode:
        pytest.skip("PAPI has disabled its perf_event component")
    assert run_scenario("threads", "perf::PAGE-FAULTS") == "ok\n"
