"""The benchmark's statistics and its schedule, on a fake machine with seeded noise and known ratios."""

import math
import random
import statistics
import sys

import pytest
from support import ROOT

sys.path.insert(0, str(ROOT))
from bench.harness import Measurement  # noqa: E402
from bench.intervals import Ratio, geometric_mean, ratio_of  # noqa: E402
from bench.main import run_suites  # noqa: E402
from bench.means import means_of  # noqa: E402
from bench.paired import paired_within  # noqa: E402
from bench.rows import MeanTarget, Outcome, Plan, Row, Sample, Setting  # noqa: E402
from bench.schedule import Schedule  # noqa: E402

MEAN = MeanTarget("all rows", 1.0)


class Machine:
    """Its clock advances by the time of each run."""

    def __init__(self):
        self.random = random.Random(1)
        self.now = 0
        self.log = []

    def setting(self, row, name, seconds, noise):
        def run(_):
            sample = Sample(seconds * self.random.lognormvariate(0, noise / math.sqrt(2)))
            self.now += sample.seconds
            self.log.append(row)
            return sample
        return Setting(name, run, rival=name != "regul")

    def row(self, name="row", ratio=1.0, noise=0.1, limit=1.05, seconds=1.0, rivals="a", means=()):
        """The noise is the standard deviation of a pair's log ratio. All rivals are equally fast."""
        settings = [self.setting(name, "regul", ratio * seconds, noise),
                    *(self.setting(name, rival, seconds, noise) for rival in rivals)]
        return Row(name, lambda: Plan(settings, [], paired=[paired_within(limit, *rivals)], means=list(means)))

    def run(self, rows, rounds=6, seconds=math.inf):
        schedule = Schedule(rounds, seconds, lambda: self.now)
        schedule.progress = lambda _: None
        schedule.run(rows)
        return schedule


@pytest.fixture
def machine():
    return Machine()


def covers(ratio, truth=1.0):
    return abs(ratio.logarithm - math.log(truth)) <= ratio.margin


def only_ratio(row):
    return row.ratio(row.plan.paired[0])


@pytest.mark.parametrize("rows", [[(3, 0.1)], [(20, 0.1)], [(4, 0.3), (30, 0.05), (10, 0.1)], [(6, 0.1)] * 8])
def test_the_interval_covers_the_true_ratio_19_times_in_20(rows):
    rng = random.Random(1)
    offsets = [number - (len(rows) - 1) / 2 for number in range(len(rows))]  # the rows differ, around a mean of 1

    def mean():
        return geometric_mean([ratio_of([rng.gauss(offset, noise) for _ in range(pairs)])
                               for offset, (pairs, noise) in zip(offsets, rows)])
    assert 0.93 < statistics.fmean(covers(mean()) for _ in range(2000)) < 0.97


@pytest.mark.parametrize("seconds, outcome", [
    ([1.1, 1.11, 1.09, 1.1], Outcome.MISSED), ([1.2, 0.8, 1.1, 0.9], Outcome.UNDECIDED),
    ([1.3, 0.95, 1.25, 1.0], Outcome.UNDECIDED), ([0.1], Outcome.UNDECIDED), ([1.03, 1.04, 1.03, 1.04], Outcome.MET)])
def test_only_a_whole_interval_decides(seconds, outcome):
    assert ratio_of([math.log(each) for each in seconds]).against(1.05) == outcome


def test_the_ratio_to_the_best_of_equal_rivals_is_unbiased(machine):
    """Choosing the rival from the paired rounds themselves would give 1.04."""
    rows = [Measurement("row", machine.row(rivals="abcde").prepare()) for _ in range(400)]
    for row in rows * 3:
        row.add_round()
    assert geometric_mean([only_ratio(row) for row in rows]).value == pytest.approx(1, abs=0.01)
    assert {other for row in rows for other in row.others.values()} == set("abcde")


def test_a_clear_verdict_ends_a_row_but_not_before_the_least_rounds(machine):
    schedule = machine.run([machine.row(ratio=0.5), machine.row(ratio=2)], rounds=7)
    assert [(row.rounds, row.verdicts()[0].outcome) for row in schedule.rows] == [(7, Outcome.MET), (7, Outcome.MISSED)]


def test_a_row_at_its_limit_ends_on_precision_and_is_rarely_called_met(machine):
    schedules = [machine.run([machine.row(ratio=1.05, noise=0.06)]) for _ in range(300)]
    rows = [schedule.rows[0] for schedule in schedules]
    assert not any(schedule.out_of_time for schedule in schedules)
    assert 30 < statistics.median(row.rounds for row in rows) < 45  # (2 * 0.06 / 0.02) squared is 36
    assert statistics.fmean(row.verdicts()[0].met for row in rows) < 0.06


