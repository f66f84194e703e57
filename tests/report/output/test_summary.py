"""The summary of regul run: from region statistics with known figures, and from real programs."""

import json
import os
import re
import shutil
import socket

import pytest
from folding import library, load, needs_two_cpus
from support import ARCHIVE, REGUL, build, run

PARALLEL, TURNS, CARRY = 0, 1, 2
UNDECIDED, SCALES, FASTER, LOW_GAIN = 0, 1, 2, 3
PINNED, OBSERVED, BOUND, CONTENTION, REASONS = 6, 7, 10, 12, 16
UNKNOWN_CONTENTION = 1
MODEL, PROBE = 1, 2


def summary(*command, **options):
    done = run([REGUL, "run", *command], **options)
    assert done.returncode == 0, done.stderr
    assert max(map(len, done.stderr.splitlines())) <= 80
    return done.stderr


def summary_json(*command, **options):
    done = run([REGUL, "run", "--json", *command], **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stderr)


def unwrapped(text):
    return " ".join(text.split())


def last_message(text):
    return unwrapped(text.split("regul: ")[-1])


def entry(offset, ms, calls=1, speedup=0, cores=4, way=PARALLEL, why=UNDECIDED, by=PROBE,
          object="/gone/solver"):
    return f"{offset} {calls} {ms} {speedup} {cores} {way} {why} {by} {object}\n"


def summary_of(*stats, read=summary):
    """A separate process writes each set of statistics."""
    writer = build("report/stats_writer.c", "gcc", ARCHIVE, openmp=False)
    return read("sh", "-c", 'for text; do printf %s "$text" | "$0"; done', writer, *stats)


def test_entries_merge_across_threads_and_processes_and_the_worst_is_first():
    text = summary_of(
        entry(0x10, 3000, 7, 3.9, why=SCALES, by=MODEL) + entry(0x20, 100, 5, 2, 2, TURNS, LOW_GAIN)
        + entry(0x20, 700, 10, 0.5, 1, CARRY, FASTER),
        entry(0x20, 200, 1, 2, 2, TURNS, LOW_GAIN) + entry(0x20, 4, object="/gone/other"))
    lines = [unwrapped(line) for line in text.splitlines()]
    assert re.fullmatch(r"regul: 3 regions in 2 processes took 4.00 s in a run of .*", lines[0])
    assert lines[lines.index("solver+0x20"):][:7] == [
        "solver+0x20", "16 1.00 s 0.50 measured 1 of 4 carry: no slower when folded",
        "solver+0x10", "7 3.00 s 3.90 predicted 4 of 4 every core pays",
        "other+0x20", "1 4.00 ms unknown 4 of 4 too few calls to try",
        "regul: freed 2.70 core-seconds."]


def test_a_quota_is_shown_if_it_limits_the_cores():
    assert "on 4 usable cores with a quota of 3.5." in unwrapped(summary_of("quota 3.5\n" + entry(1, 1)))
    assert "quota" not in summary_of("quota 8\n" + entry(1, 1))
    assert summary_of("quota 3.5\n" + entry(1, 1), read=summary_json)["quota"] == 3.5


def test_the_rest_are_counted():
    text = summary_of("".join(entry(offset, offset) for offset in range(1, 1001)))
    assert re.findall(r"solver\+0x(\w+)", text) == [f"{offset:x}" for offset in range(1000, 990, -1)]
    assert f"and 990 more regions, which took {990 * 991 / 2000:.2f} s" in text


def test_every_reason_and_extreme_figure_fits():
    for why in range(0, REASONS, 4):
        text = summary_of("".join(entry(i, 1e10, 1e15, 1000, 1, 3, why + i, MODEL) for i in range(4)))
        assert text.count("predicted") == 4 and "(null)" not in text


def test_every_region_has_its_own_reasons():
    shown = "".join(entry(i, 1000, 1, 0.5, 1, TURNS, FASTER) + f"because it calls f{i}\n" for i in range(10))
    rest = (entry(20, 3, why=SCALES) + entry(21, 4, why=SCALES) + entry(22, 5, why=SCALES) + "because it is odd\n"
            + entry(23, 2, cores=1, way=CARRY, why=FASTER) + "because it calls g\n"
            + entry(24, 1, why=OBSERVED) + "because it calls h\n")
    text = unwrapped(summary_of(shown + rest))
    for i in range(10):
        assert re.search(rf"solver\+0x{i} [^+]* Not carried, because it calls f{i}\.", text)
    assert ("7.00 ms 2 regions every core pays 5.00 ms 1 region every core pays Not carried, because it is odd. "
            "2.00 ms 1 region carry: no slower when folded Not always carried, because it calls g. "
            "1.00 ms 1 region only observed regul:") in text


