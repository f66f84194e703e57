"""Every MPI call is recorded, however the program reaches it, or is listed as left out."""

import json
import re
import shutil
import sys
from collections import Counter

import pytest
from recording import FLAVOURS, events, mpi_program, mpirun, record
from support import BUILD, REGUL, ROOT, SANITIZED, build, run
from traces import figures, report_of

pytestmark = pytest.mark.skipif(SANITIZED, reason="the sanitized build has no MPI wrappers")
SOLVER = str(ROOT / "bench/programs/cg.c")
SONAMES = {"openmpi": "libmpi.so.40", "mpich": "libmpich.so.12"}
each_flavour = pytest.mark.parametrize("flavour", FLAVOURS)


def events_in_calls(folder):
    """For each event within an MPI call: its location, the innermost two frames, its name and its details."""
    stacks = {}
    for name, location, _, rest in events(folder):
        stack = stacks.setdefault(location, [])
        if name == "ENTER":
            stack.append(re.search(r'"(.*?)"', rest)[1])
        elif name == "LEAVE":
            stack.pop()
        else:
            yield location, stack[-2:], name, rest


@each_flavour
def test_each_function_of_the_header_is_wrapped_or_listed(flavour):
    mpirun(flavour, 1)
    header = run([f"mpicc.{flavour}", "-E", "-x", "c", "-"], input="#include <mpi.h>\n").stdout
    parameters = dict(re.findall(r"\bP(MPI_\w+) *\(([^;]*?)\)", header))
    reasons = dict(line.split("\t") for line in
                   (BUILD / f"lib/regul/unrecorded/{SONAMES[flavour]}.txt").read_text().splitlines())
    library = (BUILD / f"lib/regul/wrap-{SONAMES[flavour]}").read_bytes()
    wrapped = {name.decode() for name in re.findall(rb"(?<=\0)MPI_\w+(?=\0)", library)}
    assert len(parameters) > 400 and set(parameters) - wrapped == set(reasons)
    assert [name for name, reason in reasons.items() if "does not know" in reason] == []
    longer_than_the_words = {name for name in wrapped if parameters.get(name, "").count(",") >= 12}
    assert longer_than_the_words <= {"MPI_Rget_accumulate", "MPI_Rget_accumulate_c"}


def test_the_build_names_a_function_that_it_does_not_know(tmp_path):
    mpirun("mpich", 1)
    (tmp_path / "later.h").write_text("int PMPI_Teleport(void);\n")
    done = run([ROOT / "ompt_tool/mpi/account", "mpicc.mpich", f"-I{ROOT}", "-include", tmp_path / "later.h"])
    assert done.returncode == 0 and "MPI_Teleport\tregul does not know it.\n" in done.stdout
    assert re.findall(r"MPI_\w+", done.stderr) == ["MPI_Teleport"]


@each_flavour
def test_requests_are_followed_when_their_handles_change_or_coincide(tmp_path, flavour):
    launcher, folder = mpirun(flavour, 2), tmp_path / "run"
    program = mpi_program("mpi/requests.c", flavour, "-Wno-stringop-overflow")
    found, done = record(folder, "--trace", program, tmp_path / "file", launcher=launcher)
    assert done.stdout == "ok\n" and report_of(folder)["notes"] == []
    requests = {}
    for location, (caller, _), name, rest in events_in_calls(folder):
        if name.startswith("MPI_ISEND"):
            requests.setdefault((caller, name), []).append((location, re.search(r"Request: (\d+)", rest)[1]))
    for caller, count, order in ("buffered", 6, 1), ("backwards", 2, -1), ("send_copied", 2, -1):
        started = requests[caller, "MPI_ISEND"]
        assert len(started) == count and requests[caller, "MPI_ISEND_COMPLETE"] == started[::order]
    assert found[1].total("/main/buffered/MPI_Start*", "sent_bytes") == 6 * 200000 * 4
    for call in ("Rput Raccumulate Rget_accumulate Rget Win_sync File_iwrite_at File_iread File_read_at_all_begin "
                 "File_read_at_all_end").split():
        assert [profile.total(f"*/MPI_{call}", "visits") for profile in found] == [1, 1], call


def test_a_program_that_uses_only_sessions(tmp_path):
    """Open MPI has sessions only from release 5."""
    launcher = mpirun("mpich", 2)
    found, _ = record(tmp_path, "--trace", mpi_program("mpi/sessions.c", "mpich"), launcher=launcher)
    assert [(profile["mpi"], profile["rank"], profile["ranks"]) for profile in found] == [(True, 0, 2), (True, 1, 2)]
    report = report_of(tmp_path)
    assert report["notes"] == [] and figures(report, "wait_at_nxn")["wait_at_nxn", "main/reduce/MPI_Allreduce", 0] > 100


