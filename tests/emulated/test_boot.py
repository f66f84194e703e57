"""What 'make emulated' does on the host. A script takes the place of QEMU."""

import os
import sys

import pytest
from daemons import is_gone, pid_in
from listed_tests import TESTS, is_listed, names_a_test, read_patterns
from support import run, started, wait_until


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "aarch64"


@pytest.fixture
def boot(folder, monkeypatch):
    """A function that takes the script, which runs in the exchange folder, and returns the command."""
    for name in "kernel/boot/vmlinuz-1", "root/bin/busybox":
        (folder / name).parent.mkdir(parents=True)
        (folder / name).touch()
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("TEST_TALLY", str(folder / "tally"))

    def command(script):
        qemu = folder / "qemu-system-aarch64"
        qemu.write_text(f"#!/bin/sh\ncd {folder}/exchange\necho $$ >../pid\n{script}\n")
        qemu.chmod(0o755)
        return [sys.executable, "-B", TESTS / "emulated/boot.py", "aarch64", folder, folder, "short"]

    return command


def test_the_output_the_count_and_the_status_come_back(boot, folder):
    done = run(boot("echo said >output; echo 3 1 0 >tally; echo 1 >new; mv new status; exec sleep 600"))
    assert done.returncode == 1 and done.stdout.endswith("\nsaid\n"), done.stderr
    assert (folder / "tally").read_text() == "3 1 0\n"


def test_a_machine_that_stops_early_fails_and_shows_its_console(boot):
    done = run(boot("echo Kernel panic"))
    assert done.returncode == 1 and "stopped before" in done.stderr and "Kernel panic" in done.stderr


def test_the_machine_ends_even_if_its_runner_is_killed(boot, folder):
    with started(boot("exec sleep 600")) as runner:
        qemu = pid_in(folder / "pid")
        runner.kill()
        wait_until(lambda: is_gone(qemu))


def test_the_lists_of_the_machines_name_only_tests_that_exist():
    lists = [path for name in ("short", "full") for path in TESTS.glob(f"emulated/*/{name}.txt")]
    patterns = [pattern.removeprefix("!") for path in lists for pattern in read_patterns(path)]
    assert len(lists) == 4 and [pattern for pattern in patterns if not names_a_test(pattern)] == []


def test_a_list_can_take_tests_out():
    patterns = ["test_a.py", "!test_a.py::test_b[slow]"]
    tests = ["test_a.py::test_b[fast]", "test_a.py::test_b[slow]", "test_c.py::test_b[fast]"]
    assert [is_listed(patterns, test) for test in tests] == [True, False, False]
