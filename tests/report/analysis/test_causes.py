"""Each cause is named on a real program that was built to have it."""

import re

import pytest
from folding import each_family, load, needs_two_cpus
from recording import profiles, record
from support import build
from traces import figures, report_of

pytestmark = [pytest.mark.alone, each_family, needs_two_cpus]


def report_on(folder, family, function, *options):
    record(folder, *options, build("planted/openmp.c", family, "-O0"), function,
           env={**load(1), "OMP_WAIT_POLICY": "passive"})
    return report_of(folder)


@pytest.mark.parametrize("function, cause", [
    ("uneven", "uneven"), ("contended", "contended"), ("serial", "serial"), ("oversubscribed", "oversubscribed")])
def test_the_worst_finding_names_the_cause(tmp_path, family, function, cause):
    worst = report_on(tmp_path, family, function)["findings"][0]
    assert (worst["name"], worst["cause"]) == (function, cause)


@pytest.mark.parametrize("function, cause", [("too_short", "too short"), ("memory_bound", "memory-bound")])
def test_a_region_that_computes_has_its_cause_unless_the_machine_is_busy(tmp_path, family, function, cause):
    for attempt in range(3):  # a noisy machine may leave the cause not known
        worst = report_on(tmp_path / str(attempt), family, function)["findings"][0]
        if worst["cause"] != "not known":
            break
    [profile] = profiles(tmp_path / str(attempt))
    busy = profile.total("*", "queued_ns") >= 0.2 * profile.total("*", "sampled_ns")
    assert (worst["name"], worst["cause"]) == (function, "oversubscribed" if busy else cause)


@pytest.mark.parametrize("options", [(), ("--trace",)])
@pytest.mark.parametrize("function, metric, thread", [
    ("uneven", "imbalance", 0), ("contended", "lock_wait", 1), ("serial", "idle", 1), ("balanced", None, None)])
def test_a_planted_wait_is_found_at_its_path_and_thread(tmp_path, family, function, metric, thread, options):
    report = report_on(tmp_path, family, function, "--observe", *options)
    waits = {(key, path.split("/")[1], waiter): ms
             for (key, path, waiter), ms in figures(report, "imbalance", "lock_wait", "idle").items() if ms > 30}
    assert waits == pytest.approx({(metric, function, thread): 300} if metric else {}, rel=0.1)


def test_a_long_trace_keeps_its_paths_and_the_summarys_speedup(tmp_path, family):
    _, done = record(tmp_path, "--trace", build("planted/openmp.c", family, "-O0"), "too_short", env=load(1))
    report = report_of(tmp_path)
    assert any(path["kind"] == "flush" for path in report["paths"])
    assert [path["name"] for path in report["paths"] if path["parent"] == 0] == ["main"]
    shown = float(re.search(r"(\d+\.\d\d) (measured|roughly)", done.stderr)[1])
    assert report["regions"][0]["curve"][-1]["speedup"] == pytest.approx(shown, abs=0.006)
