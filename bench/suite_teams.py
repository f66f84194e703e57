"""Teams that are far larger than the cores, as in a container on a large host."""

import functools
from collections.abc import Callable, Iterator, Mapping

from bench.comparison import fixed_settings
from bench.field_programs import FIELD_PROGRAMS
from bench.paired import paired, paired_within
from bench.quota import one_cpu_quota
from bench.rows import Plan, Results, Row, Sample, Setting
from bench.runner import Command, Runner, on_two_cpus

LARGE_ON_ONE, SMALL_ON_ONE = "large, one core", "two, one core"


def work_of_splitting(results: Results) -> str:
    return (f"the work of splitting, as the large team's time over a team of two when one thread carries each: "
            f"{paired(results, LARGE_ON_ONE, SMALL_ON_ONE)}")


def large_team_plan(runner: Runner, prepare: Callable[[Runner], Command], team: int, limit: float) -> Plan:
    command = prepare(runner)
    on_one_core = runner.regulated(command, "--cores", "1", "--fold", "carry")

    def setting(name: str, words: Command, threads: int) -> Setting:
        def run(seconds: float) -> Sample:
            with on_two_cpus():
                return runner.time(words, seconds, {"OMP_NUM_THREADS": str(threads)})
        return Setting(name, run)

    return Plan([setting("team of two", command, 2), setting("regul", runner.regulated(command), team),
                 setting(SMALL_ON_ONE, on_one_core, 2), setting(LARGE_ON_ONE, on_one_core, team)],
                [], paired=[paired_within(limit, "team of two")], remarks=[work_of_splitting])


def fit_plan(runner: Runner) -> Plan:
    """Without --fit, the default team has a thread for each of the machine's CPUs."""
    command = FIELD_PROGRAMS["LightGBM"].prepare(runner)

    def setting(name: str, words: Command, env: Mapping[str, str]) -> Setting:
        def run(seconds: float) -> Sample:
            with one_cpu_quota() as prefix:
                return runner.time([*prefix, *words], seconds, env)
        return Setting(name, run, rival=name != "regul")

    fixed = fixed_settings()
    return Plan([setting("regul", runner.regulated(command, "--fit"), {}),
                 *(setting(name, command, env) for name, env in fixed.items())], [],
                paired=[paired_within(1.05, *fixed)])


def poisson(family: str, runner: Runner) -> Command:
    return [runner.compile("bench/programs/poisson.c", family), "300", "4000"]


def rows(runner: Runner) -> Iterator[Row]:
    for family in ("gcc", "clang"):
        yield Row(f"conjugate gradients, team of 64, {family}",
                  functools.partial(large_team_plan, runner, functools.partial(poisson, family), 64, 1.3))
    for name in ("LightGBM", "GROMACS"):
        yield Row(f"{name}, team of 32",
                  functools.partial(large_team_plan, runner, FIELD_PROGRAMS[name].prepare, 32, 2.5))
    yield Row("LightGBM with --fit under a quota", functools.partial(fit_plan, runner))
