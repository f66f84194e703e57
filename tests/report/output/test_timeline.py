"""The report's timeline, from profiles that are made up."""

import json

from traces import MS, region_profile, report_of, write_run

EVEN = [{"time_ms": 1000}] * 2


def step(**levels):
    return {"at_ns": 0, "length_ns": 1000 * MS, **levels}


def rank(number, steps, **fields):
    return region_profile(EVEN, timeline=steps, rank=number, ranks=2, mpi=True, **fields)


def levels_of(folder, *keys):
    timeline = report_of(folder)["timeline"]
    return [sorted(set(timeline[key])) for key in keys]


def test_no_more_cores_are_in_use_than_the_run_had(tmp_path):
    def run(name, *profiles):
        return levels_of(write_run(tmp_path / name, *profiles), "cores", "jobs")

    assert run("job", region_profile(EVEN, timeline=[step(cores=1.75, jobs=1)])) == [[1.75], [0.25]]
    assert run("masters", region_profile(EVEN, timeline=[step(cores=2), step(cores=2)])) == [[2], [0]]
    assert run("shared", *(rank(i, [step(cores=2)], cpu_list=[0, 1]) for i in range(2))) == [[2], [0]]
    assert run("bound", *(rank(i, [step(cores=2)], cpu_list=[i, i + 2]) for i in range(2))) == [[4], [0]]
    assert run("hosts", *(rank(i, [step(cores=2)], cpu_list=[0, 1], host=f"n{i}") for i in range(2))) == [[4], [0]]


def test_a_daemons_job_counts_once_and_each_ranks_fill_job_counts(tmp_path):
    folder = write_run(tmp_path, *(rank(i, [step(cores=1, jobs=1)]) for i in range(2)))
    assert levels_of(folder, "jobs") == [[1]]
    for i in range(2):
        (folder / f"ranks/{i}.json").write_text(json.dumps({"format": "regul rank", "version": 1, "jobs": [{}]}))
    assert levels_of(folder, "jobs") == [[2]]
    jobs = [{"ran": [{"at_ns": 500 * MS, "length_ns": 500 * MS, "share": 0.5}]}]
    (folder / "ranks/0.json").write_text(json.dumps({"format": "regul rank", "version": 1, "jobs": jobs}))
    assert report_of(folder)["timeline"]["jobs"] == [1] * 100 + [1.5] * 100


def test_lanes_follow_their_ranks_when_those_are_sorted(tmp_path):
    profiles = [rank(i, [step(mpi=i)], spans=[{"path": 2, "at_ns": 500 * MS * i, "length_ns": 500 * MS}])
                for i in (1, 0)]
    lanes = report_of(write_run(tmp_path, *profiles))["timeline"]["detail"]["lanes"]
    assert [(set(lane["mpi"]), lane["spans"]) for lane in lanes] == [({0}, [[2, 0, 500]]), ({1}, [[2, 500, 1000]])]
