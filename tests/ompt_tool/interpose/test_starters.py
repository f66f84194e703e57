"""regul sees every way to start a region: libgomp's seventeen entry points ("starters"), and libomp's OMPT."""

import re

import pytest
from folding import (TEAMS, check_case, check_folded, each_family, each_mode, needs_two_cpus,
                     quick_calls, run_regulated)
from support import LIBRARY, build, run

pytestmark = needs_two_cpus

# Each case, and how many starters it calls in each round.
C_CASES = {"starters/combined.c": 10, "starters/old.c": 6, "tasks/task_reductions.c": 1}
FORTRAN_CASES = {"starters/fortran_starters.f90": 16, "starters/fortran_reductions.f90": 1}
LANGUAGES = {"c": ("gcc", C_CASES), "c++": ("g++", C_CASES), "fortran": ("gcc", FORTRAN_CASES)}
ROUNDS = 200
ROUNDS_AFTER_QUICK = 14
TOOL_ALONE = {"LD_PRELOAD": "", "OMP_TOOL_LIBRARIES": LIBRARY}


def starters(path):
    return set(re.findall(r"\bGOMP_parallel\w*", run(["nm", "-D", path]).stdout)) - {"GOMP_parallel_end"}


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_cases_call_all_seventeen(language):
    family, cases = LANGUAGES[language]
    offered = starters(run(["gcc", "-print-file-name=libgomp.so"]).stdout.strip())
    assert len(offered) == 17
    assert set().union(*(starters(build(case, family)) for case in cases)) == offered


@each_mode
@pytest.mark.parametrize("language", LANGUAGES)
def test_each_call_of_each_starter_is_regulated(language, mode):
    family, cases = LANGUAGES[language]
    for case, count in cases.items():
        for team in TEAMS:
            calls = run_regulated([build(case, family)], mode, OMP_NUM_THREADS=team,
                                  QUICK_CALLS=ROUNDS - ROUNDS_AFTER_QUICK)
            assert calls.total == count * ROUNDS
            check_folded(calls, mode, carried="reductions" not in case)


@each_family
def test_turns_confine_a_team_to_its_cores(family):
    check_case([build("fold/confined.c", family)], "turns")


def test_the_ompt_tool_alone_confines_a_team():
    check_case([build("fold/confined.c", "clang")], "auto", **TOOL_ALONE)


@pytest.mark.parametrize("mode", ["regulated", "carry", "shuffled"])
@pytest.mark.parametrize("case", ["constructs/loops.c", "tasks/tasks.c", "constructs/nested.c",
                                  "constructs/team_sizes.c", "state/threadprivate.c", "waits/spinning.c",
                                  "hosts/fork.c", "hosts/many_starters.c"])
def test_the_ompt_tool_alone_regulates_by_turns(case, mode):
    calls = run_regulated([build(case, "clang")], mode, OMP_NUM_THREADS=3, QUICK_CALLS=quick_calls(mode),
                          **TOOL_ALONE)
    assert calls.total > quick_calls(mode) / 2 and calls.carry == 0
    check_folded(calls, mode)
    assert mode != "shuffled" or calls.turns > 0


@each_mode
def test_the_tool_and_the_wrappers_count_each_call_once(mode):
    program = build("hosts/plain.c", "clang")
    calls = run_regulated([program], mode, OMP_NUM_THREADS=3, OMP_TOOL_LIBRARIES=LIBRARY)
    assert calls.total == 2014
    check_folded(calls, mode, carried=True)
