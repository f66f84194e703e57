"""'regul run --out' on OpenMP programs: the times, the call paths and the trace."""

from collections import Counter

import pytest
from pytest import approx

from counters import needs_perf_events
from folding import each_family, needs_two_cpus
from recording import events, record
from support import BUILD, CASES, build, run

LINKED = (f"-L{BUILD}/lib", "-lregul", f"-Wl,-rpath,{BUILD}/lib")
PHASE = '/main/start_timer/</script> "é"?'
REGION = "solver::step/solver::Mesh::operator</solver::Mesh::operator<"


def waits(folder, family, mode, *options):
    (profile,), done = record(folder, *(options or ["--observe"]), build("recorded/team_waits.c", family), mode)
    return profile, [float(line) for line in done.stdout.split()]


def line_of(name, text):
    return next(number for number, line in enumerate((CASES / name).open(), 1) if text in line)


@each_family
def test_imbalance_is_found_at_its_barrier_and_thread(tmp_path, family):
    profile, (first, second) = waits(tmp_path, family, "barriers", "--observe", "--trace")
    region = "/main/at_barriers/at_barriers"
    assert profile.total(f"{region}/barrier", "imbalance_ns", 0) == approx(first, rel=0.1)
    assert profile.total(f"{region}/implicit barrier", "imbalance_ns", 1) == approx(second, rel=0.1)
    assert profile.total("*", "imbalance_ns") == approx(first + second, rel=0.1)
    assert profile.total(f"{region}*", "time_ns", 0) == approx(profile.total(f"{region}*", "time_ns", 1), rel=0.02)
    life = (profile["ended_ns"] - profile["began_ns"]) / 1e9
    assert profile.total("*", "time_ns", 0) == approx(life, rel=0.02)
    assert profile.total("*", "time_ns", 1) + profile["threads"][1]["idle_ns"] / 1e9 == approx(life)
    assert profile.total(region, "cpu_ns") < 0.1 * profile.total(region, "sampled_ns")
    (barrier,) = [path for path in profile["paths"] if path["kind"] == "barrier"]
    assert (barrier["file"], barrier["line"]) == ("team_waits.c", line_of("recorded/team_waits.c", "omp barrier"))
    entries = [time for name, _, time, rest in events(tmp_path) if name == "ENTER" and '"barrier"' in rest]
    assert len(entries) == 2 and entries[1] - entries[0] > 0.5e9 * first


@each_family
def test_waits_for_locks_are_timed(tmp_path, family):
    profile, (critical, lock) = waits(tmp_path, family, "locks")
    assert profile.total("*/critical", "lock_ns", 1) == approx(critical, rel=0.1)
    assert profile.total("*/lock", "lock_ns", 1) == approx(lock, rel=0.1)
    assert profile.total("*", "lock_ns", 0) < 0.02


@each_family
def test_tasks_at_a_barrier_are_work(tmp_path, family):
    profile, (work,) = waits(tmp_path, family, "tasks", "--observe", "--trace")
    assert profile.total("*/implicit barrier/task", "visits") == 40
    assert profile.total("*/task", "time_ns") == approx(work, rel=0.1)
    assert profile.total("*", "imbalance_ns") < 0.5 * work
    assert sum(name == "ENTER" and '"task"' in rest for name, _, _, rest in events(tmp_path)) == 40


def test_a_wait_within_a_reduction_is_imbalance(tmp_path):
    profile, (late,) = waits(tmp_path, "clang", "reduction")
    assert profile.total("*", "imbalance_ns") == approx(5 * late, rel=0.1)


@needs_two_cpus
@pytest.mark.parametrize("way", ("turns", "carry"))
def test_folding_is_kept_apart_from_imbalance(tmp_path, way):
    (profile,), _ = record(tmp_path, "--cores", "1", "--fold", way, "--trace", build("recorded/uneven.c"))
    (region,) = profile["regions"]
    assert (region["cores"], region["reason"]) == (1, "pinned") and way in [entry["way"] for entry in region["runs"]]
    assert sum(entry["calls"] for entry in region["runs"]) == 250
    assert profile.total("*", "imbalance_ns", 0) > 0.07
    if way == "turns":  # under carry, time that other programs take from a share is counted as its work
        assert profile.total("*", "imbalance_ns", 0) < 0.15 and profile.total("*", "imbalance_ns", 1) < 0.05
    assert min(profile.total("*", "folded_ns", thread) for thread in (0, 1)) > 0.03
    assert Counter(name for name, *_ in events(tmp_path))["THREAD_TEAM_END"] == 500