@each_flavour
def test_one_sided_synchronisation_is_in_the_trace(tmp_path, flavour):
    launcher = mpirun(flavour, 3)
    record(tmp_path, "--trace", mpi_program("planted/one_sided.c", flavour), 1, launcher=launcher)
    definitions = run(["otf2-print", "-G", tmp_path / "traces.otf2"]).stdout
    groups = {number: [int(rank) for rank in re.findall(r'(\d+) \("thread', members)] for number, members in
              re.findall(r'^GROUP +(\d+) .*Type: COMM_GROUP, Paradigm: "?MPI(.*)', definitions, re.M)}
    communicator, = re.findall(r'^RMA_WIN .*Communicator: "" <(\d+)>', definitions, re.M)
    assert groups[re.search(rf'^COMM +{communicator} .*?Group: "" <(\d+)>', definitions, re.M)[1]] == [2, 1, 0]

    def details(rest):
        group = re.search(r'Group: "" <(\d+)>', rest)
        return groups[group[1]] if group else re.findall(r"(?:Operation|Remote|Type): (\w+)", rest)

    def collective(call, operation, *between):
        return [(call, name, []) for name in ("COLLECTIVE_BEGIN", *between)] + [(call, "COLLECTIVE_END", [operation])]

    def epoch(rank, *calls):
        return [(call, "GROUP_SYNC", [rank]) for call in calls]

    def lock(suffix, rank, kind):
        return [(f"lock{suffix}", "REQUEST_LOCK", [rank, kind]), (f"unlock{suffix}", "RELEASE_LOCK", [rank])]

    own = [epoch(2, "start", "complete", "post", "wait") + lock("", "2", "SHARED"), [],
           epoch(0, "post", "test", "start", "complete") + lock("", "2", "EXCLUSIVE")]
    found = [(location, (frames[-1][len("MPI_Win_"):], name[len("RMA_"):], details(rest)))
             for location, frames, name, rest in events_in_calls(tmp_path) if name.startswith("RMA_")]
    for rank in range(3):
        assert [event for location, event in found if location == rank] == [
            *collective("allocate", "CREATE_HANDLE", "WIN_CREATE"), *collective("fence", "BARRIER"), *own[rank],
            *lock("_all", "UNDEFINED", "SHARED"), *collective("free", "DESTROY_HANDLE", "WIN_DESTROY")]


@each_flavour
@pytest.mark.parametrize("prefix", ["MPI_", "PMPI_"])
def test_functions_that_are_found_through_dlsym(tmp_path, flavour, prefix):
    launcher = mpirun(flavour, 2)
    found, _ = record(tmp_path, "--trace", build("mpi/by_name.c", openmp=False), SONAMES[flavour], prefix,
                      launcher=launcher)
    assert [profile.total("*/MPI_Barrier", "visits") for profile in found] == [3, 3]
    assert Counter(name for name, *_ in events(tmp_path))["MPI_COLLECTIVE_END"] == 6


@pytest.mark.parametrize("flavour, preloaded", [("openmpi", True), ("mpich", True), ("mpich", False)])
def test_a_pmpi_tool_is_not_the_call_site(tmp_path, flavour, preloaded):
    launcher = mpirun(flavour, 2)
    if preloaded:
        launcher += ["env", f"LD_PRELOAD={mpi_program('mpi/tool.c', flavour, '-shared', '-fPIC')}"]
    solver = mpi_program(SOLVER, flavour, *([] if preloaded else [str(ROOT / "tests/cases/mpi/tool.c")]))
    found, done = record(tmp_path, solver, 8, 5, launcher=launcher, env={"OMP_NUM_THREADS": 1})
    assert done.stderr.count("the tool saw 5") == len(found) == 2
    for profile in found:
        assert profile.total("/main/solve/multiply/exchange_halos/MPI_Waitall", "visits") == 5
        assert {path["file"].split("/")[-1] for path in profile["paths"] if path["kind"] == "mpi"} == {"cg.c"}


def test_a_second_mpi_library_is_named(tmp_path):
    for flavour in FLAVOURS:
        mpirun(flavour, 1)
    _, done = record(tmp_path, sys.executable, "-c", f"import ctypes; [*map(ctypes.CDLL, {[*SONAMES.values()]})]")
    assert done.stderr.count("libmpich.so.12 is the process's second MPI library") == 1
    assert "MPI calls are missing" in report_of(tmp_path)["notes"][0]


@pytest.mark.alone
@each_flavour
def test_each_planted_wait_of_one_sided_communication_is_found(tmp_path, flavour):
    record(tmp_path, "--trace", mpi_program("planted/one_sided.c", flavour), 100, launcher=mpirun(flavour, 2))
    report = report_of(tmp_path)
    totals = {metric["key"]: 1000 * metric["total"] for metric in report["metrics"]}
    planted = {"wait_at_fence": 300, "late_post": 100, "early_wait": 100, "window_lock": 100}
    assert all(totals[key] > 0.5 * ms for key, ms in planted.items()), totals
    delay = next(finding for finding in report["findings"] if finding["cause"] == "delay")
    assert delay["thread"] == 1 and "of waiting on rank 0" in delay["evidence"]


def test_a_late_rank_whose_profile_is_lost_is_still_blamed(tmp_path):
    record(tmp_path, "--trace", mpi_program("planted/one_sided.c", "mpich"), 100, launcher=mpirun("mpich", 2))
    for path in tmp_path.glob("parts/*/profile.json"):
        if json.loads(path.read_text())["rank"] == 1:
            shutil.rmtree(path.parent)
    report = json.loads(run([REGUL, "report", "--json", tmp_path]).stdout)
    assert [process["rank"] for process in report["processes"]] == [0, 1] and report["partial"]
    assert next(finding for finding in report["findings"] if finding["cause"] == "delay")["thread"] == 1
    totals = {metric["key"]: metric["total"] for metric in report["metrics"]}
    assert totals["short_term_cost"] == pytest.approx(totals["direct_wait"], rel=0.01)
