"""Every runtime that users have is folded and carried, however it was loaded. 'make runtimes' installs the versions
that the system lacks."""

import os
import struct
import tempfile

import pytest
from folding import (CLEAN_CALLS, FAMILIES, FEW_CALLS, QUICK_CALLS, THOROUGH, TIMEOUT, check_folded, count_calls,
                     each_family, library, mostly_carried, needs_two_cpus, preloaded, run_regulated)
from runtimes import (INSTALLED, LINKED_NAMES, each_runtime, needs, on_runtime, runtime_file, system_library,
                      with_own_runtime)
from support import LIBRARY, build, run

pytestmark = needs_two_cpus

CPUS = sorted(os.sched_getaffinity(0))
CONSTRUCTS = ["constructs/barriers", "constructs/copyprivate", "constructs/critical", "constructs/locks",
              "constructs/loops", "constructs/sections", "constructs/single", "hosts/plain", "state/threadprivate"]
# These fail without regul. libgomp 8 lacks the schedules of OpenMP 5, and libomp gets some of GCC's loops wrong.
UNSUPPORTED = {("libgomp@8", "gcc", "constructs/loops"), ("llvm-openmp@newest", "gcc", "constructs/loops")}
# Each is a program of cases/thread, and one of its modes in which a share must leave its carrier in mid-call.
LATE_USES = {"gettid": ("ids", "gettid"), "task": ("late_constructs", "tasks_in_loop"),
             "loose_task": ("late_constructs", "loose_tasks"), "ordered": ("late_constructs", "ordered"),
             "nesting": ("late_constructs", "nesting_in_loop"), "mutex": ("mutexes", "inheriting")}

each_way = pytest.mark.parametrize("mode", ["turns", "carry"])
each_libomp = pytest.mark.parametrize("runtime", [None, *(name for name in INSTALLED if name.startswith("llvm"))])


def late_user(use, family, make=build):
    """Returns a program, or with make=library a plugin, and its argument."""
    program, name = LATE_USES[use]
    flags = [library("thread/id_library.c", openmp=False)] if program == "ids" else []
    return [make(f"thread/{program}.c", family, *flags), name]


def check_late_use(command, mode, programs=1, team=3, **env):
    """Each program's first region is carried until its first use, and its last region afterwards."""
    quick = QUICK_CALLS if mode == "carry" else FEW_CALLS
    calls = run_regulated(command, mode, "ok\n" * programs, OMP_NUM_THREADS=team, QUICK_CALLS=quick, **env)
    check_folded(calls, mode)
    assert sum(sum(region) == CLEAN_CALLS for region in calls.regions) == programs, calls
    if mode == "carry":
        assert mostly_carried(calls, quick + 2, quick + 20) == programs, calls
        assert mostly_carried(calls, CLEAN_CALLS, CLEAN_CALLS) == programs, calls


def plugin_host(how, family=None):
    """The host uses OpenMP itself if it has a family."""
    return [build("runtimes/run_plugins.c", family or "gcc", openmp=bool(family)), how]


@each_runtime
def test_the_chosen_runtime_is_the_only_one_loaded(runtime, family):
    env = on_runtime(runtime, family)
    listing = run([build("hosts/plain.c", family)], {"LD_TRACE_LOADED_OBJECTS": 1, **env}).stdout
    found = [line.split()[2] for line in listing.splitlines() if line.split()[0] in LINKED_NAMES.values()]
    assert found == [str(env["LD_LIBRARY_PATH"] / LINKED_NAMES[family])]


@pytest.mark.parametrize("mode", ["turns", "carry", "shuffled"] if THOROUGH else ["carry"])
@each_runtime
def test_constructs(runtime, family, mode):
    for name in (name for name in CONSTRUCTS if (runtime, family, name) not in UNSUPPORTED):
        program = build(f"{name}.c", family, *(["-latomic"] if name.endswith("critical") else []))
        calls = run_regulated([program], mode, OMP_NUM_THREADS=3, QUICK_CALLS=20 if mode == "shuffled" else FEW_CALLS,
                              **on_runtime(runtime, family))
        check_folded(calls, mode, carried=True)


@each_runtime
def test_nesting_that_the_user_turns_on(runtime, family):
    """Up to libgomp 10, the limit on active levels is the same with nesting off."""
    calls = run_regulated([build("constructs/nested.c", family)], "carry", OMP_NUM_THREADS=2, QUICK_CALLS=FEW_CALLS,
                          OMP_NESTED="true", KMP_WARNINGS="off", **on_runtime(runtime, family))
    check_folded(calls, "carry")


@each_runtime
def test_short_regions_are_carried_unasked(runtime, family):
    count = 100_000
    calls = run_regulated([build("short_regions.c", family), count], "regulated", f"{594 * count}\n",
                          OMP_NUM_THREADS=2, **on_runtime(runtime, family))
    assert calls.carry > 0, calls


@pytest.mark.parametrize("use", LATE_USES)
@each_runtime
def test_first_use_in_a_carried_call(runtime, family, use):
    for team, cores in ((3, 1), (4, 2)):
        check_late_use(late_user(use, family), "carry", team=team, REGUL_CORES=cores, **on_runtime(runtime, family))


