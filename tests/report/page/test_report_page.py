"""The HTML pages, clicked through in Chromium."""

import json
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
    page.click("#findings .link", "MPI_Allreduce")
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


def ranks_in_two_phases(numbers, name="kernel", **fields):
    """A second in which the ranks work in a region until 600 ms. Then the odd ones are in MPI until the end."""
    return [region_profile(
        [{"time_ms": 600}, {"time_ms": 600, "imbalance_ms": 500}], name, serial=400, rank=rank, ranks=max(numbers) + 1,
        mpi=True, spans=[{"path": 2, "at_ns": 0, "length_ns": 600 * MS}], **fields,
        timeline=[{"at_ns": 0, "length_ns": 600 * MS, "cores": 2},
                  {"at_ns": 600 * MS, "length_ns": 400 * MS, "cores": 1 - rank % 2, "serial": 1 - rank % 2,
                   "mpi": rank % 2}]) for rank in numbers]


def point(page, kind, across, down, **more):
    """Sends a mouse event to the lanes. The place is given as parts of the time shown and of all lanes."""
    box = page.value("""{const lanes = document.querySelector(".lanes"); lanes.scrollIntoView({block: "center"});
                         lanes.getBoundingClientRect().toJSON()}""")
    page.ask("Input.dispatchMouseEvent", type=kind, x=box["x"] + 70 + across * (box["width"] - 98),
             y=box["y"] + down * box["height"], **more)


def readout(page, across, down):
    point(page, "mouseMoved", across, down)
    return page.texts(".readout div")


def shown_seconds(page):
    return [float(word) for word in page.texts(".range")[0].split()[::3]]


def lane_opacity(page, across, down):
    """It reads a copy, since Chromium warns about a canvas that is read often."""
    return page.value(f"""{{const canvas = document.querySelector(".lanes canvas");
        const pen = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
        pen.drawImage(canvas, 0, 0);
        pen.getImageData(70 + {across} * (canvas.width - 98), {down} * canvas.height, 1, 1).data[3]}}""")


def test_the_timeline_zooms_and_reads_out(show, tmp_path):
    page = show(write_run(tmp_path / "run", *ranks_in_two_phases(range(2))))
    assert readout(page, 0.3, 0.25)[1:] == ["Work: 100%", "Cores in use: 2", "kernel at solver.c:10"]
    assert readout(page, 0.8, 0.25)[1] == "Serial code: 100%"
    first, *rest = readout(page, 0.8, 0.75)
    assert first.split()[:3] == ["rank", "1", "at"] and float(first.split()[3]) == pytest.approx(0.8, abs=0.005)
    assert rest == ["In MPI: 100%", "Cores in use: 0"]
    assert readout(page, 0.8, -1)[1:] == ["Cores in use outside MPI: 1"]

    point(page, "mousePressed", 0.5, 0.5, button="left", clickCount=1)
    point(page, "mouseReleased", 0.7, 0.5, button="left", clickCount=1)
    assert shown_seconds(page) == pytest.approx([0.5, 0.7], abs=0.005)
    assert [readout(page, across, 0.75)[1] for across in (0.45, 0.55)] == ["Work: 100%", "In MPI: 100%"]
    for button, seconds in ("Zoom in", [0.55, 0.65]), ("Later", [0.6, 0.7]), ("Zoom out", [0.55, 0.75]), \
                           ("Whole run", [0, 1]), ("Earlier", [0, 1]):
        page.click("#timeline button", button)
        assert shown_seconds(page) == pytest.approx(seconds, abs=0.005)
    page.click(".lanes canvas", at=(0.5, 0.75))
    assert page.texts("#system .chosen .label") == ["rank 1"]


def test_a_finding_leads_to_its_place_among_hundreds_of_ranks(show, tmp_path):
    page = show(write_run(tmp_path / "run", *ranks_in_two_phases(range(300))))
    assert page.texts("#findings .cause") == ["uneven", "serial"]
    page.click("#findings tr:nth-child(2) .jump")
    assert shown_seconds(page) == pytest.approx([0, 0.72], abs=0.01)
    assert lane_opacity(page, 0.5, 0.5) == 255 > 4 * lane_opacity(page, 0.95, 0.5) > 0
    page.click("#findings tr:nth-child(3) .jump")
    assert shown_seconds(page) == pytest.approx([0.52, 1], abs=0.01)
    page.value("document.querySelector('.lanes').scrollTop = 1000")
    assert readout(page, 0.9, 0.998)[0].startswith("rank 299 at")


def test_a_delay_leads_to_its_rank_and_its_time(show, tmp_path):
    page = show(late_rank().write(tmp_path / "trace"))
    assert page.texts("#findings .cause")[0] == "delay"
    page.click("#findings .link")
    assert page.texts(".chosen .label") == ["Short-term delay cost", "compute", "thread 0"]
    assert page.value("document.querySelector('#system .chosen .pick').title") == "rank 4, thread 0"
    page.click("#findings .jump")
    assert page.texts(".caption") == ["The lanes are in full colour while rank 4 worked and others waited."]
    assert [lane_opacity(page, 0.5, (rank + 0.5) / 6) == 255 for rank in range(6)] == [rank == 4 for rank in range(6)]


