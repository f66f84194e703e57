"""Helpers for the tests of memory sampling."""

import ctypes
import errno
import os
import platform
import struct
from pathlib import Path

import pytest
from support import CASES, LIBRARY, ROOT

LINKED = (f"-I{ROOT / 'libregul/include'}", f"-L{LIBRARY.parent}", f"-Wl,-rpath,{LIBRARY.parent}", "-lregul")
ON_X86 = platform.machine() == "x86_64"


def perf_is_refused():
    """Asks the kernel itself, so that a fault in regul cannot skip its tests."""
    number = {"x86_64": 298, "aarch64": 241}.get(platform.machine())
    if number is None:
        return False
    user_mode_faults = struct.pack("IIQ24xQ16x", 1, 64, 2, 0b1100000)
    fd = ctypes.CDLL(None, use_errno=True).syscall(number, user_mode_faults, 0, -1, -1, 0)
    if fd >= 0:
        os.close(fd)
    return fd < 0 and ctypes.get_errno() in (errno.EACCES, errno.EPERM, errno.ENOSYS)


needs_perf = pytest.mark.skipif(perf_is_refused(), reason="this machine does not allow perf_event_open")


def pretend(*machines):
    """Builds a sysfs for regul from these files of cases/memory. With none, it has no event source."""
    root = Path(os.environ["REGUL_ROOT"]) / "sys"
    root.mkdir(parents=True, exist_ok=True)
    for machine in machines:
        for line in (CASES / f"memory/{machine}.sysfs").read_text().splitlines():
            if not line.startswith("#"):
                name, text = line.replace("@", "bus/event_source/devices").split(" ")
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_text(text + "\n")
    return root
