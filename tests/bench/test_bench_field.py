"""The benchmark's field suite, with fake runs, and the installer of its programs."""

import shutil
import sys

import pytest
from support import BUILD, ROOT, run

sys.path.insert(0, str(ROOT))
from bench import suite_field  # noqa: E402
from bench.field_programs import FIELD_PROGRAMS  # noqa: E402
from bench.main import run_suites  # noqa: E402
from bench.rows import BenchError, Sample, same_output  # noqa: E402
from bench.runner import Runner  # noqa: E402

# Team, calls, nanoseconds in all, by turns and carried, and name.
WAYS = """\
2 10 6000000 6000000 0 a.so+0x10 long, by turns
2 1000 2000000 500000 1500000 a.so+0x20 short
2 1 2000000 0 0 a.so+0x30 never folded
1 1000 9000000 0 0 a.so+0x40 one thread
2 0 0 0 0 a.so+0x50 never ended
"""


def test_folding_is_weighted_by_time_and_leaves_out_teams_of_one():
    regions = suite_field.read_regions(WAYS)
    assert suite_field.folding_figures(regions) == {"folded": 0.8, "short": 0.2, "short, carried": 0.75}
    assert suite_field.folding_figures(regions[:1]) == {"folded": 1, "short": 0, "short, carried": 1}
    with pytest.raises(BenchError, match="no region"):
        suite_field.folding_figures(regions[3:])


def test_the_regions_that_fall_short_are_named_worst_first():
    _, *lines = suite_field.shortfalls(suite_field.read_regions(WAYS)).splitlines()
    assert [line.split(": ")[1] for line in lines] == ["a.so+0x30 never folded", "a.so+0x20 short"]


@pytest.mark.parametrize("output, met", [(b"1", True), (b"2", False)])
def test_a_row_without_default_runs_is_compared_with_the_reference(output, met):
    assert same_output([Sample(1, outputs=[b"1"])])({"regul": [Sample(1, outputs=[output])]}).met == met


def test_missing_programs_are_skipped_with_a_reason(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("BENCH_FIELD", str(tmp_path))
    rows = [row for row in suite_field.rows(Runner(BUILD, tmp_path)) if "bound" not in row.name]
    assert run_suites({"field": rows}, 1, 0) == 0
    message = capsys.readouterr().out
    assert message.count("Run 'make deps bench'") == 3 * len(FIELD_PROGRAMS)
    assert f"0 of {len(rows)} rows and means reached" in message


def install(tmp_path, micromamba=None):
    """Runs the installer with a script in micromamba's place, or with none."""
    tools = tmp_path / "bin"
    shutil.rmtree(tools, ignore_errors=True)
    tools.mkdir()
    for name in ("cat", "mkdir", "realpath", "touch"):
        (tools / name).symlink_to(shutil.which(name))
    if micromamba:
        (tools / "micromamba").write_text(f'#!/bin/sh\nuntil [ "$1" = --prefix ]; do shift; done\n{micromamba}\n')
        (tools / "micromamba").chmod(0o755)
    done = run(["env", f"PATH={tools}", ROOT / "packaging/install-field", tmp_path / "field"])
    assert done.returncode == 0, done.stderr
    return done.stderr, sorted(path.parent.name for path in tmp_path.glob("field/*/installed"))


def test_the_installer_says_how_without_micromamba(tmp_path):
    message, installed = install(tmp_path)
    assert not installed and "micromamba is not on PATH" in message and "conda create" in message


def test_the_installer_repeats_only_what_failed(tmp_path):
    message, installed = install(tmp_path, 'mkdir -p "$2"; [ "${2##*/}" != mkl ]')
    assert installed == ["openblas"] and "micromamba failed" in message
    message, installed = install(tmp_path, 'mkdir -p "$2"')
    assert installed == ["mkl", "openblas"] and "lightgbm" not in message
