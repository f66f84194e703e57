"""regul's commands beside profilers, allocators and debuggers. The tool is started outside regul, or by it."""

import re
import shlex
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

import pytest
from daemons import leave_nothing  # noqa: F401
from folding import library, needs_two_cpus
from memory_support import needs_perf, perf_is_refused
from support import REGUL, SANITIZED, build, run

pytestmark = pytest.mark.skipif(SANITIZED, reason="the sanitizers do not work beside these tools")
CALLS = 200
RESULT = f"{594 * CALLS}\n"
TEAM = {"OMP_NUM_THREADS": 3, "OMP_WAIT_POLICY": "passive"}


@dataclass
class Tool:
    needs: str  # a program or a library
    words: str
    saw_program: Callable  # from its files, and the standard output and error


def preload(name, settings):
    """Adds to LD_PRELOAD, since replacing it inside regul would leave the program unregulated."""
    return "sh -c " + shlex.quote(f'{settings} LD_PRELOAD={name}:$LD_PRELOAD exec "$@"') + " sh"


def is_programs_profile(path):
    """A profile ends with the process's memory map."""
    content = Path(path).read_bytes()
    return b"/short_regions\n" in content and b"/regul\n" not in content and b"/reguld\n" not in content


def heaptrack_saw_program(_):
    [path] = Path().glob("heap.*")
    return "short_regions" in run(["heaptrack_print", path]).stdout.partition("Debuggee command was:")[2].split()[0]


