"""regul does no harm in programs that fork, handle signals, load plugins or bring their own libraries."""

import importlib.util
from pathlib import Path

import pytest
from folding import (FAMILIES, MODES, THOROUGH, check_case, check_folded, each_family, each_mode, library,
                     needs_two_cpus, teams_and_quick_calls, run_regulated)
from runtimes import system_library, with_own_runtime
from support import CASES, LIBRARY, build, run

pytestmark = needs_two_cpus

PROGRAMS = ["hosts/allocating.c", "hosts/exec.c", "hosts/exit_in_share.c", "hosts/fork.c", "hosts/fork_in_share.c",
            "hosts/many_starters.c", "hosts/named_threads.c", "hosts/thread_clock.c", "limits/no_memory.c",
            "limits/no_more_threads.c", "loader/looked_up.c", "signals/fault_handler.c", "signals/set_ids.c",
            "signals/signal_storm.c", "signals/signal_to_self.c", "signals/signal_waiter.c"]
# These must really be carried. In the others, shares may move to their own threads.
CARRIED = {"allocating", "fork", "many_starters", "named_threads", "no_more_threads", "signal_storm"}
LIBRARIES = {"own_hwloc": ["-lhwloc"], "own_papi": ["-lpapi", "-lsde"]}


def stem(source):
    return Path(source).stem


def run_plugins(how, plugins, mode):
    host = build("loader/plugin_host.c", openmp=False)
    check_case([host, how, *plugins], mode, KMP_BLOCKTIME=0)


@each_mode
@each_family
@pytest.mark.parametrize("source", PROGRAMS, ids=stem)
def test_host(source, family, mode):
    check_case([build(source, family)], mode, carried=stem(source) in CARRIED)


@each_family
@pytest.mark.parametrize("way", ["execlp", "wordexp"])
def test_process_that_a_share_starts_while_its_call_overruns_gets_all_cpus(way, family):
    calls = run_regulated([build("hosts/slow_start.c", family), way], "carry", OMP_NUM_THREADS=2)
    check_folded(calls, "carry", carried=True)


@pytest.mark.parametrize("mode", ["turns", "carry"])
def test_each_way_to_execute_passes_on_its_arguments_and_its_error(mode):
    check_case([build("hosts/exec_forms.c")], mode)


@each_mode
@each_family
@pytest.mark.parametrize("name", LIBRARIES)
def test_program_with_its_own_copy_of_a_library(name, family, mode):
    check_case([build(f"hosts/{name}.c", family, *LIBRARIES[name])], mode)


@each_mode
def test_process_ends_with_its_last_thread(mode):
    check_case([build("hosts/last_thread.c")], mode, carried=True)  # libomp's own workers never end


@each_mode
@pytest.mark.parametrize("source", ["loader/loader_error.c", "hosts/small_stack.c"], ids=stem)
def test_first_calls_spare_the_caller(source, mode):
    """GCC only: with libomp, both programs fail even without regul."""
    check_case([build(source)], mode)


@each_mode
def test_numpy_on_openblas(mode):
    if not importlib.util.find_spec("numpy"):
        pytest.skip("python3-numpy is not installed")
    blas = system_library("openblas-openmp/libblas.so.3").parent
    calls = run_regulated(["/usr/bin/python3", CASES / "hosts/products.py"], mode, LD_LIBRARY_PATH=blas,
                          OMP_NUM_THREADS=2)
    check_folded(calls, mode)


@each_mode
def test_plugins_opened_and_closed_by_turns(mode, tmp_path):
    gcc, clang = (library("loader/plugin.c", family) for family in FAMILIES)
    run_plugins("by-turns", [gcc, with_own_runtime(gcc, tmp_path, "a"), clang, gcc], mode)


@each_mode
@pytest.mark.parametrize("how", ["together", "visiting"])
def test_two_copies_of_libgomp(how, mode, tmp_path):
    run_plugins(how, [with_own_runtime(library("loader/plugin.c"), tmp_path, name) for name in "ab"], mode)


@each_mode
@pytest.mark.parametrize("how", ["together", "visiting"])
def test_libgomp_beside_libomp(how, mode):
    run_plugins(how, [library("loader/plugin.c", family) for family in FAMILIES], mode)


@each_mode
@each_family
def test_plugin_opened_in_a_share(family, mode):
    check_case([build("loader/plugin_in_share.c", family)], mode,
               CASE_LIBRARY=library("loader/ordered_plugin.c", family))


@each_mode
@each_family
@pytest.mark.parametrize("flags", [[], ["-nostartfiles"]], ids=["usual", "silent"])
def test_plugin_that_carry_cannot_serve_is_opened_late(flags, family, mode):
    program = build("loader/late_plugin.c", family, library("loader/finder.c", openmp=False))
    plugin = library("loader/ordered_plugin.c", family, *flags)
    check_case([program], mode, carried=True, goes_home=True, CASE_LIBRARY=plugin)
    run_regulated([program], mode, CASE_LIBRARY=plugin, QUICK_CALLS=10, OMP_NUM_THREADS=3)  # each call is planned anew


@each_mode
def test_fork_from_another_thread(mode):
    program = build("hosts/fork_meanwhile.c", "gcc", library("loader/finder.c", openmp=False))
    calls = run_regulated([program], mode, OMP_NUM_THREADS=2, CASE_LIBRARY=library("loader/plugin.c"))
    check_folded(calls, mode, carried=True)


@each_mode
@each_family
def test_regions_in_constructors(family, mode):
    constructor = library("loader/constructor.c", family)
    linked = build("loader/opener.c", "gcc", "-Wl,--no-as-needed", constructor, openmp=False)
    for host in (linked, build("loader/opener.c", openmp=False)):
        check_case([host], mode, CASE_LIBRARY=constructor)


