"""What regul costs a program that scales, and whether a core that it gives up is really free."""

import functools
import os
import statistics
from collections.abc import Iterator

from bench.rows import Plan, Results, Row, Verdict, at_most, same_output, time_within
from bench.workshop import Workshop

SOURCE = "bench/programs/scales.c"


def scaling_plan(workshop: Workshop) -> Plan:
    command = [str(workshop.compile(SOURCE)), "300", str(1000 * len(os.sched_getaffinity(0)))]
    return Plan([workshop.setting("default", command),
                 workshop.setting("regul", workshop.regulated(command))],
                [time_within(1.03, "default"), same_output([])])


def occupies_one_core(results: Results) -> Verdict:
    ratio = statistics.median(sample.figures["cpu"] / sample.seconds for sample in results["regul"])
    return at_most(ratio, 1.1, "CPU time over wall time")


def pinned_plan(workshop: Workshop, family: str) -> Plan:
    command = [str(workshop.compile(SOURCE, family)), "4", "60000"]
    return Plan([workshop.setting("default", command),
                 workshop.setting("regul", workshop.regulated(command, "--cores", "1"))],
                [occupies_one_core, same_output([])], figures=["cpu"])


def rows(workshop: Workshop) -> Iterator[Row]:
    yield Row("a program that scales", functools.partial(scaling_plan, workshop))
    for runtime, family in (("libgomp", "gcc"), ("libomp", "clang")):
        yield Row(f"a long region with --cores 1, {runtime}",
                  functools.partial(pinned_plan, workshop, family))
