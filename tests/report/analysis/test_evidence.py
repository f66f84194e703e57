"""A cause is named only as far as the evidence goes, on profiles whose every figure is known."""

import pytest
from traces import MS, region_profile, regul, report_of, write_run

BUSY = [{"time_ms": 1000}] * 2
FOLDED = [{"time_ms": 1000, "folded_ms": 500}] * 2
SHORT = [{"time_ms": 1000, "fork_ms": 800, "visits": 10 ** 6}]


def calls(cores, count, time_ms, work_ms):
    return {"cores": cores, "way": "parallel" if cores > 1 else "carry", "calls": count, "time_ms": time_ms,
            "work_ms": work_ms}


def region(speedup, *runs, **fields):
    return {"curve": [{"cores": 2, "speedup": speedup, "source": "measured"}] if speedup else [], "runs": runs,
            **fields}


def decisions(**reasons_at_ms):
    return [{"at_ns": at_ms * MS, "region": 0, "cores": 1, "way": "carry", "reason": reason}
            for reason, at_ms in reasons_at_ms.items()]


ALL_FOLDED, ALL_WIDE = calls(1, 100, 1000, 1000), calls(2, 100, 1000, 2000)
CASES = {
    "forced": ("not known", 1, "--cores folded every call",
               region_profile(FOLDED, region=region(0, ALL_FOLDED, reason="pinned"))),
    "remembered": ("contended", 1.75, "remembered speedup of 0.25",
                   region_profile(FOLDED, region=region(0.25, ALL_FOLDED))),
    "remembered, no gain": ("not known", 1, "remembered speedup on 2 cores is 1.00",
                            region_profile(FOLDED, region=region(1, ALL_FOLDED))),
    "one stalled call": ("not known", 1.98, "starting and joining",
                         region_profile(FOLDED, region=region(0, calls(2, 1, 500, 10), calls(1, 99, 500, 500)))),
    "trials alone": ("not known", 0.8, "seems to be 1.20", region_profile(BUSY, region=region(1.2, ALL_WIDE))),
    "trials and means differ": ("not known", 0.8, "seems to be 0.70",
                                region_profile(BUSY, region=region(0.7, ALL_WIDE, calls(1, 5, 60, 60)))),
    "a little slowed": ("not known", 0.4, "seems to be 1.60",
                        region_profile(BUSY, region=region(1.6, ALL_WIDE, calls(1, 5, 80, 80)))),
    "a little uneven": ("not known", 0.3, "15% at barriers",
                        region_profile([{"time_ms": 1000}, {"time_ms": 1000, "imbalance_ms": 300}])),
    "uneven in turn": ("uneven", 0.8, "which thread has the most work varies",
                       region_profile([{"time_ms": 1000, "imbalance_ms": 400}] * 2)),
    "late starts": ("not known", 0.8, "40% in starting", region_profile([{"time_ms": 1000, "fork_ms": 400}] * 2)),
    "short, many threads": ("oversubscribed", 1.6, "4 threads share 2 cores",
                            region_profile(SHORT * 4, region={"full_cores": 2}, usable_cores=2)),
    "short, queued": ("oversubscribed", 1.8, "during 50%",
                      region_profile([{**SHORT[0], "sampled_ms": 2, "queued_ms": 1}] * 2)),
    "short, gave way": ("oversubscribed", 1.6, "60% of the time",
                        region_profile(SHORT * 2, decisions=decisions(scales=0, crowd=100, faster=700))),
    "short, gave way briefly": ("too short", 1.6, "400 ns of work",
                                region_profile(SHORT * 2, decisions=decisions(scales=0, crowd=100, faster=200))),
}


@pytest.mark.parametrize("case", CASES)
def test_the_cause_follows_the_evidence(tmp_path, case):
    cause, severity, evidence, profile = CASES[case]
    [finding] = report_of(write_run(tmp_path, profile))["findings"]
    assert (finding["cause"], finding["core_seconds"]) == (cause, pytest.approx(severity))
    assert evidence in finding["evidence"]


def test_noisy_trials_that_the_whole_run_contradicts_give_no_cause(tmp_path):
    profile = region_profile(BUSY, region=region(1.2, ALL_WIDE, calls(1, 5, 98, 98)))
    assert report_of(write_run(tmp_path, profile))["findings"] == []


def test_calls_of_one_thread_are_no_comparison(tmp_path):
    small = {**calls(1, 50, 1, 1), "way": "parallel"}
    profile = region_profile(BUSY, region=region(0, ALL_WIDE, small, team=1, full_cores=1))
    assert report_of(write_run(tmp_path, profile))["findings"] == []


@pytest.mark.parametrize("recorded, shown", [(1.9, [1.9]), (2.2, [2]), (9.16, [])])
def test_no_speedup_exceeds_the_cores(tmp_path, recorded, shown):
    report = report_of(write_run(tmp_path, region_profile(BUSY, region=region(recorded, ALL_WIDE))))
    assert [point["speedup"] for point in report["regions"][0]["curve"]] == shown


def test_a_region_without_a_trial_is_not_cleared(tmp_path):
    text = " ".join(regul("report", write_run(tmp_path, region_profile(BUSY, region=region(0, ALL_WIDE)))).split())
    assert "1% of that time by waiting. The speedup of kernel at solver.c:10 is not known" in text


def test_waits_for_tasks_are_not_called_barriers(tmp_path):
    profile = region_profile([{"time_ms": 1000}, {"time_ms": 200}])
    profile["paths"].append({"parent": 2, "kind": "task_wait", "name": "taskwait", "file": "", "line": 0})
    profile["rows"].append({"path": 3, "thread": 1, "visits": 100, "time_ns": 800 * MS})
    [finding] = report_of(write_run(tmp_path, profile))["findings"]
    assert finding["cause"] == "uneven" and finding["evidence"].startswith("Waits for tasks take 40%")


@pytest.mark.parametrize("second_cpus, share", [([2, 3], 1), ([0, 1], 0.5)])
def test_ranks_that_share_cpus_lose_no_more_than_those_cpus(tmp_path, second_cpus, share):
    rows = [{"time_ms": 1000}, {"time_ms": 1000, "imbalance_ms": 800}]
    profiles = [region_profile(rows, mpi=True, rank=rank, ranks=2, pid=100 + rank, cpu_list=cpus)
                for rank, cpus in enumerate(([0, 1], second_cpus))]
    report = report_of(write_run(tmp_path, *profiles))
    assert report["findings"][0]["core_seconds"] == pytest.approx(1.6 * share) and report["core_per_thread"] == share
    assert ("scaled by 0.50" in regul("report", tmp_path)) == (share < 1)
