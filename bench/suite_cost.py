"""What regul costs and gains on microbenchmarks."""

import functools
import os
import statistics
from collections.abc import Iterator

from bench.paired import paired_within
from bench.rows import Plan, Results, Row, Sample, Setting, Verdict, at_most, median, same_output
from bench.runner import ONE_THREAD, Command, Runner, on_two_cpus

SCALES = "bench/programs/scales.c"
EMPTY = "bench/programs/empty.c"


def scaling_plan(runner: Runner) -> Plan:
    command = [str(runner.compile(SCALES)), "300", str(1000 * len(os.sched_getaffinity(0)))]
    return Plan([runner.setting("default", command), runner.setting("regul", runner.regulated(command))],
                [same_output([])], paired=[paired_within(1.01, "default")])


def occupies_one_core(results: Results) -> Verdict:
    ratio = statistics.median(sample.figures["cpu"] / sample.seconds for sample in results["regul"])
    return at_most(ratio, 1.1, "CPU time over wall time")


def pinned_plan(runner: Runner, family: str) -> Plan:
    command = [str(runner.compile(SCALES, family)), "4", "30000"]
    return Plan([runner.setting("default", command),
                 runner.setting("regul", runner.regulated(command, "--cores", "1"))],
                [occupies_one_core, same_output([])], figures=["cpu"])


def two_sizes_plan(runner: Runner, family: str) -> Plan:
    command = [runner.compile("tests/cases/two_sizes.c", family)]
    return Plan([runner.setting("regul", runner.regulated(command)), runner.setting("default", command, rival=True),
                 runner.setting("one thread", command, ONE_THREAD, rival=True)],
                [same_output([])], paired=[paired_within(1 / 1.2, "default", "one thread")])


def one_region_plan(runner: Runner, family: str) -> Plan:
    command = [runner.compile("bench/programs/one_region.c", family)]
    rivals: dict[str, dict[str, str]] = {"passive": {"OMP_WAIT_POLICY": "passive"}, "default": {}}
    return Plan([runner.setting("regul", runner.regulated(command), copies=2),
                 runner.setting("one thread", command, ONE_THREAD, 2),
                 *(runner.setting(name, command, env, 2, rival=True) for name, env in rivals.items())],
                [same_output([], "one thread")], paired=[paired_within(1.05, *rivals)],
                note="one thread has no barriers to pay for, so it is shown but not checked")


def on_two(runner: Runner, name: str, command: Command) -> Setting:
    def run(limit: float) -> Sample:
        with on_two_cpus():
            sample = runner.time(command, limit)
        sample.figures["MiB"] = 0 if sample.cut_off else int(sample.outputs[0]) / 1024
        return sample
    return Setting(name, run)


def empty_plan(runner: Runner, family: str) -> Plan:
    command = [str(runner.compile(EMPTY, family)), "600000"]
    return Plan([on_two(runner, "default", command),
                 on_two(runner, "on two cores", runner.regulated(command, "--cores", "2")),
                 on_two(runner, "regul", runner.regulated(command))], [],
                paired=[paired_within(1.05, "default", subject="on two cores"), paired_within(1 / 3, "default")])


def memory_plan(runner: Runner, family: str) -> Plan:
    def added(limit: float, subject: str, other: str, results: Results) -> Verdict:
        return at_most(median(results[subject], "MiB") - median(results[other], "MiB"), limit,
                       f"MiB more than {other}")

    runner = runner.with_default_malloc()
    program = runner.compile(EMPTY, family)
    return Plan([on_two(runner, "default", [program, "1000"]),
                 on_two(runner, "regul", runner.regulated([program, "300000"])),
                 on_two(runner, "ten times longer", runner.regulated([program, "3000000"]))],
                [functools.partial(added, 3, "regul", "default"),
                 functools.partial(added, 0.25, "ten times longer", "regul")], figures=["MiB"])


def rows(runner: Runner) -> Iterator[Row]:
    yield Row("a program that scales", functools.partial(scaling_plan, runner))
    plans = {"a long region with --cores 1": pinned_plan, "one region on two sizes": two_sizes_plan,
             "one long region, two at once": one_region_plan, "an empty region": empty_plan,
             "memory": memory_plan}
    for name, plan in plans.items():
        for runtime, family in (("libgomp", "gcc"), ("libomp", "clang")):
            yield Row(f"{name}, {runtime}", functools.partial(plan, runner, family))
