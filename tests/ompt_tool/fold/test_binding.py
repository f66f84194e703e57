"""Bound teams are folded. Their threads stay on the team's CPUs, and get the same answers as without regul."""

import os
import re

import pytest
from folding import FAMILIES, FEW_CALLS, TIMEOUT, check_folded, each_family, needs_traps, needs_two_cpus, run_regulated
from runtimes import each_runtime, on_runtime
from support import build, run

pytestmark = needs_two_cpus

CPUS = sorted(os.sched_getaffinity(0))
FIRST, LAST = CPUS[0], CPUS[-1]
PLACES = f"{{{LAST}}},{{{FIRST}}}"

SETTINGS = {
    "true": {"OMP_PROC_BIND": "true"},
    "close": {"OMP_PROC_BIND": "close", "OMP_PLACES": "threads"},
    "spread": {"OMP_PROC_BIND": "spread", "OMP_PLACES": PLACES},
    "master": {"OMP_PROC_BIND": "master", "OMP_PLACES": PLACES},
    "cores": {"OMP_PLACES": "cores"},
    "one_place": {"OMP_PLACES": f"{{{LAST}}}"},
    "overlapping_places": {"OMP_PLACES": f"{{{FIRST},{LAST}}},{{{LAST}}}"},
    "gomp_list": {"GOMP_CPU_AFFINITY": f"{LAST} {FIRST}"},
    "gomp_one_cpu": {"GOMP_CPU_AFFINITY": LAST},
    "kmp_compact": {"KMP_AFFINITY": "granularity=fine,compact"},
    "kmp_scatter": {"KMP_AFFINITY": "granularity=fine,scatter"},
    "kmp_one_cpu": {"KMP_AFFINITY": f"granularity=fine,proclist=[{LAST}],explicit"},
}

# The runs of each way: a mode of folding.py, a team size, and a number of cores.
WAYS = {"turns": [("turns", 2, 1), ("turns", 3, 1)], "carry": [("carry", 2, 1), ("carry", 3, 1), ("carry", 4, 2)],
        "shuffled": [("shuffled", 3, None)]}
each_way = pytest.mark.parametrize("way", WAYS)


def team_cpus(output, step):
    """The union of the masks that a step's threads printed."""
    masks = re.findall(rf"^{step} \d+:.* mask=(\S+),", output, re.M)
    return sorted({int(cpu) for mask in masks for cpu in mask.split(",")})


def check_binding(family, way, steps, settings):
    command = [build("thread/binding.c", family), *steps]
    for mode, team, cores in WAYS[way]:
        env = {"OMP_NUM_THREADS": team, "KMP_WARNINGS": "off", **settings}
        alone = run(command, {"QUICK_CALLS": 0, "OMP_WAIT_POLICY": "passive", **env}, TIMEOUT)
        assert alone.returncode == 0, f"fails without regul: {alone.stderr}"
        unions = [team_cpus(alone.stdout, step) for step in steps]
        env["TEAM_CPUS"] = " ".join(",".join(map(str, cpus)) for cpus in unions)
        if cores:
            env["REGUL_CORES"] = cores
        if cores == 1:
            env["ONE_CORE"] = 1
        calls = run_regulated(command, mode, alone.stdout, QUICK_CALLS=FEW_CALLS if cores else 20, **env)
        if mode != "turns" or min(map(len, unions)) > 1:  # on a single CPU, the threads take turns anyway
            check_folded(calls, mode, carried=True)
            assert calls.folded > 0, calls


@each_way
@pytest.mark.parametrize("name, family", [(name, family) for name in SETTINGS for family in FAMILIES
                                          if family == "clang" or not name.startswith("kmp")])
def test_binding_from_the_environment(name, family, way):
    check_binding(family, way, ["plain"], SETTINGS[name])


@each_way
@each_family
@pytest.mark.parametrize("steps", ["close", "spread", "master", "spread master close plain"])
def test_clauses(steps, family, way):
    check_binding(family, way, steps.split(), {"OMP_PLACES": PLACES})


@each_way
@each_family
def test_clauses_without_places(family, way):
    check_binding(family, way, ["close", "plain"], {})


@each_way
@each_family
@pytest.mark.parametrize("steps", ["pin_apart", "pin_from_outside", "pin_to_last pin_to_first pin_apart"])
def test_program_that_pins_its_own_threads(steps, family, way):
    check_binding(family, way, steps.split(), {})


@each_family
@needs_traps
def test_carried_share_that_pins_its_thread_without_libc(family):
    check_binding(family, "carry", ["pin_inline"], {})


@each_way
@each_family
def test_program_that_pins_threads_which_the_runtime_has_bound(family, way):
    check_binding(family, way, ["plain", "pin_apart"], {"OMP_PROC_BIND": "true"})


@each_way
@each_runtime
def test_other_runtimes(runtime, family, way):
    check_binding(family, way, ["plain", "spread"], {"OMP_PLACES": PLACES, **on_runtime(runtime, family)})


@each_family
def test_short_regions_of_a_bound_team_are_folded_unasked(family):
    count = 300_000
    calls = run_regulated([build("short_regions.c", family), count], "regulated", f"{594 * count}\n",
                          OMP_NUM_THREADS=2, OMP_PLACES=PLACES)
    assert calls.folded > 0, calls


@each_family
@pytest.mark.parametrize("way", ["clone", "syscall", "_Fork", "timer_create", "pthread_getattr_np",
                                 pytest.param("serial_phase", marks=pytest.mark.alone)])
def test_first_thread_that_may_leave_its_place_hands_on_its_own_mask(way, family):
    calls = run_regulated([build("thread/roaming.c", family), way], "carry", OMP_NUM_THREADS=2, OMP_PLACES=PLACES)
    check_folded(calls, "carry", carried=True)


@each_family
@pytest.mark.parametrize("policy", ["close", "spread"])
def test_bound_team_that_grows(policy, family):
    command, env = [build("thread/growing_team.c", family)], {"OMP_PLACES": PLACES, "OMP_PROC_BIND": policy}
    expected = run(command, {"OMP_WAIT_POLICY": "passive", **env}, TIMEOUT).stdout
    check_folded(run_regulated(command, "carry", expected, **env), "carry", carried=True)
