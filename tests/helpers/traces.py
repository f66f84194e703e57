"""Writes small OTF2 traces and profiles with known times, in milliseconds, and reads reports."""

import json

import pytest
from support import REGUL, run

otf2 = pytest.importorskip("_otf2", reason="python3-otf2 is not installed")

MS = 10 ** 6
WORLD = WINDOW = 0
ALL_SYNC = otf2.RMA_SYNC_LEVEL_PROCESS
ROLES = {"parallel": otf2.REGION_ROLE_PARALLEL, "barrier": otf2.REGION_ROLE_BARRIER,
         "implicit": otf2.REGION_ROLE_IMPLICIT_BARRIER, "critical": otf2.REGION_ROLE_CRITICAL,
         "task": otf2.REGION_ROLE_TASK}
NO_ROOT = NOTHING = 2 ** 32 - 1


class Thread:
    def __init__(self, trace, rank):
        self.trace, self.rank, self.events = trace, rank, []

    def event(self, kind, time, *fields, attributes=None):
        self.events.append((kind, attributes, round(time * MS), fields))
        return self

    def enter(self, time, name):
        return self.event("Enter", time, self.trace.region(name))

    def leave(self, time, name):
        return self.event("Leave", time, self.trace.region(name))

    def call(self, name, begin, end, *events):
        """Each event is its kind and its fields."""
        self.enter(begin, name)
        for kind, *fields in events:
            self.event(kind, begin if kind in ("MpiSend", "MpiIsend") else end, *fields)
        return self.leave(end, name)

    def send(self, begin, end, to, tag=0, comm=WORLD):
        return self.call("MPI_Send", begin, end, ("MpiSend", to, comm, tag, 100))

    def receive(self, begin, end, source, tag=0, comm=WORLD):
        return self.call("MPI_Recv", begin, end, ("MpiRecv", source, comm, tag, 100))

    def collective(self, name, begin, end, root=NO_ROOT, comm=WORLD):
        operation = getattr(otf2, f"COLLECTIVE_OP_{name.upper()}")
        return self.call(f"MPI_{name}", begin, end, ("MpiCollectiveEnd", operation, comm, root, 8, 8))

    def fence(self, begin, end):
        return self.call("MPI_Win_fence", begin, end,
                         ("RmaCollectiveEnd", otf2.COLLECTIVE_OP_BARRIER, ALL_SYNC, WINDOW, NO_ROOT, 0, 0))

    def epoch(self, name, begin, end, *ranks):
        """The name is post, start, complete or wait."""
        self.trace.groups.append(ranks)
        return self.call(f"MPI_Win_{name}", begin, end, ("RmaGroupSync", ALL_SYNC, WINDOW, len(self.trace.groups) + 1))

    def lock(self, begin, end, target, exclusive=True):
        kind = otf2.LOCK_EXCLUSIVE if exclusive else otf2.LOCK_SHARED
        return self.call("MPI_Win_lock", begin, end, ("RmaRequestLock", WINDOW, target, 0, kind))

    def unlock(self, begin, end, target):
        return self.call("MPI_Win_unlock", begin, end, ("RmaReleaseLock", WINDOW, target, 0))

    def fork(self, time, folded=False):
        attributes = otf2.AttributeList_New()
        otf2.AttributeList_AddUint32(attributes, 0, int(folded))
        return self.event("ThreadFork", time, otf2.PARADIGM_OPENMP, 2, attributes=attributes)

    def begin_share(self, time, name="parallel loop"):
        return self.event("ThreadTeamBegin", time, self.rank + 1).enter(time, name)

    def end_share(self, time, name="parallel loop"):
        return self.leave(time, name).event("ThreadTeamEnd", time, self.rank + 1)

    def join(self, time):
        return self.event("ThreadJoin", time, otf2.PARADIGM_OPENMP)