def test_call_paths_have_names_lines_and_phases(tmp_path):
    program = build("recorded/paths.cpp", "gcc", *LINKED)
    assert run([program]).returncode == 0
    (profile,), _ = record(tmp_path, "--trace", program)
    assert profile.values(f"/main/{REGION}", "visits", 0) == [1, 1]
    assert profile.values(f"{PHASE}/{REGION}", "visits") == [3, 3]
    steps = [path["line"] for path in profile["paths"] if path["name"] == "solver::step"]
    assert steps == [line_of("recorded/paths.cpp", f"step({word})") for word in "0i1"]
    assert profile["regions"][0]["line"] == line_of("recorded/paths.cpp", "omp parallel")
    assert profile["notes"] == ["regul_phase_end was called with no phase open."]
    assert Counter(name for name, *_ in events(tmp_path))["THREAD_FORK"] == 5


def instrumented(family="gcc"):
    return build("recorded/paths.cpp", family, *LINKED, "-finstrument-functions")


@each_family
def test_instrumented_functions_are_counted_through_several_buffers(tmp_path, family):
    (profile,), _ = record(tmp_path, "--trace", instrumented(family), 20000)
    assert profile.values("/main/tiny", "visits") == [20000]
    assert profile.values(f"{PHASE}/{REGION}", "visits", 0) == [3]
    # Clang calls no exit hook for a function that an exception leaves, so the last step seems to be called from there.
    steps = [profile.total(f"{caller}/solver::step", "visits") for caller in ("/main", "/main/thrower")]
    assert steps == ([1, 1] if family == "clang" else [2, 0])
    assert any("240 deep" in note for note in profile["notes"])
    counts = Counter(name if name != "ENTER" else rest.split('"')[1] for name, _, _, rest in events(tmp_path))
    assert counts["tiny"] == 20000
    assert counts["BUFFER_FLUSH"] == profile.total("*/flush", "visits") == 2


@pytest.mark.parametrize("rules", [
    "exclude t* desc* solver::* start_timer </script>*\ninclude thrower *operator<",
    "\ufeff# a comment\r\nEXCLUDE\t* # all\r\nInclude main thrower \"solver::Mesh::operator<\"\r\n",
    "SCOREP_REGION_NAMES_BEGIN\n EXCLUDE *\n INCLUDE main\n thrower\n MANGLED _ZNK6solver4Mesh*\n"
    "SCOREP_REGION_NAMES_END",
])
def test_a_filter_leaves_functions_and_phases_out(tmp_path, rules):
    (tmp_path / "rules").write_bytes(rules.encode())
    (profile,), _ = record(tmp_path / "run", "--trace", "--filter", tmp_path / "rules", instrumented(), 20000)
    names = {path["name"] for path in profile["paths"] if path["kind"] in ("function", "phase")}
    assert names == {"main", "thrower", "solver::Mesh::operator<"}
    assert profile.total("/main/*operator</*operator<", "visits", 0) == 5
    assert not profile.values("*/flush", "visits") and len(events(tmp_path / "run")) < 200


def test_a_filter_leaves_files_out(tmp_path):
    (tmp_path / "rules").write_text("exclude-file */recorded/*.cpp")
    (profile,), _ = record(tmp_path / "run", "--filter", tmp_path / "rules", instrumented(), 10)
    assert {path["kind"] for path in profile["paths"]} == {"program", "phase", "region", "implicit_barrier"}


@needs_perf_events
def test_chosen_counters_are_kept_for_each_path(tmp_path):
    (profile,), _ = record(tmp_path / "run", "--observe", "--counters", "kernel:page-faults,kernel:task-clock",
                           build("recorded/uneven.c"))
    assert profile["counters"] == ["kernel:page-faults", "kernel:task-clock"]
    clocks = [values[1] / 1e9 for values in profile.values("/main/main", "counters")]
    assert clocks == approx([0.05, 0.15], rel=0.3)


@pytest.mark.parametrize("name, family", [
    ("starters/old.c", "gcc"), ("tasks/task_reductions.c", "gcc"), ("constructs/cancel.c", "gcc"),
    ("constructs/nested.c", "gcc"), ("tasks/taskloop.c", "gcc"), ("constructs/ordered.c", "clang"),
    ("constructs/many_arguments.c", "clang"), ("constructs/barriers.c", "clang"), ("constructs/copyprivate.c", "clang"),
])
def test_constructs_give_the_same_answers_and_a_sound_trace(tmp_path, name, family):
    program, env = build(name, family), {"OMP_NUM_THREADS": 3, "OMP_CANCELLATION": "true", "OMP_WAIT_POLICY": "passive"}
    for way in ("turns", "carry"):
        _, done = record(tmp_path / way, "--trace", "--cores", "1", "--fold", way, program, env=env)
        assert done.stdout == "ok\n"
        counts = Counter(name for name, *_ in events(tmp_path / way))
        assert counts["THREAD_FORK"] == counts["THREAD_JOIN"] > 0
