"""Every OpenMP construct, kind of per-thread state and wait outside OpenMP gives the same answer under regul."""

import os
import re

import pytest
from folding import (FAMILIES, FEW_CALLS, TEAMS, check_case, check_folded, each_family, each_mode, library,
                     needs_two_cpus, quick_calls, run_regulated)
from support import CASES, build, run

pytestmark = needs_two_cpus

# These must really be carried. In the others, shares may move to their own threads.
CARRIED = {
    "barriers", "chain", "copyprivate", "critical", "errno_kept", "exceptions", "float_flags",
    "float_mode", "raw_signal_mask", "thread_ids",
    "fortran", "large_frames", "libc_state", "library_state", "locks", "loops", "many_arguments", "pipeline",
    "nested", "nesting_switch", "queries", "runtime_schedule", "sections", "single", "sleeping", "spinning",
    "served_queries", "threadprivate", "yielding",
}
# Clang 14 miscompiles a scan that is not combined with its region.
GCC_ONLY = {"fortran", "fortran_locks", "fortran_queries", "scan", "trampoline"}
VARIABLES = {"cancel": {"OMP_CANCELLATION": "true"}, "large_frames": {"OMP_STACKSIZE": "64M"},
             "runtime_schedule": {"OMP_SCHEDULE": "static,3"}, "teams": {"KMP_WARNINGS": "off"},
             "nesting_switch": {"KMP_WARNINGS": "off"},
             "served_queries": {"KMP_WARNINGS": "off", "OMP_THREAD_LIMIT": 50, "OMP_DEFAULT_DEVICE": 3,
                                "OMP_MAX_TASK_PRIORITY": 7}}
FLAGS = {"critical": ["-latomic"], "exceptions": ["-std=c++17"], "trampoline": ["-Wl,-z,execstack"],
         "float_mode": ["-frounding-math", "-Wno-unsupported-floating-point-opt"]}  # Clang 14 warns on AArch64
FORTRAN_QUERIES = ["constructs/fortran.f90", "queries/fortran_queries.f90"]


def cases():
    for folder in ("constructs", "queries", "tasks", "state", "waits"):
        for source in sorted((CASES / folder).iterdir()):
            if re.search(r"^(int main|program )", source.read_text(), re.M):
                for family in ["gcc"] if source.stem in GCC_ONLY else FAMILIES:
                    yield pytest.param(source.relative_to(CASES), family, id=f"{source.stem}-{family}")


@each_mode
@each_family
@pytest.mark.parametrize("source", ["slots.c", "fold/handshake.c", "fold/private_state.c"])
def test_program_that_needs_its_whole_team(source, family, mode):
    polls = source == "fold/handshake.c"
    for team in [2] if polls else TEAMS:
        steps = [] if team == 2 and mode in ("regulated", "auto", "carry") else [quick_calls(mode)]
        calls = run_regulated([build(source, family), *steps], mode, OMP_NUM_THREADS=team)
        check_folded(calls, mode, carried=not polls)


def build_case(source, family):
    """Returns the command and its variables."""
    env, flags = VARIABLES.get(source.stem, {}), FLAGS.get(source.stem, [])
    if source.stem == "library_state":
        env = {"CASE_LIBRARY": library("state/state_library.c", openmp=False)}
        flags = [library("loader/finder.c", openmp=False)]
    elif source.stem == "library_task":
        flags = [library("waits/task_library.c", family)]
    return [build(source, family, *flags)], env


@each_mode
@pytest.mark.parametrize("source, family", list(cases()))
def test_case(source, family, mode):
    command, env = build_case(source, family)
    check_case(command, mode, carried=source.stem in CARRIED, **env)


@pytest.mark.parametrize("source, family", list(cases()))
def test_case_carried_on_all_its_cores(source, family):
    command, env = build_case(source, family)
    calls = run_regulated(command, "carry", REGUL_CORES=2, OMP_NUM_THREADS=2, QUICK_CALLS=FEW_CALLS, **env)
    assert calls.carry > calls.total / 2 or source.stem not in CARRIED, calls


@each_family
@pytest.mark.parametrize("cores", [1, 2])
def test_shares_that_yield_to_each_other_stay_carried(family, cores):
    calls = run_regulated([build("waits/yielding.c", family)], "carry", REGUL_CORES=cores, OMP_NUM_THREADS=5)
    assert calls.carry > 0.8 * calls.total, calls


@each_family
@pytest.mark.parametrize("source", ["waits/spinning.c", "waits/yielding_and_spinning.c"])
def test_carrier_that_spins_lets_the_runtime_wake_the_other_threads(source, family):
    calls = run_regulated([build(source, family)], "carry", REGUL_CORES=2, OMP_NUM_THREADS=8)
    assert calls.carry > calls.total / 2, calls


@each_mode
@each_family
def test_dynamic_schedule_from_the_environment(family, mode):
    check_case([build("constructs/runtime_schedule.c", family)], mode, carried=True,
               OMP_SCHEDULE="monotonic:dynamic,3")


@each_family
def test_call_that_is_folded_midway(family):
    run_regulated([build("state/long_call.c", family), 20], "shuffled", OMP_NUM_THREADS=2, QUICK_CALLS=0,
                  REGUL_FOLD="turns", OMP_WAIT_POLICY="passive")


