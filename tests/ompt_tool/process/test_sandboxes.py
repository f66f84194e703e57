"""No seccomp filter kills a program for a system call of regul's."""

import json
import os
import re
from pathlib import Path

import pytest
from folding import (TIMEOUT, check_folded, each_family, each_mode, library, needs_traps, needs_two_cpus, preloaded,
                     run_regulated)
from support import REGUL, REGULD, build, run, started, wait_until
from surrounded import system_calls as system_call_numbers

pytestmark = needs_two_cpus

STOOD_DOWN = "regul stood down, because the program installed a seccomp filter."
SETTINGS = {"OMP_NUM_THREADS": 3, "QUICK_CALLS": 200, "KMP_BLOCKTIME": 1}
UNUSED_CALL = 1000  # the number of no system call


def sandboxed(where, how, family="gcc"):
    return [build("sandbox/sandboxed.c", family), where, how]


def with_filter(action, number):
    return [build("sandbox/with_filter.c", openmp=False), action, number]


@each_mode
@each_family
@pytest.mark.parametrize("where", ["serial", "master", "worker", "bystander"])
def test_filter_that_the_program_installs(where, family, mode):
    for how in ("prctl", "seccomp"):
        calls = run_regulated(sandboxed(where, how, family), mode, **SETTINGS)
        check_folded(calls, mode, carried=True)
        assert calls.notes[0].startswith(STOOD_DOWN), calls


@pytest.mark.parametrize("where", ["serial", "worker", "bystander"])
def test_filter_while_workers_carry(where):
    calls = run_regulated(sandboxed(where, "seccomp"), "carry", REGUL_CORES=2, **SETTINGS)
    check_folded(calls, "carry", carried=True)


@needs_traps
def test_filter_while_a_share_is_carried_elsewhere():
    calls = run_regulated(sandboxed("waited_for", "seccomp"), "carry", **SETTINGS)
    assert calls.regions[-1] == (0, 0, 1), calls


@each_mode
def test_filter_that_is_installed_without_libc(mode):
    calls = run_regulated(sandboxed("serial", "inline"), mode, **SETTINGS)
    assert calls.notes[0].startswith(STOOD_DOWN), calls


def test_asking_about_filters_changes_nothing():
    calls = run_regulated(sandboxed("serial", "query"), "carry", **SETTINGS)
    assert calls.notes == [""] and calls.carry > 3000, calls


@pytest.mark.parametrize("options", [[], ["--observe"], ["--out", "run", "--trace"]], ids=" ".join)
@pytest.mark.parametrize("quick_calls", [0, 200])
def test_summary_says_that_regul_stood_down(options, quick_calls, tmp_path):
    done = run([REGUL, "run", *options, "--", *sandboxed("serial", "prctl" if quick_calls == 0 else "seccomp")],
               {**SETTINGS, "QUICK_CALLS": quick_calls, "OMP_NUM_THREADS": 3 if quick_calls else 1}, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "ok\n") and STOOD_DOWN in " ".join(done.stderr.split()), done.stderr


@pytest.mark.parametrize("action", ["kill", "errno"])
@pytest.mark.parametrize("mode", ["turns", "carry"])
def test_inherited_filter_that_regul_can_live_with(action, mode):
    calls = run_regulated([*with_filter(action, UNUSED_CALL), build("hosts/plain.c")], mode, **SETTINGS)
    check_folded(calls, mode, carried=True)
    assert calls.notes == [""]


def late_runtime(*words):
    return [build("sandbox/late_runtime.c", openmp=False), library("hosts/plain.c"), *words]


def test_filter_before_the_runtime_is_loaded():
    assert run_regulated(late_runtime("filter"), "carry", **SETTINGS).total == 0
    one_thread = {**SETTINGS, "OMP_NUM_THREADS": 1}  # glibc may need clone to start a second thread
    assert run_regulated(late_runtime("filter", "clone"), "carry", **one_thread).total == 0


def test_filter_that_a_library_installs_before_the_runtime_is_loaded():
    host = build("sandbox/empty.c", "gcc", "-Wl,--no-as-needed", library("sandbox/late_runtime.c", openmp=False),
                 openmp=False)
    assert run_regulated([host, library("hosts/plain.c"), "filter"], "carry", **SETTINGS).total == 0


