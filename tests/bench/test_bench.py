"""The benchmark's harness, with fake runs: it must interleave, cut off, and be able to miss."""

import os
import re
import sys

import pytest
from support import BUILD, ROOT, run

sys.path.insert(0, str(ROOT))
from bench import suite_memory, suite_short  # noqa: E402
from bench.display import describe  # noqa: E402
from bench.harness import Measurement  # noqa: E402
from bench.main import run_suites  # noqa: E402
from bench.paired import paired_within  # noqa: E402
from bench.rows import BenchError, Plan, Row, Sample, Setting, at_least, median, same_output  # noqa: E402
from bench.runner import Runner  # noqa: E402


def fake_setting(name, seconds, log, rival=False, output=b"42", job=1.0):
    def sample(limit):
        log.append(name)
        return Sample(min(seconds, limit), seconds > limit, [output], {"job": job})
    return Setting(name, sample, rival)


def measure(settings, target, rounds):
    row = Measurement("row", Plan(settings, [], paired=[target]))
    for _ in range(rounds):
        row.add_round()
    return row


def reaches_targets(row, rounds):
    return run_suites({"suite": [row]}, rounds, 0) == 0


def test_slow_rivals_are_dropped_and_only_the_best_is_paired():
    log = []
    rivals = [fake_setting(name, seconds, log, rival=True) for name, seconds in zip("abcd", (1.1, 9, 1.5, 1))]
    row = measure([*rivals, fake_setting("R", 9, log), fake_setting("W", 1, log)],
                  paired_within(1, *"abcd", subject="R"), 3)
    assert "".join(log) == "abcd" "cda" "da" + "RWd" "WdR" "dRW"
    assert [describe(row.results["R"]), describe(row.choosing["b"])] == ["9.000 (9.000 to 9.000)", "more than 2.75"]


@pytest.mark.parametrize("seconds", [0.1, 5])
def test_a_paired_rival_that_is_far_slower_is_cut_off_beyond_reguls_time(seconds):
    target = paired_within(1, "slow")
    row = measure([fake_setting("regul", seconds, []), fake_setting("fast", 1, [], rival=True),
                   fake_setting("slow", 100, [], rival=True)], target, 4)
    assert row.ratio(target).value == pytest.approx(0.4)


def test_a_paired_rivals_failure_does_not_count_for_regul():
    def flaky(failures):
        runs = iter(range(100))

        def sample(_):
            if next(runs) in failures:
                raise BenchError("crashed")
            return Sample(1)
        return [fake_setting("regul", 1, []), Setting("flaky", sample, rival=True, may_fail=True)]

    target = paired_within(1, "flaky")
    row = measure(flaky([4]), target, 4)
    assert (row.ratio(target).value, row.rounds, row.discarded) == (1, 4, 1)
    with pytest.raises(BenchError, match="flaky failed"):
        measure(flaky(range(4, 100)), target, 4)


@pytest.mark.parametrize("regul, met", [
    ({"seconds": 1.1}, True), ({"seconds": 1.2}, False), ({"seconds": 1, "output": b"43"}, False),
    ({"seconds": 1, "job": 0.7}, False)])
def test_a_row_misses_by_time_output_or_work(regul, met, capsys):
    plan = Plan([fake_setting("default", 2, [], rival=True), fake_setting("one", 1, [], rival=True),
                 fake_setting("regul", log=[], **regul)],
                [same_output([]), lambda results: at_least(median(results["regul"], "job"), 0.8, "job")],
                paired=[paired_within(1.15, "default", "one")])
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


def test_malloc_is_fixed_except_where_faults_and_memory_are_measured(tmp_path, monkeypatch):
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "1")
    program = tmp_path / "program"
    program.write_text('#!/bin/sh\necho $MALLOC_TRIM_THRESHOLD_ $MALLOC_MMAP_THRESHOLD_\n')
    program.chmod(0o755)
    monkeypatch.setattr(Runner, "compile", lambda *_: program)
    printed = {row.name: row.prepare().settings[0].run(60).outputs[0]
               for row in suite_memory.rows(Runner(BUILD, tmp_path)) if " on " in row.name}
    assert printed["regul mem on fresh arrays"] == b"\n"
    assert printed["regul mem on small blocks"] == b"1073741824 33554432\n"


@pytest.mark.parametrize("name", ["", "no-such-program"])
def test_lulesh_is_skipped_without_a_binary(name, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("BENCH_LULESH", name)
    row, = (row for row in suite_short.rows(Runner(BUILD, tmp_path)) if "LULESH" in row.name)
    assert reaches_targets(row, 1) and "et LULESH to" in capsys.readouterr().out


def test_a_choice_of_no_rows_is_an_error():
    done = run([sys.executable, "-B", "-m", "bench.main", "--build", BUILD, "--rows", "nothing"], cwd=ROOT)
    assert done.returncode == 2 and "sox, two at once" in done.stderr


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="the demonstration needs two CPUs")
def test_the_demonstration_prints_its_table():
    done = run([sys.executable, "-B", "-m", "bench.demo", "--build", BUILD], cwd=ROOT, timeout=100)
    assert done.returncode == 0, done.stderr
    assert re.search(r"^regulated, beside the job +(more than )?\d+\.\d\d s", done.stdout, re.M)
