"""regul report and regul diff, on profiles whose every figure is known."""

import json

import pytest
from support import REGUL, run
from traces import MS, figures, region_profile, regul, report_of, write_run

EVEN = [{"time_ms": 1000, "fork_ms": 1}] * 2
UNEVEN = [{"time_ms": 1000}, {"time_ms": 1000, "imbalance_ms": 600}]


def tried(speedup, source="measured"):
    alone = {"cores": 1, "way": "carry", "calls": 3, "time_ms": 30 * speedup, "work_ms": 30 * speedup}
    return {"curve": [{"cores": 2, "speedup": speedup, "source": source}],
            "runs": [{"cores": 2, "way": "parallel", "calls": 100, "time_ms": 1000, "work_ms": 2000}, alone]}


CAUSES = [
    ("uneven", 0.6, "thread 0 has 1.4 times", region_profile(UNEVEN)),
    ("contended", 0.8, "40%", region_profile([{"time_ms": 1000, "lock_ms": 400}] * 2)),
    ("contended", 1.4, "speedup of 0.60", region_profile([{"time_ms": 1000}] * 2, region=tried(0.6))),
    ("memory-bound", 0.8, "measured speedup of 1.20", region_profile([{"time_ms": 1000}] * 2, region=tried(1.2))),
    ("memory-bound", 0.7, "predicted", region_profile([{"time_ms": 1000}] * 2, region=tried(1.3, "predicted"))),
    ("too short", 1.6, "400 ns of work", region_profile([{"time_ms": 1000, "fork_ms": 800, "visits": 10 ** 6}] * 2)),
    ("oversubscribed", 1, "50%", region_profile([{"time_ms": 1000, "sampled_ms": 100, "queued_ms": 50}] * 2)),
    ("oversubscribed", 1, "4 threads share 2 cores", region_profile(
        [{"time_ms": 1000, "sampled_ms": 100, "queued_ms": 50}] * 4, region={"full_cores": 2}, usable_cores=2)),
    ("serial", 3, "75%", region_profile(EVEN, serial=3000)),
    ("serial", 3, "75%", region_profile(EVEN * 4, serial=3000, usable_cores=2))]


@pytest.mark.parametrize("cause, severity, evidence, profile", CAUSES)
def test_causes_and_severities(tmp_path, cause, severity, evidence, profile):
    [finding] = report_of(write_run(tmp_path, profile))["findings"]
    assert (finding["cause"], finding["core_seconds"]) == (cause, pytest.approx(severity))
    assert finding["name"] == ("main" if cause == "serial" else "kernel") and evidence in finding["evidence"]


def test_a_region_that_scales_has_no_cause(tmp_path):
    report = report_of(write_run(tmp_path, region_profile(EVEN, region=tried(1.95))))
    assert report["findings"] == [] and report["regions"][0]["cause"] is None
    assert {metric["key"]: metric["total"] for metric in report["metrics"]}["late_sender"] is None


def test_a_folded_region_is_diagnosed_by_its_calls_on_all_cores(tmp_path):
    runs = [{"cores": 2, "way": "parallel", "calls": 10, "time_ms": 80, "work_ms": 160},
            {"cores": 1, "way": "turns", "calls": 90, "time_ms": 900, "work_ms": 900}]
    report = report_of(write_run(tmp_path, region_profile([{"time_ms": 980, "folded_ms": 450}] * 2,
                                                          region={**tried(1.25), "runs": runs})))
    [finding] = report["findings"]
    assert (finding["cause"], finding["basis"], finding["core_seconds"]) == ("memory-bound", "predicted", 0.6)
    assert {use["key"]: use["seconds"] for use in report["uses"] if use["seconds"]} == {
        "work": 1, "slowed": 0.06, "folded": 0.9}


def test_ranks_are_in_order_with_their_counters_and_places(tmp_path):
    profiles = [region_profile([{"time_ms": 10 + rank, "counters": [rank]}] * (1 + rank), rank=rank, ranks=3, mpi=True,
                               counters=["cycles"], topologies=[{"dimensions": [1, 3], "coordinates": [0, rank]}])
                for rank in (2, 0, 1)]
    report = report_of(write_run(tmp_path, *profiles))
    assert [(one["name"], one["coordinates"]) for one in report["processes"]] == [
        (f"rank {rank}", [0, rank, 0]) for rank in range(3)]
    assert [thread["master"] for thread in report["threads"]] == [0, 1, 1, 3, 3, 3]
    assert list(figures(report, "work").values()) == [10, 11, 11, 12, 12, 12]
    assert report["paths"][2]["values"]["counter:cycles"] == [0, 1, 1, 2, 2, 2]


