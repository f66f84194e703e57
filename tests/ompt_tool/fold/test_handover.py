"""Spin explores every interleaving of carry's hand-over between threads."""

import pytest
from folding import THOROUGH
from support import ROOT, run


def explore(folder, level, *macros):
    steps = [["spin", *(f"-D{macro}" for macro in macros), "-a", ROOT / "tests/ompt_tool/fold/handover.pml"],
             ["gcc", level, "-w", "-DSAFETY", "-DNOFAIR", "-DMEMLIM=1500", "pan.c", "-o", "pan"],
             ["./pan", "-n", "-w22"]]
    for step in steps:
        done = run(step, cwd=folder, timeout=100)
        assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("size, calls", [(2, 2), (3, 1)] if THOROUGH else [(2, 2)])
def test_handover_is_sound(size, calls, tmp_path):
    report = explore(tmp_path, "-O2", f"SIZE={size}", f"CALLS={calls}")
    assert "errors: 0" in report and "not completed" not in report and "too small" not in report, report


@pytest.mark.parametrize("precaution, fault", [("ATOMIC_TURN", "assertion violated"),
                                               ("SERIAL_FIRST", "assertion violated"),
                                               ("ONE_STARTER", "assertion violated"),
                                               ("ARRIVED", "invalid end state"),
                                               ("SLEEPERS", "invalid end state"),
                                               ("SECOND_LOOK", "invalid end state"),
                                               ("HOME_WAKING", "invalid end state"),
                                               ("DISMISSAL", "invalid end state"),
                                               ("ANNOUNCEMENT", "invalid end state")])
def test_model_needs_each_precaution(precaution, fault, tmp_path):
    assert f"pan:1: {fault}" in explore(tmp_path, "-O0", "SIZE=2", "CALLS=2", f"WITHOUT_{precaution}")
