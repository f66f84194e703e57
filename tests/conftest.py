"""What applies to every test: a private environment, the markers, the check of skips, and the final count."""

import fcntl
import os
import shutil
import signal
import tempfile

import pytest
from listed_tests import (TESTS, has_listed_tests, is_expected, is_listed, quick_patterns, read_expected_skips,
                          read_patterns)
from support import BUILD

SKIP_LIST = os.environ.get("TEST_EXPECTED_SKIPS")  # set by .ci/run
MACHINE = os.environ.get("TEST_MACHINE")  # these two are set in an emulated machine
CHOSEN = read_patterns(os.environ["TEST_LIST"]) if "TEST_LIST" in os.environ else None


@pytest.fixture(autouse=True)
def private_environment(monkeypatch):
    """Keeps every test away from the user's settings, files and daemon, and from the machine's."""
    for name in list(os.environ):
        if name.startswith(("OMP_", "GOMP_", "KMP_", "REGUL_", "XDG_")) or name == "LD_PRELOAD":
            monkeypatch.delenv(name)
    home = tempfile.mkdtemp(prefix="regul-test-")  # short, because a socket's path is limited
    monkeypatch.setenv("HOME", home)
    monkeypatch.setenv("XDG_RUNTIME_DIR", home)
    monkeypatch.setenv("REGUL_ROOT", f"{home}/root")
    yield
    shutil.rmtree(home, ignore_errors=True)


def pytest_configure():
    """A shell starts a background job with these signals ignored, and every program under test would inherit that."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_ignore_collect(collection_path):
    """The tests in an emulated machine's folder run only in that machine. Importing a file is slow there."""
    folder = collection_path.parent
    if folder.parent == TESTS / "emulated" and folder.name != MACHINE:
        return True
    if CHOSEN and collection_path.suffix == ".py" and not has_listed_tests(CHOSEN, collection_path):
        return True
    return None


def position(item):
    """A group is long and runs on one worker, so it goes first. 'alone' tests go last, where they hold up no other."""
    return 1 if item.get_closest_marker("alone") else -1 if item.get_closest_marker("xdist_group") else 0


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Keeps to an emulated machine's list, and marks the tests of quick.txt before -m selects by markers."""
    if CHOSEN:
        items[:] = [item for item in items if is_listed(CHOSEN, item.nodeid)]
    if "quick" in config.option.markexpr:
        patterns = quick_patterns()
        for item in items:
            if is_listed(patterns, item.nodeid):
                item.add_marker("quick")
    items.sort(key=position)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    """A test that is marked 'alone' waits until no other runs. The wait does not count towards its timeout.

    Every test holds a lock on 'running': an exclusive one if it is marked, and otherwise a shared one. A waiting test
    holds 'gate', so that no new test can overtake it.
    """
    with open(BUILD / "tests-gate", "w") as gate, open(BUILD / "tests-running", "w") as running:
        fcntl.flock(gate, fcntl.LOCK_EX)
        fcntl.flock(running, fcntl.LOCK_EX if item.get_closest_marker("alone") else fcntl.LOCK_SH)
        fcntl.flock(gate, fcntl.LOCK_UN)
        yield
        fcntl.flock(running, fcntl.LOCK_UN)


def fail_unexpected_skip(report):
    if not (SKIP_LIST and report.skipped):
        return
    reason = vars(report).pop("wasxfail") if hasattr(report, "wasxfail") else report.longrepr[2]
    reason = reason.removeprefix("Skipped: ")
    if not is_expected(read_expected_skips(SKIP_LIST), report.nodeid, reason):
        report.outcome = "failed"
        report.longrepr = (f"unexpected skip of {report.nodeid}: {reason}\n"
                           f"Remove the cause, or list the skip in {SKIP_LIST} if it can rightly happen in CI.")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    fail_unexpected_skip((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    """A whole file can be skipped while it is imported."""
    fail_unexpected_skip((yield).get_result())


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        count = {kind: len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error", "skipped")}
        passed, failed, skipped = count["passed"], count["failed"] + count["error"], count["skipped"]
        if "TEST_TALLY" in os.environ:  # .ci/run adds up several runs
            with open(os.environ["TEST_TALLY"], "a") as tally:
                print(passed, failed, skipped, file=tally)
        else:
            print(f"{passed} passed, {failed} failed, {skipped} skipped")
