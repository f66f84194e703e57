"""The rules for options that all commands share."""

import pytest
from cli_support import assert_one_line
from support import REGUL, run


@pytest.mark.parametrize("line, message", [
    ("doctor --js", "unknown option '--js'"), ("disable --use", "unknown option '--use'"),
    ("calibrate --qui", "unknown option '--qui'"), ("run --core", "unknown option '--core'"),
    ("report dir --htm", "unknown option '--htm'"), ("events --all -xh", "unknown option '-xh'"),
    ("doctor --json=1", "'--json' takes no value"), ("run --json=1 true", "'--json' takes no value"),
    ("report dir --html", "'--html' lacks its value"), ("record -e", "'-e' lacks its value"),
    ("run --out -- true", "--out needs a value"), ("run --quiet= true", "--quiet is ''"),
    ("run - true", "no program"), ("disable --", "unexpected argument '--'"),
    ("doctor extra --help", "unexpected argument 'extra'")])
def test_a_mistake_is_named(line, message):
    assert_one_line(run([REGUL, *line.split()]), 125, message)


def test_a_switch_takes_a_value_only_after_an_equals_sign():
    done = run([REGUL, "run", "--shrink=no", "--quiet", "printenv", "REGUL_SHRINK", "REGUL_QUIET"])
    assert done.stdout == "no\n1\n"


def test_every_help_fits_80_columns():
    commands = [line.split()[0] for line in run([REGUL, "--help"]).stdout.splitlines() if line.startswith("  ")]
    assert "run" in commands
    for command in commands:
        done = run([REGUL, command, "-h"])
        assert done.returncode == 0 and done.stdout.startswith(f"Usage: regul {command} ")
        assert max(map(len, done.stdout.splitlines())) <= 80, command
