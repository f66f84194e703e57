"""A carried share that depends on its kernel thread, or reaches a construct that carry does not serve, gets the right
result however late that comes. The process's other regions are still carried."""

import re
import shutil

import pytest
from folding import (CLEAN_CALLS, FEW_CALLS, HAS_TRAPS, NO_TRAPS, QUICK_CALLS, THOROUGH, TIMEOUT, check_folded,
                     each_family, library, mostly_carried, needs_two_cpus, run_regulated)
from support import CASES, LIBRARY, build, run

pytestmark = needs_two_cpus

PROGRAMS = ["ids", "mutexes", "signals", "attributes", "collector", "late_constructs"]
TEAMS_AND_CORES = [(3, 1), (4, 2), *([(8, 1), (8, 2)] if THOROUGH else [])]
# These modes leave the first thread blocking every signal, and such a thread cannot carry a share.
SECOND_REGION_UNCARRIED = {"all_blocked_for_good"}
# Here the runtime starts its workers while the first thread blocks every signal, so none of them can carry.
WORKERS_START_BLOCKED = ("all_blocked_outside", 2, 0)
# A carried share of these gets a wrong result where regul cannot trap its system calls: see docs/guarantees.md.
NEED_TRAPS = {"instruction", "proc", "last_thread_alone", "one_thread_at_the_end", "between_barriers", "in_critical",
              "live_state", "all_blocked_briefly", "all_blocked_by_first_thread", "all_blocked_for_good",
              "all_blocked_outside", "fault_on_signal_stack", "sigsys_handler", "late_sigsys_handler", "sigsys_ignored",
              "sigsys_changed", "sigignore", "seccomp_trap"}


def cases():
    for program in PROGRAMS:
        for name in re.findall(r'\.name = "(\w+)"', (CASES / f"thread/{program}.c").read_text()):
            yield pytest.param(program, name, id=f"{program}-{name}")


each_case = pytest.mark.parametrize("program, name", list(cases()))


def has_second_region(program, name):
    return bool(re.search(rf'\.name = "{name}",[^}}]*\.later =', (CASES / f"thread/{program}.c").read_text()))


def prepare(program, name, family, carries=True):
    """Returns a case's command and variables."""
    if carries and name in NEED_TRAPS and not HAS_TRAPS:
        pytest.skip(NO_TRAPS)
    if program != "ids":
        return [build(f"thread/{program}.c", family), name], {}
    linked, late = (library("thread/id_library.c", "gcc", *flags, openmp=False) for flags in ([], ["-fno-plt"]))
    return [build("thread/ids.c", family, linked), name], {"CASE_LIBRARY": late}


@each_family
@each_case
def test_first_use_in_a_carried_call(program, name, family):
    command, env = prepare(program, name, family)
    alone = run(command, {"OMP_NUM_THREADS": 3, "QUICK_CALLS": 1, "OMP_WAIT_POLICY": "passive", **env}, TIMEOUT)
    assert alone.stdout == "ok\n", f"fails without regul: {alone.stderr}"
    for team, cores in TEAMS_AND_CORES:
        for quick in (0, QUICK_CALLS):
            calls = run_regulated(command, "carry", OMP_NUM_THREADS=team, REGUL_CORES=cores, QUICK_CALLS=quick, **env)
            if (name, cores, quick) == WORKERS_START_BLOCKED:
                assert set(calls.not_carried) == {"its threads block SIGSYS"} and calls.total > CLEAN_CALLS, calls
                continue
            assert mostly_carried(calls, CLEAN_CALLS, CLEAN_CALLS) == 1, (team, cores, calls)
            if quick:  # the first use proves something only if the calls before it were carried
                # A region that runs until a collector has finished may have as many calls as the first, by chance.
                alike = sum(quick + 2 <= sum(region) <= quick + 20 for region in calls.regions)
                assert mostly_carried(calls, quick + 2, quick + 20) == alike > 0, (team, cores, calls)
                second = sum(sum(region) == quick + 1 for region in calls.regions)
                assert second > 0 or not has_second_region(program, name), calls
                assert name in SECOND_REGION_UNCARRIED or mostly_carried(calls, quick + 1, quick + 1) == second, calls


@pytest.mark.parametrize("mode, family", [("turns", "gcc"), ("shuffled", "clang"),
                                          *([("turns", "clang"), ("shuffled", "gcc")] if THOROUGH else [])])
@each_case
def test_first_use_in_other_ways(program, name, mode, family):
    command, env = prepare(program, name, family, carries=mode != "turns")
    check_folded(run_regulated(command, mode, OMP_NUM_THREADS=3, QUICK_CALLS=FEW_CALLS, **env), mode)


@each_family
@pytest.mark.parametrize("mode", ["regulated", "carry"])
@pytest.mark.parametrize("use", ["slots", "mutex"])
def test_library_that_depends_on_its_thread_in_every_call(use, mode, family):
    program = build("thread/thread_library_user.c", family, library("thread/thread_library.c", openmp=False))
    check_folded(run_regulated([program, use], mode, "0 wrong\n", OMP_NUM_THREADS=2), mode)


@each_family
@pytest.mark.parametrize("mode", ["turns", "carry"])
def test_imports_that_are_never_called_change_nothing(mode, family):
    idle = library("thread/idle_imports.c", openmp=False)
    for order in (f"{idle}:{LIBRARY}", f"{LIBRARY}:{idle}"):
        calls = run_regulated([build("short_regions.c", family), QUICK_CALLS], mode, f"{594 * QUICK_CALLS}\n",
                              OMP_NUM_THREADS=2, LD_PRELOAD=order)
        check_folded(calls, mode, carried=True)


@each_family
def test_preloaded_library_that_hides_a_change_of_the_signal_mask(family):
    """The runtime comes with a plugin, so the library has looked up libc's function before regul redirects it."""
    shim = library("thread/mask_shim.c", openmp=False)
    command = [build("runtimes/run_plugins.c", openmp=False), "now", library("thread/signals.c", family),
               "all_blocked_outside"]
    for order in (f"{shim}:{LIBRARY}", f"{LIBRARY}:{shim}"):
        calls = run_regulated(command, "carry", OMP_NUM_THREADS=2, QUICK_CALLS=FEW_CALLS, LD_PRELOAD=order)
        check_folded(calls, "carry")
        assert calls.carry == 0 and "functions for signals" in calls.not_carried[0], calls


@pytest.mark.skipif(not shutil.which("valgrind"), reason="valgrind is not installed")
@each_family
def test_first_use_under_valgrind(family):
    """Valgrind makes regul's system calls from its own code, where the kernel would trap them."""
    program = build("thread/signals.c", family, "-gdwarf-4")  # Valgrind 3.19 cannot read Clang's DWARF 5
    calls = run_regulated(["valgrind", "--quiet", "--tool=none", program, "mask"], "carry", OMP_NUM_THREADS=2,
                          QUICK_CALLS=FEW_CALLS, OMP_WAIT_POLICY="passive")
    assert calls.carry > 0, calls
