"""regul calibrate: the sweep, the choice of an event, the stored model and the plots."""

import json
import os
import re
import resource
import signal

import pytest
from counters import (FED_EVENT, HARDWARE, can_count, install_model, needs_perf_events, needs_pmu,
                      needs_two_cpus, on_two_cpus, simulate_calibration, system_model, user_model)
from support import REGUL, run, started

pytestmark = needs_two_cpus


def plots(path):
    """The page's sections by their titles."""
    page = json.loads(re.search(r'application/json">(.*?)</script>', path.read_text(), re.DOTALL)[1])
    return {section["title"]: section for section in page["sections"]}


def calibrate_this_machine():
    done = run([REGUL, "calibrate", "--quick"], preexec_fn=on_two_cpus)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.skipif(can_count(HARDWARE), reason="this machine has a PMU")
def test_without_a_pmu_the_curves_and_costs_are_still_measured():
    done = calibrate_this_machine()
    assert "No counter model was fitted: no hardware counter can be read here." in done.stdout
    assert "measuring, 100% done" in done.stderr
    model = json.loads(user_model().read_text())
    assert (model["format"], model["version"], model["counter"]) == ("regul-model", 1, None)
    assert model["costs_ns"] and min(model["costs_ns"].values()) > 0

    page = user_model().with_name("calibration.html")
    assert not re.search(r"""(src|href)=["'](?!data:)""", page.read_text())
    sections = plots(page)
    assert [chart["title"] for chart in sections["Bandwidth"]["charts"]] == ["One core", "All cores"]
    assert len(sections["Speedup"]["charts"]) == 2
    for chart in sections["Bandwidth"]["charts"] + sections["Speedup"]["charts"]:
        assert [series["name"] for series in chart["series"]] == ["copy", "scale", "add", "triad"]
        for series in chart["series"]:
            assert len(series["points"]) >= 8 and all(y > 0 for _, y in series["points"])
            assert all(mark["x"] < series["points"][-1][0] for mark in chart["marks"])


@needs_pmu
def test_with_a_pmu_every_candidate_is_counted_and_judged():
    events = json.loads(run([REGUL, "doctor", "--json"]).stdout)["checks"]["counters"]["facts"]["events"]
    done = calibrate_this_machine()
    sections = plots(user_model().with_name("calibration.html"))
    assert events and all(event in done.stdout for event in events)
    points = [point for event in events for point in sections[event]["charts"][0]["series"][0]["points"]]
    assert any(rate > 0 for rate, _ in points)
    counter = json.loads(user_model().read_text())["counter"]
    assert counter["event"] in events if counter else "every event was rejected" in done.stdout


def test_the_linear_event_is_chosen_and_the_others_are_named(tmp_path):
    done = simulate_calibration("--event", f"sde:::simulated::CAPPED,{FED_EVENT}",
                                "--event=sde:::simulated::RANDOM", "--html", tmp_path / "plots.html")
    assert done.returncode == 0, done.stderr
    assert re.search(r"CAPPED .* rejected: saturates", done.stdout)
    assert re.search(r"RANDOM .* rejected: explains little", done.stdout)
    assert re.search(r"BYTES .* chosen", done.stdout)

    counter = json.loads(user_model().read_text())["counter"]
    assert counter["event"] == FED_EVENT and counter["error"] < 0.02
    assert [(line["read_on"], line["cores"]) for line in counter["lines"]] == [(1, 2), (2, 2)]
    for line in counter["lines"]:
        assert (line["intercept"], line["slope"]) == pytest.approx((2, -0.9), abs=0.02)
    on_all_cores, on_one_core = plots(tmp_path / "plots.html")[FED_EVENT]["charts"]
    for chart in (on_all_cores, on_one_core):
        measured, fitted = chart["series"]
        assert len(measured["points"]) >= 40 and fitted["points"][-1] == pytest.approx([1, 1.1], abs=0.02)


@pytest.mark.skipif(can_count(HARDWARE), reason="the PMU's own events would take part")
def test_a_rejected_event_is_kept_only_by_force():
    assert "every event was rejected" in simulate_calibration("--event", "sde:::simulated::CAPPED").stdout
    assert json.loads(user_model().read_text())["counter"] is None
    assert "forced: saturates" in simulate_calibration("--event", "sde:::simulated::CAPPED", "--force").stdout
    assert json.loads(user_model().read_text())["counter"]["event"] == "sde:::simulated::CAPPED"


@needs_perf_events
def test_a_kernel_event_needs_no_prefix():
    assert re.search(r"page-faults .* rejected", simulate_calibration("--event", "page-faults").stdout)


def test_everybody_can_read_the_systems_model():
    assert simulate_calibration("--system", umask=0o077).returncode == 0
    assert system_model().stat().st_mode & 0o777 == 0o644
    assert system_model().parent.stat().st_mode & 0o777 == 0o755
    assert not user_model().exists()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_calibration_leaves_the_old_model(ending):
    old = install_model().read_text()
    with started([REGUL, "calibrate"], preexec_fn=on_two_cpus) as process:
        assert "measuring" in process.stderr.readline()
        process.send_signal(ending)
        assert process.wait(timeout=20) == -ending
    assert user_model().read_text() == old
    assert os.listdir(user_model().parent) == ["model.json"]


def test_a_write_that_fails_half_way_leaves_the_old_model():
    def limit_files():
        on_two_cpus()
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    old = install_model().read_text()
    done = simulate_calibration(preexec_fn=limit_files)
    assert done.returncode == 125 and "Any earlier model is unchanged" in done.stderr
    assert user_model().read_text() == old
    assert os.listdir(user_model().parent) == ["model.json"]


@pytest.mark.parametrize("options, words", [
    (["--fast"], "unknown option '--fast'"),
    (["--event"], "--event needs a value"),
    (["--html", "--quick"], "--html needs a value"),
    (["--event", "NO_SUCH\x1b[2J"], "cannot count 'NO_SUCH?[2J': no event has that name"),
    (["--html", "/no/such/folder/plots.html"], "cannot write /no/such/folder/plots.html"),
    (["--html", "/"], "Is a directory"),
])
def test_a_mistake_gets_one_line_before_the_sweep(options, words):
    done = run([REGUL, "calibrate", *options])
    assert done.returncode == 125
    assert words in done.stderr and done.stderr.count("\n") == 1