def test_undecided_rows_share_the_time_until_it_is_over(machine):
    schedule = machine.run([machine.row(ratio=1.05, noise=0.3, seconds=seconds) for seconds in (1, 4)], seconds=400)
    assert schedule.out_of_time
    for row in schedule.rows:
        assert (row.rounds - 6) * row.round_seconds() == pytest.approx(200, rel=0.15)


def test_a_mean_ends_on_precision_and_favours_noisy_and_short_rows(machine):
    kinds = {"plain": (0.15, 1), "noisy": (0.4, 1), "long": (0.15, 9)}
    schedule = machine.run([machine.row(name, noise=noise, seconds=seconds, limit=9, means=[MEAN])
                            for name, (noise, seconds) in kinds.items()])
    assert 0.019 < means_of(schedule.rows)[0].ratio().margin <= math.log(1.02) and not schedule.out_of_time
    plain, noisy, long = (row.rounds for row in schedule.rows)
    assert noisy > 1.5 * plain and plain > 1.5 * long
    assert set(machine.log[-60:]) == set(kinds)


def test_the_schedule_neither_biases_a_mean_nor_narrows_its_interval(machine):
    def mean():
        rows = [machine.row(noise=noise, limit=1.12, means=[MEAN]) for noise in (0.06, 0.08, 0.1, 0.1)]
        return means_of(machine.run(rows, seconds=150).rows)[0].ratio()
    ratios = [mean() for _ in range(150)]
    assert abs(statistics.fmean(ratio.logarithm for ratio in ratios)) < 0.003
    assert statistics.fmean(map(covers, ratios)) > 0.9


def test_a_decided_row_of_a_mean_goes_on_with_the_undecided_ones(machine):
    rows = [machine.row(noise=0.01, limit=1, ratio=0.5, means=[MEAN]) for _ in range(20)]  # these make the mean precise
    rows += [machine.row(noise=0.15, ratio=ratio, means=means)
             for ratio, means in ((1.05, [MEAN]), (0.3, [MEAN]), (0.3, []))]
    undecided, decided, outside = (row.rounds for row in machine.run(rows, seconds=100).rows[-3:])
    assert min(undecided, decided) > 20 and outside == 6


def test_a_single_least_round_is_enough_to_start_from(machine):
    schedule = machine.run([machine.row(noise=0.05, limit=9, means=[MEAN]) for _ in range(3)], rounds=1)
    assert means_of(schedule.rows)[0].ratio().precise
    assert str(Ratio(0, math.inf, 0)) == "1.000 (no interval)"


def test_an_undecided_row_fails_the_run_and_the_time_limit_is_named(machine, capsys):
    assert run_suites({"one": [machine.row(noise=0.3)]}, 6, 0) == 1
    printed = capsys.readouterr().out
    assert "undecided: row" in printed and "The time limit ended one" in printed and "| row | a | *" in printed


def test_a_mean_is_reported_for_each_suite_and_for_both(machine, capsys):
    suites = {name: [machine.row(name, ratio, noise=0, limit=2, means=[MEAN])]
              for name, ratio in (("one", 0.5), ("two", 1.28))}
    assert run_suites(suites, 2, 0) == 1
    printed = capsys.readouterr().out
    assert [line for line in printed.splitlines() if line.startswith("| Geometric")] == [
        "| Geometric mean, all rows (1) | each row's best | 0.500 (0.500 to 0.500) | 1 | 2 |",
        "| Geometric mean, all rows (1) | each row's best | **1.280 (1.280 to 1.280)** | 1 | 2 |",
        "| Geometric mean, all rows (2) | each row's best | 0.800 (0.800 to 0.800) | 1 | 4 |"]
    assert "4 of 5 rows and means" in printed and "missed: the mean of two" in printed


def test_an_interrupted_run_reports_its_complete_rounds(machine, capsys):
    plan = machine.row(means=[MEAN]).prepare()
    plan.settings.append(Setting("signal", lambda _: sys.exit(130) if len(machine.log) > 12 else Sample(1)))
    with pytest.raises(SystemExit, match="130"):
        run_suites({"one": [Row("row", lambda: plan)], "two": [machine.row("never")]}, 6, 0)
    printed = capsys.readouterr().out
    assert "3 rounds" in printed and "| row | a |" in printed and "interrupted" in printed and "never" not in printed
