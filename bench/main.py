"""make bench: measures the chosen rows, and exits with 1 if one misses a target or cannot be measured."""

import argparse
import importlib
import os
import re
import sys
from pathlib import Path

from bench.harness import measure, show
from bench.rows import BenchError, Row, Skipped
from bench.runner import open_runner

SUITES = sorted(path.stem.removeprefix("suite_") for path in Path(__file__).parent.glob("suite_*.py"))


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"some of: {', '.join(SUITES)}")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that make wrote")
    parser.add_argument("--rows", default="", help="a regular expression for the rows' names")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    for suite in arguments.suites:
        if suite not in SUITES:
            parser.error(f"there is no suite '{suite}': choose from {', '.join(SUITES)}")
    if arguments.rounds < 1:
        parser.error("ROUNDS must be at least 1")
    try:
        arguments.rows = re.compile(arguments.rows, re.IGNORECASE)
    except re.error as error:
        parser.error(f"ROWS is not a regular expression: {error}")
    return arguments


def reaches_targets(row: Row, rounds: int) -> bool:
    print(f"\n{row.name}", flush=True)
    try:
        plan = row.prepare()
        results = measure(plan, rounds)
    except BenchError as error:
        print(f"  MISS  not measured: {error}")
        return False
    verdicts = [target(results) for target in plan.targets]
    show(plan, results, verdicts)
    return all(verdict.met for verdict in verdicts)


def run_rows(rows: list[Row], rounds: int) -> int:
    """Returns the exit status."""
    missed, skipped = [], []
    for row in rows:
        try:
            if not reaches_targets(row, rounds):
                missed.append(row.name)
        except Skipped as reason:
            print(f"  skip  {reason}")
            skipped.append(row.name)
    print(f"\n{len(rows) - len(missed) - len(skipped)} of {len(rows)} rows reached their targets.")
    for name in skipped:
        print(f"  skipped: {name}")
    for name in missed:
        print(f"  missed: {name}")
    return 1 if missed else 0


def main() -> int:
    arguments = read_arguments()
    with open_runner(arguments.build) as runner:
        rows: list[Row] = [row for suite in arguments.suites or SUITES
                           for row in importlib.import_module(f"bench.suite_{suite}").rows(runner)]
        chosen = [row for row in rows if arguments.rows.search(row.name)]
        if not chosen:
            print("ROWS matches none of:", *(row.name for row in rows), sep="\n  ", file=sys.stderr)
            return 2
        print(f"Medians of {arguments.rounds} interleaved runs (least to greatest), "
              f"on {len(os.sched_getaffinity(0))} CPUs.")
        return run_rows(chosen, arguments.rounds)


if __name__ == "__main__":
    sys.exit(main())
