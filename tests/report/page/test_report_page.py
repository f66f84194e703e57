"""The HTML pages, clicked through in Chromium."""

import shutil

import pytest
from browser import CHROMIUM, browser
from counters import needs_perf_events
from support import REGUL, run
from traces import MS, Trace, region_profile, regul, write_run

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with browser(tmp_path_factory.mktemp("chromium")) as opened:
        yield opened


@pytest.fixture
def show(chromium, tmp_path):
    def open_report(source, *options):
        assert regul("report", source, "--html", tmp_path / "page.html", *options) == ""
        chromium.open(tmp_path / "page.html")
        return chromium
    yield open_report
    assert chromium.faults() == []


def pane(page, name):
    return dict(zip(page.texts(f"#{name} .label"), page.texts(f"#{name} .number")))


def late_rank():
    """On a grid of 3 by 2, rank 4 is 40 ms late, and rank 1 is 10 ms late."""
    trace = Trace(6, grid=(3, 2))
    for rank, thread in enumerate(trace.threads):
        end = {4: 50, 1: 20}.get(rank, 10)
        thread.enter(0, "step").call("compute", 0, end).collective("Allreduce", end, 51).leave(60, "step")
    return trace


def test_the_panes_follow_each_other(show, tmp_path):
    page = show(late_rank().write(tmp_path / "trace"))
    assert pane(page, "metrics")["All threads' time"] == "600 ms"
    page.click("#metrics .pick", "Work")
    assert pane(page, "paths")["compute"] == "110 ms"
    page.click("#paths .pick", "compute")
    assert [pane(page, "system")[f"rank {rank}"] for rank in (0, 1, 4)] == ["10.0 ms", "20.0 ms", "50.0 ms"]
    assert pane(page, "metrics")["Wait at N×N"] == "0"
    page.click("#system .pick", "rank 1")
    assert (pane(page, "paths")["compute"], pane(page, "metrics")["Work"]) == ("20.0 ms", "20.0 ms")
    page.click("#system .toggle", "rank 1")
    assert pane(page, "system")["thread 0"] == "20.0 ms"
    page.click("#paths .toggle", "step")
    assert list(pane(page, "paths")) == ["program", "main", "step"]
    page.click("#findings .link", "MPI_Allreduce")
    assert page.texts(".chosen .label") == ["Wait at N×N", "MPI_Allreduce", "Everything"]
    assert page.texts(".chosen .number") == ["190 ms"] * 3


def test_the_heat_map_has_three_layouts(show, tmp_path):
    page = show(late_rank().write(tmp_path / "trace"))
    page.click("#findings .link")
    assert page.texts("#heat-map option:checked") == ["Cartesian 3×2×1"]
    colour = "Array.from(document.querySelector('canvas').getContext('2d').getImageData({}, 26, 1, 1).data)"
    right = "document.querySelector('canvas').width - 4"
    assert (page.value(colour.format(26)), page.value(colour.format(right))) == ([110, 16, 48, 255],
                                                                                 [255, 246, 224, 255])
    page.click("canvas", at=(0.9, 0.4))
    assert page.texts("#system .chosen .label") == ["rank 4"]

    page.value("document.querySelector('select').focus()")
    page.press("ArrowUp", 38)
    page.click("canvas", at=(0.95, 0.8))
    assert page.value("document.querySelector('#system .chosen .pick').title") == "rank 5, thread 0"

    page = show(tmp_path / "trace", "--grid", "1x2x3")
    assert page.texts("#heat-map figcaption") == ["z = 0", "z = 1", "z = 2"]
    page.click("#heat-map figure:nth-child(2) canvas", at=(0.6, 0.9))
    assert page.texts("#system .chosen .label") == ["rank 4"]
    page.value("document.querySelector('input').select()")
    page.ask("Input.insertText", text="2")
    assert "fewer than 6 places" in page.texts("#heat-map")[0]
    page.ask("Input.insertText", text=" x 3")
    assert page.texts("#heat-map figcaption") == ["x across, y down"]


def test_curves_timeline_and_names_that_stay_text(show, tmp_path):
    name = "operator< </script><img src=x onerror=alert(1)><!-- &amp; @"
    curve = [{"cores": 1, "speedup": 1, "source": "measured"}, {"cores": 2, "speedup": 1.3, "source": "predicted"}]
    profile = region_profile(
        [{"time_ms": 100}, {"time_ms": 100, "imbalance_ms": 70}], name, host=name, command=["x", name], notes=[name],
        region={"curve": curve, "cores": 1, "way": "turns", "reason": "low_gain"},
        decisions=[{"at_ns": 50 * MS, "region": 0, "cores": 1, "way": "turns", "reason": "low_gain"}],
        timeline=[{"at_ns": 0, "length_ns": 50 * MS, "cores": 2},
                  {"at_ns": 50 * MS, "length_ns": 50 * MS, "cores": 1, "jobs": 1}])
    page = show(write_run(tmp_path / "run", profile))
    assert page.texts("h1") == [f"x {name}"] and page.texts(".note") == [name] and name in pane(page, "system")
    assert page.texts(".link") == [f"{name} at solver.c:10"] * 2 and page.texts("img") == []
    assert page.texts("#regions .point title") == ["1.00 on 1 core, measured", "1.30 on 2 cores, predicted"]
    assert page.texts("#timeline .legend > span")[:2] == ["Jobs on lent cores", "Cores in use"]
    assert page.texts(".decision title") == [f"{name} at solver.c:10 on 1 core (turns): gains under --min-gain"]
    page.click(".decision", at=(0.5, 0.3))
    assert page.texts("#paths .chosen .label") == [f"{name} region solver.c:10"]
    assert len(page.texts("#regions .chosen")) == 1


@needs_perf_events
def test_a_recordings_page_has_its_chart_and_names_stay_text(chromium, tmp_path):
    name = "<img src=x>@"
    (tmp_path / name).symlink_to(shutil.which("true"))
    assert run([REGUL, "record", "-e", "page-faults", "-o", tmp_path / "out", "--", tmp_path / name]).returncode == 0
    chromium.open(tmp_path / "out.html")
    assert chromium.texts(".legend > span") == [name] and chromium.texts("img") == []
    assert chromium.texts(".y-tick")[0] == "0" and len(chromium.texts(".chart .line")) == 1
    assert chromium.faults() == []