def run_with_freed_workers(runtime, limit, **env):
    return run_regulated([build("runtimes/freed_workers.c", "clang"), limit], "carry", **env,
                         **(on_runtime(runtime, "clang") if runtime else {}))


@each_libomp
def test_workers_that_libomp_frees_with_a_lower_number_of_threads(runtime):
    check_folded(run_with_freed_workers(runtime, 1), "carry", carried=True)


@each_libomp
@pytest.mark.parametrize("name, value, reason", [("KMP_HOT_TEAMS_MAX_LEVEL", 0, "KMP_HOT_TEAMS_MAX_LEVEL"),
                                                 ("CASE_DEFAULTS", "KMP_HOT_TEAMS_MAX_LEVEL=0", "kmp_set_defaults")])
def test_workers_that_libomp_frees_after_every_call(name, value, reason, runtime):
    calls = run_with_freed_workers(runtime, 2, QUICK_CALLS=FEW_CALLS, **{name: value})
    check_folded(calls, "carry")
    assert calls.carry == 0 and reason in calls.not_carried[0], calls


@pytest.mark.parametrize("runtime", [pytest.param(name, marks=needs(name))
                                     for name in ("llvm-openmp@18", "llvm-openmp@newest")])
def test_libomp_that_binds_the_first_thread_at_each_fork(runtime):
    """libomp 14 lacks the modifier."""
    calls = run_regulated([build("thread/signals.c", "clang"), "mask"], "carry", OMP_NUM_THREADS=2,
                          QUICK_CALLS=FEW_CALLS, KMP_AFFINITY="reset,compact,granularity=fine",
                          **on_runtime(runtime, "clang"))
    assert calls.carry == 0 and "KMP_AFFINITY" in calls.not_carried[0], calls


@each_way
@pytest.mark.parametrize("runtime", [None, *(pytest.param(name, marks=needs(name))
                                             for name in ("libgomp@8", "libgomp@newest"))])
def test_renamed_copy_of_libgomp(runtime, mode, tmp_path):
    for use in ("gettid", "task"):
        plugin, name = late_user(use, "gcc", library)
        check_late_use([*plugin_host("now"), with_own_runtime(plugin, tmp_path, use, runtime), name], mode)


def second_runtime(kind, plugin_of, folder):
    """Returns a plugin that does not use the system's libgomp."""
    if kind == "libomp":
        return plugin_of("clang")
    return with_own_runtime(plugin_of("gcc"), folder, "second", None if kind == "copy" else kind)


each_second_runtime = pytest.mark.parametrize(
    "kind", ["libomp", "copy", pytest.param("libgomp@8", marks=needs("libgomp@8"))])


@each_way
@each_second_runtime
def test_first_uses_with_two_runtimes(kind, mode, tmp_path):
    for first, second in (("gettid", "task"), ("task", "gettid")):
        other = second_runtime(kind, lambda family: late_user(second, family, library)[0], tmp_path)
        command = [*plugin_host("lazy"), *late_user(first, "gcc", library), other, LATE_USES[second][1]]
        check_late_use(command, mode, programs=2)


@each_way
@each_second_runtime
@pytest.mark.parametrize("how", ["together", "visiting"])
def test_two_runtimes_used_alternately(how, kind, mode, tmp_path):
    other = second_runtime(kind, lambda family: library("loader/plugin.c", family), tmp_path)
    command = [build("loader/plugin_host.c", openmp=False), how, library("loader/plugin.c", "gcc"), other]
    calls = run_regulated(command, mode, OMP_NUM_THREADS=2, QUICK_CALLS=FEW_CALLS)
    check_folded(calls, mode, carried=how == "together")  # a visit may move a share to its own thread


@each_way
@each_family
@pytest.mark.parametrize("host", [None, *FAMILIES])
@pytest.mark.parametrize("how", ["deep-lazy", "deep-now"])
def test_regions_of_a_plugin_bound_deeply(how, host, family, mode):
    for use in ("gettid", "task"):
        check_late_use([*plugin_host(how, host), *late_user(use, family, library)], mode)


@each_way
def test_plugin_bound_deeply_to_its_own_runtime(mode, tmp_path):
    plugin, name = late_user("task", "gcc", library)
    check_late_use([*plugin_host("deep-now", "gcc"), with_own_runtime(plugin, tmp_path, "deep"), name], mode)


def compilers_and_runtimes():
    """Flang's entry point is in libomp 18 and later."""
    yield "intel", None
    for runtime in sorted({"llvm-openmp@newest", *(name for name in INSTALLED if name.startswith("llvm"))}):
        version = runtime.split("@")[1]
        for compiler in ["intel", *(["flang"] if version == "newest" or int(version.split(".")[0]) >= 18 else [])]:
            yield pytest.param(compiler, runtime, marks=needs(runtime))


