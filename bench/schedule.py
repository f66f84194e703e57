"""Measures the rows of a suite in turn, and decides which of them get further rounds."""

import collections
import sys
import time
from collections.abc import Callable, Sequence

from bench.harness import Measurement
from bench.means import means_of
from bench.rows import BenchError, Outcome, Row, Skipped

# A row is looked at after every round, and a 95% interval clears a limit by chance far more often than once in 40
# when it is given that many tries. A verdict therefore ends a row only if it holds for an interval this much wider.
STOPPING_WIDTH = 1.5


def is_precise(row: Measurement) -> bool:
    return all(row.ratio(target).precise for target in row.plan.paired)


def is_settled(row: Measurement) -> bool:
    ratios = ((row.ratio(target), target.limit) for target in row.plan.paired)
    return all(ratio.precise or ratio.against(limit, STOPPING_WIDTH) != Outcome.UNDECIDED for ratio, limit in ratios)


def rows_that_wait(rows: Sequence[Measurement]) -> list[Measurement]:
    """The rows that need rounds for their own verdicts. The rows of a mean stop together: if the lucky ones stopped
    while the unlucky ones went on, the mean would be biased."""
    unsettled = [row for row in rows if not is_settled(row)]
    means = {mean for row in unsettled for mean in row.plan.means}
    return [row for row in rows if row in unsettled or (means.intersection(row.plan.means) and not is_precise(row))]


class Schedule:
    """What it has measured stays valid if an exception, such as the exit on a signal, ends run()."""

    def __init__(self, least_rounds: int, further_seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.least_rounds = least_rounds
        self.further_seconds = further_seconds
        self.clock = clock
        self.start = clock()
        self.rows: list[Measurement] = []
        self.failed: dict[str, str] = {}  # the reason, by the row's name
        self.skipped: dict[str, str] = {}
        self.out_of_time = False

    @property
    def measured(self) -> list[Measurement]:
        return [row for row in self.rows if row.rounds]

    def progress(self, text: str) -> None:
        minutes, seconds = divmod(int(self.clock() - self.start), 60)
        print(f"[{minutes:3}:{seconds:02}] {text}", file=sys.stderr, flush=True)

    def prepare(self, row: Row) -> None:
        self.progress(f"{row.name}: preparing")
        try:
            self.rows.append(Measurement(row.name, row.prepare(), self.least_rounds))
        except Skipped as reason:
            self.skipped[row.name] = str(reason)
        except BenchError as error:
            self.fail(row.name, error)

    def fail(self, name: str, error: BenchError) -> None:
        self.failed[name] = str(error)
        self.progress(f"{name}: not measured: {error}")

    def add_round(self, row: Measurement) -> None:
        try:
            row.add_round()
        except BenchError as error:
            self.rows.remove(row)
            self.fail(row.name, error)
        else:
            ratios = "".join(f", {row.ratio(target)}" for target in row.plan.paired)
            self.progress(f"{row.name}: round {row.rounds}{ratios}")

    def next_sweep(self, spent: dict[Measurement, float]) -> list[Measurement]:
        """The rows that most narrow the means that are too wide, and the waiting row that has had the least time."""
        wide = [mean for mean in means_of(self.rows) if not mean.ratio().precise]
        for mean in wide:
            self.progress(mean.verdict().text)
        chosen = {row for mean in wide for row in mean.best_rows()}
        if waiting := rows_that_wait(self.rows):
            chosen.add(min(waiting, key=lambda row: spent[row]))
        return [row for row in self.rows if row in chosen]

    def add_further_rounds(self) -> None:
        deadline = self.clock() + self.further_seconds
        spent: dict[Measurement, float] = collections.defaultdict(float)
        while sweep := self.next_sweep(spent):
            for row in sweep:
                start = self.clock()
                if start >= deadline:
                    self.out_of_time = True
                    return
                self.add_round(row)
                spent[row] += self.clock() - start

    def run(self, rows: Sequence[Row]) -> None:
        for row in rows:
            self.prepare(row)
        for _ in range(self.least_rounds):
            for measurement in list(self.rows):
                self.add_round(measurement)
        self.add_further_rounds()
