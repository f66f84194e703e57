"""Starts daemons, submits jobs, drives stand-in programs and sends raw protocol frames."""

import contextlib
import json
import os
import re
import signal
import socket
import sqlite3
import struct
import subprocess
from pathlib import Path

import pytest
from support import ARCHIVE, REGUL, REGULD, build, children, run, started, wait_until

# These settings make the daemon ignore the real load and memory. The stand-in programs and jobs take cores without
# using them.
STEADY = {"cores": 2, "count-other-load": "no", "check-claims": "no", "job-memory": 0, "memory-reserve": 0,
          "asleep-after": "1h"}

SUBMIT, REQUEST, DONE, JOB = 32, 33, 34, 35
LIST, LOG, WAIT, CANCEL = 1, 2, 3, 4

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="accounts, mounts and --system need root")


def home():
    return Path(os.environ["HOME"])


def state_of(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()[0]
    return "X"


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def is_gone(pid):
    return state_of(pid) in "XZ"


def job_cgroup(pid):
    """The folder of the cgroup that regul made for a process, or None."""
    group = Path(f"/proc/{pid}/cgroup").read_text().partition("0::")[2].strip()
    mounts = re.findall(r" (\S+) cgroup2 ", Path("/proc/mounts").read_text())
    return Path(mounts[0] + group) if "regul-job-" in group.rpartition("/")[2] else None


def waits_for_stopped_child(pid):
    """The caller of vfork cannot act on SIGSTOP before its child has called exec."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return state_of(pid) == "D" and any(state_of(child) == "T" for child in children(pid))
    return False


def is_stopped(pid):
    folder = job_cgroup(pid)
    frozen = bool(folder and "frozen 1" in (folder / "cgroup.events").read_text())
    return frozen or state_of(pid) == "T" or waits_for_stopped_child(pid)


def pid_in(path):
    return int(wait_until(lambda: path.exists() and path.read_text().strip()))


def sleeper(path):
    """A shell command that writes its pid to a file and then sleeps."""
    return f"echo $$ > {path}; exec sleep 600"


def own_processes():
    """The processes that this test started. Only they have its private HOME in their environment."""
    mark = f"HOME={home()}".encode()
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if int(folder.name) != os.getpid() and mark in (folder / "environ").read_bytes().split(b"\0"):
                found.append(int(folder.name))
    return found


def end_own_processes():
    """Supervisors get SIGTERM, so that they end their jobs and remove their cgroups."""
    cgroups = set()

    def none_left():
        left = own_processes()
        for pid in left:
            with contextlib.suppress(OSError):
                cgroups.add(job_cgroup(pid))
                is_supervisor = Path(f"/proc/{pid}/comm").read_bytes() == b"regul-keeper\n"
                os.kill(pid, signal.SIGTERM if is_supervisor else signal.SIGKILL)
        return not left

    def removed(folder):
        with contextlib.suppress(OSError):
            folder.rmdir()
        return not folder.exists()

    wait_until(none_left, 30)
    wait_until(lambda: all(removed(folder) for folder in cgroups - {None}))


@pytest.fixture(autouse=True)
def leave_nothing(private_environment):
    yield
    end_own_processes()


def regul(*words, status=0, **options):
    done = run([options.pop("program", REGUL), *words], **options)
    assert done.returncode == status, done.stderr
    return done


def submit(command, *options, **others):
    return int(regul("submit", *options, "--", "sh", "-c", command, **others).stdout)


def jobs(**options):
    return {job["id"]: job for job in json.loads(regul("jobs", "--json", **options).stdout)["jobs"]}


def states(**options):
    return [job["state"] for job in jobs(**options).values()]


class Daemon:
    """A reguld with private folders. The settings are keys of regul.conf, with '_' in place of '-'."""

    def __init__(self, *flags, **settings):
        self.flags = flags
        root = Path(os.environ["REGUL_ROOT"])
        system = "--system" in flags
        self.runtime = root / "run/regul" if system else home() / "regul"
        self.state = root / "var/lib/regul" if system else home() / ".local/state/regul"
        self.config = (root / "etc" if system else home() / ".config") / "regul/regul.conf"
        self.log = home() / "daemon.log"
        self.configure(**settings)

    def configure(self, **settings):
        lines = {**STEADY, **{key.replace("_", "-"): value for key, value in settings.items()}}
        self.config.parent.mkdir(parents=True, exist_ok=True)
        self.config.write_text("[daemon]\n" + "".join(f"{key} = {value}\n" for key, value in lines.items()))

    def spawn(self, **env):
        with self.log.open("a") as log:
            self.process = subprocess.Popen([REGULD, *self.flags], stdin=subprocess.DEVNULL, stdout=log,
                                            stderr=log, start_new_session=True, env={**os.environ, **env})

    def start(self, **env):
        before = self.said().count("sharing")
        self.spawn(**env)
        wait_until(lambda: self.said().count("sharing") > before or self.process.poll() is not None)
        assert self.process.poll() is None, self.said()
        return self

    def kill(self, number=signal.SIGKILL):
        self.process.send_signal(number)
        return self.process.wait(30)

    def said(self):
        return self.log.read_text() if self.log.exists() else ""

    def connect(self, name="queue.sock"):
        kind = socket.SOCK_STREAM if name == "queue.sock" else socket.SOCK_SEQPACKET
        client = socket.socket(socket.AF_UNIX, kind)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(client.close)
            client.settimeout(30)
            client.connect(str(self.runtime / name))
            on_failure.pop_all()
        return client

    def ask(self, request):
        with self.connect() as client:
            client.sendall(request)
            return read_frames(client)

    def metrics(self):
        wait_until((self.runtime / "metrics.prom").exists)
        text = (self.runtime / "metrics.prom").read_text()
        return {name: float(value) for name, _, value in
                (line.rpartition(" ") for line in text.splitlines() if not line.startswith("#"))}


def assert_queue_intact(daemon):
    assert daemon.kill(signal.SIGTERM) == 0
    with contextlib.closing(sqlite3.connect(daemon.state / "queue.db")) as queue:
        assert queue.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert (queue.execute("SELECT state, jobs FROM tally WHERE jobs ORDER BY 1").fetchall() ==
                queue.execute("SELECT state, count(*) FROM jobs GROUP BY 1 ORDER BY 1").fetchall())


@contextlib.contextmanager
def small_disk(folder, megabytes):
    folder.mkdir(parents=True)
    if run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]).returncode:
        pytest.skip("this root may not mount a small file system")
    try:
        yield
    finally:
        end_own_processes()
        subprocess.run(["umount", "-l", folder], check=True)


def frame(kind, fields, version=1):
    """Encodes a frame as docs/protocol.md describes it, independently of regul's encoder."""
    values = {tag: struct.pack("=q", value) if isinstance(value, int) else value
              for tag, value in fields.items()}
    body = b"".join(struct.pack("=HI", tag, len(value)) + value for tag, value in values.items())
    return struct.pack("=cBHI", b"R", version, kind, 8 + len(body)) + body


def submission(token, command):
    return frame(SUBMIT, {1: token, 2: command.encode() + b"\0", 3: 1, 5: bytes(home()) + b"\0",
                          4: b"PATH=/usr/bin:/bin\0HOME=" + bytes(home()) + b"\0"})


def read_frames(client):
    """Returns each whole frame as its type and its fields, once the daemon has hung up."""
    data, frames = b"", []
    with contextlib.suppress(ConnectionResetError):
        while piece := client.recv(1 << 20):
            data += piece
    while len(data) >= 8 and len(data) >= (size := struct.unpack_from("=I", data, 4)[0]):
        at, fields = 8, {}
        while at < size:
            tag, length = struct.unpack_from("=HI", data, at)
            fields[tag] = data[at + 6:at + 6 + length]
            at += 6 + length
        frames.append((struct.unpack_from("=H", data, 2)[0], fields))
        data = data[size:]
    return frames


def refusal(frames):
    """Checks that the daemon refused a request, and returns its message."""
    kind, fields = frames[-1]
    assert kind == DONE and fields.get(1)
    return fields[2].decode()


def claimer_program():
    return build("daemon/claimer.c", "gcc", ARCHIVE, openmp=False)


class Program:
    """Drives tests/cases/daemon/claimer.c."""

    def __init__(self, process):
        self.process = process

    def tell(self, line="offer"):
        self.process.stdin.write(line + "\n")
        self.process.stdin.flush()
        names = ("connected", "waiting", "granted", "max_slowdown", "jobs_running")
        return dict(zip(names, map(float, self.process.stdout.readline().split()), strict=True))

    def claim(self, cores, wanted=0, full=2, speedup=0, serial=False, memory_bound=False, slowdown=0):
        self.tell(f"claim {cores} {wanted or cores} {full} {speedup} {serial:d} {memory_bound:d} {slowdown}")

    def expect(self, **offer):
        wait_until(lambda: {"connected": 1, **offer}.items() <= self.tell().items())


@contextlib.contextmanager
def program(command=None, **options):
    with started(command or [claimer_program()], stdin=subprocess.PIPE, **options) as process:
        yield Program(process)


def occupy(claimer, cores=2):
    """Claims that many cores, and returns once the daemon has taken the claim in."""
    claimer.claim(cores, full=cores)
    wait_until(lambda: f"{cores}/{cores}" in regul("top", "--once").stdout)
