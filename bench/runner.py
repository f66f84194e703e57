"""Builds the benchmark's programs and times commands, isolated from the user's settings."""

import contextlib
import os
import select
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from bench.rows import BenchError, Sample, Setting

ROOT = Path(__file__).resolve().parent.parent
MAX_RUN_SECONDS = 120.0
ONE_THREAD = {"OMP_THREAD_LIMIT": "1", "OMP_NUM_THREADS": "1"}  # with the limit alone, OpenBLAS hangs

# By default glibc adapts these thresholds, and regul's own allocations would keep it from trimming the heap, which
# saves a program page faults. glibc ignores an mmap threshold above 32 MiB.
FIXED_MALLOC = {"MALLOC_TRIM_THRESHOLD_": str(1 << 30), "MALLOC_MMAP_THRESHOLD_": str(32 << 20)}

Command = Sequence[str | Path]


class Runner:
    def __init__(self, build: Path, folder: Path, malloc: Mapping[str, str] = FIXED_MALLOC) -> None:
        self.build = build
        self.regul = build / "bin/regul"
        self.folder = folder  # for programs and inputs; it lasts as long as the benchmark
        self.malloc = malloc

    def with_default_malloc(self) -> "Runner":
        """For the rows that measure memory or page faults, which the fixed thresholds would change."""
        return Runner(self.build, self.folder, {})

    def environment(self, home: str) -> dict[str, str]:
        settings = ("OMP_", "GOMP_", "KMP_", "MKL_", "OPENBLAS_", "GMX_", "REGUL_", "XDG_", "MALLOC_",
                    "GLIBC_TUNABLES", "LD_PRELOAD")
        kept = {name: value for name, value in os.environ.items() if not name.startswith(settings)}
        return {**kept, **self.malloc, "HOME": home, "XDG_RUNTIME_DIR": home, "TMPDIR": home, "REGUL_ROOT": home}

    def regulated(self, command: Command, *options: str) -> Command:
        return [self.regul, "run", *options, "--", *command]

    @contextlib.contextmanager
    def with_region_stats(self, command: Command, *options: str) -> Iterator[tuple[Command, str]]:
        """Yields a regulated command, and a folder that keeps its region statistics. The summary has only ten."""
        with tempfile.TemporaryDirectory() as stats:
            yield self.regulated(["env", f"REGUL_LEDGER={stats}", *command], *options), stats

    def compile(self, source: str, family: str = "gcc") -> Path:
        """Builds a C source, named from the project's root, once for each compiler."""
        program = self.folder / f"{Path(source).stem}-{family}"
        if not program.exists():
            self.call([family, "-O2", "-g", "-fopenmp", "-D_GNU_SOURCE", f"-I{ROOT}", ROOT / source,
                       "-Wl,--as-needed", "-lm", "-o", program])
        return program

    def call(self, command: Command) -> None:
        finished(self.time(command, MAX_RUN_SECONDS, env=ONE_THREAD), str(command[0]))

    def setting(self, name: str, command: Command, env: Mapping[str, str] | None = None, copies: int = 1,
                rival: bool = False) -> Setting:
        return Setting(name, lambda limit: self.time(command, limit, env, copies), rival)

    def time(self, command: Command, limit: float, env: Mapping[str, str] | None = None,
             copies: int = 1) -> Sample:
        """Runs copies of a command at once, in a fresh home. They are cut off after limit seconds."""
        with contextlib.ExitStack() as stack:
            home = stack.enter_context(tempfile.TemporaryDirectory(prefix="regul-bench-"))
            files = [[stack.enter_context(tempfile.TemporaryFile()) for _ in range(2)] for _ in range(copies)]
            folders = [tempfile.mkdtemp(dir=home) for _ in range(copies)]
            environment = {**self.environment(home), **(env or {})}
            start = time.monotonic()
            processes = [stack.enter_context(started(command, env=environment, stdout=out, stderr=errors,
                                                     cwd=folder))
                         for (out, errors), folder in zip(files, folders)]
            cpu_seconds = [wait(process, start + limit) for process in processes]
            sample = Sample(time.monotonic() - start, cut_off=None in cpu_seconds)
            sample.figures["cpu"] = sum(seconds or 0 for seconds in cpu_seconds)
            for process, (out, errors) in zip(processes, files):
                out.seek(0)
                errors.seek(0)
                sample.outputs.append(out.read())
                if process.returncode:
                    stderr = errors.read()[-500:].decode(errors="replace").strip()
                    shown = shlex.join(map(str, command))[:200]
                    raise BenchError(f"{shown}: status {process.returncode}: {stderr}")
        return sample


def finished(sample: Sample, name: str) -> Sample:
    if sample.cut_off:
        raise BenchError(f"{name} did not end within {sample.seconds:.0f} s")
    return sample


@contextlib.contextmanager
def started(command: Command, **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Starts a process group, and kills it afterwards. It stays in this session, or autogroups would defeat nice."""
    if not shutil.which(command[0]):
        raise BenchError(f"{command[0]} is not installed. Run 'make deps bench'")
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0, **options) as process:
        try:
            yield process
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)


def wait(process: "subprocess.Popen[bytes]", deadline: float) -> float | None:
    """Returns the CPU seconds of a process and its children, or None if it outlives the deadline."""
    with open(os.pidfd_open(process.pid), "rb", buffering=0) as ended:
        if not select.select([ended], [], [], max(deadline - time.monotonic(), 0))[0]:
            return None
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return float(usage.ru_utime + usage.ru_stime)


@contextlib.contextmanager
def on_two_cpus() -> Iterator[None]:
    """Confines the processes that start inside the block to two CPUs, on separate cores if possible."""
    allowed = os.sched_getaffinity(0)
    if len(allowed) < 2:
        raise BenchError("this needs two CPUs, and only one is available")

    def siblings(cpu: int) -> str:
        path = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        return path.read_text() if path.exists() else str(cpu)

    first, *others = sorted(allowed)
    second = next((cpu for cpu in others if siblings(cpu) != siblings(first)), others[0])
    os.sched_setaffinity(0, {first, second})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


@contextlib.contextmanager
def open_runner(build: Path) -> Iterator[Runner]:
    """Also turns SIGINT, SIGTERM and SIGHUP into an exit, so that the cleanup kills what was started."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    with tempfile.TemporaryDirectory(prefix="bench-", dir=build.resolve()) as folder:
        yield Runner(build.resolve(), Path(folder))
