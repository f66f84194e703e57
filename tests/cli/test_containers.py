"""--fit, and limits that change while a program runs."""

import contextlib
import json
import os
import subprocess
import time
from pathlib import Path

import pytest
from folding import each_family
from support import LIBRARY, REGUL, SLOWDOWN, build, run, started, wait_until

CPUS = sorted(os.sched_getaffinity(0))
ALLOTTED_ONE = {"SLURM_CPUS_ON_NODE": 1}
POOLS = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"]


def program(family="gcc"):
    return build("hosts/follows_limits.c", family)


def sizes(*words, **env):
    variables = dict(line.split("=", 1) for line in run([*words, "env"], env).stdout.splitlines() if "=" in line)
    return [variables.get(name) for name in POOLS]


@contextlib.contextmanager
def cgroup(controller):
    """Yields a new cgroup of whichever version has the controller, and a prefix that runs a command there."""
    old = Path("/sys/fs/cgroup", controller)
    group = (old if (old / "tasks").exists() else old.parent) / f"regul-test-{os.getpid()}"
    try:
        if group.parent != old:
            (group.parent / "cgroup.subtree_control").write_text(f"+{controller}")
        group.mkdir()
    except OSError:
        pytest.skip("this user cannot make a cgroup")
    try:
        yield group, ["sh", "-c", 'echo $$ > "$0" && exec "$@"', group / "cgroup.procs"]
    finally:
        wait_until(lambda: not (group / "cgroup.procs").read_text())
        group.rmdir()


def set_quota(group, cpus):
    old = group / "cpu.cfs_quota_us"
    (old if old.exists() else group / "cpu.max").write_text(str(cpus * 100000))


def set_cpus(group, cpus):
    if (group / "tasks").exists():
        (group / "cpuset.mems").write_text((group.parent / "cpuset.mems").read_text())
    (group / "cpuset.cpus").write_text(",".join(map(str, cpus)))


def test_fit_sets_the_team_and_the_pools():
    assert sizes(REGUL, "run", "--fit", **ALLOTTED_ONE) == ["1"] * 4


def test_fit_keeps_what_the_user_states():
    assert sizes(REGUL, "run", "--fit", OMP_NUM_THREADS=3, **ALLOTTED_ONE) == ["3", None, None, None]
    assert sizes(REGUL, "run", "--fit", MKL_NUM_THREADS=3, GOTO_NUM_THREADS=3, **ALLOTTED_ONE) == ["1", None, "3", "1"]


def test_nothing_is_set_without_fit_or_without_a_limit():
    assert sizes(REGUL, "run", **ALLOTTED_ONE) == sizes(REGUL, "run", "--fit") == [None] * 4


@each_family
@pytest.mark.parametrize("by", ["variable", "configuration"])
def test_the_preloaded_library_fits_before_the_runtime_starts(family, by):
    env = {"LD_PRELOAD": LIBRARY, **ALLOTTED_ONE}
    assert run([program(family)], env, input="").stdout == f"{len(CPUS)}\n"
    if by == "variable":
        env["REGUL_FIT"] = 1
    else:
        env["XDG_CONFIG_HOME"] = folder = Path(os.environ["HOME"], "config")
        (folder / "regul").mkdir(parents=True)
        (folder / "regul/regul.conf").write_text("[run]\nfit = yes\n")
    assert run([program(family)], env, input="").stdout == "1\n"


def test_fit_follows_the_quota_of_an_ancestor_and_the_summary_advises_it():
    with cgroup("cpu") as (group, prefix):
        set_quota(group, 1)
        (inner := group / "inner").mkdir()
        try:
            inside = [*prefix[:-1], inner / "cgroup.procs", REGUL, "run", "--json"]
            fitted, plain = run([*inside, "--fit", program()], input=""), run([*inside, program()], input="")
        finally:
            inner.rmdir()
    assert (fitted.stdout, json.loads(fitted.stderr)["fit_advice"]) == ("1\n", None)
    assert plain.stdout == f"{len(CPUS)}\n" and "--fit would" in json.loads(plain.stderr)["fit_advice"]


@contextlib.contextmanager
def running(*words):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with started([*words, program()], {"OMP_NUM_THREADS": 2}, text=True, **pipes) as process:
        process.stdout.readline()
        ask_cpus(process)
        yield process


def ask_cpus(process):
    process.stdin.write("\n")
    process.stdin.flush()
    return int(process.stdout.readline())


def usable_cores_after_a_second(process):
    time.sleep(SLOWDOWN)
    return json.loads(process.communicate(timeout=30)[1])["usable_cores"]


@pytest.mark.parametrize("before, after", [(2, 1), (1, 2)])
def test_a_changed_quota_is_followed(before, after):
    with cgroup("cpu") as (group, prefix):
        set_quota(group, before)
        with running(*prefix, REGUL, "run", "--json") as process:
            set_quota(group, after)
            assert usable_cores_after_a_second(process) == after


@pytest.mark.parametrize("before, after", [(2, 1), (1, 2)])
def test_a_changed_cpuset_is_followed(before, after):
    with cgroup("cpuset") as (group, prefix):
        set_cpus(group, CPUS[:before])
        with running(*prefix, REGUL, "run", "--json") as process:
            time.sleep(0.1)
            set_cpus(group, CPUS[:after])
            assert usable_cores_after_a_second(process) == after


def test_threads_that_were_pinned_get_all_of_a_cpuset_that_shrinks_and_grows():
    with cgroup("cpuset") as (group, prefix):
        set_cpus(group, CPUS[:2])
        with running(*prefix, REGUL, "run", "--cores", 1, "--fold", "turns") as process:
            for cpus in (CPUS[:1], CPUS[:2], CPUS[1:2], CPUS[:2]):
                time.sleep(0.4)
                set_cpus(group, cpus)
                wait_until(lambda: ask_cpus(process) == len(cpus))
            process.communicate(timeout=30)
