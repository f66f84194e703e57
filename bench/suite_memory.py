"""What 'regul mem' costs, in time and in memory."""

import functools
from collections.abc import Iterator

from bench.paired import noise_floor, paired_within
from bench.rows import Plan, Results, Row, Sample, Setting, Verdict, at_most, median, same_output
from bench.workshop import Command, Workshop

USER = "bench/programs/memory_user.c"
PROGRAMS = {"random reads": ("tests/cases/memory/three_arrays.c", "20000"),
            "fresh arrays": (USER, "40 1 0 0"),
            "small blocks": (USER, "1 0 30000000 0"),
            "short regions": (USER, "1 0 0 200000")}


def profiled(workshop: Workshop, command: Command) -> Command:
    return [workshop.regul, "mem", "--", *command]


def cost_plan(workshop: Workshop, source: str, arguments: str) -> Plan:
    command = [str(workshop.compile(source)), *arguments.split()]
    return Plan([workshop.setting("default", command), workshop.setting("regul", profiled(workshop, command)),
                 workshop.setting("default again", command)],
                [paired_within(1.05, "default"), same_output([])], remarks=[noise_floor])


def stays_flat(results: Results) -> Verdict:
    return at_most(median(results["ten times longer"], "MiB") - median(results["regul"], "MiB"), 1,
                   "MiB more in the longer run")


def flat_plan(workshop: Workshop) -> Plan:
    def weighed(name: str, rounds: int) -> Setting:
        command = profiled(workshop, [workshop.compile(USER), str(rounds), "1", "100000", "20000", "weigh"])

        def run(limit: float) -> Sample:
            sample = workshop.time(command, limit)
            sample.figures["MiB"] = 0 if sample.cut_off else int(sample.outputs[0]) / 1024
            return sample
        return Setting(name, run)

    return Plan([weighed("regul", 4), weighed("ten times longer", 40)], [stays_flat], figures=["MiB"],
                note="the peaks of the program and of regul together")


def rows(workshop: Workshop) -> Iterator[Row]:
    for name, program in PROGRAMS.items():
        yield Row(f"regul mem on {name}", functools.partial(cost_plan, workshop, *program))
    yield Row("the memory of regul mem", functools.partial(flat_plan, workshop))
