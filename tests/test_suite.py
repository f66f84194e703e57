"""The test suite's own machinery: CI's check of skips, and the lists of expected skips and of quick tests."""

import re
import shlex
import shutil
import sys

import pytest
from listed_tests import TESTS, matches, names_a_test, quick_patterns, read_expected_skips
from support import ROOT, run

SKIP_LIST = TESTS / "expected_skips.toml"

SAMPLE_LIST = """
[[skip]]
reason = "no PMU"
tests = ["test_sample.py::test_listed", "test_sample.py::test_other_reason", "test_sample.py::test_some[a*]"]
[[skip]]
reason = "no tool"
unless_installed = "sh"
tests = ["test_sample.py::test_tool_is_there"]
[[skip]]
reason = "no tool"
unless_installed = "no-such-program"
tests = ["test_sample.py::test_tool_is_absent"]
"""
SAMPLE_TESTS = """
import pytest
from support import run
def test_passes(): pass
def test_listed(): pytest.skip("there is no PMU here")
def test_listed_not(): pytest.skip("no PMU")
def test_other_reason(): pytest.skip("busy")
@pytest.mark.parametrize("name", ["a1", "b1"])
def test_some(name): pytest.skip("no PMU")
@pytest.mark.skipif(True, reason="no tool")
def test_tool_is_there(): pass
@pytest.mark.skipif(True, reason="no tool")
def test_tool_is_absent(): pass
@pytest.mark.xfail(reason="known")
def test_known_to_fail(): assert False
def test_missing_debugger(monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    run(["gdb", "--version"])
"""


@pytest.fixture
def sample(tmp_path, monkeypatch):
    """A project with the real .ci/run and conftest.py. Its 'make' runs the sample tests for 'test', and no more."""
    for name in (".ci", "bin", "tests"):
        (tmp_path / name).mkdir()
    for name in (".ci/run", "tests/conftest.py"):
        shutil.copy(ROOT / name, tmp_path / name)
    (tmp_path / "tests/expected_skips.toml").write_text(SAMPLE_LIST)
    (tmp_path / "tests/test_sample.py").write_text(SAMPLE_TESTS)
    (tmp_path / "tests/test_module.py").write_text("import pytest\npytest.importorskip('no_such_module')\n")
    (tmp_path / "bin/make").write_text(
        f'#!/bin/sh\n[ "$3" != test ] || exec {shlex.quote(sys.executable)} -B -m pytest -q $SAMPLE_OPTIONS\n')
    (tmp_path / "bin/make").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    monkeypatch.setenv("PYTHONPATH", str(TESTS / "helpers"))
    monkeypatch.setenv("TEST_BUILD", str(tmp_path))  # for lock files of its own
    for name in ("TEST_EXPECTED_SKIPS", "TEST_TALLY"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def test_ci_fails_on_each_unlisted_skip_and_names_it(sample):
    done = run([sample / ".ci/run"], {"SAMPLE_OPTIONS": "-n 1"})
    assert done.returncode == 1 and done.stdout.endswith("\n1 passed, 7 failed, 3 skipped\n"), done.stdout
    assert dict(re.findall(r"^unexpected skip of tests/(?:test_sample.py::)?(\S+): (\w+ ?\w*)", done.stdout, re.M)) == {
        "test_listed_not": "no PMU", "test_other_reason": "busy", "test_some[b1]": "no PMU",
        "test_tool_is_there": "no tool", "test_known_to_fail": "known", "test_missing_debugger": "gdb is",
        "test_module.py": "could not"}


def test_ci_passes_with_listed_skips(sample):
    chosen = "tests/test_sample.py::test_passes tests/test_sample.py::test_listed"
    done = run([sample / ".ci/run"], {"SAMPLE_OPTIONS": chosen})
    assert done.returncode == 0 and done.stdout.endswith("\n1 passed, 0 failed, 1 skipped\n"), done.stdout


def test_outside_ci_any_skip_is_accepted(sample):
    done = run(["make", "-s", "-j1", "test"], cwd=sample)
    assert done.returncode == 0 and done.stdout.endswith("\n1 passed, 0 failed, 9 skipped\n"), done.stdout


@pytest.mark.parametrize("pattern, found", [
    ("test_a.py", True), ("test_a.py::test_b", True), ("test_a.py::test_b[x/y-1]", True), ("*::test_b[*-1]", True),
    ("test_a", False), ("a.py", False), ("test_a.py::test_", False), ("test_a.py::test_b[x]", False)])
def test_a_pattern_matches_whole_names(pattern, found):
    assert matches(pattern, "tests/folder/test_a.py::test_b[x/y-1]@group") == found


def test_the_lists_name_only_tests_that_exist():
    patterns = quick_patterns() + [pattern for skip in read_expected_skips(SKIP_LIST) for pattern in skip["tests"]]
    assert [pattern for pattern in patterns if not names_a_test(pattern)] == []
    assert not names_a_test("test_suite.py::test_the_lists") and not names_a_test("test_absent.py")


def test_each_expected_reason_is_one_that_a_test_gives():
    sources = "".join(path.read_text() for pattern in ("*.py", "test_*.c") for path in TESTS.rglob(pattern))
    assert [skip["reason"] for skip in read_expected_skips(SKIP_LIST) if skip["reason"] not in sources] == []


def test_the_quick_tests_cover_every_folder():
    def folders(files):
        return {path.relative_to(TESTS).parts[0] for file in files for path in TESTS.glob(f"*/**/{file}")}

    assert folders(pattern.partition("::")[0] for pattern in quick_patterns()) == folders(["test_*.py"])