@each_mode
def test_host_that_looks_for_openmp_gets_a_serial_one(mode):
    run_regulated([build("loader/optional_openmp.c", "gcc", "-Wno-address", openmp=False)], mode)


def test_regul_starts_no_runtime_itself():
    """libomp prints its settings as it starts."""
    libomp = run(["clang", "-print-file-name=libomp.so.5"]).stdout.strip()
    beside = build("hosts/plain.c", "gcc", "-lgomp", "-Wl,--no-as-needed", libomp)
    user = build("hosts/plain.c", "clang")
    assert "KMP_SETTINGS" in run([user], {"KMP_SETTINGS": 1, "QUICK_CALLS": 0}).stderr
    for mode in MODES:
        assert run_regulated(["true"], mode, "", LD_PRELOAD=f"{LIBRARY}:{libomp}", KMP_SETTINGS=1).total == 0
        check_case([beside], mode, KMP_SETTINGS=1)


@each_mode
@pytest.mark.parametrize("place", ["variable", "before", "after"])
def test_another_ompt_tool_sees_every_region(place, mode):
    tool = library("loader/other_tool.c", "clang", openmp=False)
    env = {"variable": {"OMP_TOOL_LIBRARIES": tool}, "before": {"LD_PRELOAD": f"{tool}:{LIBRARY}"},
           "after": {"LD_PRELOAD": f"{LIBRARY}:{tool}"}}[place]
    for team, count in teams_and_quick_calls(place, mode):
        run_regulated([build("hosts/plain.c", "clang")], mode, f"ok\nthe tool saw {count + 14} regions\n",
                      OMP_NUM_THREADS=team, QUICK_CALLS=count, **env)


@each_mode
@each_family
def test_preloaded_allocator(family, mode):
    allocator = system_library("libjemalloc.so.2")
    for order in (f"{allocator}:{LIBRARY}", f"{LIBRARY}:{allocator}"):
        check_case([build("hosts/allocating.c", family)], mode, LD_PRELOAD=order)


@pytest.mark.parametrize("mode", MODES if THOROUGH else ["regulated", "carry"])
@pytest.mark.parametrize("name", ["many_regions", "many_threads"])
def test_memory_stays_bounded(name, mode):
    # The runtime's waiters sleep, so that thousands of unfolded calls stay quick on a busy machine.
    calls = run_regulated([build(f"limits/{name}.c")], mode, OMP_NUM_THREADS=2, OMP_WAIT_POLICY="passive",
                          MALLOC_ARENA_MAX=1)
    assert calls.total > 0 and len(calls.regions) <= 4096 + 1


@each_mode
@each_family
def test_plugin_bound_deeply(family, mode):
    program = build("loader/deep_plugin.c", family, library("loader/finder.c", openmp=False))
    check_case([program], mode, carried=True, CASE_LIBRARY=library("loader/plugin.c", family), CASE_DEEP=1)


def test_program_built_with_a_sanitizer_is_not_carried():
    calls = run_regulated([build("hosts/plain.c", "clang", "-fsanitize=address")], "carry", OMP_NUM_THREADS=3,
                          ASAN_OPTIONS="detect_leaks=0")
    assert calls.carry == 0 and calls.turns > 0


def test_program_with_the_shared_address_sanitizer_and_options_of_its_own():
    program = build("hosts/plain.c", "gcc", "-fsanitize=address")
    check_folded(run_regulated([program], "turns", OMP_NUM_THREADS=3, ASAN_OPTIONS="detect_leaks=0"), "turns")


# Each function returns a command and its variables.
UNCARRIED_HOSTS = {
    "dynamic": lambda: ([build("hosts/plain.c", "clang")], {"OMP_DYNAMIC": "true", "KMP_DYNAMIC_MODE": "thread_limit"}),
    "rounding": lambda: ([build("hosts/plain.c", "clang")], {"KMP_INHERIT_FP_CONTROL": "false"}),
    "sanitizer": lambda: ([build("hosts/plain.c", "gcc", "-rdynamic", "-Wl,--defsym=__asan_init=main")], {}),
    "small_stacks": lambda: ([build("hosts/plain.c")], {"OMP_STACKSIZE": "256K"}),
}
UNUSUAL_HOSTS = {
    "lookups": lambda: ([build("loader/looked_up.c")], {}),
    "nested_sizes": lambda: ([build("hosts/plain.c")], {"OMP_NUM_THREADS": "3,2", "OMP_MAX_ACTIVE_LEVELS": 1}),
    "two_runtimes": lambda: ([build("hosts/plain.c", "gcc", "-lgomp", "-Wl,--no-as-needed", "-l:libomp.so.5")], {}),
    "little_memory": lambda: (["prlimit", f"--as={1600 << 20}", build("hosts/plain.c")], {"OMP_STACKSIZE": "1G"}),
}


def run_carried(command, env):
    return run_regulated(command, "carry", **{"OMP_NUM_THREADS": 2, "QUICK_CALLS": 50, **env})


@pytest.mark.parametrize("cause, reason", [("dynamic", "OMP_DYNAMIC"), ("rounding", "KMP_INHERIT_FP_CONTROL"),
                                           ("sanitizer", "sanitizer"), ("small_stacks", "stacks")])
def test_region_that_is_not_carried_has_the_reason(cause, reason):
    calls = run_carried(*UNCARRIED_HOSTS[cause]())
    assert calls.carry == 0 and calls.turns > 10 and reason in calls.not_carried[0], calls


@pytest.mark.parametrize("host", UNUSUAL_HOSTS)
def test_unusual_host_is_carried(host):
    check_folded(run_carried(*UNUSUAL_HOSTS[host]()), "carry", carried=True)
