"""Geometric means over rows, and which rows narrow their intervals fastest."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from bench.harness import Measurement
from bench.intervals import Ratio, geometric_mean
from bench.paired import not_above
from bench.rows import MeanTarget, PairedTarget, Verdict

POOLED_WEIGHT = 10  # in degrees of freedom
SWEEP_SHARE = 0.5  # a sweep has the rows that gain at least this share of the best row's gain


@dataclass
class Mean:
    """The mean of one subject's ratios, over the rows that name the target."""
    target: MeanTarget
    subject: str
    terms: dict[Measurement, PairedTarget]

    def ratio(self) -> Ratio:
        return geometric_mean([row.ratio(target) for row, target in self.terms.items()])

    def verdict(self) -> Verdict:
        return not_above(self.ratio(), self.target.limit, f"{self.subject}, {self.target.name} ({len(self.terms)})")

    def gains(self) -> dict[Measurement, float]:
        """By how much another round of each row would lower the mean's variance, for each second that it takes.

        A row's variance is drawn towards that of all rows. Otherwise a row whose first pairs happened to agree would
        get no more, its variance would stay too low, and the interval would be too narrow."""
        spreads = {row: row.ratio(target).variance * row.rounds for row, target in self.terms.items()}
        pooled = statistics.fmean(spreads.values())
        if math.isinf(pooled):
            return {row: float(row.rounds < 2) for row in spreads}

        def gain(row: Measurement) -> float:
            spread = statistics.fmean([spreads[row], pooled], [row.rounds - 1, POOLED_WEIGHT])
            return spread / (row.rounds * (row.rounds + 1)) / row.round_seconds()
        return {row: gain(row) for row in spreads}

    def best_rows(self) -> list[Measurement]:
        gains = self.gains()
        least = SWEEP_SHARE * max(gains.values())
        return [row for row, gain in gains.items() if gain >= least]


def means_of(rows: Sequence[Measurement]) -> list[Mean]:
    terms: dict[tuple[MeanTarget, str], dict[Measurement, PairedTarget]] = {}
    for row in rows:
        for mean in row.plan.means:
            for target in row.plan.paired:
                terms.setdefault((mean, target.subject), {})[row] = target
    return [Mean(target, subject, members) for (target, subject), members in terms.items()]