TOOLS = {
    "cpu-profiler": Tool("libprofiler.so.0", preload("libprofiler.so.0", "CPUPROFILE=cpu CPUPROFILE_FREQUENCY=1000"),
                         lambda said: is_programs_profile("cpu") and said.count("PROFILE:") == 1),
    "heap-profiler": Tool("libtcmalloc.so.4", preload("libtcmalloc.so.4", "HEAPPROFILE=heap"),
                          lambda said: is_programs_profile("heap.0001.heap") and said.count("Dumping heap") == 1),
    "tcmalloc": Tool("libtcmalloc_minimal.so.4", preload("libtcmalloc_minimal.so.4", "MALLOCSTATS=1"),
                     lambda said: "Bytes in use by application" in said),
    "jemalloc": Tool("libjemalloc.so.2",
                     preload("libjemalloc.so.2", "MALLOC_CONF=background_thread:true,stats_print:true"),
                     lambda said: "End jemalloc statistics" in said),
    "heaptrack": Tool("heaptrack", "heaptrack -o heap", heaptrack_saw_program),
    "perf-record": Tool("perf", "perf record -q -B -N --no-bpf-event -e page-faults:u -c 1 -o samples --",
                        lambda _: "short_regions" in run(["perf", "script", "-i", "samples", "-F", "comm"]).stdout),
    "perf-stat": Tool("perf", "perf stat -e page-faults:u -x , -o counts --",
                      lambda _: re.search(r"^[1-9]\d*,,page-faults", Path("counts").read_text(), re.M)),
    "strace": Tool("strace", "strace -f -o calls", lambda _: f'write(1, "{RESULT[:-1]}' in Path("calls").read_text()),
    "gdb": Tool("gdb", "gdb -nx -batch -readnever -return-child-result -ex run --args",
                lambda said: "exited normally" in said),
    "valgrind": Tool("valgrind", "valgrind --read-inline-info=no", lambda said: "ERROR SUMMARY: 0 errors" in said),
}
PRELOADED = ["cpu-profiler", "heap-profiler", "tcmalloc", "jemalloc", "heaptrack"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def words_of(name):
    tool = TOOLS[name]
    if not (shutil.which(tool.needs) or f"\t{tool.needs} " in run(["/sbin/ldconfig", "-p"]).stdout):
        pytest.skip(f"{tool.needs} is not installed")
    if tool.needs == "perf" and perf_is_refused():
        pytest.skip("this machine does not allow perf_event_open")
    return shlex.split(tool.words)


def program():
    return [build("short_regions.c"), CALLS]


def run_beside(name, place, *command):
    tool, regul = words_of(name), [REGUL, *command, "--"]
    done = run([*(tool + regul if place == "outside" else regul + tool), *program()], TEAM)
    said = done.stdout + done.stderr
    assert done.returncode == 0 and RESULT in done.stdout, said
    assert TOOLS[name].saw_program(said), said
    return said


@needs_two_cpus
@pytest.mark.parametrize("fold", ["turns", "carry"])
@pytest.mark.parametrize("place", ["outside", "inside"])
@pytest.mark.parametrize("name", TOOLS)
def test_a_folded_run(name, place, fold):
    way = "turns" if (name, place) == ("valgrind", "inside") else fold
    assert f"{way}: set by --cores" in run_beside(name, place, "run", "--cores", 1, "--fold", fold)


@pytest.mark.parametrize("name", [*PRELOADED, "strace"])
def test_a_traced_run_and_its_report(name):
    run_beside(name, "outside", "run", "--out", "run", "--trace")
    done = run([*words_of(name), REGUL, "report", "run"])
    assert done.returncode == 0 and f"short_regions {CALLS}:" in done.stdout, done.stderr


def test_a_recorded_program_under_valgrind():
    run_beside("valgrind", "inside", "run", "--cores", 1, "--fold", "carry", "--out", "run", "--trace")


@pytest.mark.parametrize("name", PRELOADED)
def test_fill_jobs_leave_the_programs_profile_alone(name):
    assert "job ran" in run_beside(name, "outside", "run", "--fill", "/bin/echo job ran")


@needs_perf
@pytest.mark.parametrize("name", [*PRELOADED, "perf-record"])
def test_sampling_memory(name):
    assert "First touches" in run_beside(name, "outside", "mem", "--faults")


@needs_perf
@pytest.mark.parametrize("name", ["cpu-profiler", "heaptrack", "perf-stat", "gdb", "valgrind"])
def test_recording_counters(name):
    assert "recorded short_regions" in run_beside(name, "outside", "record", "-e", "page-faults")


@pytest.mark.parametrize("name", ["cpu-profiler", "heap-profiler", "jemalloc"])
def test_a_submitted_job_gets_the_tool(name):
    """The command also starts the daemon."""
    done = run([*words_of(name), REGUL, "submit", "--", *program()], TEAM)
    job = done.stdout.strip()
    assert done.returncode == run([REGUL, "wait", job]).returncode == 0, done.stderr
    said = run([REGUL, "log", job]).stdout
    assert RESULT in said and TOOLS[name].saw_program(said + done.stderr), said


@pytest.mark.parametrize("command", ["run", pytest.param("record", marks=needs_perf)])
def test_a_tool_in_reguls_own_process_keeps_its_descriptor_and_its_signals(command):
    env = {"LD_PRELOAD": library("neighbours/resident_tool.c", openmp=False)}
    assert run([REGUL, command, "sleep", 0.1], env).returncode == 0 and not Path("log").exists()
    done = run([REGUL, command, "sleep", 0.1], {**env, "REGUL_PRELOAD_SELF": 1})
    assert done.returncode == 0 and Path("log").read_text() == "written\n", done.stderr


def test_an_inherited_alarm_is_the_programs():
    def set_alarm():
        signal.setitimer(signal.ITIMER_REAL, 0.5)

    done = run([REGUL, "run", "--quiet", "sleep", 50], {"LD_PRELOAD": "libm.so.6"}, preexec_fn=set_alarm)
    assert done.returncode == -signal.SIGALRM


@needs_perf
def test_the_program_gets_the_environment_as_it_was():
    env = {"LD_PRELOAD": "libm.so.6 libdl.so.2"}
    assert run([REGUL, "record", "env"], env).stdout == run(["env"], env).stdout
