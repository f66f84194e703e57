"""regul mem on real programs, with the samples that this machine offers."""

import ctypes
import json
import os
import resource
import shutil
import signal
from pathlib import Path

import pytest
from cli_support import assert_one_line, install
from memory_support import LINKED, ON_X86, needs_perf, pretend
from support import BUILD, CASES, REGUL, SANITIZED, build, run

pytestmark = needs_perf
needs_clock = pytest.mark.skipif(not ON_X86, reason="instructions are decoded only on x86-64")
MIB = 1 << 20


def profile(*command, options=(), regul=REGUL, **settings):
    out = Path.home() / "run"
    done = run([regul, "mem", "--out", out, *options, "--", *command], **settings)
    assert all(len(line) <= 80 for line in done.stderr.splitlines()), done.stderr
    return done, json.loads((out / "memory/0.json").read_text())


def line_of(source, comment):
    lines = (CASES / "memory" / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.rstrip(" */").endswith(f" {comment}"))


def by_name(found):
    return {structure["name"]: structure for structure in found["structures"]}


def touchers(found, structure):
    """The threads and regions that touched more than a few pages first."""
    return {(touch["thread"], found["regions"][touch["region"]]["name"])
            for touch in structure["first_touches"] if touch["bytes"] > structure["touched_bytes"] / 8}


def three_names():
    site = f"three_arrays.c:{line_of('three_arrays.c', 'the site')} < :"
    hot, cold = (site + str(line_of("three_arrays.c", f"{name}'s caller")) for name in ("hot", "cold"))
    return [hot, "warm", cold]


