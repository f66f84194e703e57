"""regul takes no memory, thread or descriptor that a program needs."""

import contextlib
import json
import os
import tempfile
from pathlib import Path

import pytest
from folding import (MODES, TIMEOUT, check_case, check_folded, each_family, each_mode, library, needs_two_cpus,
                     preloaded, run_regulated)
from support import LIBRARY, REGUL, build, run, wait_until

pytestmark = needs_two_cpus

FEW = {"QUICK_CALLS": 200, "KMP_BLOCKTIME": 1}
TWO_CARRIERS = {"REGUL_CORES": 2, "REGUL_FOLD": "carry"}
WAYS = {**{mode: MODES[mode] for mode in ("regulated", "turns", "carry")}, "two carriers": TWO_CARRIERS}
MIB = 1024  # in KiB
WORKERS, ADDED_STACK = 15, 32  # of footprint.c's large team, and what each gets for its carried share

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="taking an unused user id needs root")


def footprint(env, *words, launcher=()):
    done = run([*launcher, build("limits/footprint.c"), *words], {**FEW, **env}, TIMEOUT)
    if done.returncode == 77:
        pytest.skip("ulimit -l is too low for mlockall")
    assert (done.returncode, done.stderr) == (0, "")
    return [int(line) for line in done.stdout.split()]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("words", [[], ["lock"]], ids=["unlocked", "locked"])
def test_memory_that_counts_towards_limits(words, way, tmp_path):
    regulated = footprint({"LD_PRELOAD": LIBRARY, "REGUL_LEDGER": tmp_path, **WAYS[way]}, *words)
    for with_regul, without in zip(regulated, footprint({}, *words), strict=True):
        assert with_regul - without < 2 * MIB + WORKERS * ADDED_STACK


@pytest.mark.parametrize("limit", ["as", "data"])
def test_recording_takes_a_small_part_of_a_limit(limit, tmp_path):
    launcher = ["prlimit", f"--{limit}={400 << 20}"]
    recorded = footprint(preloaded("turns", REGUL_OUT=tmp_path / "run"), launcher=launcher)
    assert recorded[0] - footprint({})[0] < 20 * MIB and any(tmp_path.glob("run/parts/*/live"))


@pytest.mark.parametrize("limit", ["as", "data"])
def test_start_near_a_memory_limit(limit):
    command = ["prlimit", f"--{limit}={15 << 20}", build("hosts/plain.c")]
    calls = run_regulated(command, "carry", OMP_NUM_THREADS=2, OMP_STACKSIZE="1M", **FEW)
    assert calls.total == 0 and "near its limit on memory" in calls.notes[0], calls


@contextlib.contextmanager
def pids_cgroup():
    """Yields a new cgroup, and the words that start a command in it."""
    parents = [path for path in map(Path, ["/sys/fs/cgroup/pids", "/sys/fs/cgroup"])
               if os.access(path / "cgroup.procs", os.W_OK)]
    folder = Path(tempfile.mkdtemp(prefix="regul-test-", dir=parents[0])) if parents else None
    try:
        if not folder or not (folder / "pids.max").exists():
            pytest.skip("this user has no writable cgroup with pids.max")
        yield folder, ["sh", "-c", 'echo $$ >"$0" && exec "$@"', folder / "cgroup.procs"]
    finally:
        if folder:
            wait_until(lambda: not (folder / "cgroup.procs").read_text())
            folder.rmdir()


def check_exact_tasks(launcher, task, family, way, **env):
    calls = run_regulated([*launcher, build("limits/exact_tasks.c", family), task], "regulated", **WAYS[way], **FEW,
                          **env)
    assert calls.total > 200 and "regul stood down" in calls.notes[0], calls


@needs_root
@each_family
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("task", ["team", "thread", "fork", "spawn"])
def test_threads_are_given_back_at_ulimit_u(task, way, family):
    check_exact_tasks([], task, family, way)


