"""A cgroup whose processes share one CPU's time."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

from bench.rows import BenchError

CGROUPS = Path("/sys/fs/cgroup")


def remove(group: Path) -> None:
    """A process that was just killed may not have left the cgroup yet."""
    for _ in range(200):
        with contextlib.suppress(OSError):
            group.rmdir()
        if not group.exists():
            return
        time.sleep(0.01)
    raise BenchError(f"cannot remove the cgroup {group}")


@contextlib.contextmanager
def one_cpu_quota() -> Iterator[list[str]]:
    """Yields a prefix that runs a command in a new cgroup, so that no run inherits throttling from another."""
    version_1 = (CGROUPS / "cpu/cpu.cfs_quota_us").exists()
    group = (CGROUPS / "cpu" if version_1 else CGROUPS) / f"regul-bench-{os.getpid()}"
    try:
        group.mkdir()
        (group / ("cpu.cfs_quota_us" if version_1 else "cpu.max")).write_text("100000")
    except OSError as error:
        remove(group)
        raise BenchError(f"cannot set a CPU quota in {group.parent}: {error.strerror}. Run as root") from None
    try:
        yield ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(group / "cgroup.procs")]
    finally:
        remove(group)