def test_the_timeline_adds_up_the_processes(tmp_path):
    steps = [[{"at_ns": 0, "length_ns": 1000 * MS, "cores": 2}],
             [{"at_ns": 500 * MS, "length_ns": 500 * MS, "cores": 0.5, "jobs": 1}]]
    timeline = report_of(write_run(tmp_path, *(region_profile(EVEN, timeline=one) for one in steps)))["timeline"]
    assert (timeline["cores"], timeline["jobs"]) == ([2] * 100 + [2.5] * 100, [0] * 100 + [1] * 100)


def test_the_text_fits_one_screen_and_names_stay_text(tmp_path):
    folder = write_run(tmp_path, *(region_profile(UNEVEN, f"\x1b[2Joperator< {'é' * 200} {i}", partial=True,
                                                  notes=[f"{i} {'long ' * 100}"], command=["x\n" * 99])
                                   for i in range(20)))
    lines = regul("report", folder).splitlines()
    assert len(lines) < 24 and all(len(line) <= 80 and line.isprintable() for line in lines)
    assert lines[1].startswith("Partial") and "--all explains all 20." in lines
    assert regul("report", "--all", folder).count("?[2Joperator<") == 20
    lines = regul("diff", folder, folder).splitlines()
    assert 0 < len(lines) < 24 and all(len(line) <= 80 and line.isprintable() for line in lines)


def test_diff_follows_a_region_whose_line_moved(tmp_path):
    before = write_run(tmp_path / "a", region_profile(UNEVEN, serial=5), region_profile(EVEN, "gone"))
    after = write_run(tmp_path / "b", region_profile([{"time_ms": 700}] * 2, line=14, serial=5))
    places = json.loads(regul("diff", "--json", before, after))["places"]
    assert [(place["name"], place["change"]) for place in places[:3]] == [("gone", -1), ("kernel", -0.3), ("main", 0)]
    assert places[0]["after"] is None and (places[1]["before"]["line"], places[1]["after"]["line"]) == (10, 14)
    text = " ".join(regul("diff", before, after).split())
    assert "kernel at solver.c:14 (was uneven) 1.00 s 700 ms -300 ms" in text and "(-29.9%)" in text


def edited(change):
    def damage(path):
        content = json.loads(path.read_text())
        change(content)
        path.write_text(json.dumps(content))
    return damage


DAMAGES = {"missing": lambda path: path.unlink(), "cut": lambda path: path.write_text(path.read_text()[:50]),
           "newer": edited(lambda content: content.update(version=2)),
           "row": edited(lambda content: content["rows"][0].update(thread=9)),
           "loop": edited(lambda content: content["paths"][1].update(parent=2)),
           "master": edited(lambda content: content["threads"][1].update(master=-1))}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_bad_profile_is_named_and_the_rest_is_reported(tmp_path, damage):
    write_run(tmp_path, region_profile(UNEVEN), region_profile(UNEVEN))
    DAMAGES[damage](path := tmp_path / "parts/node-101-0/profile.json")
    done = run([REGUL, "report", tmp_path])
    assert done.returncode == 125 and str(path) in done.stderr and done.stderr.count("\n") == 1
    assert "Partial" in done.stdout and "uneven" in done.stdout


@pytest.mark.parametrize("damage", ["missing", "cut", "newer"])
@pytest.mark.parametrize("command", ["report", "diff"])
def test_a_bad_header_is_named(tmp_path, damage, command):
    DAMAGES[damage](write_run(tmp_path, region_profile(EVEN)) / "run.json")
    done = run([REGUL, command, *[tmp_path] * (1 + (command == "diff"))])
    assert (done.returncode, done.stdout) == (125, "") and str(tmp_path / "run.json") in done.stderr


def test_missing_ranks_make_a_run_partial(tmp_path):
    report = report_of(write_run(tmp_path, region_profile(EVEN, ranks=3, mpi=True)))
    assert report["partial"] and report["notes"][0].startswith("Only 1 of the 3 ranks")


@pytest.mark.parametrize("words, said", [
    ([], "name one run"), (["absent"], "'absent': it is missing"), (["run.json"], "neither"),
    (["--grid", "2x", "."], "--grid is '2x'"), (["--grid", "1x2x3x4", "."], "three sizes"),
    (["--grid", "1", "."], "too small"), (["--html", "no/page.html", "."], "cannot write 'no/page.html'")])
def test_bad_arguments(tmp_path, words, said):
    done = run([REGUL, "report", *words], cwd=write_run(tmp_path, region_profile(EVEN)))
    assert (done.returncode, done.stdout) == (125, "") and said in done.stderr
