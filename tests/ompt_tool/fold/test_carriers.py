"""A team that is carried on several cores uses its own workers as carriers."""

import json
import re

import pytest
from folding import FEW_CALLS, each_family, needs_traps, needs_two_cpus, run_regulated
from support import LIBRARY, REGUL, build, run

pytestmark = needs_two_cpus

ONLY_THE_MONITOR = "1 more threads\n"
# Programs whose threads are interrupted, ended or forked while workers carry.
DISTURBING = ["signals/signal_storm.c", "signals/set_ids.c", "hosts/fork.c", "hosts/many_starters.c",
              "hosts/allocating.c", "hosts/named_threads.c"]


def run_threads(family, *words, launcher=(), **env):
    settings = {"OMP_NUM_THREADS": 32, "REGUL_CORES": 8, "QUICK_CALLS": FEW_CALLS, **env}
    command = [*launcher, build("carriers/threads.c", family), *words]
    return run_regulated(command, "carry", ONLY_THE_MONITOR, **settings)


@each_family
def test_carriers_are_no_further_threads(family):
    calls = run_threads(family)
    assert calls.carry > 0.8 * calls.total, calls


@each_family
def test_workers_that_block_the_signal_get_none(family):
    calls = run_threads(family, "block")
    assert any("its threads block SIGSYS" in why for why in calls.not_carried), calls


@each_family
def test_handler_on_an_idle_worker_is_not_disturbed(family):
    calls = run_regulated([build("carriers/handlers.c", family)], "carry", OMP_NUM_THREADS=6, REGUL_CORES=3,
                          QUICK_CALLS=FEW_CALLS)
    assert calls.carry > 0.8 * calls.total, calls


@pytest.mark.parametrize("change", ["task_mode", "task_mask", "regrown_mode"])
def test_state_that_changes_outside_a_share(change):
    command = [build("carriers/outside_shares.c", "gcc", "-lm"), change]
    assert run(command).stdout == "ok\n"
    for cores in (1, 3):
        assert run_regulated(command, "carry", REGUL_CORES=cores).carry >= 50


def test_workers_that_must_spin_do_not_carry():
    calls = run_regulated([build("hosts/plain.c")], "carry", OMP_NUM_THREADS=3, REGUL_CORES=2, QUICK_CALLS=5,
                          OMP_WAIT_POLICY="active")
    assert calls.carry == 0 and "on one core only" in calls.not_carried[0], calls


def test_summary_does_not_claim_cores_that_could_not_be_set():
    done = run([REGUL, "run", "--json", "--cores", 2, "--fold", "carry", "--", build("hosts/plain.c")],
               {"OMP_NUM_THREADS": 3, "QUICK_CALLS": 5, "OMP_WAIT_POLICY": "active"})
    [region] = json.loads(done.stderr)["regions"]
    assert (region["way"], region["reason"]) == ("parallel", "bound")


def test_without_traps_only_the_user_chooses_carry():
    """Under a tracer regul cannot trap system calls, as on an old kernel."""
    command = ["strace", "-o", "/dev/null", "-e", "trace=none", build("hosts/plain.c")]
    calls = run_regulated(command, "auto", OMP_NUM_THREADS=3, QUICK_CALLS=FEW_CALLS)
    assert calls.carry == 0 and calls.turns > FEW_CALLS and "cannot trap" in calls.not_carried[0], calls
    assert run_regulated(command, "carry", OMP_NUM_THREADS=3, QUICK_CALLS=FEW_CALLS).carry > FEW_CALLS
    calls = run_regulated(command, "carry", OMP_NUM_THREADS=3, QUICK_CALLS=FEW_CALLS, REGUL_CORES=2)
    assert calls.carry == 0 and "debugger" in calls.not_carried[0], calls


def test_no_stacks_for_carriers_near_a_memory_limit():
    calls = run_threads("gcc", launcher=["prlimit", f"--as={100 << 20}"], OMP_STACKSIZE="1M", REGUL_CORES=31)
    assert calls.carry == 0 and any("near a limit on memory" in why for why in calls.not_carried), calls


@each_family
@pytest.mark.parametrize("source", DISTURBING, ids=lambda source: re.search(r"(\w+)\.c", source)[1])
def test_program_on_several_carriers(source, family):
    calls = run_regulated([build(source, family)], "carry", OMP_NUM_THREADS=7, REGUL_CORES=3, QUICK_CALLS=500)
    assert calls.carry > calls.total / 2, calls


@each_family
def test_collector_stops_a_worker_that_carries_its_own_share(family):
    """The signal must meet the worker within its share or while it starts the real team, which takes many runs."""
    program = build("thread/collector.c", family)
    for mode in ["in_own_thread", "in_share"] * 15:
        assert run_regulated([program, mode], "carry", OMP_NUM_THREADS=4, REGUL_CORES=2, QUICK_CALLS=0).carry > 0


@needs_traps
@pytest.mark.alone
def test_trap_that_merges_with_another_signal():
    [offset] = re.findall(r"^(\w+) b signal_tag$", run(["nm", LIBRARY]).stdout, re.M)
    calls = run_regulated([build("carriers/merged_signals.c"), offset], "carry", OMP_NUM_THREADS=2)
    assert calls.carry > calls.total / 2, calls
