"""In runs of random programs, parts add up to their whole, and nothing exceeds the cores or the run's length.
TEST_SEEDS=1-200 tries more."""

import json
import os
import random
import runpy

import pytest
from folding import TIMEOUT, load, needs_two_cpus
from recording import record
from support import REGUL, ROOT, build, run
from traces import report_of

pytestmark = needs_two_cpus

generate = runpy.run_path(str(ROOT / "tools/random_program.py"))["generate"]
FIRST, LAST = map(int, os.environ.get("TEST_SEEDS", "1-6").split("-"))
OPTIONS = [(), ("--cores", "1"), ("--observe",), ("--trace",), ("--fold", "turns"), ("--cores", "2")]
ROUNDING = 1e-6


def check_summary(summary):
    regions, estimate = summary["regions"], summary["estimate"]
    seconds = sum(region["seconds"] for region in regions)
    assert estimate["summed"] or seconds <= summary["seconds"]
    assert 0 <= estimate["unknown_seconds"] <= seconds + ROUNDING
    assert summary["freed_core_seconds"] <= seconds * (summary["usable_cores"] - 1) + ROUNDING
    for region in regions:
        assert (region["speedup"] or 0) <= region["full_cores"] and region["cores"] <= region["team"]


def check_report(report):
    whole = report["thread_seconds"]
    assert whole <= 1.01 * len(report["threads"]) * report["seconds"]
    assert sum(use["seconds"] for use in report["uses"]) == pytest.approx(whole, abs=ROUNDING)
    assert min(use["seconds"] for use in report["uses"]) >= 0
    efficiency = report["efficiency"]
    assert 0 < efficiency["parallel"] <= min(efficiency["load_balance"], efficiency["communication"]) <= 1
    assert sum(finding["core_seconds"] for finding in report["findings"]) <= whole + ROUNDING
    for region in report["regions"]:
        assert 0 <= region["core_seconds"] <= 1.01 * len(os.sched_getaffinity(0)) * region["seconds"] + ROUNDING, region
        assert all(0 < point["speedup"] <= point["cores"] for point in region["curve"])
    assert not any("1.0 times" in finding["evidence"] for finding in report["findings"])


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_a_random_programs_figures_are_possible(tmp_path, seed):
    program = generate(seed)
    source, binary = tmp_path / "random.c", tmp_path / "random"
    source.write_text(program.source)
    compiled = run([*program.compiler, "-pipe", source, "-o", binary])
    assert compiled.returncode == 0, compiled.stderr
    shuffle = {"REGUL_SHUFFLE": seed} if random.Random(seed).random() < 0.3 else {}
    _, done = record(tmp_path / "run", "--json", *OPTIONS[seed % len(OPTIONS)], binary,
                     env={**program.variables, **shuffle}, timeout=TIMEOUT)
    check_summary(json.loads(done.stderr.splitlines()[-1]))
    check_report(report_of(tmp_path / "run"))


def test_calls_that_are_not_all_timed_take_no_longer_than_the_run():
    done = run([REGUL, "run", "--json", build("planted/openmp.c", "gcc", "-O2"), "too_short"], load(1))
    check_summary(json.loads(done.stderr))