def check_carried_like_real(command, **env):
    expected = run(command, {"OMP_WAIT_POLICY": "passive", **env}).stdout
    assert expected
    check_folded(run_regulated(command, "carry", expected, **env), "carry", carried=True)


@each_family
@pytest.mark.parametrize("schedule", ["static", "static,1", "static,7"])
def test_carry_divides_static_loops_as_the_runtime_does(schedule, family):
    for team in [2, 3, 5, 8, 13]:
        check_carried_like_real([build("fold/partitions.c", family)], OMP_NUM_THREADS=team, OMP_SCHEDULE=schedule)


def test_libomps_own_way_to_divide_loops_stays_in_force():
    program, env = build("fold/partitions.c", "clang"), {"OMP_NUM_THREADS": 5, "KMP_SCHEDULE": "static,greedy"}
    expected = run([program], {"OMP_WAIT_POLICY": "passive", **env}).stdout
    assert expected
    check_folded(run_regulated([program], "carry", expected, **env), "carry")


def test_carry_rounds_a_sum_as_libomp_does():
    for team in [5, 6, 7, 8, 9, 13, 16, 17]:
        check_carried_like_real([build("fold/partitions.c", "clang"), "sums"], OMP_NUM_THREADS=team)


@each_mode
@each_family
def test_active_nesting(family, mode):
    check_case([build("constructs/nested.c", family)], mode, OMP_MAX_ACTIVE_LEVELS=2)


@each_mode
@pytest.mark.parametrize("source", FORTRAN_QUERIES)
def test_fortran_with_wide_integers(source, mode):
    check_case([build(source, "gcc", "-fdefault-integer-8")], mode)


def test_the_cases_ask_every_query_in_every_spelling():
    def queries(path):
        return set(re.findall(r"\bomp_get_\w*", run(["nm", "-D", path]).stdout))

    programs = [build(f"queries/{name}queries.c", "gcc") for name in ("", "served_", "inherited_")]
    programs += [build(source, "gcc", *flags) for source in FORTRAN_QUERIES for flags in ([], ["-fdefault-integer-8"])]
    offered = queries(run(["gcc", "-print-file-name=libgomp.so"]).stdout.strip())
    assert len(offered) > 60 and not offered - set().union(*map(queries, programs))


@each_mode
def test_gcc_program_on_libomp_counts_each_call_once(mode, tmp_path):
    (tmp_path / "libgomp.so.1").symlink_to(run(["clang", "-print-file-name=libomp.so.5"]).stdout.strip())
    calls = run_regulated([build("hosts/plain.c")], mode, LD_LIBRARY_PATH=tmp_path, OMP_NUM_THREADS=3)
    assert calls.total == 2014
    check_folded(calls, mode)


@each_family
def test_entry_point_that_regul_does_not_know_gets_the_real_team(family):
    calls = run_regulated([build("loader/unknown_entry.c", family)], "carry", OMP_NUM_THREADS=3, QUICK_CALLS=FEW_CALLS)
    assert calls.carry > FEW_CALLS and re.fullmatch("it calls ompc?_capture_affinity", calls.not_carried[0])


def check_same_view(family, mode, *arguments, launcher=(), **env):
    command = [*launcher, build("fold/user_settings.c", family), *arguments]
    env = {"OMP_NUM_THREADS": 2, "QUICK_CALLS": 0, **env}
    expected = run(command, env).stdout
    assert expected.startswith("thread 0:")
    slow = any(name in env for name in ("OMP_PROC_BIND", "OMP_PLACES", "OMP_WAIT_POLICY"))
    count = 20 if slow else quick_calls(mode) if mode != "turns" else 2 * FEW_CALLS
    return run_regulated(command, mode, expected, **{**env, "QUICK_CALLS": count})


@each_mode
@each_family
def test_team_settings_stay_in_force(family, mode):
    for variables in [{"OMP_NUM_THREADS": "3,2"}, {"OMP_NUM_THREADS": 8, "OMP_THREAD_LIMIT": 3},
                      {"OMP_NUM_THREADS": 1}, {"OMP_DYNAMIC": "true"}, {"OMP_WAIT_POLICY": "passive"}]:
        assert check_same_view(family, mode, **{"KMP_WARNINGS": "off", **variables}).total > 0
    check_folded(check_same_view(family, mode, 5), mode)


@each_mode
@each_family
def test_binding_stays_in_force(family, mode):
    first, second = sorted(os.sched_getaffinity(0))[:2]
    places = f"{{{second}}},{{{first}}}"
    for team in TEAMS:
        for bind in ["close", "spread", "master"]:
            check_same_view(family, mode, "cpus", OMP_NUM_THREADS=team, OMP_PROC_BIND=bind, OMP_PLACES=places)
    check_folded(check_same_view(family, mode, "cpus", OMP_PLACES=places), mode)


@each_mode
@each_family
def test_taskset_stays_in_force(family, mode):
    for team in TEAMS:
        check_same_view(family, mode, "cpus", launcher=["taskset", "-c", max(os.sched_getaffinity(0))],
                        OMP_NUM_THREADS=team)


@each_mode
@each_family
def test_active_wait_policy_stays_in_force(family, mode):
    calls = check_same_view(family, mode, OMP_WAIT_POLICY="active")
    assert calls.total > 0 and calls.turns == 0


@each_family
def test_system_calls_without_a_plt(family):
    check_case([build("state/thread_ids.c", family, "-fno-plt")], "carry", carried=True)