@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_three_arrays_are_named_and_ranked(family):
    done, found = profile(build("memory/three_arrays.c", family), 2000)
    assert (done.returncode, done.stdout) == (0, "b75987e9f64be228\n")
    hot, warm, cold = found["structures"][:3]
    assert [(each["name"], each["bytes"] // MIB) for each in (hot, warm, cold)] == list(
        zip(three_names(), (32, 16, 8)))
    assert touchers(found, hot) == {(0, "outside regions")}
    assert touchers(found, warm) == touchers(found, cold) == {(0, "fill"), (1, "fill")}
    assert all(f" {name}\n" in done.stderr for name in three_names())
    assert ("Latency and cache levels were not measured" in done.stderr) == (found["source"] in ("clock", "none"))
    if ON_X86 or found["source"] != "none":  # x86-64 always has the clock to fall back on
        gather = found["regions"][0]
        assert gather["name"] == "gather"
        assert [found["structures"][use["structure"]]["name"] for use in gather["uses"][:3]] == three_names()
        assert [each["one_initialises_many_use"] for each in (hot, warm, cold)] == [True, False, False]
        assert f"One thread initialises heap {hot['name']}" in done.stderr


def test_simulated_hardware_takes_the_place_of_the_clock():
    pretend("simulated")
    done, found = profile(build("memory/three_arrays.c"), 1, options=["--period", "7"])
    fill = next(region for region in found["regions"] if region["name"] == "fill")
    assert found["source"] == "pebs" and "served by" in done.stderr and "not measured" not in done.stderr
    assert [found["structures"][use["structure"]]["name"] for use in fill["uses"][:2]] == three_names()[1:]


def test_an_ibs_that_gives_no_data_sources_is_named():
    pretend("old_ibs")
    _, found = profile(build("memory/three_arrays.c"), 1)
    assert (found["source"], found["accesses"]) == ("ibs", 0)
    assert any("Before Linux 6.1" in note for note in found["notes"])


def test_hardware_that_cannot_be_opened_gives_way_to_page_faults():
    (pretend("simulated") / "bus/event_source/devices/cpu/type").write_text("4000000\n")
    done, found = profile("true")
    assert done.returncode == 0 and found["faults"] > 0 and "the kernel rejects the event" in found["notes"][0]


def allows_move_pages():
    """Asks the kernel directly, so that a fault in regul's own lookup fails the test instead of skipping it."""
    number = 279 if ON_X86 else 239  # the generic table's, which AArch64 uses
    return ctypes.CDLL(None).syscall(*map(ctypes.c_long, (number, 0, 0, 0, 0, 0, 0))) == 0


def test_pages_have_their_node_where_there_are_several():
    folder = pretend() / "devices/system/node"
    for node, cpus in enumerate(["", "0-1023"]):
        (folder / f"node{node}").mkdir(parents=True)
        (folder / f"node{node}/cpulist").write_text(cpus + "\n")
    (folder / "online").write_text("0-1\n")
    if Path("/sys/devices/system/node/online").read_text() != "0\n":
        pytest.skip("the pages must all lie on node 0")
    if not allows_move_pages():
        pytest.skip("this machine does not allow move_pages")
    done, found = profile(build("memory/three_arrays.c"), 1000)
    nodes = {touch["node"] for touch in by_name(found)["warm"]["first_touches"]}
    uses = [use for region in found["regions"] for use in region["uses"]]
    assert 0 in nodes and sum(use["local"] for use in uses) == 0
    assert not ON_X86 or (sum(use["remote"] for use in uses) > 0 and "remote" in done.stderr)


@needs_clock
def test_shared_cache_lines_are_told_apart():
    done, found = profile(build("memory/sharing.c"), options=["--faults"])
    lines = {(found["structures"][line["structure"]]["name"], line["offset"], line["threads"], line["sharing"])
             for line in found["lines"]}
    assert lines == {("neighbours", 0, 2, "false"), ("common", 0, 2, "true")}
    assert "false sharing" in done.stderr


@pytest.mark.parametrize("preload", ["", "libjemalloc.so.2"])
def test_each_kind_of_memory_is_found(preload):
    if "[always]" in Path("/sys/kernel/mm/transparent_hugepage/enabled").read_text():
        pytest.skip("huge pages blur the sizes")
    if preload and SANITIZED:
        pytest.skip("a sanitized regul cannot start with another allocator")
    done, found = profile(build("memory/kinds.c", "gcc", *LINKED, openmp=False),
                          env={"LD_PRELOAD": preload, "MALLOC_MMAP_THRESHOLD_": MIB,
                               "MALLOC_CONF": "dirty_decay_ms:0,muzzy_decay_ms:0"})
    touched = {name: round(structure["touched_bytes"] / MIB) for name, structure in by_name(found).items()}
    expected = {f"kinds.c:{line_of('kinds.c', str(mib))}": mib for mib in (2, 4, 5, 6, 9)}
    expected |= {'<b>"queue"?[31m': 7, "main stack": 3, "thread stacks": 3}
    assert done.returncode == 0 and {name: touched.get(name) for name in expected} == expected
    assert touched["anonymous memory"] >= 11 and "\033" not in done.stderr
    assert touchers(found, by_name(found)["thread stacks"]) == {(-1, "outside regions")}


@pytest.mark.parametrize("preload", ["", "libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_each_form_of_new_is_named_with_any_allocator(preload):
    if preload and SANITIZED:
        pytest.skip("a sanitized regul cannot start with another allocator")
    done, found = profile(build("memory/operators.cpp", openmp=False), env={"LD_PRELOAD": preload})
    assert done.returncode == 0 and "cannot be preloaded" not in done.stderr
    named = {name: (structure["bytes"] / MIB, structure["blocks"]) for name, structure in by_name(found).items()}
    expected = {f"operators.cpp:{line_of('operators.cpp', str(mib))}": (mib, 1) for mib in range(1, 7)}
    assert {name: named.get(name) for name in expected} == expected


def test_new_works_in_the_plugin_of_a_c_program():
    plugin = build("memory/operators.cpp", "gcc", "-shared", "-fPIC", openmp=False)
    done, found = profile(build("memory/plugin_host.c", openmp=False), plugin, env={"MALLOC_MMAP_THRESHOLD_": MIB})
    assert done.returncode == 0
    sizes = {structure["bytes"] / MIB for name, structure in by_name(found).items() if "operators.cpp" in name}
    assert sizes == set(range(1, 7))


def test_a_plugin_keeps_its_own_new_after_another_has_used_the_usual_one():
    plugins = [build(f"memory/{name}.cpp", "gcc", "-shared", "-fPIC", openmp=False)
               for name in ("operators", "own_new")]
    assert profile(build("memory/plugins_host.c", openmp=False), *plugins)[0].returncode == 0


def test_a_block_is_kept_when_realloc_fails():
    done, found = profile(build("memory/failed_realloc.c", openmp=False))
    kept = by_name(found)[f"failed_realloc.c:{line_of('failed_realloc.c', 'kept')}"]
    assert done.returncode == 0 and kept["blocks"] == 1
    assert kept["touched_bytes"] == pytest.approx(8 * MIB, abs=3 * MIB)  # a huge page may blur it


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_containers_are_named_after_the_line_that_makes_them(level):
    _, found = profile(build("memory/vectors.cpp", "gcc", level, openmp=False))
    assert [structure["name"] for structure in found["structures"][:3]] == [
        *(f"vectors.cpp:{line_of('vectors.cpp', name)}" for name in ("large", "small")), "grid::cells"]


@pytest.mark.parametrize("options", [[], ["--all-faults"]])
def test_fast_page_faults_are_sampled_unless_the_user_wants_all(options):
    if "[always]" in Path("/sys/kernel/mm/transparent_hugepage/enabled").read_text():
        pytest.skip("huge pages make few faults")
    rounds, array_bytes = 8, 40 * MIB
    _, found = profile(build("../../bench/programs/memory_user.c"), rounds, 1, 0, 0, options=options)
    assert any("--all-faults" in note for note in found["notes"]) == (not options)
    assert found["lost"] or found["structures"][0]["touched_bytes"] == pytest.approx(rounds * array_bytes, rel=0.03)


def test_the_children_of_a_script_add_up():
    _, found = profile("sh", "-c", '"$0" 1; "$0" 1', build("memory/three_arrays.c"))
    hot = by_name(found)[three_names()[0]]
    assert hot["blocks"] == 2 and hot["touched_bytes"] == pytest.approx(64 * MIB, rel=0.15)


def test_a_static_program_has_its_globals_and_is_told_what_it_lacks():
    done, found = profile(build("memory/vectors.cpp", "gcc", "-static", openmp=False))
    assert "grid::cells" in by_name(found) and "Heap blocks and regions are unknown" in done.stderr


def test_the_program_keeps_its_status_and_its_limits():
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    done = run([REGUL, "mem", "sh", "-c", "ulimit -n; exit 3"], env={"REGUL_CORES": 1}, preexec_fn=limit)
    assert (done.returncode, done.stdout) == (3, "100\n")
    done, found = profile("sh", "-c", "kill -KILL $$")
    assert done.returncode == -signal.SIGKILL and found["faults"] > 0


def test_an_ordinary_user_profiles_from_a_folder_with_a_space():
    prefix = Path.home() / "my tools"
    regul = install(prefix)
    shutil.copytree(BUILD / "lib/regul", prefix / "lib/regul")
    program, rights = shutil.copy(build("memory/three_arrays.c"), Path.home()), {}
    if os.geteuid() == 0:
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
            pytest.skip("this machine allows only root to sample")
        os.chown(Path.home(), 65534, 65534)
        rights = {"user": 65534, "group": 65534, "extra_groups": []}
    _, found = profile(program, 1, regul=regul, cwd=Path.home(), **rights)
    assert [structure["name"] for structure in found["structures"][:3]] == three_names()


@pytest.mark.parametrize("words, status, message", [
    ([], 125, "no program"), (["--period", "0", "true"], 125, "from 1 to"), (["--top"], 125, "lacks its value"),
    (["--cores", "1", "true"], 125, "'--cores'"), (["--", "no-such-program"], 127, "cannot find")])
def test_a_mistake_gets_one_line(words, status, message):
    assert_one_line(run([REGUL, "mem", *words]), status, message)


def test_the_arrays_of_one_line_are_numbered():
    _, found = profile(build("memory/one_line.f90"))
    assert [one["name"] for one in found["structures"] if one["kind"] == "heap"][:2] == [
        "one_line.f90:4 #2", "one_line.f90:4 #1"]
