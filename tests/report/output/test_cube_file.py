"""regul report --cube. The file is parsed here without any of regul's code, and compared with --json."""

import struct
import tarfile
from xml.etree import ElementTree

import pytest
from cli_support import assert_one_line
from support import REGUL, ROOT, run
from traces import Trace, region_profile, regul, report_of, write_run

ROWS = [{"time_ms": 1000, "fork_ms": 5}, {"time_ms": 1000, "imbalance_ms": 600}]


class CubeFile:
    def __init__(self, path):
        assert path.read_bytes()[257:265] == b"ustar\x0000"  # Cube reads no other kind of tar file
        with tarfile.open(path) as tar:
            self.members = {member.name: tar.extractfile(member).read() for member in tar}
        self.anchor = ElementTree.fromstring(self.members["anchor.xml"])
        for tag in "metric", "region", "cnode", "systemtreenode", "locationgroup", "location":
            ids = [int(element.get("id", element.get("Id"))) for element in self.anchor.iter(tag)]
            assert ids == list(range(len(ids))), tag
        self.metrics = {metric.findtext("uniq_name"): metric for metric in self.anchor.iter("metric")}
        self.regions = list(self.anchor.iter("region"))
        [root] = self.anchor.findall("program/cnode")
        self.paths = list(self.walk(root, ()))
        self.threads = [(node.findtext("name"), group.findtext("name"), int(group.findtext("rank")),
                         int(location.findtext("rank")))
                        for node in self.anchor.findall("system/systemtreenode/systemtreenode")
                        for group in node.findall("locationgroup") for location in group.findall("location")]

    def walk(self, cnode, above):
        region = self.regions[int(cnode.get("calleeId"))]
        path = (*above, (region.findtext("mangled_name"), region.get("mod"), max(int(region.get("begin")), 0)))
        yield path
        for child in cnode:
            yield from self.walk(child, path)

    def rows(self, key):
        metric = self.metrics[key]
        index, data = (self.members[f"{metric.get('id')}.{ending}"] for ending in ("index", "data"))
        *header, count = struct.unpack_from("=11sIHBI", index)
        assert header == [b"CUBEX.INDEX", 1, 0, 1] and data[:10] == b"CUBEX.DATA" and count > 0
        assert metric.get("type") == "EXCLUSIVE"
        code = {"DOUBLE": "d", "INT64": "q"}[metric.findtext("dtype")]
        return dict(zip(struct.unpack(f"={count}I", index[22:]),
                        struct.iter_unpack(f"={len(self.threads)}{code}", data[10:]), strict=True))

    def values(self, key):
        return {(self.paths[path], thread): value for path, row in self.rows(key).items()
                for thread, value in zip(self.threads, row) if value}

    def leaves(self, key):
        return [metric.findtext("uniq_name") for metric in self.metrics[key].iter("metric")
                if metric.find("metric") is None]


def path_in(report, index, top):
    path = report["paths"][index]
    above = top if path["parent"] is None else path_in(report, path["parent"], top)
    return (*above, (path["name"], path["file"], path["line"]))


def values_in(report, keys, top):
    sums = {}
    for index, path in enumerate(report["paths"]):
        for key in keys:
            for thread, value in zip(report["threads"], path["values"].get(key, [])):
                process = report["processes"][thread["process"]]
                name = process["name"] if process["mpi"] else f"process {thread['process']}"
                place = (path_in(report, index, top), (process["host"], name, process["rank"], thread["number"]))
                sums[place] = sums.get(place, 0) + value
    return {place: value for place, value in sums.items() if value}


def exported(source, folder, *options):
    assert regul("report", "--cube", folder / "run.cubex", *options, source) == ""
    return CubeFile(folder / "run.cubex")


def checked(source, folder, top=()):
    """Exports a run, and compares every value of every metric."""
    cube, report = exported(source, folder), report_of(source)
    given = {metric["key"].replace("-", "_"): metric for metric in report["metrics"] if metric["total"] is not None}
    assert {leaf for key in cube.metrics for leaf in cube.leaves(key)} == set(given)
    assert set(cube.leaves("time")) == {key for key, metric in given.items() if metric["use"]}
    for key in cube.metrics:
        expected = values_in(report, [given[leaf]["key"] for leaf in cube.leaves(key)], top)
        assert cube.values(key) == pytest.approx(expected, rel=1e-9), key
    assert len(cube.paths) == len(report["paths"]) + len(top) and len(cube.threads) == len(report["threads"])
    assert len(cube.rows("time")) == len(cube.rows("visits")) == len(cube.paths)
    return cube


@pytest.mark.parametrize("name", ["counted", "mpi", "traced"])
def test_a_recorded_run_has_the_reports_values(name, tmp_path):
    assert checked(ROOT / "tests/released/0.1.0/runs" / name, tmp_path).values("time")


