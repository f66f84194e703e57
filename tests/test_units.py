"""Runs each cmocka program among the tests."""

import re

import pytest
from support import BUILD, ROOT, run

PROGRAMS = sorted(path.relative_to(ROOT).with_suffix("") for path in ROOT.glob("tests/**/test_*.c"))


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.name)
def test_unit(program):
    done = run([BUILD / program], cwd=ROOT)
    assert done.returncode == 0, done.stdout + done.stderr
    if "[  SKIPPED ]" in done.stdout:  # a cmocka test prints "skipped: REASON" before it calls skip()
        pytest.skip("; ".join(re.findall(r"^skipped: (.*)", done.stdout, re.M)) or "cmocka skipped a test")