def test_ranks_keep_their_numbers_if_one_is_missing(show, tmp_path):
    page = show(write_run(tmp_path / "run", *ranks_in_two_phases([0, 2, 3])))

    def click_heat_map(across):
        page.click("#heat-map canvas", at=(across, 0.4))
        return page.value("document.querySelector('#system .chosen .pick').title")

    assert [click_heat_map(across) for across in (0.4, 0.65, 0.9)] == ["Everything", "rank 2, thread 0",
                                                                       "rank 3, thread 0"]
    assert readout(page, 0.5, 0.5)[0].startswith("rank 2 at")
    page = show(tmp_path / "run", "--grid", "4x1x1")
    assert [click_heat_map(across) for across in (0.4, 0.65, 0.9)] == ["Everything", "rank 2", "rank 3"]
    assert run([REGUL, "report", "--grid", "3x1x1", "--json", tmp_path / "run"]).returncode != 0


def test_the_first_releases_claim_needs_a_sign_of_a_daemon(show, tmp_path):
    for name, more, shown in ("none", {}, False), ("job", {"waiting": 1}, True), ("later", {"serial": 1}, True):
        steps = [{"at_ns": 0, "length_ns": 100 * MS, "cores": 1, "claimed": 1, **more}]
        page = show(write_run(tmp_path / name, region_profile([{"time_ms": 100}], timeline=steps)))
        assert ("Claimed from the daemon" in page.texts("#timeline .legend > span")) == shown


def test_a_jobs_outcome_is_shown_even_without_a_timeline(show, tmp_path):
    folder = write_run(tmp_path / "run", region_profile([{"time_ms": 100}]))
    endings = [{"status": 3}, {"signal": 11}, {"status": 0}, {"killed": True, "signal": 15}, {"started": False}, {}]
    (folder / "ranks/0.json").write_text(json.dumps({
        "format": "regul rank", "version": 1, "jobs": [{"command": "job", "started": True, **one} for one in endings]}))
    assert show(folder).texts("#jobs td:nth-child(3)") == [
        "failed with status 3", "failed with signal 11", "succeeded", "killed at the end", "never started",
        "ended; its status is not known"]


def test_no_caption_contradicts_its_curve(show, tmp_path):
    cases = {("scales", 2, 1.9): "On 2 cores: every core pays",
             ("scales", 2, 0.8): "Last on 2 cores. Over the run, the curve is highest on 1 core.",
             ("max_slowdown", 2, 0.8): "Last on 2 cores. Over the run, the curve is highest on 1 core.",
             ("faster", 1, 0.8): "On 1 core: no slower on fewer cores",
             ("faster", 1, 1.6): "Last on 1 core. Over the run, the curve is highest on 2 cores.",
             ("low_gain", 1, 1.9): "Last on 1 core. Over the run, the curve is highest on 2 cores.",
             ("pinned", 1, 1.9): "On 1 core: set by --cores",
             ("scales", 2, 0): "Last on 2 cores."}
    page = show(write_run(tmp_path / "run", *(
        region_profile([{"time_ms": 100}] * 2, f"region{i}", region={"reason": reason, "cores": cores, "curve": [
            {"cores": 1, "speedup": 1, "source": "measured"}, {"cores": 2, "speedup": speedup, "source": "measured"}]})
        for i, (reason, cores, speedup) in enumerate(cases))))
    assert [text for _, text in sorted(zip(page.texts("#regions .link"), page.texts(".verdict")))] == [*cases.values()]


def test_the_chosen_rows_stay_in_sight_when_the_metric_changes(show, tmp_path):
    page = show(write_run(tmp_path / "run", *(
        region_profile([{"time_ms": 200 - i, "fork_ms": 1 + i}] * 2, f"region{i:02}") for i in range(35))))
    page.click("#paths .pick", "region00")
    page.click("#system .pick", "node")
    page.click("#metrics .pick", "Fork cost")
    assert page.texts(".chosen .label") == ["Fork cost", "region00 region solver.c:10", "node"]
    assert page.value("""Array.from(document.querySelectorAll(".row.chosen")).every(row => {
        const inner = row.getBoundingClientRect(), outer = row.parentNode.getBoundingClientRect();
        return inner.top >= outer.top - 1 && inner.bottom <= outer.bottom + 1})""")


def test_nothing_is_clipped_in_a_narrow_window(chromium, tmp_path):
    name = "a_namespace::a_class_with_a_long_name<double>::and_one_of_its_methods"
    curve = [{"cores": cores, "speedup": cores, "source": "measured"} for cores in (1, 2)]
    write_run(tmp_path / "run", *ranks_in_two_phases(range(70), name, host="node-0001.rack-17.cluster.example",
                                                     region={"curve": curve}))
    regul("report", tmp_path / "run", "--html", tmp_path / "page.html")
    for width in 640, 720, 821, 901, 960:
        chromium.open(tmp_path / "page.html", width)
        assert chromium.value("""Array.from(document.querySelectorAll("html, main *")).filter(one => {
            const inner = one.getBoundingClientRect();
            const outer = (one.closest("svg, section") || one).getBoundingClientRect();
            return one instanceof HTMLElement && one.clientWidth && one.scrollWidth > one.clientWidth + 1 ||
                inner.width && (inner.left < outer.left - 1 || inner.right > outer.right + 1);
        }).map(one => one.outerHTML.slice(0, 80))""") == [], width
    assert chromium.faults() == []


@needs_perf_events
def test_a_recordings_page_has_its_chart_and_names_stay_text(chromium, tmp_path):
    name = "<img src=x>@"
    (tmp_path / name).symlink_to(shutil.which("true"))
    assert run([REGUL, "record", "-e", "page-faults", "-o", tmp_path / "out", "--", tmp_path / name]).returncode == 0
    chromium.open(tmp_path / "out.html")
    assert chromium.texts(".legend > span") == [name] and chromium.texts("img") == []
    assert chromium.texts(".y-tick")[0] == "0" and len(chromium.texts(".chart .line")) == 1
    assert chromium.faults() == []
