"""Measures one row: first the rounds that choose among its rivals, and then the paired rounds that count."""

from collections.abc import Sequence

from bench.intervals import Ratio
from bench.paired import not_above, paired
from bench.rows import BenchError, PairedTarget, Plan, Results, Sample, Setting, Verdict, median
from bench.runner import MAX_RUN_SECONDS, finished

CUT_OFF_FACTOR = 2.5  # a rival's run is cut off at this many times the time that it is compared with
DROP_FACTOR = 1.25  # a rival that is always this many times slower than the best rival is not run again
MAX_DISCARDED = 3  # a row fails when it has discarded this many rounds more than it has kept


def rotated(settings: Sequence[Setting], number: int) -> list[Setting]:
    shift = number % max(len(settings), 1)
    return [*settings[shift:], *settings[:shift]]


def best_seconds(results: Results) -> float:
    return min((median(samples) for samples in results.values() if samples), default=MAX_RUN_SECONDS)


def should_drop(samples: list[Sample], best: float) -> bool:
    """Whether a rival was cut off in its first round, or was far behind another rival in two or more."""
    if len(samples) < 2:
        return any(sample.cut_off for sample in samples)
    return all(sample.cut_off or sample.seconds > DROP_FACTOR * best for sample in samples)


def run_rival(setting: Setting, compared_seconds: float) -> Sample:
    limit = min(CUT_OFF_FACTOR * compared_seconds, MAX_RUN_SECONDS)
    try:
        return setting.run(limit)
    except BenchError:
        if not setting.may_fail:
            raise
        return Sample(limit, cut_off=True, failed=True)


def run_choosing_rounds(rivals: Sequence[Setting], rounds: int) -> Results:
    results: Results = {rival.name: [] for rival in rivals}
    for number in range(rounds):
        for rival in rotated(rivals, number):
            best = best_seconds(results)
            if not should_drop(results[rival.name], best):
                results[rival.name].append(run_rival(rival, best))
    return results


class Measurement:
    """The runs of one row. The fastest of several noisy rivals was partly lucky, so the runs that chose it are kept
    apart from those that it is compared in."""

    def __init__(self, name: str, plan: Plan, choosing_rounds: int = 3) -> None:
        """Runs the choosing rounds."""
        self.name = name
        self.plan = plan
        self.choosing = run_choosing_rounds([setting for setting in plan.settings if setting.rival], choosing_rounds)
        self.others = {target: self.fastest(target.others) for target in plan.paired}
        # The rivals come last in the first round, since the other settings' times set their time limit.
        self.settings = [*(each for each in plan.settings if not each.rival),
                         *(each for each in plan.settings if each.rival and each.name in self.others.values())]
        self.results: Results = {setting.name: [] for setting in self.settings}
        self.rounds = 0
        self.discarded = 0

    def fastest(self, names: Sequence[str]) -> str:
        return names[0] if len(names) == 1 else min(names, key=lambda name: median(self.choosing[name]))

    def slowest_seconds(self, samples: dict[str, Sample]) -> float:
        """The longest median of a setting in the paired rounds, given the samples of the round under way. A rival's
        comes from the choosing rounds, or each run that was cut off would raise the limit of the next."""
        def runs(setting: Setting) -> list[Sample]:
            if setting.rival:
                return [sample for sample in self.choosing[setting.name] if not sample.cut_off]
            return self.results[setting.name] or [samples[setting.name]]
        return max(median(each) for each in map(runs, self.settings) if each)

    def add_round(self) -> None:
        """Records a whole round or nothing, so the results stay paired after an exception."""
        while True:
            samples: dict[str, Sample] = {}
            for setting in rotated(self.settings, self.rounds):
                samples[setting.name] = (run_rival(setting, self.slowest_seconds(samples)) if setting.rival
                                         else finished(setting.run(MAX_RUN_SECONDS), setting.name))
            failed = [name for name, sample in samples.items() if sample.failed]
            if not failed:
                break
            self.discarded += 1
            if self.discarded >= self.rounds + MAX_DISCARDED:
                raise BenchError(f"{failed[0]} failed in {self.discarded} rounds")
        self.results = {name: [*runs, samples[name]] for name, runs in self.results.items()}
        self.rounds += 1

    def round_seconds(self) -> float:
        return sum(sample.seconds for samples in self.results.values() for sample in samples) / self.rounds

    def ratio(self, target: PairedTarget) -> Ratio:
        return paired(self.results, target.subject, self.others[target])

    def verdicts(self) -> list[Verdict]:
        """A target that is not paired sees a rival's choosing rounds, unless that rival has paired rounds."""
        results = {**self.choosing, **self.results}
        return [*(not_above(self.ratio(target), target.limit, f"{target.subject} over {other}")
                  for target, other in self.others.items()), *(target(results) for target in self.plan.targets)]
