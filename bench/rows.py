"""What a suite is made of: rows, the settings that a row compares, and the targets that it must reach."""

import enum
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field


class BenchError(Exception):
    """A row cannot be measured. That counts as a miss."""


class Skipped(Exception):
    """A row needs a program that is optional and not installed. That does not count as a miss."""


@dataclass
class Sample:
    """One run. If it was cut off, its seconds are a lower bound and its other fields are not valid."""
    seconds: float
    cut_off: bool = False
    outputs: list[bytes] = field(default_factory=list)  # one for each copy
    figures: dict[str, float] = field(default_factory=dict)  # always has "cpu", in seconds
    failed: bool = False


@dataclass
class Setting:
    name: str
    run: Callable[[float], Sample]  # takes the seconds after which to cut the run off
    rival: bool = False  # an alternative to regul, which runs in the choosing rounds; only a rival is cut off
    may_fail: bool = False  # a failed run of a rival then counts as cut off, or has its paired round repeated


Results = dict[str, list[Sample]]  # by setting, in the order of the rounds


class Outcome(enum.IntEnum):
    """From best to worst. Only a target with an interval can be undecided."""
    MET = enum.auto()
    UNDECIDED = enum.auto()
    MISSED = enum.auto()


@dataclass
class Verdict:
    outcome: Outcome
    text: str

    @classmethod
    def of(cls, met: bool, text: str) -> "Verdict":
        return cls(Outcome.MET if met else Outcome.MISSED, text)

    @property
    def met(self) -> bool:
        return self.outcome == Outcome.MET


Target = Callable[[Results], Verdict]


@dataclass(frozen=True)
class PairedTarget:
    """A limit on the subject's time over another setting's in the same rounds."""
    subject: str
    others: tuple[str, ...]  # if there are several, they must be rivals, and the choosing rounds pick the fastest
    limit: float


@dataclass(frozen=True)
class MeanTarget:
    """A limit on the geometric mean of the paired ratios of the rows that name it, for each of their subjects.
    It applies to each suite, and also to all suites together if several have such rows."""
    name: str
    limit: float


@dataclass
class Plan:
    settings: list[Setting]  # the likely fastest rival before the others, since its time sets their time limit
    targets: list[Target]
    figures: list[str] = field(default_factory=list)  # shown beside the time
    note: str = ""
    remarks: list[Callable[[Results], str]] = field(default_factory=list)  # printed, but not checked
    paired: list[PairedTarget] = field(default_factory=list)  # only these earn a row more than the least rounds
    means: list[MeanTarget] = field(default_factory=list)


@dataclass
class Row:
    name: str
    prepare: Callable[[], Plan]  # builds and generates; it is called only for a row that is chosen


def values(samples: list[Sample], figure: str = "seconds") -> list[float]:
    if figure == "seconds":
        return [sample.seconds for sample in samples]
    return [sample.figures[figure] for sample in samples if not sample.cut_off]


def median(samples: list[Sample], figure: str = "seconds") -> float:
    return statistics.median(values(samples, figure))


def at_most(ratio: float, limit: float, meaning: str) -> Verdict:
    return Verdict.of(ratio <= limit, f"{meaning}: {ratio:.3f}, at most {limit:g}")


def at_least(ratio: float, limit: float, meaning: str) -> Verdict:
    return Verdict.of(ratio >= limit, f"{meaning}: {ratio:.3f}, at least {limit:g}")


def outputs(samples: list[Sample]) -> list[bytes]:
    return [output for sample in samples if not sample.cut_off for output in sample.outputs]


def same_output(reference: list[Sample], default: str = "default",
                subjects: Sequence[str] = ("regul",)) -> Target:
    """The subjects' output must be the default's, if all finished default runs agree with each other."""
    def check(results: Results) -> Verdict:
        expected = set(outputs(reference + results.get(default, [])))
        if not expected or b"" in expected:
            return Verdict.of(False, "output: the default runs gave none to compare with")
        if len(expected) > 1:
            return Verdict.of(True, "output: not compared, since the default runs disagree")
        same = all(set(outputs(results[subject])) == expected for subject in subjects)
        return Verdict.of(same, f"output: {'the same as' if same else 'differs from'} the default's")
    return check
