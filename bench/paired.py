"""Ratios of times that were taken in the same rounds, and the targets for them."""

import math

from bench.intervals import Ratio, ratio_of
from bench.rows import PairedTarget, Results, Verdict


def paired(results: Results, subject: str, other: str) -> Ratio:
    return ratio_of([math.log(own.seconds / others.seconds)
                     for own, others in zip(results[subject], results[other], strict=True)])


def not_above(ratio: Ratio, limit: float, meaning: str) -> Verdict:
    return Verdict(ratio.against(limit), f"{meaning}: {ratio}, at most {limit:.3g}")


def paired_within(limit: float, *others: str, subject: str = "regul") -> PairedTarget:
    return PairedTarget(subject, others, limit)
