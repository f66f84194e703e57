import os
import shutil
import signal
import tempfile

import pytest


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