def test_a_trace_has_its_waits_below_the_time(tmp_path):
    trace = Trace(2)
    trace.threads[0].call("prepare", 0, 30).send(30, 31, 1)
    trace.threads[0].enter(32, "fetch").call("prepare", 33, 34).leave(35, "fetch")
    trace.threads[1].enter(1, "fetch").receive(2, 32, 0).leave(33, "fetch").call("prepare", 40, 50)
    cube = checked(trace.write(tmp_path), tmp_path)
    [((path, thread), seconds)] = cube.values("late_sender").items()
    assert ([name for name, _, _ in path[-2:]], thread[2], seconds) == (["fetch", "MPI_Recv"], 1, pytest.approx(0.028))
    assert "late_sender" in cube.leaves("mpi_wait_time") and "critical_path" not in cube.leaves("time")
    assert [region.findtext("name") for region in cube.regions].count("prepare") == 1
    assert cube.members["anchor.xml"].isascii()


def test_a_profile_leaves_out_what_needs_a_trace(tmp_path):
    rows = [{**row, "counters": [2 ** 40 + 1]} for row in ROWS]
    cube = checked(write_run(tmp_path, region_profile(rows, serial=500, counters=["page-faults:u"])), tmp_path)
    assert not {"late_sender", "mpi_wait_time", "critical_path"} & set(cube.metrics)
    assert sum(cube.values("time").values()) == pytest.approx(3)
    assert list(cube.values("counter:page_faults:u").values()) == [2 ** 40 + 1] * 2
    assert [region.findtext("name") for region in cube.regions] == ["solver", "main", "parallel kernel @solver.c:10"]
    assert cube.anchor.find("system/topologies/cart") is None


def test_ranks_keep_their_numbers_hosts_and_places(tmp_path):
    source = write_run(tmp_path, *(
        region_profile([{"time_ms": 10 * rank + thread + 1} for thread in range(1 + rank % 2)], rank=rank, ranks=6,
                       mpi=True, host="ba"[rank % 2],
                       topologies=[{"dimensions": [2, 3], "coordinates": divmod(rank, 3)}])
        for rank in (0, 1, 4, 5)))
    checked(source, tmp_path)
    cube = exported(source, tmp_path, "--grid", "9x9")
    assert [(host, rank, number) for host, _, rank, number in cube.threads] == [
        ("b", 0, 0), ("b", 4, 0), ("a", 1, 0), ("a", 1, 1), ("a", 5, 0), ("a", 5, 1)]
    [cart] = cube.anchor.iter("cart")
    assert cart.get("ndims") == "3" and [dim.get("size") for dim in cart.iter("dim")] == ["2", "3", "2"]
    assert {cube.threads[int(coord.get("locId"))]: coord.text for coord in cart.iter("coord")} == {
        thread: f"{thread[2] // 3} {thread[2] % 3} {thread[3]}" for thread in cube.threads}
    assert any("4 of the 6 ranks" in attribute.get("value") for attribute in cube.anchor.iter("attr"))


def test_several_programs_get_one_root(tmp_path):
    other = region_profile(ROWS, pid=101, command=["/bin/mesher"])
    other["paths"][0]["name"] = "mesher"
    checked(write_run(tmp_path, region_profile(ROWS), other), tmp_path, top=(("all programs", "", 0),))


def test_a_users_text_stays_text(tmp_path):
    text = "</name>&amp;\"'é]]>\x1b\uffff"
    profile = region_profile(ROWS, name=text, host=text, notes=[text])
    profile["paths"][2]["file"] = text
    cube, shown = exported(write_run(tmp_path, profile), tmp_path), text[:-2] + "??"
    assert cube.paths[2][2] == (shown, shown, 10) and cube.threads[0][0] == shown
    assert shown in [attribute.get("value") for attribute in cube.anchor.iter("attr")]


@pytest.mark.parametrize("name, complaint", [("run.json", "is not a .cubex file"), ("no/run.cubex", "cannot write")])
def test_a_wrong_file_is_refused(name, complaint, tmp_path):
    before = (write_run(tmp_path, region_profile(ROWS)) / "run.json").read_text()
    assert_one_line(run([REGUL, "report", "--cube", tmp_path / name, tmp_path]), 125, complaint)
    assert (tmp_path / "run.json").read_text() == before


def test_a_run_without_processes_is_refused(tmp_path):
    assert run([REGUL, "run", "--out", tmp_path / "run", "true"]).returncode == 0
    assert_one_line(run([REGUL, "report", "--cube", tmp_path / "run.cubex", tmp_path / "run"]), 125, "no process")
    assert not (tmp_path / "run.cubex").exists()
