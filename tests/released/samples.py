"""What the script that writes a release's samples shares with the tests that read them.

The frames, the cache's keys and the machine's fingerprint are worked out here, apart from the product's code, so that
a change in the product cannot change both sides of a comparison.
"""

import contextlib
import gzip
import json
import os
import re
import select
import shutil
import socket
import sqlite3
import struct
from pathlib import Path

import pytest
from counters import on_two_cpus
from daemons import Daemon, home, regul
from folding import load
from support import BUILD, LIBRARY, REGUL, REGULD, ROOT, build, run, started

HERE = Path(__file__).resolve().parent
RELEASES = sorted(path for path in HERE.glob("[0-9]*") if path.is_dir())
each_release = pytest.mark.parametrize("release", RELEASES, ids=[path.name for path in RELEASES])


def read_json(path):
    return json.loads(path.read_text())


def restore(sample, folder):
    """Copies a folder of samples, and unpacks the files that are stored compressed."""
    shutil.copytree(sample, folder, dirs_exist_ok=True)
    for path in list(folder.rglob("*.gz")):
        path.with_suffix("").write_bytes(gzip.decompress(path.read_bytes()))
        path.unlink()
    return folder


def program(name="regions.c", family="gcc", *flags):
    return build(HERE / "programs" / name, family, f"-ffile-prefix-map={ROOT}=/regul", *flags)


def on_idle_pair(**variables):
    """Options with which a command has two CPUs, and regul sees no other load on them."""
    return {"env": {**load(1), **variables}, "preexec_fn": on_two_cpus}


# Comparing JSON

def changed_values(released, current, ignored=()):
    """Lists where current differs from released. It may have more fields. Ignored fields only have to exist."""
    def compare(old, new, path):
        if isinstance(old, dict) and isinstance(new, dict):
            for key in old:
                if key not in new:
                    yield f"{path}.{key} is missing"
                elif key not in ignored:
                    yield from compare(old[key], new[key], f"{path}.{key}")
        elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            for index, pair in enumerate(zip(old, new)):
                yield from compare(*pair, f"{path}[{index}]")
        elif new != (pytest.approx(old, rel=1e-6) if isinstance(old, float) and old < 1e9 else old):
            yield f"{path} was {old!r}, and is {new!r}"

    return list(compare(released, current, ""))


