"""Ratios of times that were taken in the same rounds, with their 95% intervals."""

import math
import statistics
from dataclasses import dataclass

from bench.rows import Results, Sample, Target, Verdict, median

STUDENT_95 = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262]  # for 1 to 9 degrees of freedom


@dataclass
class Ratio:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


def ratio_of(logarithms: list[float]) -> Ratio:
    """Returns the geometric mean and its interval. With one round, the interval is just that value."""
    mean, freedom = statistics.fmean(logarithms), len(logarithms) - 1
    if not freedom:
        return Ratio(*[math.exp(mean)] * 3)
    factor = STUDENT_95[freedom - 1] if freedom <= len(STUDENT_95) else 1.96 + 2.7 / freedom
    margin = factor * statistics.stdev(logarithms) / math.sqrt(len(logarithms))
    return Ratio(math.exp(mean), math.exp(mean - margin), math.exp(mean + margin))


def logarithms(own: list[Sample], others: list[Sample]) -> list[float]:
    """Returns the log of the time ratio for each round. After a rival was dropped, its median is used."""
    seconds = [sample.seconds for sample in others] + [median(others)] * len(own)
    return [math.log(sample.seconds / other) for sample, other in zip(own, seconds)]


def paired(results: Results, subject: str, other: str) -> Ratio:
    return ratio_of(logarithms(results[subject], results[other]))


def fastest(results: Results, names: list[str]) -> str:
    return min(names, key=lambda name: median(results[name]))


def not_above(ratio: Ratio, limit: float, meaning: str) -> Verdict:
    return Verdict(ratio.low <= limit, f"{meaning}: {ratio}, at most {limit:g}")


def paired_within(limit: float, *others: str, subject: str = "regul") -> Target:
    """Missed when the whole interval of the subject's time, over the fastest other's, is above the limit."""
    def check(results: Results) -> Verdict:
        best = fastest(results, list(others))
        return not_above(paired(results, subject, best), limit, f"{subject} over {best}")
    return check


def faster_by(factor: float, *others: str, subject: str = "regul") -> Target:
    def check(results: Results) -> Verdict:
        best = fastest(results, list(others))
        ratio = paired(results, best, subject)
        return Verdict(ratio.high >= factor, f"{best} over {subject}: {ratio}, at least {factor:g}")
    return check


def noise_floor(results: Results) -> str:
    if any(sample.cut_off for sample in results["default"] + results["default again"]):
        return "noise floor: none, since the default was cut off"
    return f"noise floor, the default over itself: {paired(results, 'default again', 'default')}"