@pytest.mark.parametrize("host", ["plain", "with_prctl"])
def test_inherited_filter_and_a_runtime_that_is_loaded_late(host):
    """A program that could have installed the filter itself is regulated only if its parent has the filter too."""
    words = {"plain": [build("runtimes/run_plugins.c", openmp=False), "now", library("hosts/plain.c"), "-"],
             "with_prctl": ["sh", "-c", '"$@"; exit', "sh", *late_runtime()]}[host]
    check_folded(run_regulated([*with_filter("kill", UNUSED_CALL), *words], "carry", **SETTINGS), "carry", carried=True)


def test_filter_of_a_child_is_not_the_programs():
    calls = run_regulated([build("sandbox/child_filter.c"), "copied"], "carry", **SETTINGS)
    assert calls.notes == [""] and calls.carry > 400, calls


@each_mode
@pytest.mark.parametrize("memory", ["copied", "shared"])
@pytest.mark.parametrize("inherited", [False, True], ids=["alone", "inherited"])
def test_child_survives_its_own_filter(inherited, memory, mode):
    launcher = with_filter("kill", UNUSED_CALL) if inherited else []
    check_folded(run_regulated([*launcher, build("sandbox/child_filter.c"), memory], mode, **SETTINGS), mode)


def test_probe_that_is_killed_leaves_no_zombie():
    assert run_regulated([*with_filter("kill", system_call_numbers()["prctl"]), build("sandbox/no_children.c")],
                         "turns", **SETTINGS).total == 0


def system_calls(command, env, cwd):
    """Returns the number of each system call that the command makes, by its name."""
    done = run(["strace", "-f", "-n", "-qq", *(f"-E{name}={value}" for name, value in env.items()), *command], cwd=cwd)
    if "PTRACE" in done.stderr.upper():
        pytest.skip("this machine does not allow ptrace")
    assert done.stdout == "ok\n", done.stderr
    return {name: int(number) for number, name in re.findall(r"\[ *(\d+)\] (\w+)\(", done.stderr)}


@pytest.mark.parametrize("action", ["kill", "trap", "errno"])
def test_inherited_filter_against_each_of_reguls_calls(action, tmp_path):
    """This also checks that filter_probe.c lists every call that regul is seen to make."""
    program = [build("hosts/plain.c")]

    def settings(folder):
        (tmp_path / folder).mkdir()
        return {**SETTINGS, **preloaded("shuffled"), "REGUL_LEDGER": tmp_path / folder, "REGUL_TRACE": 1,
                "REGUL_OUT": tmp_path / folder / "run", "XDG_CACHE_HOME": tmp_path / folder}

    with started([REGULD]):
        wait_until(lambda: any(file.is_socket() for file in Path(os.environ["XDG_RUNTIME_DIR"]).glob("regul/*")))
        own = system_calls(program, SETTINGS, tmp_path)
        added = system_calls(program, settings("traced"), tmp_path).items() - own.items()
        assert {"sched_setaffinity", "socket", "fallocate"} <= dict(added).keys()
        for name, number in [*added, ("wait4", system_calls(["sh", "-c", "/bin/echo ok; :"], {}, tmp_path)["wait4"])]:
            env = settings(name)
            done = run([*with_filter(action, number), "env", *(f"{key}={env[key]}" for key in env), *program],
                       timeout=TIMEOUT)
            assert (done.returncode, done.stdout) == (0, "ok\n"), (name, done.stderr)


def test_summary_names_an_inherited_filter(tmp_path):
    program = [build("hosts/plain.c")]
    number = system_calls(program, preloaded("turns", **SETTINGS), tmp_path)["sched_setaffinity"]
    done = run([*with_filter("kill", number), REGUL, "run", "--json", "--", *program], SETTINGS)
    assert done.stdout == "ok\n" and "filter that the program inherited" in json.loads(done.stderr)["notes"][0]


@each_mode
def test_call_that_needs_a_single_thread(mode):
    calls = run_regulated([build("sandbox/single_threaded.c")], mode, **SETTINGS)
    assert "because unshare failed" in calls.notes[0], calls
