"""A user's daemon in a fresh home, for the rows that need one."""

import contextlib
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.rows import BenchError
from bench.runner import MAX_RUN_SECONDS, Runner, started


@dataclass
class Daemon:
    runner: Runner
    process: "subprocess.Popen[bytes]"
    env: dict[str, str]

    def regul(self, *words: str | Path, text: str = "") -> str:
        try:
            done = subprocess.run([self.runner.regul, *words], env=self.env, input=text, text=True,
                                  capture_output=True, timeout=MAX_RUN_SECONDS)
        except subprocess.TimeoutExpired as error:
            raise BenchError(str(error)) from None
        if done.returncode:
            raise BenchError(done.stderr.strip())
        return done.stdout


def wait_for(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 10
    while not condition():
        if time.monotonic() > deadline:
            raise BenchError(f"{what} did not happen within 10 s")
        time.sleep(0.001)


@contextlib.contextmanager
def running_daemon(runner: Runner, settings: str = "") -> Iterator[Daemon]:
    """Cancels the daemon's jobs afterwards. A row that kills the daemon must end the jobs itself."""
    with tempfile.TemporaryDirectory(prefix="regul-bench-") as home:
        config = Path(home, "regul.conf")
        config.write_text(f"[daemon]\n{settings}\n")
        env = runner.environment(home)
        with started([runner.regul.with_name("reguld"), "--config", config], env=env,
                     stderr=subprocess.DEVNULL) as process:
            wait_for(Path(home, "regul/queue.sock").exists, "the daemon's start")
            daemon = Daemon(runner, process, env)
            try:
                yield daemon
            finally:
                if process.poll() is None:
                    daemon.regul("cancel", "--all")
                    daemon.regul("wait")