@pytest.mark.parametrize("way", ["turns", "two carriers"])
@pytest.mark.parametrize("task", ["team", "thread", "fork", "spawn"])
def test_threads_are_given_back_at_pids_max(task, way):
    with pids_cgroup() as (folder, launcher):
        check_exact_tasks(launcher, task, "gcc", way, PIDS_MAX=folder / "pids.max")


def test_start_near_pids_max():
    with pids_cgroup() as (folder, launcher):
        command = [*launcher, build("hosts/plain.c")]
        (folder / "pids.max").write_text("3")
        assert "near its limit on threads" in run_regulated(command, "carry", OMP_NUM_THREADS=3, **FEW).notes[0]
        (folder / "pids.max").write_text("2000")
        check_folded(run_regulated(command, "carry", OMP_NUM_THREADS=3, **FEW), "carry", carried=True)


def test_regul_run_takes_no_task_near_pids_max():
    with pids_cgroup() as (folder, launcher):
        (folder / "pids.max").write_text("3")
        done = run([*launcher, REGUL, "run", "--", build("hosts/plain.c")], {"OMP_NUM_THREADS": 3, **FEW})
    assert (done.returncode, done.stdout) == (0, "ok\n") and "pids.max" in done.stderr, done.stderr


def test_regul_run_keeps_its_json_near_pids_max():
    with pids_cgroup() as (folder, launcher):
        (folder / "pids.max").write_text("8")
        done = run([*launcher, REGUL, "run", "--json", "--", build("hosts/plain.c")], {"OMP_NUM_THREADS": 3, **FEW})
    assert done.stdout == "ok\n" and "near its limit on threads" in json.loads(done.stderr)["notes"][0], done.stderr


@pytest.mark.parametrize("mode", ["turns", "carry"])
def test_check_of_the_limits_in_a_signal_handler(mode):
    program = build("hosts/fork_in_handler.c", "gcc", "-Wl,-z,now")
    check_folded(run_regulated([program], mode, OMP_NUM_THREADS=2, **FEW), mode)


def refusing(allowed):
    return {"LD_PRELOAD": f"{library('limits/refused_threads.c', openmp=False)}:{LIBRARY}", "ALLOWED_THREADS": allowed}


@pytest.mark.parametrize("policy", ["active", "passive"])
@pytest.mark.parametrize("source", ["hosts/plain.c", "hosts/many_starters.c"], ids=["one", "many"])
def test_nothing_is_folded_without_the_monitor(source, policy):
    """That holds for a master that comes while another is still trying to start the monitor, too."""
    calls = run_regulated([build(source)], "carry", "ok\n0 left\n", OMP_NUM_THREADS=2, OMP_WAIT_POLICY=policy,
                          QUICK_CALLS=5, **refusing(0))
    assert calls.total > 0 and calls.folded == 0 and "could not start a thread" in calls.notes[0], calls


@each_mode
def test_low_limit_on_open_files(mode):
    command = ["prlimit", "--nofile=256", build("limits/all_descriptors.c")]
    calls = run_regulated(command, mode, OMP_NUM_THREADS=3, **FEW)
    check_folded(calls, mode, carried=True)
    assert "ulimit -n" in calls.notes[0]


@each_mode
def test_large_thread_local_data(mode):
    check_case([build("limits/large_tls.c")], mode, carried=True)


def test_no_room_for_pending_signals():
    """regul moves a share that has caused a fault with a signal, which then arrives without its details."""
    command = ["prlimit", "--sigpending=0", build("thread/signals.c"), "fault_on_signal_stack"]
    check_folded(run_regulated(command, "carry", OMP_NUM_THREADS=3, **FEW), "carry", carried=True)


def test_small_main_stack():
    calls = run_regulated(["prlimit", "--stack=40000", build("hosts/plain.c")], "turns", OMP_NUM_THREADS=2, **FEW)
    assert calls.total == 0


def test_standing_down_on_a_worker_reserves_no_arena():
    calls = run_regulated([build("limits/worker_without_arena.c")], "carry", **TWO_CARRIERS)
    assert calls.carry > 0 and "stood down" in calls.notes[0], calls