class Trace:
    """Each rank's first thread is in main throughout. The first word of a region's name may be a key of ROLES."""

    def __init__(self, ranks, threads=1, end=100, grid=()):
        self.regions, self.end, self.grid = {}, end, grid
        self.groups, self.streams = [], 0
        self.ranks, self.size = ranks, threads
        self.threads = [Thread(self, rank) for rank in range(ranks) for _ in range(threads)]
        self.comms = [(otf2.PARADIGM_MPI, range(ranks))]
        self.comms += [(otf2.PARADIGM_OPENMP, range(rank * threads, (rank + 1) * threads)) for rank in range(ranks)]
        for master in self.threads[::threads]:
            master.enter(0, "main")

    def region(self, name):
        return self.regions.setdefault(name, len(self.regions))

    def comm(self, *groups):
        """Two groups make an intercommunicator."""
        self.comms.append((otf2.PARADIGM_MPI, *groups))
        return len(self.comms) - 1

    def write(self, folder):
        for master in self.threads[::self.size]:
            master.leave(self.end, "main")
        archive = otf2.Archive_Open(str(folder), "traces", otf2.FILEMODE_WRITE, 1 << 18, 1 << 18,
                                    otf2.SUBSTRATE_POSIX, otf2.COMPRESSION_NONE)
        flushing = otf2.FlushCallbacks(pre_flush=lambda *_: otf2.FLUSH, post_flush=None)
        otf2.Archive_SetFlushCallbacks(archive, flushing, None)
        otf2.Archive_SetSerialCollectiveCallbacks(archive)
        otf2.Archive_OpenEvtFiles(archive)
        for location, thread in enumerate(self.threads):
            writer = otf2.Archive_GetEvtWriter(archive, location)
            for kind, attributes, time, fields in thread.events:
                getattr(otf2, f"EvtWriter_{kind}")(writer, attributes, time, *fields)
            otf2.Archive_CloseEvtWriter(archive, writer)
        otf2.Archive_CloseEvtFiles(archive)
        self.define(otf2.Archive_GetGlobalDefWriter(archive))
        otf2.Archive_Close(archive)
        return folder / "traces.otf2"

    def define(self, writer):
        counts = {}

        def put(kind, *fields):
            number = counts[kind[-4:]] = counts.get(kind[-4:], -1) + 1  # both kinds of Comm count as one
            getattr(otf2, f"GlobalDefWriter_Write{kind}")(writer, number, *fields)
            return number

        def group(kind, paradigm, members):
            number = counts["group"] = counts.get("group", -1) + 1
            otf2.GlobalDefWriter_WriteGroup(writer, number, 0, kind, paradigm, otf2.GROUP_FLAG_NONE, list(members))
            return number

        otf2.GlobalDefWriter_WriteClockProperties(writer, 1000 * MS, 0, self.end * MS, 0)
        put("String", "")
        put("Attribute", put("String", "regul::folded"), 0, otf2.TYPE_UINT32)
        for name in self.regions:
            role = ROLES.get(name.split()[0])
            put("Region", put("String", name), 0, 0, otf2.REGION_ROLE_FUNCTION if role is None else role,
                otf2.PARADIGM_USER if role is None else otf2.PARADIGM_OPENMP, otf2.REGION_FLAG_NONE, 0, 0, 0)
        put("SystemTreeNode", put("String", "node"), 0, NOTHING)
        for rank in range(self.ranks):
            put("LocationGroup", put("String", f"rank {rank}"), otf2.LOCATION_GROUP_TYPE_PROCESS, 0, NOTHING)
        for thread in self.threads:
            put("Location", 0, otf2.LOCATION_TYPE_CPU_THREAD, len(thread.events), thread.rank)
        for _ in range(self.streams):
            put("Location", 0, otf2.LOCATION_TYPE_ACCELERATOR_STREAM, 0, 0)
        group(otf2.GROUP_TYPE_COMM_LOCATIONS, otf2.PARADIGM_MPI, range(0, len(self.threads), self.size))
        group(otf2.GROUP_TYPE_COMM_LOCATIONS, otf2.PARADIGM_OPENMP, range(len(self.threads)))
        for ranks in self.groups:
            group(otf2.GROUP_TYPE_COMM_GROUP, otf2.PARADIGM_MPI, ranks)
        for paradigm, *sides in self.comms:
            groups = [group(otf2.GROUP_TYPE_COMM_GROUP, paradigm, side) for side in sides]
            put("Comm" if len(groups) == 1 else "InterComm", 0, *groups, NOTHING, otf2.COMM_FLAG_NONE)
        put("RmaWin", 0, WORLD, otf2.RMA_WIN_FLAG_NONE)
        if self.grid:
            sizes = [put("CartDimension", 0, size, otf2.CART_PERIODIC_FALSE) for size in self.grid]
            put("CartTopology", 0, WORLD, sizes)
            for rank in range(self.ranks):
                otf2.GlobalDefWriter_WriteCartCoordinate(writer, 0, rank, divmod(rank, self.grid[1]))


