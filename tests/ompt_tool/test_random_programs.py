"""Random race-free programs print the same while regul changes cores and way of folding from call to call, and
when it carries every call that it can."""

import os
import runpy

import pytest
from folding import TIMEOUT, needs_two_cpus, run_regulated
from support import ROOT, run

pytestmark = needs_two_cpus

generate = runpy.run_path(str(ROOT / "tools/random_program.py"))["generate"]
FIRST, LAST = map(int, os.environ.get("TEST_SEEDS", "1-24").split("-"))
BATCH = 12


def compare(seed, folder):
    """Returns the calls of the shuffled run."""
    program = generate(seed)
    source, binary = folder / f"{seed}.c", folder / str(seed)
    source.write_text(program.source)
    compiled = run([*program.compiler, "-pipe", source, "-o", binary])
    assert compiled.returncode == 0, compiled.stderr
    expected = run([binary], {"OMP_WAIT_POLICY": "passive", **program.variables}, TIMEOUT)
    assert expected.returncode == 0 and expected.stdout, f"seed {seed} fails without regul"
    shuffled = run_regulated([binary], "shuffled", expected.stdout, REGUL_SHUFFLE=seed, **program.variables)
    carried = run_regulated([binary], "carry", expected.stdout, **program.variables)
    assert carried.carry >= program.warm_up / 2, f"seed {seed} was not carried before its late use: {carried}"
    run_regulated([binary], "carry", expected.stdout, REGUL_CORES=2, **program.variables)
    source.unlink()
    binary.unlink()
    return shuffled


@pytest.mark.parametrize("first", range(FIRST, LAST + 1, BATCH))
def test_random_programs(first, tmp_path):
    seeds = range(first, min(first + BATCH, LAST + 1))
    runs = [compare(seed, tmp_path) for seed in seeds]
    folded, carried = (sum(getattr(calls, way) > 0 for calls in runs) for way in ("folded", "carry"))
    print(f" seeds {seeds[0]} to {seeds[-1]}: {folded} folded, {carried} carried")
    assert folded > 0.9 * len(seeds) and carried >= len(seeds) // 4


def test_the_usual_seeds_have_every_trait():
    for trait in ("unserved", "dependent", "late", "bound"):
        assert sum(getattr(generate(seed).traits, trait) for seed in range(1, 25)) >= 3, trait
