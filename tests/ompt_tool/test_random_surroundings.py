"""A random program that gives the right result in random surroundings without regul gives it with regul too."""

import itertools
import os
import random
import re
import runpy
from collections import Counter

import pytest
from daemons import Daemon, leave_nothing  # noqa: F401
from folding import needs_two_cpus
from support import ROOT
from surrounded import MODES, STEPS, Program, open_folder, random_program, system_calls, tracer  # noqa: F401

pytestmark = needs_two_cpus

surroundings = runpy.run_path(str(ROOT / "tools/random_surroundings.py"))
CHOSEN = [int(word) for word in os.environ.get("TEST_SEEDS", "0-199").split("-")]
SEEDS = range(CHOSEN[0], CHOSEN[-1] + 1)
SEEDS_PER_PROGRAM = 50
MODE_WEIGHTS = {"regulated": 2, "shuffled": 4, "turns": 3, "carry": 4, "two carriers": 3, "observed": 1}
BASELINES = 30  # a program at its limits may fail only now and then


def generate(number):
    """Every fourth program uses libomp. One with a warm-up would take too long."""
    for seed in itertools.count(4 * number + number % 4, 1_000_000):
        if not (program := random_program["generate"](seed)).warm_up:
            return program


def setting_of(program, traced):
    traits = program.generated.traits
    return surroundings["Setting"](
        steps=STEPS, libomp=program.generated.compiler[0] == "clang", steady=traits.steady_team and not traits.bound,
        sets_signal_masks=traits.dependent, calls=system_calls(), recorded=traced,
        spare_user=40000 + os.getpid() % 20000 if os.geteuid() == 0 else None)


def choose(seed, program, traced):
    def rehearse(rehearsed, lists_calls):
        report = program.folder / "calls"
        status, _, errors = program.run({**rehearsed.environment(), "OMP_WAIT_POLICY": "passive"},
                                        [tracer(), report, "", 0, "list-numbers"] if lists_calls else [])
        calls = list(map(int, report.read_text().split())) if lists_calls else []
        return surroundings["Rehearsal"](errors, calls) if status == 0 else None

    return surroundings["choose"](seed, setting_of(program, traced), rehearse)


def try_seed(seed, program, tally):
    """Returns a description of the fault, if there is one."""
    rng = random.Random(seed)
    mode, traced, with_daemon = *rng.choices(*zip(*MODE_WEIGHTS.items())), rng.random() < 0.1, rng.random() < 0.15
    chosen = choose(seed, program, traced)
    env = {**chosen.environment(), **MODES[mode], **({"REGUL_SHUFFLE": seed} if mode == "shuffled" else {}),
           **({"XDG_RUNTIME_DIR": os.environ["XDG_RUNTIME_DIR"]} if with_daemon else {})}
    result, calls = program.run_regulated(env, traced=traced)
    command = program.last_command
    if traced:  # a user who asks for a recording is told if there is none
        result = *result[:2], re.sub(r"regul: .* The program runs unrecorded.\n", "", result[2])
    if result != program.expected:
        if any(program.run(chosen.environment()) != program.expected for _ in range(BASELINES)):
            tally["fail without regul"] += 1
            return None
        return f"seed {seed}: {program.describe(result)}\n  {command}\n  Reproduce: make fuzz-surroundings SEEDS={seed}"
    stood_down = any("stood down" in note for note in calls.notes)
    tally.update({"right": 1, "folded": int(calls.folded > 0), "carried": int(calls.carry > 0),
                  "stood down": int(stood_down), "folded and then stood down": int(calls.folded > 0 and stood_down)})
    if chosen.kinds == ["container"] and (stood_down or not calls.total):
        return f"seed {seed}: a harmless filter switched regul off\n  Reproduce: make fuzz-surroundings SEEDS={seed}"
    return None


@pytest.mark.timeout(900)
@pytest.mark.parametrize("number", range(SEEDS[0] // SEEDS_PER_PROGRAM, SEEDS[-1] // SEEDS_PER_PROGRAM + 1))
def test_random_surroundings(number, open_folder):  # noqa: F811
    seeds = [seed for seed in range(number * SEEDS_PER_PROGRAM, (number + 1) * SEEDS_PER_PROGRAM) if seed in SEEDS]
    program, tally = Program(generate(number), open_folder), Counter()
    daemon = Daemon().start()
    faults = [fault for seed in seeds if (fault := try_seed(seed, program, tally))]
    print(f" seeds {seeds[0]} to {seeds[-1]}:", ", ".join(f"{count} {what}" for what, count in sorted(tally.items())))
    assert not faults, "\n".join(faults)
    assert daemon.kill(15) == 0
    if len(seeds) == SEEDS_PER_PROGRAM:  # otherwise the runs would prove little
        assert tally["right"] >= 30 and tally["folded"] >= 10 and tally["folded and then stood down"] >= 1, tally
        assert tally["right"] - tally["stood down"] >= 5, tally


@pytest.mark.parametrize("seed", [8012, 9641, 10204, 10830],
                         ids=["later mappings locked", "traced and locked", "SIGSYS ignored", "limit after a filter"])
def test_seed_with_a_rare_combination(seed, open_folder):  # noqa: F811
    assert try_seed(seed, Program(generate(seed // SEEDS_PER_PROGRAM), open_folder), Counter()) is None


def test_the_usual_seeds_have_every_kind():
    setting = surroundings["Setting"](STEPS, False, True, False, system_calls(), 40000, False)
    chosen = [surroundings["choose"](seed, setting, lambda *_: None).kinds for seed in range(200)]
    assert all(sum(kind in kinds for kinds in chosen) >= 4 for kind in surroundings["KINDS"])
    assert 40 < sum(len(kinds) == 1 for kinds in chosen) < 160
