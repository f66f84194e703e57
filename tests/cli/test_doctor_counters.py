"""What regul doctor says of simulated PMUs."""

import json

import pytest
from counters import needs_perf_events, needs_two_cpus
from simulated_pmu import (NEOVERSE_N1, ZEN_1, ZEN_3, confined_to, put_pmu, simulated_hybrid, simulated_pmu, two_cpus)
from support import REGUL, run

pytestmark = needs_perf_events

SYSCTL = "sysctl kernel.perf_event_paranoid=2"


def counters(env, **options):
    return json.loads(run([REGUL, "doctor", "--json"], env, **options).stdout)["checks"]["counters"]


@pytest.mark.parametrize("cpu, first", [(ZEN_1, "CYCLES_WITH_FILL_PENDING_FROM_L2:L2_FILL_BUSY"),
                                        (ZEN_3, "ALLOC_MAB_COUNT")], ids=["Zen 1", "Zen 3"])
def test_a_cpus_own_events_are_found_whether_or_not_papi_knows_them(cpu, first):
    check = counters(simulated_pmu(cpu))
    assert (check["status"], check["facts"]["events"][0], len(check["facts"]["events"])) == ("ok", first, 2)


@pytest.mark.parametrize("cpu", [ZEN_3, NEOVERSE_N1], ids=["Zen 3", "Neoverse N1"])
def test_events_that_stay_at_zero_are_not_usable(cpu):
    check = counters(simulated_pmu(cpu, "cycles"))
    assert (check["status"], check["facts"]["pmu"], check["facts"]["events"]) == ("note", True, [])
    assert "stay at zero" in check["summary"]


def test_the_generic_events_replace_those_that_stay_at_zero():
    check = counters(simulated_pmu(ZEN_3, "generic"))
    assert check["facts"]["events"][0] == "kernel:cache-misses"
    assert check["status"] == "note" and "generic" in check["summary"]


@pytest.mark.parametrize("counting", ["all", "generic", "refused"])
@pytest.mark.parametrize("paranoia", [2, 3, 4])
def test_the_sysctl_is_advised_only_when_it_is_too_high(counting, paranoia):
    check = counters(simulated_pmu(ZEN_3, counting, paranoia))
    assert check["facts"]["perf_event_paranoid"] == paranoia
    assert (SYSCTL in (check["advice"] or "")) == (paranoia > 2)
    assert ("refused" in check["summary"]) == (counting == "refused")


@needs_two_cpus
def test_a_hybrids_events_are_found_on_its_fast_cores():
    slow, fast = two_cpus()
    env = simulated_hybrid([fast], [slow])
    check = counters(env, preexec_fn=confined_to(slow, fast))
    assert "XQ:FULL_CYCLES" in check["facts"]["events"]
    assert "Only 1 of the 2 CPUs" in check["summary"] and "taskset" in check["advice"]
    assert counters(env, preexec_fn=confined_to(fast))["status"] == "ok"
    check = counters(env, preexec_fn=confined_to(slow))
    assert check["facts"]["events"] == [] and "fast cores" in check["advice"]


@needs_two_cpus
def test_arms_events_are_used_only_if_all_cores_are_alike():
    env = simulated_pmu(NEOVERSE_N1)
    put_pmu("armv8_pmuv3_0", 8, two_cpus())
    assert counters(env)["facts"]["events"] == ["BUS_ACCESS", "LL_CACHE_MISS_RD", "STALL_BACKEND"]
    for number, cpu in enumerate(two_cpus()):
        put_pmu(f"armv8_pmuv3_{number}", 8 + number, [cpu])
    check = counters(env)
    assert check["facts"]["events"] == [] and "several kinds" in check["summary"]