@pytest.mark.parametrize("observed, words", [
    ("2 0 0", "too few calls to try"), ("50 0 1", "a trial costs too much"),
    ("50 0 0", "calls too varied to try"), ("50 1 1", "no clear verdict yet")])
def test_a_region_without_a_trial_result_says_why(observed, words):
    assert f"4 of 4 {words}" in unwrapped(summary_of(entry(1, 1000) + f"observed {observed}\n"))


FOLDED = entry(1, 1e5, 9, 0.5, 1, CARRY, FASTER)
SCALING = entry(2, 2e5, 9, 3.9, why=SCALES)


@pytest.mark.parametrize("stats, pattern", [
    (FOLDED + "saved 1e5\n", r"saved an estimated 100 s \(50%\) against running without regul\."),
    (SCALING + "saved -100\n", r"nothing was gained: the regions are fastest on all their cores\."),
    (SCALING + "saved -9e3\n", r"nothing was gained: .* Trials and folding cost an estimated 9.00 s.*"),
    (entry(1, 1e5, why=BOUND), r"nothing was gained: OMP_WAIT_POLICY.* asks for active waiting\..*"),
    (entry(1, 1e-3), r"nothing was gained: the regions took only 0% of the run\."),
    (entry(1, 1e5, 9, 0, 1, CARRY, PINNED), r"the time saved is unknown: 100 s of .* because --cores .*"),
    (entry(1, 1e5, 9, 0, 1, CARRY, CONTENTION) + f"unknown {UNKNOWN_CONTENTION} 1e5\n",
     r".* unknown: .* competed .*"),
    (FOLDED + f"saved 5e4\nunknown {UNKNOWN_CONTENTION} 2e4\n", r"saved an estimated 50.0 s.* But 20.0 s of .*"),
], ids=["saved", "scales", "lost", "active", "serial", "forced", "contention", "partly"])
def test_the_summary_ends_with_the_time_saved(stats, pattern):
    assert re.fullmatch(pattern, last_message(summary_of(stats)))


def test_the_savings_of_several_processes_are_called_a_sum():
    assert "200 s, summed over processes, against" in last_message(summary_of(*[FOLDED + "saved 1e5\n"] * 2))


def test_a_fixed_setting_is_advised_only_if_it_suits_all_regions():
    short = FOLDED + "saved 1e5\nfixed 1 0.5\nfixed 2 0.6\n"
    assert ("OMP_NUM_THREADS=1 would save an estimated 100 s without regul. It may change results"
            in unwrapped(summary_of(short)))
    assert "OMP_NUM_THREADS=2 " in summary_of(short + SCALING + "fixed 1 2\nfixed 2 1.1\n")
    assert "OMP_NUM_THREADS" not in summary_of(short + SCALING + "fixed 1 3.9\nfixed 2 2\n")
    assert "OMP_NUM_THREADS" not in summary_of(short + entry(3, 1e5)), "a region without trials may scale"


def test_json_has_every_region_and_the_estimate():
    stats = FOLDED + "saved 1e5\nfixed 1 0.5\n" + "".join(entry(9 + i, 1) + "because x\n" for i in range(20))
    result = summary_of(stats, read=summary_json)
    assert (result["format"], len(result["regions"]), result["jobs"]) == ("regul summary", 21, [])
    first, last = result["regions"][0], result["regions"][-1]
    assert (first["way"], first["reason"], first["speedup"], first["not_carried"]) == ("carry", "faster", 0.5, None)
    assert (last["reason"], last["speedup"], last["not_carried"]) == ("unjudged", None, "x")
    assert result["estimate"]["saved_seconds"] == 100 and result["estimate"]["best_fixed"]["threads"] == 1
    empty = summary_json("--quiet", "true")
    assert empty["estimate"] is None and "nothing was regulated" in empty["notes"][0]


@needs_two_cpus
def test_a_recorded_run_keeps_its_estimate(tmp_path):
    estimate = summary_json("--cores", 1, "--out", tmp_path / "run", build("short_regions.c"))["estimate"]
    assert estimate["saved_seconds"] is None and estimate["unknown_seconds"] > 0
    report = json.loads(run([REGUL, "report", "--json", tmp_path / "run"]).stdout)
    assert report["ranks"][0]["estimate"]["text"] == estimate["text"]


