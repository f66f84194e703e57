"""make bench: measures the chosen rows, and exits with 1 unless all are shown to meet their targets."""

import argparse
import collections
import importlib
import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench.display import show_row, show_summary, show_verdict
from bench.harness import Measurement
from bench.intervals import PRECISION
from bench.means import Mean, means_of
from bench.rows import Outcome, Row, Verdict
from bench.runner import open_runner
from bench.schedule import Schedule, is_settled

SUITES = sorted(path.stem.removeprefix("suite_") for path in Path(__file__).parent.glob("suite_*.py"))


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"some of: {', '.join(SUITES)}")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that make wrote")
    parser.add_argument("--rows", default="", help="a regular expression for the rows' names")
    parser.add_argument("--rounds", type=int, default=6, help="the least number of rounds")
    parser.add_argument("--minutes", type=float, default=15, help="each suite's time for further rounds")
    arguments = parser.parse_args()
    for suite in arguments.suites:
        if suite not in SUITES:
            parser.error(f"there is no suite '{suite}': choose from {', '.join(SUITES)}")
    if arguments.rounds < 1:
        parser.error("ROUNDS must be at least 1")
    if not arguments.minutes >= 0:
        parser.error("MINUTES must be at least 0")
    try:
        arguments.rows = re.compile(arguments.rows, re.IGNORECASE)
    except re.error as error:
        parser.error(f"ROWS is not a regular expression: {error}")
    return arguments


def mean_outcomes(title: str, means: Sequence[Mean]) -> dict[str, Outcome]:
    return {f"the mean of {title}, {mean.target.name}, {mean.subject}": mean.verdict().outcome for mean in means}


def report_suite(suite: str, schedule: Schedule) -> dict[str, Outcome]:
    """Returns the worst outcome of each row, and the outcome of each mean."""
    rows, means = schedule.measured, means_of(schedule.measured)
    for row in rows:
        show_row(row)
    for name, error in schedule.failed.items():
        print(f"\n{name}")
        show_verdict(Verdict(Outcome.MISSED, f"not measured: {error}"))
    for name, reason in schedule.skipped.items():
        print(f"\n{name}\n  {'skip':<10}{reason}")
    show_summary(suite, rows, means)
    if schedule.out_of_time:
        print(f"\nThe time limit ended {suite}. Rows that needed more rounds: "
              f"{sum(not is_settled(row) for row in rows)}. Means wider than {PRECISION:.0%} either way: "
              f"{sum(not mean.ratio().precise for mean in means)}. Raise MINUTES to narrow them.")
    sys.stdout.flush()
    return {**{row.name: max((verdict.outcome for verdict in row.verdicts()), default=Outcome.MET) for row in rows},
            **dict.fromkeys(schedule.failed, Outcome.MISSED), **mean_outcomes(suite, means)}


def report_shared_means(measured: Mapping[str, list[Measurement]]) -> dict[str, Outcome]:
    """Reports the means that several suites have rows for, over all of those rows."""
    targets = {suite: {mean for row in rows for mean in row.plan.means} for suite, rows in measured.items()}
    counts = collections.Counter(target for each in targets.values() for target in each)
    shared = {target for target, count in counts.items() if count > 1}
    means = [mean for mean in means_of([row for rows in measured.values() for row in rows]) if mean.target in shared]
    title = " and ".join(suite for suite in measured if targets[suite] & shared)
    show_summary(title, [], means)
    return mean_outcomes(title, means)


def show_totals(outcomes: Mapping[str, Outcome], skipped: Sequence[str]) -> None:
    reached = sum(outcome == Outcome.MET for outcome in outcomes.values())
    print(f"\n{reached} of {len(outcomes) + len(skipped)} rows and means reached their targets.")
    for name in skipped:
        print(f"  skipped: {name}")
    for name, outcome in sorted(outcomes.items(), key=lambda item: item[1]):
        if outcome != Outcome.MET:
            print(f"  {outcome.name.lower()}: {name}")


def run_suites(suites: Mapping[str, Sequence[Row]], rounds: int, minutes: float) -> int:
    """Returns the exit status. If a signal ends the run, the rounds that were completed are still reported."""
    outcomes: dict[str, Outcome] = {}
    schedules: dict[str, Schedule] = {}
    try:
        for suite, rows in suites.items():
            schedule = schedules[suite] = Schedule(rounds, 60 * minutes)
            try:
                schedule.run(rows)
            finally:
                outcomes |= report_suite(suite, schedule)
    except SystemExit:
        print("\nThe run was interrupted. Rows without a complete round are left out.")
        raise
    finally:
        outcomes |= report_shared_means({suite: schedule.measured for suite, schedule in schedules.items()})
        show_totals(outcomes, [name for schedule in schedules.values() for name in schedule.skipped])
    return 0 if all(outcome == Outcome.MET for outcome in outcomes.values()) else 1


def main() -> int:
    arguments = read_arguments()
    with open_runner(arguments.build) as runner:
        suites: dict[str, list[Row]] = {suite: list(importlib.import_module(f"bench.suite_{suite}").rows(runner))
                                        for suite in arguments.suites or SUITES}
        chosen = {suite: [row for row in rows if arguments.rows.search(row.name)] for suite, rows in suites.items()}
        if not any(chosen.values()):
            names = (row.name for rows in suites.values() for row in rows)
            print("ROWS matches none of:", *names, sep="\n  ", file=sys.stderr)
            return 2
        print(f"On {len(os.sched_getaffinity(0))} CPUs. Times are medians (least to greatest), "
              "and paired ratios are geometric means (95% interval).", flush=True)
        return run_suites(chosen, arguments.rounds, arguments.minutes)


if __name__ == "__main__":
    sys.exit(main())