def region_profile(rows, name="kernel", line=10, serial=0, region=None, **fields):
    """The profile of a process with one region. 'rows' has each thread's figures. Keys in _ms become _ns."""
    def converted(figures):
        return {key.replace("_ms", "_ns"): round(value * MS) if key.endswith("_ms") else value
                for key, value in figures.items()}

    place = {"name": name, "file": "/src/solver.c", "line": line}
    region = {**place, "object": "/bin/solver", "offset": 64, "team": len(rows), "full_cores": len(rows),
              "cores": len(rows), "way": "parallel", "reason": "scales", "curve": [], "runs": [], **(region or {})}
    region["runs"] = [converted(entry) for entry in region["runs"]]
    return {
        "format": "regul profile", "version": 1, "partial": False, "command": ["/bin/solver", "-n", "3"],
        "host": "node", "pid": 100, "parent_pid": 1, "rank": 0, "ranks": 1, "mpi": False, "began_ns": 0,
        "ended_ns": round((serial + rows[0]["time_ms"]) * MS), "cpus": len(rows), "usable_cores": len(rows),
        "clock": None, "notes": [], "counters": [], "regions": [region], "decisions": [], "timeline": [],
        "topologies": [], "threads": [{"master": 0, "number": i, "tid": 100 + i} for i in range(len(rows))],
        "paths": [{"parent": None, "kind": "program", "name": "solver", "file": "", "line": 0},
                  {"parent": 0, "kind": "function", "name": "main", "file": "", "line": 0},
                  {"parent": 1, "kind": "region", **place, "region": 0}],
        "rows": [{"path": 1, "thread": 0, "time_ns": serial * MS},
                 *({"path": 2, "thread": i, "visits": 100, **converted(row)} for i, row in enumerate(rows))],
        **fields}


def write_run(folder, *profiles):
    for i, profile in enumerate(profiles):
        part = folder / f"parts/node-{100 + i}-0"
        part.mkdir(parents=True)
        (part / "profile.json").write_text(json.dumps(profile))
    (folder / "ranks").mkdir()
    for profile in profiles:
        (folder / f"ranks/{profile['rank']}.json").touch()
    (folder / "run.json").write_text(json.dumps(
        {"format": "regul run", "version": 1, "launch": "", "ranks": profiles[0]["ranks"], "began_unix_ns": 0}))
    return folder


def regul(*words, launcher=()):
    done = run([*launcher, REGUL, *words])
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def report_of(source, **options):
    return json.loads(regul("report", "--json", source, **options))


def names_of(report, index):
    """A call path's name in a report, such as "main/solve/barrier"."""
    path = report["paths"][index]
    return "" if path["parent"] is None else f"{names_of(report, path['parent'])}/{path['name']}".lstrip("/")


def figures(report, *metrics):
    """Every figure that is not zero, in milliseconds, by metric, path and thread."""
    return {(metric, names_of(report, index), thread): round(1000 * value, 6)
            for index, path in enumerate(report["paths"]) for metric in metrics
            for thread, value in enumerate(path["values"].get(metric, [])) if value}


MPI_WAITS = ["late_sender", "late_receiver", "wait_at_barrier", "wait_at_nxn", "early_reduce", "late_broadcast",
             "early_scan", "wait_at_fence", "late_post", "early_wait", "window_lock"]
