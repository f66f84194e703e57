"""Random race-free programs print the same while regul changes cores and way of folding from call to call."""

import os
import runpy

import pytest
from folding import TIMEOUT, needs_two_cpus, run_regulated
from support import ROOT, run

pytestmark = needs_two_cpus

generate = runpy.run_path(str(ROOT / "tools/random_program.py"))["generate"]
SCHEDULES = ["static", "static,1", "static,5", "dynamic", "dynamic,3", "guided", "guided,2"]
FIRST, LAST = map(int, os.environ.get("TEST_SEEDS", "1-24").split("-"))


def compare(seed, folder):
    source, program = folder / f"{seed}.c", folder / str(seed)
    source.write_text(generate(seed))
    compiler, level = "clang" if seed % 4 == 0 else "gcc", "-O1" if seed % 5 == 0 else "-O0"
    compiled = run([compiler, level, "-fopenmp", "-pipe", source, "-o", program])
    assert compiled.returncode == 0, compiled.stderr
    schedule = {"OMP_SCHEDULE": SCHEDULES[seed % len(SCHEDULES)]}
    expected = run([program], {"OMP_WAIT_POLICY": "passive", **schedule}, TIMEOUT)
    assert expected.returncode == 0 and expected.stdout, f"seed {seed} fails without regul"
    calls = run_regulated([program], "shuffled", expected.stdout, REGUL_SHUFFLE=seed, **schedule)
    source.unlink()
    program.unlink()
    return calls


@pytest.mark.parametrize("first", range(FIRST, LAST + 1, 25))
def test_random_programs(first, tmp_path):
    seeds = range(first, min(first + 25, LAST + 1))
    runs = [compare(seed, tmp_path) for seed in seeds]
    folded, carried = (sum(getattr(calls, way) > 0 for calls in runs) for way in ("folded", "carry"))
    print(f" seeds {seeds[0]} to {seeds[-1]}: {folded} folded, {carried} carried")
    assert folded > 0.9 * len(seeds) and carried >= len(seeds) // 4
