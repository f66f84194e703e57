"""A team of 32 that is folded onto several cores."""

import contextlib
import json

import pytest
from folding import FEW_CALLS, check_folded, each_family, run_regulated
from support import REGUL, build, run, started
from two_nodes import NODES, cores_of, nodes_of, team

each_way = pytest.mark.parametrize("way", ["carry", "turns"])


def test_doctor_reads_the_topology():
    facts = json.loads(run([REGUL, "doctor", "--json"]).stdout)["checks"]["topology"]["facts"]
    assert [facts[name] for name in ("cpus", "cores", "packages", "numa_nodes")] == [32, 16, 2, 2]


@each_family
@each_way
def test_a_team_of_32_runs_on_four_cpus(way, family):
    with team("--cores", 4, "--fold", way, family=family) as folded:
        cpus = folded.usual_cpus()
        region = folded.end()
    assert [region[name] for name in ("team", "full_cores", "cores", "way")] == [32, 32, 4, way]
    assert len(cpus) == 4, cpus


def test_turns_use_separate_cores_before_siblings():
    with team("--cores", 4, "--fold", "turns") as folded:
        cpus = folded.usual_cpus()
    assert len(cores_of(cpus)) == 4, cpus


@each_family
@each_way
def test_a_share_stays_on_its_node(way, family):
    """The shares alternate between the nodes, so blocks of consecutive shares would not do."""
    places = [cpu for core in range(0, 16, 2) for cpu in (core, core + 16)]
    with team("--cores", 4, "--fold", way, family=family, OMP_NUM_THREADS=16, OMP_PROC_BIND="close",
              OMP_PLACES=",".join(f"{{{cpu}}}" for cpu in places)) as folded:
        last_call = folded.calls()[-1]
        region = folded.end()
    assert region["way"] == way
    assert [nodes_of([cpu]) for cpu in last_call] == [nodes_of([cpu]) for cpu in places]


def test_carriers_are_the_teams_own_threads():
    calls = run_regulated([build("carriers/threads.c")], "carry", "1 more threads\n", REGUL_CORES=16,
                          OMP_NUM_THREADS=32, QUICK_CALLS=20)
    check_folded(calls, "carry", carried=True)


@pytest.mark.parametrize("busy_cpus, contended", [("0-3", False), ("16-19", True)])
def test_only_load_on_the_programs_own_cpus_is_contention(busy_cpus, contended):
    with contextlib.ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(started(["taskset", "-c", busy_cpus, "sh", "-c", "while :; do :; done"]))
        done = run(["taskset", "-c", "16-19", REGUL, "run", "--json", "--", build("short_regions.c"), 3000],
                   {"OMP_WAIT_POLICY": "passive"})
    assert ("compet" in json.loads(done.stderr)["estimate"]["text"]) == contended, done.stderr


@each_way
def test_a_fold_keeps_to_the_programs_cpus(way):
    with team("--cores", 4, "--fold", way, launcher=["taskset", "-c", "16-31"]) as folded:
        used = set().union(*folded.calls())
        region = folded.end()
    assert [region[name] for name in ("team", "cores", "way")] == [16, 4, way]
    assert used <= NODES[1]


@each_way
def test_a_team_that_is_bound_to_both_nodes_is_folded_within_its_places(way):
    places = [0, 2, 4, 6, 24, 26, 28, 30]
    with team("--cores", 2, "--fold", way, OMP_NUM_THREADS=8, OMP_PROC_BIND="close",
              OMP_PLACES=",".join(f"{{{cpu}}}" for cpu in places)) as folded:
        cpus = folded.usual_cpus()
    assert len(cpus) == 2 and cpus < set(places)


@each_family
@pytest.mark.parametrize("cores", [3, 8])
@pytest.mark.parametrize("source", ["constructs/barriers.c", "constructs/loops.c", "constructs/locks.c",
                                    "constructs/single.c", "state/threadprivate.c", "state/thread_ids.c"])
def test_several_carriers_give_the_same_answers(source, cores, family):
    calls = run_regulated([build(source, family)], "carry", REGUL_CORES=cores, OMP_NUM_THREADS=32,
                          QUICK_CALLS=FEW_CALLS)
    check_folded(calls, "carry", carried=True)
