import fcntl
import os
import shutil
import signal
import tempfile

import pytest
from support import BUILD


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


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    """A test that is marked 'alone' waits for the others, outside its timeout. The gate keeps new ones out."""
    with open(BUILD / "tests-gate", "w") as gate, open(BUILD / "tests-running", "w") as running:
        fcntl.flock(gate, fcntl.LOCK_EX)
        fcntl.flock(running, fcntl.LOCK_EX if item.get_closest_marker("alone") else fcntl.LOCK_SH)
        fcntl.flock(gate, fcntl.LOCK_UN)
        yield
        fcntl.flock(running, fcntl.LOCK_UN)


def pytest_configure():
    """A shell's background job ignores these, and so would every program under test."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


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
