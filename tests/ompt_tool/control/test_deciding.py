"""regul's decisions in real programs. It is shown a made-up load, so that other tests do not affect them."""

import os
import re
from pathlib import Path

import pytest
from folding import count_calls, each_family, load, needs_traps, needs_two_cpus
from support import LIBRARY, REGUL, build, run

pytestmark = needs_two_cpus
NAPS = 60
BUSY = "while :; do :; done"


def regulate(command, *options, runnable=1, **env):
    done = run([REGUL, "run", *options, "--", *command], {**load(runnable), **env})
    assert done.returncode == 0, done.stderr
    return done


def empty_calls(calls, family="gcc", **env):
    stats_folder = Path(os.environ["HOME"], f"stats-{len(os.listdir(os.environ['HOME']))}")
    stats_folder.mkdir()
    idle = load(1)
    done = run([build("../../bench/programs/empty.c", family), calls],
               {**idle, "LD_PRELOAD": f"{idle['LD_PRELOAD']} {LIBRARY}", "REGUL_LEDGER": stats_folder, **env})
    assert (done.returncode, done.stderr) == (0, "")
    counted = count_calls(stats_folder)
    assert counted.total == calls
    return counted


def cache_file():
    return Path(os.environ["HOME"], ".cache/regul/decisions-1")


def learns():
    """Whether a long run caches a decision that folds a run of two calls. Stalls can spoil trials, so it retries."""
    return any(empty_calls(400000) and empty_calls(2).folded == 2 for _ in range(10))


@each_family
def test_a_poor_region_is_folded(family):
    assert empty_calls(1000000, family).carry > 500000


@needs_traps
@each_family
def test_short_calls_that_keep_their_cores_get_reguls_fork(family):
    assert empty_calls(100000, family, REGUL_CORES=2).carry > 1000


@pytest.mark.alone  # a team that spins beside another test needs a time slice for each call
@pytest.mark.parametrize("variable, value", [("REGUL_FOLD", "turns"), ("REGUL_SHRINK", 1),
                                             ("OMP_WAIT_POLICY", "active"), ("OMP_WAIT_POLICY", "passive")])
def test_settings_that_keep_the_runtimes_fork(variable, value):
    assert empty_calls(10000, REGUL_CORES=2, **{variable: value}).folded == 0


def test_libomp_spins_again_after_a_team_within_an_inactive_region():
    done = regulate([build("control/inactive_outer.c", "clang")], "--cores", "1", "--fold", "turns")
    assert done.stdout == "200 200 200\n"


def test_observing_folds_nothing():
    assert empty_calls(3000, REGUL_OBSERVE=1).folded == 0


@pytest.mark.parametrize("options, gives_way", [
    ([], False), (["--fill", BUSY, "--min-gain", "0.1"], False),
    (["--fill", BUSY, "--min-gain", "0.9"], True),
    (["--fill", BUSY, "--min-gain", "0.9", "--max-slowdown", "1"], False)])
def test_a_core_of_low_gain_is_given_only_to_a_job_and_within_the_slowdown(options, gives_way):
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    done = run(["taskset", "-c", cpus, REGUL, "run", "--shrink", "--fill-end", "kill", *options, "--",
                build("control/naps.c"), NAPS], {**load(1), "OMP_WAIT_POLICY": "passive"})
    assert done.returncode == 0 and (int(done.stdout) > NAPS / 3) == gives_way, done.stderr


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < os.cpu_count(),
                    reason="the count of runnable threads is used only by a program that has all of the machine's CPUs")
class TestUnderContention:
    @each_family
    def test_short_calls_give_way(self, family):
        done = regulate([build("../../bench/programs/empty.c", family), 20000], runnable=4000)
        assert re.search(r"1 of 2 +carry: others want the cores", done.stderr), done.stderr

    @each_family
    def test_one_long_call_gives_way_at_its_barriers(self, family):
        program = build("../../bench/programs/one_region.c", family, "-DSTEPS=10000")
        done = regulate([program], runnable=4000)
        assert done.stdout == run([program], {"OMP_NUM_THREADS": 1}).stdout
        assert re.search(r"^ +1 .* 1 of 2 +turns: ", done.stderr, re.M), done.stderr


def test_decisions_are_cached_for_that_build_and_team_unless_the_user_says_no():
    assert empty_calls(2).folded == 0
    assert learns()
    assert empty_calls(2, "clang").folded == 0
    assert empty_calls(2, OMP_NUM_THREADS=3).folded == 0
    assert empty_calls(2, REGUL_REMEMBER=0).folded == 0
    cache_file().unlink()
    empty_calls(400000, REGUL_REMEMBER=0)
    assert not cache_file().exists()


def test_a_damaged_cache_costs_only_new_trials():
    assert learns()
    whole = cache_file().read_bytes()
    for damaged in (whole[:-1], whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:], b"\xff" * len(whole)):
        cache_file().write_bytes(damaged)
        assert empty_calls(2).folded == 0
    assert learns()


@pytest.mark.parametrize("make", [Path.mkdir, os.mkfifo, lambda path: path.symlink_to("other")],
                         ids=["folder", "fifo", "link"])
def test_a_cache_that_is_no_regular_file_is_left_alone(make):
    cache_file().parent.mkdir(parents=True)
    make(cache_file())
    assert empty_calls(400000).folded > 0
    assert os.listdir(cache_file().parent) == [cache_file().name]
