"""Ratios with their 95% intervals, from the logarithms of paired times. Pure: no clock and no I/O."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from bench.rows import Outcome

PRECISION = 0.02  # an interval within this fraction of its ratio needs no more rounds
STUDENT_95 = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262]  # for 1 to 9 degrees of freedom


def student_95(freedom: float) -> float:
    return STUDENT_95[max(int(freedom), 1) - 1] if freedom < len(STUDENT_95) + 1 else 1.96 + 2.7 / freedom


@dataclass(frozen=True)
class Ratio:
    logarithm: float
    variance: float  # of that estimate, not of one pair; infinite after a single pair
    freedom: float

    @property
    def value(self) -> float:
        return math.exp(self.logarithm)

    @property
    def margin(self) -> float:
        """Half the width of the logarithm's interval."""
        return student_95(self.freedom) * math.sqrt(self.variance)

    @property
    def precise(self) -> bool:
        return self.margin <= math.log1p(PRECISION)

    def against(self, limit: float, widened_by: float = 1) -> Outcome:
        """Met if the whole interval is at or below the limit, and missed if the whole interval is above it."""
        excess, margin = self.logarithm - math.log(limit), widened_by * self.margin
        if excess + margin <= 0:
            return Outcome.MET
        return Outcome.MISSED if excess - margin > 0 else Outcome.UNDECIDED

    def __str__(self) -> str:
        if math.isinf(self.variance):
            return f"{self.value:.3f} (no interval)"
        factor = math.exp(self.margin)
        return f"{self.value:.3f} ({self.value / factor:.3f} to {self.value * factor:.3f})"


def ratio_of(logarithms: Sequence[float]) -> Ratio:
    """The geometric mean of one row's pairs, with Student's interval."""
    mean, freedom = statistics.fmean(logarithms), len(logarithms) - 1
    squares = sum((logarithm - mean) ** 2 for logarithm in logarithms)
    return Ratio(mean, squares / freedom / len(logarithms) if freedom else math.inf, freedom)


def geometric_mean(ratios: Sequence[Ratio]) -> Ratio:
    """Every row weighs the same, whatever its number of pairs. The degrees of freedom are Welch and Satterthwaite's.
    The interval is for the mean of exactly these rows, so differences between the rows do not widen it."""
    total = sum(ratio.variance for ratio in ratios)
    freedom = 1 / sum((ratio.variance / total) ** 2 / ratio.freedom for ratio in ratios) if 0 < total < math.inf else 0
    return Ratio(statistics.fmean(ratio.logarithm for ratio in ratios), total / len(ratios) ** 2, freedom)