@pytest.mark.parametrize("mode", ["turns", "carry", "shuffled"])
@pytest.mark.parametrize("compiler, runtime", list(compilers_and_runtimes()))
def test_entry_points_of_other_compilers(compiler, runtime, mode):
    if runtime:
        path = runtime_file(runtime)
        program = build("runtimes/other_compilers.c", "gcc", f"-D{compiler.upper()}", path,
                        f"-Wl,-rpath,{path.parent}", openmp=False)
    else:
        program = build("runtimes/other_compilers.c", "clang")
    assert run([program], {"QUICK_CALLS": 1, "OMP_NUM_THREADS": 3}, TIMEOUT).stdout == "ok\n", "fails without regul"
    quick = QUICK_CALLS if mode == "carry" else FEW_CALLS
    calls = run_regulated([program], mode, OMP_NUM_THREADS=3, QUICK_CALLS=quick)
    check_folded(calls, mode, carried=True)
    assert sum(sum(region) > quick for region in calls.regions) == 2, calls
    assert calls.total < 3 * quick, "calls were counted twice"
    assert mode != "carry" or mostly_carried(calls, quick, 2 * quick) == 2, calls


@each_way
@each_family
def test_runtime_that_is_preloaded_before_regul(family, mode):
    check_late_use(late_user("task", family), mode, LD_PRELOAD=f"{system_library(LINKED_NAMES[family])}:{LIBRARY}")


def watch_spinners(command, env):
    """Returns the fraction of samples with the threads pinned together, and with one of them spinning as well."""
    done = run(command, env, TIMEOUT)
    assert (done.returncode, done.stderr) == (0, "")
    samples, together, spinning = map(int, done.stdout.split())
    return together / samples, spinning / samples


def check_spinners_apart(program, modes=("turns", "auto"), **env):
    """Checks that no thread spins on a shared CPU. Returns the fraction of samples pinned together in the last mode."""
    for mode in modes:
        with tempfile.TemporaryDirectory(dir=os.environ["XDG_RUNTIME_DIR"]) as stats_folder:
            together, spinning = watch_spinners([program], preloaded(mode, REGUL_LEDGER=stats_folder, **env))
            calls = count_calls(stats_folder)
        assert calls.total > 0, "regul did not see the runtime"
        assert spinning <= 0.1, (mode, calls)  # an interrupt may be charged to a thread that went straight to sleep
    return together


def on_spinning_runtime():
    return build("runtimes/spinners.c", "gcc", library("runtimes/spinning_runtime.c", openmp=False))


@pytest.mark.alone
def test_spinners_that_share_a_cpu_are_noticed():
    together, spinning = watch_spinners(["taskset", "--cpu-list", CPUS[0], on_spinning_runtime()], {})
    assert together == 1 and spinning > 0.1


@pytest.mark.parametrize("settings", [{}, {"OMP_WAIT_POLICY": "passive"}, {"OMP_PROC_BIND": "true"}],
                         ids=["default", "passive", "bound"])
@each_runtime
def test_threads_take_turns_asleep(runtime, family, settings):
    program = build("runtimes/spinners.c", family)
    assert check_spinners_apart(program, ["turns"], **settings, **on_runtime(runtime, family)) > 0.5


def test_runtime_that_always_spins():
    check_spinners_apart(on_spinning_runtime())


def test_libgomp_with_an_unknown_spin_count(tmp_path):
    """Its default depends on the CPU, and may change with any release."""
    usual, unknown = (struct.pack("<I", count) for count in (300_000, 700_001))
    code = runtime_file(None).read_bytes()
    if usual not in code:
        pytest.skip("this libgomp does not hold its default spin count as one word")
    (tmp_path / LINKED_NAMES["gcc"]).write_bytes(code.replace(usual, unknown))
    check_spinners_apart(build("runtimes/spinners.c"), LD_LIBRARY_PATH=tmp_path)


@pytest.mark.parametrize("runtime, family, setting", [
    *((None, family, "OMP_WAIT_POLICY=active") for family in FAMILIES),
    (None, "gcc", "GOMP_SPINCOUNT=infinite"), (None, "gcc", "GOMP_SPINCOUNT=1M"),
    (None, "clang", "KMP_BLOCKTIME=infinite"), (None, "clang", "KMP_LIBRARY=turnaround"),
    *(pytest.param(runtime, "gcc", setting, marks=needs(runtime)) for runtime, setting in [
        ("libgomp@8", "OMP_WAIT_POLICY=active"), ("libgomp@newest", "OMP_WAIT_POLICY_ALL=active"),
        ("llvm-openmp@newest", "OMP_WAIT_POLICY=active"), ("llvm-openmp@newest", "KMP_BLOCKTIME=5000us")])])
def test_user_who_asks_for_spinning(runtime, family, setting):
    name, value = setting.split("=")
    env = {name: value, **(on_runtime(runtime, family) if runtime else {})}
    check_spinners_apart(build("runtimes/spinners.c", family), **env)
    check_spinners_apart(build("runtimes/spinners.c", family), ["turns"], OMP_PLACES=f"{{{CPUS[0]}}},{{{CPUS[-1]}}}",
                         **env)
