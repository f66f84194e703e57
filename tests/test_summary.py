"""The summary of regul run: from ledgers with known figures, and from real programs."""

import os
import re
import shutil
import socket

import pytest
from folding import load, needs_two_cpus
from support import REGUL, ROOT, build, run

PARALLEL, TURNS, CARRY = 0, 1, 2
UNJUDGED, SCALES, FASTER, LOW_GAIN = 0, 1, 2, 3
MODEL, PROBE = 1, 2


def summary(*command, **options):
    done = run([REGUL, "run", *command], **options)
    assert done.returncode == 0, done.stderr
    assert max(map(len, done.stderr.splitlines())) <= 80
    return done.stderr


def flowing(text):
    return " ".join(text.split())


def entry(offset, ms, calls=1, speedup=0, cores=4, way=PARALLEL, why=UNJUDGED, by=PROBE,
          object="/gone/solver"):
    return f"{offset} {calls} {ms} {speedup} {cores} {way} {why} {by} {object}\n"


def summary_of(*ledgers):
    """Each ledger is written by a process of its own."""
    sources = (f"{ROOT}/libregul/ledger.c", f"{ROOT}/libregul/util.c")
    writer = build("ledger_writer.c", "gcc", *sources, openmp=False)
    return summary("sh", "-c", 'for text; do printf %s "$text" | "$0"; done', writer, *ledgers)


def test_entries_merge_across_threads_and_processes_and_the_worst_is_first():
    text = summary_of(
        entry(0x10, 3000, 7, 3.9, why=SCALES, by=MODEL) + entry(0x20, 100, 5, 2, 2, TURNS, LOW_GAIN)
        + entry(0x20, 700, 10, 0.5, 1, CARRY, FASTER),
        entry(0x20, 200, 1, 2, 2, TURNS, LOW_GAIN) + entry(0x20, 4, object="/gone/other"))
    lines = [flowing(line) for line in text.splitlines()]
    assert re.fullmatch(r"regul: 3 regions in 2 processes took 4.00 s in a run of .*", lines[0])
    assert lines[-7:] == [
        "solver+0x20", "16 1.00 s 0.50 measured 1 of 4 carry: no slower when folded",
        "solver+0x10", "7 3.00 s 3.90 predicted 4 of 4 every core pays",
        "other+0x20", "1 4.00 ms unknown 4 of 4 no clear verdict yet",
        "regul: freed 2.70 core-seconds."]


def test_the_rest_are_counted():
    text = summary_of("".join(entry(offset, offset) for offset in range(1, 1001)))
    assert re.findall(r"solver\+0x(\w+)", text) == [f"{offset:x}" for offset in range(1000, 990, -1)]
    assert f"and 990 more regions, which took {990 * 991 / 2000:.2f} s" in text


def test_every_reason_and_extreme_figure_fits():
    for why in range(0, 12, 6):
        text = summary_of("".join(entry(i, 1e10, 1e15, 1000, 1, 3, why + i, MODEL) for i in range(6)))
        assert text.count("predicted") == 6 and "(null)" not in text


def test_names_and_notes_stay_text():
    note = "note carry is barred: " + "a long reason \033[31m" * 8 + "\n"
    text = summary_of(entry(1, 1, object="/x/\033[2J" + "é" * 100) + note, note, "note another\n")
    assert "\033" not in text and re.search(r"^\?\[2Jé+\.\.\.é+\+0x1$", text, re.M)
    assert text.count("note: carry is barred") == 1 and "note: another" in text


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


def test_a_program_that_is_killed_still_gets_its_summary():
    done = run([REGUL, "run", "sh", "-c", '"$0"; "$0"; kill -KILL $$', build("named_region.cpp")])
    assert done.returncode == -9 and "1 region in 2 processes" in done.stderr


def test_a_program_without_regions_is_explained():
    assert "nothing was regulated: true started no OpenMP parallel region" in flowing(summary("true"))


def test_a_static_program_is_explained():
    program = build("named_region.cpp", "gcc", "-static")
    text = summary(program.name, env={"PATH": f"/bin:{program.parent}"})
    assert "nothing was regulated: named_region is linked statically" in flowing(text)


def test_a_setuid_program_is_explained(tmp_path):
    if os.getuid() != 0 or os.statvfs(tmp_path).f_flag & os.ST_NOSUID:
        pytest.skip("making a setuid program needs root, and a file system that allows it")
    if "NoNewPrivs:\t1" in open("/proc/self/status").read():
        pytest.skip("no_new_privs is set, so the setuid bit has no effect")
    program = shutil.copy(build("named_region.cpp"), tmp_path)
    os.chown(program, 65534, -1)
    os.chmod(program, 0o4755)
    assert "nothing was regulated: named_region is setuid" in flowing(summary(program))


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
    assert "varies with the call" in summary(build("two_sizes.c"), env=load(1))