def fields(value, path=""):
    """Yields the path and the type of every field. All items of a list have the same path."""
    yield path, {int: "number", float: "number"}.get(type(value), type(value).__name__)
    if isinstance(value, dict):
        for key, item in value.items():
            yield from fields(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from fields(item, f"{path}[]")


def lost_fields(released, current, optional=()):
    """Lists the fields that current lacks, or has with another type. A null stands for any type.

    A field whose path begins with one of the optional ones may be absent, but must keep its type.
    """
    types = {}
    for path, kind in fields(current):
        types.setdefault(path, set()).add(kind)

    def is_kept(path, kind):
        if path not in types:
            return path.startswith(tuple(optional))
        return kind == "NoneType" or types[path] & {kind, "NoneType"}

    return sorted({f"{path} ({kind})" for path, kind in fields(released) if not is_kept(path, kind)})


# Symbols, flags and variables

def exported_symbols():
    """For each library its soname, and its symbols with their versions."""
    def describe(path):
        symbols = run(["nm", "--dynamic", "--defined-only", "--with-symbol-versions", path]).stdout
        soname = re.search(r"soname: \[(.*)\]", run(["readelf", "--dynamic", path], {"LC_ALL": "C"}).stdout)
        return {"soname": soname and soname[1], "symbols": sorted(line.split()[-1] for line in symbols.splitlines())}

    return {name: describe(BUILD / "lib" / name) for name in ("libregul.so", "regul/libregul-mem.so")}


def command_words(command):
    return [REGULD] if command == "reguld" else [REGUL, *command.split()[1:]]


def documented_flags(command):
    """Maps each flag in a command's help to the placeholder of its value, or to None."""
    text = run([*command_words(command), "--help"]).stdout
    flags = dict.fromkeys(re.findall(r"--[a-z-]+", text.partition("\n")[0]))
    for names, value in re.findall(r"^  (-[\w-]+(?:, -[\w-]+)*)(?: (\S+))?(?:  |$)", text, re.M):
        flags.update(dict.fromkeys(names.split(", "), value or None))
    return flags


def accepts(command, *words):
    """Whether a command gets past these options. The --help after them keeps it from doing anything."""
    return run([*command_words(command), *words, "--help"], cwd=home()).returncode == 0


def variable_names():
    """The variables that the binaries name. Debug information is left out, since it also names constants."""
    names = set()
    for path in (REGUL, REGULD, LIBRARY, BUILD / "lib/regul/libregul-mem.so"):
        text = run(["readelf", "--string-dump=.rodata", path], errors="replace").stdout
        names.update(re.findall(r"\] +(REGUL_[A-Z_]+)(?:=.*)?$", text, re.M))
    return sorted(names)


# Runs

def record_run(kind, folder):
    """Records one of the runs of which each release has a sample."""
    if kind == "traced":
        regul("run", "--out", folder, "--trace", "--cores", "1", "--fill", "true", "--", program(), "uneven")
    elif kind == "counted":
        regul("run", "--out", folder, "--observe", "--counters", "kernel:page-faults", "--", program(), "uneven")
    elif kind == "memory":
        regul("mem", "--out", folder, "--faults", "--", program(), "memory")
    else:
        assert kind == "mpi"
        regul("-n", "2", REGUL, "run", "--out", folder, "--trace", "--observe", "--",
              program("late_sender.c", "mpich"), program="mpirun.mpich")
    return folder


def json_files(folder):
    """A run's JSON files, in lists by their kind."""
    patterns = ("run.json", "ranks/*.json", "parts/*/profile.json", "memory/*.json")
    return {pattern: [read_json(path) for path in sorted(folder.glob(pattern))] for pattern in patterns}


def profile_of(folder, *words, **options):
    """Runs 'regul run --out FOLDER WORDS', and returns the profile of its one process."""
    regul("run", "--out", folder, *words, **options)
    [profile] = json_files(folder)["parts/*/profile.json"]
    return profile


def api_user(release):
    """Builds a program with a release's headers, and links it with the library under test."""
    include = home() / "include"
    include.mkdir()
    for header in (release / "include").iterdir():
        shutil.copy(header, include / header.stem)
    return link_api_user(include)


def link_api_user(include):
    path = home() / "api_user"
    done = run(["gcc", "-Wall", "-Werror", "-D_GNU_SOURCE", "-fopenmp", f"-I{include}", HERE / "programs/api_user.c",
                "-o", path, f"-L{LIBRARY.parent}", f"-Wl,-rpath,{LIBRARY.parent}", "-lregul"])
    assert done.returncode == 0, done.stderr
    return path


# The calibration and the decision cache

def fingerprint():
    """This machine, as the field 'machine' of a model describes it."""
    cpuinfo = Path("/proc/cpuinfo").read_text()[:1023]

    def values(*keys):
        return "-".join(found[1] for key in keys if (found := re.search(rf"^{key}[ \t]*:[ \t]*(.*)", cpuinfo, re.M)))

    return {"cpu": values("model name"),
            "id": values("vendor_id", "cpu family", "model", "CPU implementer", "CPU part", "cpu"),
            "cpus": os.sysconf("SC_NPROCESSORS_CONF")}


CACHE_SLOTS, CACHE_RECORD_BYTES = 16384, 80


def fnv(data, state=0xcbf29ce484222325):
    for byte in data:
        state = (state ^ byte) * 0x100000001b3 % 2**64
    return state


def cache_key():
    """The key of the empty region of regions.c on this host, with two threads on two CPUs and --fold auto."""
    image = program().read_bytes()
    table, count = struct.unpack_from("=Q16xH", image, 32)
    segments = [struct.unpack_from("=I4xQQ16xQ8x", image, table + 56 * index) for index in range(count)]
    loaded = [(address, address + size) for kind, _, address, size in segments if kind == 1]
    identity = max(end for _, end in loaded) - min(start for start, _ in loaded)
    for kind, offset, _, size in segments:
        if kind == 4:  # a note, such as the build id
            identity = fnv(image[offset:offset + min(size, 256)], identity)
    region = int(re.search(r"^(\w+) t empty\._omp_fn", run(["nm", program()]).stdout, re.M)[1], 16)
    return fnv(struct.pack("=6Q", fnv(os.uname().nodename.encode()), identity, region, 2, 2, 0))


def cache_offset(key):
    return (key ^ key >> 32) % CACHE_SLOTS * CACHE_RECORD_BYTES


def read_cached(cache, key):
    """Returns the trial summaries that the bytes of a cache hold under a key, or None."""
    record = cache[cache_offset(key):][:CACHE_RECORD_BYTES]
    return record[8:] if record[:8] == struct.pack("=Q", fnv(record[8:], key)) else None


def cache_file():
    return home() / ".cache/regul/decisions-1"


# The queue

def daemon_with_queue(release):
    """Returns a daemon, not yet started, with a copy of the release's queue. The jobs become the caller's."""
    daemon = Daemon(keep="10000d", freezer="no")
    restore(release / "queue", daemon.state).chmod(0o700)
    with contextlib.closing(sqlite3.connect(daemon.state / "queue.db")) as db, db:
        for table in ("users", "tally", "batches", "jobs"):
            db.execute(f"UPDATE {table} SET uid = ? WHERE uid >= 0", [os.geteuid()])
    return daemon


# Frames and sockets

CLAIM, REGION, OFFER, LAUNCH, ORDER, RECORD = 1, 2, 3, 16, 17, 18
SUBMIT, REQUEST, DONE, JOB, MACHINE, PROGRAM = range(32, 38)
STATUS_REQUEST = struct.pack("=cBHIHIq", b"R", 1, REQUEST, 22, 1, 8, 9)


def decode(data):
    """Returns each frame as its type and its fields by tag. Zeros may follow the frames, as in a record's file."""
    frames = []
    while data.strip(b"\0"):
        magic, version, kind, size = struct.unpack_from("=cBHI", data)
        assert (magic, version) == (b"R", 1) and 8 <= size <= len(data)
        at, found = 8, {}
        while at < size:
            tag, length = struct.unpack_from("=HI", data, at)
            found[tag] = data[at + 6:at + 6 + length]
            at += 6 + length
        frames.append((kind, found))
        data = data[size:]
    return frames


def number(content):
    """The value of an int field. A missing one is 0."""
    return struct.unpack("=q", content)[0] if content else 0


def listen(path, kind):
    path.parent.mkdir(parents=True, exist_ok=True)
    listener = socket.socket(socket.AF_UNIX, kind)
    listener.bind(str(path))
    listener.listen()
    listener.settimeout(30)
    return listener


def accept(listener):
    connection = listener.accept()[0]
    connection.settimeout(30)
    return connection


def ask(daemon, request):
    """Returns a daemon's whole reply to a request on the queue's socket, and the descriptors that came with it."""
    reply, fds = b"", []
    with daemon.connect() as connection:
        connection.sendall(request)
        while True:
            data, passed, _, _ = socket.recv_fds(connection, 1 << 16, 1)
            if not data:
                return reply, fds
            reply, fds = reply + data, fds + passed


def serve_command(words, text, answer):
    """Runs a command of the queue with text as its input, and plays its daemon.

    answer(request) returns the reply and the descriptors to pass. The result is the command's status and output.
    """
    folder = home() / "stand-in"
    shutil.rmtree(folder, ignore_errors=True)
    with listen(folder / "regul/queue.sock", socket.SOCK_STREAM) as listener:
        (folder / "regul").chmod(0o700)
        (folder / "input").write_text(text)
        with open(folder / "input") as source, started(
                [REGUL, *words], {"XDG_RUNTIME_DIR": folder, "XDG_STATE_HOME": folder},
                stdin=source, cwd="/usr", umask=0o027) as command:
            while command.poll() is None:
                if select.select([listener], [], [], 0.005)[0]:
                    with accept(listener) as connection:
                        if header := connection.recv(8, socket.MSG_WAITALL):
                            request = header
                            while len(request) < struct.unpack_from("=I", header, 4)[0]:
                                request += connection.recv(1 << 16)
                            reply, fds = answer(request)
                            socket.send_fds(connection, [reply], fds)
                            for fd in fds:
                                os.close(fd)
            return command.returncode, command.stdout.read()