def test_names_and_notes_stay_text():
    note = "note carry is ruled out: " + "a long reason \033[31m" * 8 + "\n"
    text = summary_of(entry(1, 1, object="/x/\033[2J" + "é" * 100) + note, note, "note another\n")
    assert "\033" not in text and re.search(r"^\?\[2Jé+\.\.\.é+\+0x1$", text, re.M)
    assert text.count("note: carry is ruled out") == 1 and "note: another" in text


@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_a_region_is_named_by_function_and_line(family):
    program = build("named_region.cpp", family)
    line = int(run([program]).stdout)
    assert f"\nphysics::Grid::relax at named_region.cpp:{line} (named_region+0x" in summary(program)


def test_a_fortran_region_is_named_with_its_module():
    assert "\nphysics::relax at named_region.f90:7 (" in summary(build("named_region.f90"))


def test_a_stripped_region_is_named_by_offset_and_no_server_is_asked(tmp_path):
    program = shutil.copy(build("named_region.cpp", "gcc", "-no-pie"), tmp_path)
    offset = int(re.search(r"^(\w+) t .*_omp_fn", run(["nm", program]).stdout, re.M)[1], 16)
    run(["strip", "--strip-debug", program])
    assert f"\nphysics::Grid::relax (named_region+{offset:#x})\n" in summary(program)
    run(["strip", program])
    with socket.create_server(("127.0.0.1", 0)) as server:
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}", "DEBUGINFOD_TIMEOUT": 1}
        assert f"\nnamed_region+{offset:#x}\n" in summary(program, env=env)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("family", ["gcc", "clang"])
@pytest.mark.parametrize("stack", ["main", "thread", "coroutine"])
def test_a_stripped_region_is_named_by_its_nearest_exported_caller(family, stack):
    stripped = library("stripped_library.c", family, "-s")
    text = summary(build("stripped_user.c", family, stripped), stack)
    lead = r"stripped_library\+" if stack == "coroutine" else r"called from solve \(stripped_library\+"
    assert re.search(f"^{lead}0x", text, re.M), text


def test_a_program_that_is_killed_still_gets_its_summary():
    done = run([REGUL, "run", "sh", "-c", '"$0"; "$0"; kill -KILL $$', build("named_region.cpp")])
    assert done.returncode == -9 and "1 region in 2 processes" in done.stderr


def test_a_program_without_regions_is_explained():
    assert "nothing was regulated: true started no OpenMP parallel region" in unwrapped(summary("true"))


def test_a_static_program_is_explained():
    program = build("named_region.cpp", "gcc", "-static")
    text = summary(program.name, env={"PATH": f"/bin:{program.parent}"})
    assert "nothing was regulated: named_region is linked statically" in unwrapped(text)


def test_a_setuid_program_is_explained(tmp_path):
    if os.getuid() != 0 or os.statvfs(tmp_path).f_flag & os.ST_NOSUID:
        pytest.skip("making a setuid program needs root, and a file system that allows it")
    if "NoNewPrivs:\t1" in open("/proc/self/status").read():
        pytest.skip("no_new_privs is set, so the setuid bit has no effect")
    program = shutil.copy(build("named_region.cpp"), tmp_path)
    os.chown(program, 65534, -1)
    os.chmod(program, 0o4755)
    assert "nothing was regulated: named_region is setuid" in unwrapped(summary(program))


@needs_two_cpus
def test_a_call_that_never_ends_is_counted():
    done = run([REGUL, "run", "--cores", 1, build("planted/openmp.c", "gcc", "-O0"), "unfinished"])
    assert re.search(r" 1 +0\.[2-9]\d s .* 1 of \d+ .*set by --cores", done.stderr), done.stderr


@needs_two_cpus
def test_bound_threads_count_all_their_cores():
    text = summary(build("named_region.cpp"), env={"OMP_PROC_BIND": "true", "OMP_NUM_THREADS": 2})
    assert " 2 of 2 " in text and "on 1 usable core" not in text


@needs_two_cpus
@pytest.mark.alone
def test_calls_of_two_sizes_are_told_apart():
    """Stalls can spoil the few trials of the large calls, so it retries."""
    assert any("varies with the call" in summary("--no-remember", build("two_sizes.c"), env=load(1)) for _ in range(5))
