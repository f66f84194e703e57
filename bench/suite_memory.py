"""What 'regul mem' costs, in time and in memory."""

import functools
from collections.abc import Iterator

from bench.paired import paired_within
from bench.rows import Plan, Results, Row, Sample, Setting, Verdict, at_most, median, same_output
from bench.runner import Command, Runner

USER = "bench/programs/memory_user.c"


def profiled(runner: Runner, command: Command) -> Command:
    return [runner.regul, "mem", "--", *command]


def cost_plan(runner: Runner, source: str, arguments: str, limit: float = 1.05) -> Plan:
    command = [str(runner.compile(source)), *arguments.split()]
    return Plan([runner.setting("default", command), runner.setting("regul", profiled(runner, command))],
                [same_output([])], paired=[paired_within(limit, "default")])


def stays_flat(results: Results) -> Verdict:
    return at_most(median(results["ten times longer"], "MiB") - median(results["regul"], "MiB"), 1,
                   "MiB more in the longer run")


def flat_plan(runner: Runner) -> Plan:
    def with_peak_memory(name: str, rounds: int) -> Setting:
        command = profiled(runner, [runner.compile(USER), str(rounds), "1", "100000", "20000", "weigh"])

        def run(limit: float) -> Sample:
            sample = runner.time(command, limit)
            sample.figures["MiB"] = 0 if sample.cut_off else int(sample.outputs[0]) / 1024
            return sample
        return Setting(name, run)

    return Plan([with_peak_memory("regul", 4), with_peak_memory("ten times longer", 40)], [stays_flat], figures=["MiB"],
                note="the peaks of the program and of regul together")


def rows(runner: Runner) -> Iterator[Row]:
    plain = runner.with_default_malloc()
    plans = {"random reads": functools.partial(cost_plan, runner, "tests/cases/memory/three_arrays.c", "20000"),
             "fresh arrays": functools.partial(cost_plan, plain, USER, "40 1 0 0", 1.10),
             "small blocks": functools.partial(cost_plan, runner, USER, "1 0 30000000 0"),
             "short regions": functools.partial(cost_plan, runner, USER, "1 0 0 200000")}
    for name, plan in plans.items():
        yield Row(f"regul mem on {name}", plan)
    yield Row("the memory of regul mem", functools.partial(flat_plan, plain))
