"""How often the report names the cause that was planted in a program."""

import collections
import contextlib
import functools
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.rows import Plan, Results, Row, Sample, Setting, Verdict, values
from bench.runner import MAX_RUN_SECONDS, ONE_THREAD, Runner, finished, on_two_cpus, started

SOURCE = "bench/programs/planted_causes.c"
FAMILIES = ("gcc", "clang")
SECONDS = 0.3
SIZES = (100_000, 1_000_000)
LEAST_RIGHT, MOST_WRONG = 0.95, 0.01
LEAST_LOSS = 0.1  # of the threads' time, for a finding outside the region to count

NONE, NOT_KNOWN, OVERSUBSCRIBED, TOO_SHORT = "none", "not known", "oversubscribed", "too short"
PLANTED = {
    NONE: {"arithmetic": SIZES, "dynamic": SIZES},
    "uneven": {"triangle": SIZES, "rotating": SIZES},
    "contended": {"critical": SIZES, "atomics": (25_000, 250_000)},
    "memory-bound": {"bus": SIZES},
    TOO_SHORT: {"tiny": (50, 200)},
    OVERSUBSCRIBED: {"crowd": (500, 1_000_000)},
    "serial": {"serial": SIZES},
}
RIGHT, UNNAMED, WRONG = OUTCOMES = "right", "not named", "wrong"


def judge(planted: str, named: str, busy: bool) -> str:
    """Beside a busy process both causes are true, except that calls only seem too short there."""
    if busy:
        right = {OVERSUBSCRIBED, planted} - {NONE, TOO_SHORT}
    else:
        right = {NONE, NOT_KNOWN} if planted == NONE else {planted}
    return RIGHT if named in right else UNNAMED if named in (NONE, NOT_KNOWN) else WRONG


def named_cause(runner: Runner, command: list[str], cache: Path) -> str:
    """The cause of the worst finding, leaving out the program's start."""
    with tempfile.TemporaryDirectory(dir=runner.folder) as folder:
        recording = runner.regulated(command, "--out", f"{folder}/run")
        finished(runner.time(recording, MAX_RUN_SECONDS, {"XDG_CACHE_HOME": str(cache)}), command[1])
        printed = finished(runner.time([runner.regul, "report", "--json", f"{folder}/run"], MAX_RUN_SECONDS), "report")
    report = json.loads(printed.outputs[0])
    return next((str(finding["cause"]) for finding in report["findings"] if finding["kind"] == "region"
                 or finding["core_seconds"] > LEAST_LOSS * report["thread_seconds"]), NONE)


def setting_for(runner: Runner, situation: str, planted: str, caches: Path) -> Setting:
    """A cold run leaves its decisions for the warm one of the same command."""
    programs = [str(runner.compile(SOURCE, family)) for family in FAMILIES]
    commands = [[program, function, str(size), str(SECONDS)]
                for program in programs for function, sizes in PLANTED[planted].items() for size in sizes]

    def run_once(command: list[str]) -> str:
        with contextlib.ExitStack() as stack:
            stack.enter_context(on_two_cpus())
            cache = caches / "-".join([Path(command[0]).name, *command[1:]])
            if situation == "warm" and not cache.exists():
                named_cause(runner, command, cache)
            elif situation == "busy" or cache.exists() and situation == "cold":
                cache = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=caches)))
            if situation == "busy":
                stack.enter_context(started([programs[0], "arithmetic", str(SIZES[0]), str(MAX_RUN_SECONDS)],
                                            env=ONE_THREAD))
            named = named_cause(runner, command, cache)
        return named

    def run(_: float) -> Sample:
        sample = Sample(SECONDS * len(commands), figures=dict.fromkeys(OUTCOMES, 0.0))
        for command in commands:
            named = run_once(command)
            outcome = judge(planted, named, situation == "busy")
            sample.figures[outcome] += 1
            if outcome != RIGHT:
                sample.outputs.append(f"{command[1]} as '{named}'".encode())
        return sample
    return Setting(planted, run)


def count(results: Results, *outcomes: str) -> int:
    return round(sum(sum(values(samples, outcome)) for samples in results.values() for outcome in outcomes))


def often_right(results: Results) -> Verdict:
    right, runs = count(results, RIGHT), count(results, *OUTCOMES)
    return Verdict.of(right >= LEAST_RIGHT * runs,
                      f"right: {right} of {runs} ({right / runs:.1%}), at least {LEAST_RIGHT:.0%}")


def rarely_wrong(results: Results) -> Verdict:
    wrong, runs = count(results, WRONG), count(results, *OUTCOMES)
    return Verdict.of(wrong <= MOST_WRONG * runs,
                      f"a wrong cause: {wrong} of {runs} ({wrong / runs:.1%}), at most {MOST_WRONG:.0%}")


def describe(planted: str, results: Results) -> str:
    own = {planted: results[planted]}
    misses = collections.Counter(miss.decode() for sample in results[planted] for miss in sample.outputs)
    return "; ".join([f"{planted}: {count(own, RIGHT)} of {count(own, *OUTCOMES)} right",
                      *(f"{times} x {miss}" for miss, times in misses.most_common())])


def plan(runner: Runner, situation: str, caches: Path) -> Plan:
    return Plan([setting_for(runner, situation, planted, caches) for planted in PLANTED], [often_right, rarely_wrong],
                remarks=[functools.partial(describe, planted) for planted in PLANTED])


def rows(runner: Runner) -> Iterator[Row]:
    caches = Path(tempfile.mkdtemp(dir=runner.folder))
    for situation, name in (("cold", "cold"), ("warm", "warm"), ("busy", "beside a busy process")):
        yield Row(f"causes, {name}", functools.partial(plan, runner, situation, caches))
