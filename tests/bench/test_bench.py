"""The benchmark's harness, with fake runs: it must interleave, cut off, and be able to miss."""

import os
import re
import sys

import pytest
from support import BUILD, ROOT, run

sys.path.insert(0, str(ROOT))
from bench.harness import describe, measure  # noqa: E402
from bench.main import reaches_targets  # noqa: E402
from bench.paired import faster_by, paired_within  # noqa: E402
from bench.rows import (BenchError, Plan, Row, Sample, Setting, figure_reaches, same_output,  # noqa: E402
                        time_within)
from bench.runner import Runner  # noqa: E402


def fake_setting(name, seconds, log, rival=False, output=b"42", job=1.0):
    def sample(limit):
        log.append(name)
        return Sample(min(seconds, limit), seconds > limit, [output], {"job": job})
    return Setting(name, sample, rival)


def test_rounds_are_interleaved_and_a_slow_rival_is_cut_off():
    log = []
    settings = [fake_setting("a", 1, log), fake_setting("b", 9, log), fake_setting("c", 9, log, rival=True)]
    results = measure(Plan(settings, []), 5)
    assert "".join(log) == "abc" "ba" "ab" "ab" "ba"
    assert [describe(results[name]) for name in "bc"] == ["9.000 (9.000 to 9.000)", "more than 2.50"]


@pytest.mark.parametrize("seconds, met", [
    ([1.1, 1.11, 1.09, 1.1], False), ([1.2, 0.95, 1.25, 1.0], True), ([1.04, 1.04, 1.04, 1.04], True)])
def test_a_paired_target_is_missed_when_its_whole_interval_is_above(seconds, met):
    drift = [1, 2, 1.5, 3]
    results = {"regul": [Sample(own * slow) for own, slow in zip(seconds, drift)],
               "default": [Sample(slow) for slow in drift], "one": [Sample(2 * slow) for slow in drift]}
    assert paired_within(1.05, "one", "default")(results).met == met
    assert faster_by(1.5, "one")(results).met and not faster_by(1.5, "one", "default")(results).met


@pytest.mark.parametrize("regul, met", [
    ({"seconds": 1.1}, True), ({"seconds": 1.2}, False), ({"seconds": 1, "output": b"43"}, False),
    ({"seconds": 1, "job": 0.7}, False)])
def test_a_row_misses_by_time_output_or_work(regul, met, capsys):
    plan = Plan([fake_setting("default", 2, []), fake_setting("one", 1, []), fake_setting("regul", log=[], **regul)],
                [time_within(1.15, "default", "one"), same_output([]), figure_reaches(0.8, "job", "one")])
    assert reaches_targets(Row("row", lambda: plan), 3) == met
    assert capsys.readouterr().out.count("MISS") == (0 if met else 1)


def test_output_is_not_compared_when_default_runs_disagree():
    results = {"default": [Sample(1, outputs=[b"1"])], "regul": [Sample(1, outputs=[b"3"])]}
    assert same_output([Sample(1, outputs=[b"2"])])(results).met
    assert not same_output([Sample(1, outputs=[b"1"])])(results).met


def test_commands_are_timed_cut_off_and_checked(tmp_path):
    runner = Runner(BUILD, tmp_path)
    assert runner.time(["echo", "x"], 60, copies=2).outputs == [b"x\n", b"x\n"]
    assert runner.time(["sleep", "1000"], 0.01).cut_off
    with pytest.raises(BenchError, match="status 3: why"):
        runner.time(["sh", "-c", "echo why >&2; exit 3"], 60)
    assert not reaches_targets(Row("row", lambda: runner.call(["no-such-program"])), 1)


def test_a_choice_of_no_rows_is_an_error():
    done = run([sys.executable, "-B", "-m", "bench.main", "--build", BUILD, "--rows", "nothing"], cwd=ROOT)
    assert done.returncode == 2 and "sox, two at once" in done.stderr


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="the demonstration needs two CPUs")
def test_the_demonstration_prints_its_table():
    done = run([sys.executable, "-B", "-m", "bench.demo", "--build", BUILD], cwd=ROOT, timeout=100)
    assert done.returncode == 0, done.stderr
    assert re.search(r"^regulated, beside the job +(more than )?\d+\.\d\d s", done.stdout, re.M)
