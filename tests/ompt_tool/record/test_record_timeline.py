"""The timeline of recorded runs."""

import json

import pytest
from pytest import approx

from folding import needs_two_cpus
from recording import mpi_program, mpirun, record
from support import build
from traces import report_of


def seconds_of(steps, level):
    return sum(step[level] * step["length_ns"] for step in steps) / 1e9


@pytest.mark.parametrize("words, status", (((), 0), (("kill",), -9)))
def test_the_timeline_covers_the_run_and_shows_no_absent_daemon(tmp_path, words, status):
    (profile,), _ = record(tmp_path, "--observe", build("recorded/serial_ends.c"), *words, status=status)
    steps, (span,) = profile["timeline"], profile["spans"]
    ends = [step["at_ns"] + step["length_ns"] for step in steps]
    assert [profile["began_ns"], *ends] == [*(step["at_ns"] for step in steps), profile["ended_ns"]]
    assert profile["paths"][span["path"]]["kind"] == "region" and span["length_ns"] >= 1e8
    serial = (profile["ended_ns"] - profile["began_ns"] - span["length_ns"]) / 1e9
    assert seconds_of(steps, "serial") == approx(serial, abs=0.002)
    assert seconds_of(steps, "cores") == approx(serial + min(profile["cpus"], 2) * span["length_ns"] / 1e9, abs=0.002)
    assert [seconds_of(steps, level) for level in ("claimed", "jobs", "waiting", "mpi")] == [0] * 4
    assert len(profile["cpu_list"]) == profile["cpus"]


@needs_two_cpus
def test_a_fill_job_shows_during_serial_code_to_the_end(tmp_path):
    (profile,), _ = record(tmp_path, "--fill", "while :; do :; done", "--fill-end", "kill",
                           build("recorded/serial_ends.c"))
    report = report_of(tmp_path)
    timeline, (job,) = report["timeline"], report["ranks"][0]["jobs"]
    assert job["started"] and seconds_of(profile["timeline"], "claimed") > 0
    assert profile["timeline"][-1]["jobs"] > 0 and timeline["jobs"][-2] == 1
    assert seconds_of(job["ran"], "share") > 0.9 * job["core_seconds"] - 0.02
    assert job["ran"][-1]["at_ns"] + job["ran"][-1]["length_ns"] == approx(profile["ended_ns"], abs=2e9)
    assert max(map(sum, zip(timeline["cores"], timeline["jobs"]))) <= profile["usable_cores"] + 0.002


def test_a_fill_jobs_status_is_recorded(tmp_path):
    record(tmp_path, "--fill", "exit 3", "--fill", "kill -TERM $$", "--fill", "true", "true")
    jobs = json.loads((tmp_path / "ranks/0.json").read_text())["jobs"]
    assert [(job["status"], job["signal"]) for job in jobs] == [(3, None), (None, 15), (0, None)]


def test_ranks_without_regions_have_their_time_in_mpi(tmp_path):
    launcher = mpirun("mpich", 2)
    profiles, _ = record(tmp_path, mpi_program("mpi/late_rank.c", "mpich"), tmp_path / "never", 0.3, launcher=launcher)
    for profile in profiles:
        in_mpi = profile.total("*/MPI_*", "time_ns")
        assert seconds_of(profile["timeline"], "mpi") == approx(in_mpi, abs=0.002)
        life = (profile["ended_ns"] - profile["began_ns"]) / 1e9
        assert seconds_of(profile["timeline"], "cores") == approx(life - in_mpi, abs=0.002)
    assert "MPI_Barrier" in [profiles[0]["paths"][span["path"]]["name"] for span in profiles[0]["spans"]]
