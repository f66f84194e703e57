"""Programs as people install them: whether regul folds them, and what that gains. Also bound threads."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bench.comparison import ALONE, TWO_AT_ONCE, Comparison, Scenario
from bench.field_programs import FIELD_PROGRAMS
from bench.paired import paired_within
from bench.real_programs import Program
from bench.rows import BenchError, Plan, Results, Row, Sample, Setting, Target, Verdict, median, same_output
from bench.runner import MAX_RUN_SECONDS, Command, Runner, finished

SHORT_CALL_NS = 100_000  # below this, the kernel's switches under turns are a large part of a call
MIN_FOLDED = 0.95
MIN_CARRIED = 0.90  # this leaves room for a region's first calls, which run on real threads
SHOWN_REGIONS = 5


@dataclass
class Region:
    """A line of bench/programs/print_ways.c."""
    team: int
    calls: int
    time_ns: int
    turns_ns: int
    carry_ns: int
    name: str

    @property
    def short(self) -> bool:
        return self.time_ns < SHORT_CALL_NS * self.calls


def read_regions(text: str) -> list[Region]:
    lines = (line.split(maxsplit=5) for line in text.splitlines())
    return [Region(int(team), int(calls), int(time), int(turns), int(carry), name)
            for team, calls, time, turns, carry, name in lines]


def with_teams(regions: list[Region]) -> list[Region]:
    """Leaves out teams of one thread, which have nothing to fold."""
    return [region for region in regions if region.team > 1 and region.time_ns]


def folding_figures(regions: list[Region]) -> dict[str, float]:
    teams = with_teams(regions)
    if not teams:
        raise BenchError("regul saw no region with more than one thread")
    short = [region for region in teams if region.short]
    time_ns, short_ns = sum(region.time_ns for region in teams), sum(region.time_ns for region in short)
    return {"folded": sum(region.turns_ns + region.carry_ns for region in teams) / time_ns,
            "short": short_ns / time_ns,
            "short, carried": sum(region.carry_ns for region in short) / short_ns if short else 1}


def shortfalls(regions: list[Region]) -> str:
    """Lists the regions with the most time that was not folded, or not carried if they are short."""
    teams = with_teams(regions)
    time_ns = sum(region.time_ns for region in teams)

    def missing_ns(region: Region) -> int:
        return region.time_ns - region.carry_ns - (0 if region.short else region.turns_ns)

    worst = sorted((region for region in teams if missing_ns(region) > time_ns / 200), key=missing_ns, reverse=True)
    heading = (f"last run: teams took {time_ns / 1e9:.3f} s, and regions of one thread "
               f"{(sum(region.time_ns for region in regions) - time_ns) / 1e9:.3f} s")
    return heading + "".join(
        f"\n    {region.time_ns / time_ns:4.0%} in calls of {region.time_ns / max(region.calls, 1) / 1e3:.0f} us, "
        f"{region.turns_ns / region.time_ns:.0%} by turns, {region.carry_ns / region.time_ns:.0%} carried: "
        f"{region.name}" for region in worst[:SHOWN_REGIONS])


def part_reaches(least: float, figure: str, meaning: str) -> Target:
    def check(results: Results) -> Verdict:
        part = median(results["regul"], figure)
        return Verdict.of(part >= least, f"{meaning}: {part:.3f}, at least {least:g}")
    return check


def one_core_plan(comparison: Comparison, program: str) -> Plan:
    runner = comparison.runner
    command, reference = comparison.reference(program)
    regions: list[Region] = []

    def run(limit: float) -> Sample:
        with runner.with_region_stats(command, "--cores", "1") as (regulated, stats):
            sample = finished(comparison.run(program, ALONE, regulated, {}, limit), "regul")
            printed = runner.time([runner.build / "bench/print_ways", stats], MAX_RUN_SECONDS)
        regions[:] = read_regions(printed.outputs[0].decode(errors="replace"))
        sample.figures.update(folding_figures(regions))
        return sample

    targets = [part_reaches(MIN_FOLDED, "folded", "folded part of the regions' time"),
               part_reaches(MIN_CARRIED, "short, carried", "carried part of the short regions' time"),
               same_output(reference)]
    return Plan([Setting("regul", run)], targets, figures=["folded", "short", "short, carried"],
                note=f"A region is short if its mean call takes under {SHORT_CALL_NS // 1000} us.",
                remarks=[lambda _: shortfalls(regions)])


def short_regions(family: str) -> Callable[[Runner], Command]:
    return lambda runner: [runner.compile("tests/cases/short_regions.c", family), "1000000"]


def bound_plan(comparison: Comparison, program: str, scenario: Scenario) -> Plan:
    command, reference = comparison.reference(program)
    run = functools.partial(comparison.run, program, scenario, comparison.runner.regulated(command))
    return Plan([Setting("unbound", functools.partial(run, {})),
                 Setting("bound", functools.partial(run, {"OMP_PROC_BIND": "true"}))],
                [same_output(reference, subjects=["unbound", "bound"])], note="Both run under regul.",
                paired=[paired_within(1.25, "unbound", subject="bound")])


def rows(runner: Runner) -> Iterator[Row]:
    bound = {f"bound threads, {family}": Program(short_regions(family)) for family in ("gcc", "clang")}
    comparison = Comparison(runner, {**FIELD_PROGRAMS, **bound})
    for program in FIELD_PROGRAMS:
        yield Row(f"{program}, one core", functools.partial(one_core_plan, comparison, program))
        yield Row(f"{program}, alone", functools.partial(comparison.real_program_plan, program, ALONE))
        yield Row(f"{program}, two at once", functools.partial(comparison.real_program_plan, program, TWO_AT_ONCE))
    for program in bound:
        yield Row(f"{program}, alone", functools.partial(bound_plan, comparison, program, ALONE))
        yield Row(f"{program}, two at once", functools.partial(bound_plan, comparison, program, TWO_AT_ONCE))
