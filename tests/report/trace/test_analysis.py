"""The analysis of traces whose every time is known, and of another tool's trace."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from support import BUILD, REGUL, ROOT, run
from traces import MPI_WAITS, NO_ROOT, WORLD, Trace, figures, otf2, regul, report_of

SCORE_P_TRACE = Path(os.environ.get("TEST_SCORE_P_TRACE", ROOT.parent / "shared/data/ping-pong-otf2/traces.otf2"))
MPI_LEAKS = ["env", f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:detect_leaks=0"]
LAUNCHERS = {"Open MPI": ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader",
                          "--mca", "pml", "ob1", "-n", "3", *MPI_LEAKS],
             "MPICH": ["mpirun.mpich", "-n", "2", *MPI_LEAKS]}


def waits_in(trace, folder):
    report = report_of(trace.write(folder))
    assert report["notes"] == []
    return figures(report, *MPI_WAITS)


def test_late_sender_and_late_receiver(tmp_path):
    trace = Trace(2)
    trace.threads[0].send(30, 31, 1).send(40, 62, 1).send(70, 71, 1)
    trace.threads[1].receive(10, 32, 0).receive(60, 63, 0).receive(80, 81, 0)
    assert waits_in(trace, tmp_path) == {("late_sender", "main/MPI_Recv", 1): 20,
                                         ("late_receiver", "main/MPI_Send", 0): 20}


def test_the_wait_for_a_probed_message_is_in_the_probe(tmp_path):
    trace = Trace(2)
    trace.threads[0].send(30, 31, 1).send(60, 61, 1)
    trace.threads[1].call("MPI_Probe", 10, 32).receive(33, 34, 0).receive(50, 62, 0)
    assert waits_in(trace, tmp_path) == {("late_sender", "main/MPI_Probe", 1): 20,
                                         ("late_sender", "main/MPI_Recv", 1): 10}


def test_a_request_of_another_thread_is_noted(tmp_path):
    trace = Trace(2)
    trace.threads[0].send(30, 31, 1)
    trace.threads[1].call("MPI_Wait", 10, 32, ("MpiIrecv", 0, WORLD, 0, 100, 7))
    assert "completed on another" in report_of(trace.write(tmp_path))["notes"][0]


def test_messages_match_by_tag_and_communicator(tmp_path):
    trace = Trace(3)
    backwards = trace.comm([2, 1, 0])
    trace.threads[0].send(5, 6, 2, tag=1).send(7, 8, 0, tag=2, comm=backwards).send(50, 51, 2, tag=2)
    trace.threads[2].receive(10, 52, 0, tag=2).receive(53, 54, 0, tag=1).receive(55, 56, 2, tag=2, comm=backwards)
    assert waits_in(trace, tmp_path) == {("late_sender", "main/MPI_Recv", 2): 40}


def test_a_call_that_waits_for_several_counts_each_moment_once(tmp_path):
    trace = Trace(4)
    waiter = trace.threads[0]
    waiter.call("MPI_Irecv", 1, 2, ("MpiIrecvRequest", 7)).call("MPI_Irecv", 2, 3, ("MpiIrecvRequest", 8))
    waiter.call("MPI_Isend", 3, 4, ("MpiIsend", 3, WORLD, 0, 100, 9))
    waiter.call("MPI_Irecv", 4, 5, ("MpiIrecvRequest", 10)).call("MPI_Wait", 5, 6, ("MpiRequestCancelled", 10))
    waiter.call("MPI_Waitall", 10, 61, ("MpiIrecv", 1, WORLD, 0, 100, 7), ("MpiIrecv", 2, WORLD, 0, 100, 8),
                ("MpiIsendComplete", 9))
    trace.threads[1].send(20, 21, 0)
    trace.threads[2].send(45, 46, 0)
    trace.threads[3].receive(60, 61, 0)
    assert waits_in(trace, tmp_path) == {("late_sender", "main/MPI_Waitall", 0): 35,
                                         ("late_receiver", "main/MPI_Waitall", 0): 15}


def test_receives_match_in_the_order_of_their_posting(tmp_path):
    trace = Trace(2)
    trace.threads[0].send(20, 21, 1).send(50, 51, 1)
    receiver = trace.threads[1].call("MPI_Irecv", 1, 2, ("MpiIrecvRequest", 1))
    receiver.receive(10, 52, 0).call("MPI_Wait", 53, 54, ("MpiIrecv", 0, WORLD, 0, 100, 1))
    assert waits_in(trace, tmp_path) == {("late_sender", "main/MPI_Recv", 1): 40}


@pytest.mark.parametrize("name, root, metric, expected", [
    ("Barrier", NO_ROOT, "wait_at_barrier", {0: 30, 1: 15}), ("Allreduce", NO_ROOT, "wait_at_nxn", {0: 30, 1: 15}),
    ("Alltoallv", NO_ROOT, "wait_at_nxn", {0: 30, 1: 15}), ("Reduce", 1, "early_reduce", {1: 15}),
    ("Gather", 2, "early_reduce", {}), ("Bcast", 1, "late_broadcast", {0: 15}), ("Scatter", 0, "late_broadcast", {}),
    ("Scan", NO_ROOT, "early_scan", {})])
def test_collective_waits(tmp_path, name, root, metric, expected):
    trace = Trace(3)
    for thread, entry in zip(trace.threads, (10, 25, 40)):
        thread.collective(name, entry, 41, root).collective(name, 60, 61, root)
    assert waits_in(trace, tmp_path) == {(metric, f"main/MPI_{name}", rank): ms for rank, ms in expected.items()}


def test_a_scan_waits_for_the_lower_ranks_of_its_communicator(tmp_path):
    trace = Trace(4)
    shuffled = trace.comm([1, 2, 0, 3])
    for thread, entry in zip(trace.threads, (10, 25, 40, 50)):
        thread.collective("Exscan", entry, 51, comm=shuffled)
    assert waits_in(trace, tmp_path) == {("early_scan", "main/MPI_Exscan", 0): 30}


def test_a_fence_waits_for_the_last_rank_unless_it_returns_before(tmp_path):
    trace = Trace(3)
    for thread, times in zip(trace.threads, ((10, 41), (20, 25), (40, 41))):
        thread.fence(*times).collective("Barrier", 60, 61)
    assert waits_in(trace, tmp_path) == {("wait_at_fence", "main/MPI_Win_fence", 0): 30}


def test_late_post_and_early_wait(tmp_path):
    trace = Trace(3)
    trace.threads[0].epoch("post", 30, 31, 1, 2).epoch("wait", 32, 71, 1, 2)
    trace.threads[1].epoch("start", 10, 32, 0).epoch("complete", 70, 71, 0)
    trace.threads[2].epoch("start", 5, 6, 0).epoch("complete", 15, 33, 0)
    assert waits_in(trace, tmp_path) == {("late_post", "main/MPI_Win_start", 1): 20,
                                         ("late_post", "main/MPI_Win_complete", 2): 15,
                                         ("early_wait", "main/MPI_Win_wait", 0): 38}


def test_only_conflicting_locks_of_a_window_wait(tmp_path):
    trace = Trace(5)
    trace.threads[0].lock(5, 6, 0).unlock(40, 41, 0)
    trace.threads[1].lock(10, 42, 0, exclusive=False).unlock(60, 61, 0)
    trace.threads[2].lock(11, 12, 0, exclusive=False).unlock(20, 43, 0).lock(55, 62, 0, exclusive=False)
    trace.threads[3].lock(15, 45, 1).unlock(46, 47, 1)
    trace.threads[4].lock(50, 63, 0)
    assert waits_in(trace, tmp_path) == {("window_lock", "main/MPI_Win_lock", 1): 30,
                                         ("window_lock", "main/MPI_Win_unlock", 2): 20,
                                         ("window_lock", "main/MPI_Win_lock", 4): 10}


@pytest.mark.parametrize("posted_early", [False, True])
def test_waiting_while_another_message_is_there_is_the_wrong_order(tmp_path, posted_early):
    trace = Trace(3)
    receiver = trace.threads[0]
    if posted_early:
        receiver.call("MPI_Irecv", 1, 2, ("MpiIrecvRequest", 1)).receive(10, 61, 1)
        receiver.call("MPI_Wait", 62, 63, ("MpiIrecv", 2, WORLD, 0, 100, 1))
    else:
        receiver.receive(10, 61, 1).receive(62, 63, 2)
    receiver.receive(70, 81, 1)
    trace.threads[1].send(60, 61, 0).send(80, 81, 0)
    trace.threads[2].send(20, 21, 0)
    report = report_of(trace.write(tmp_path))
    assert figures(report, "late_sender", "wrong_order") == {("late_sender", "main/MPI_Recv", 0): 60,
                                                             ("wrong_order", "main/MPI_Recv", 0): 40}
    assert "wrong order" in [finding["cause"] for finding in report["findings"]]


@pytest.mark.parametrize("receives, wrong_order_ms", [(1, [40]), (2, [])])
def test_only_a_wait_for_one_message_can_be_in_the_wrong_order(tmp_path, receives, wrong_order_ms):
    trace = Trace(3)
    receiver, tags = trace.threads[0], range(receives)
    for tag in tags:
        receiver.call("MPI_Irecv", 1 + tag, 2 + tag, ("MpiIrecvRequest", tag))
        trace.threads[1].send(60 + tag, 61 + tag, 0, tag)
    receiver.call("MPI_Waitall", 10, 62, *(("MpiIrecv", 1, WORLD, tag, 100, tag) for tag in tags)).receive(63, 64, 2)
    trace.threads[2].send(20, 21, 0)
    assert list(figures(report_of(trace.write(tmp_path)), "wrong_order").values()) == wrong_order_ms


def test_gpu_streams_are_named_as_left_out(tmp_path):
    trace = Trace(1)
    trace.streams = 2
    assert report_of(trace.write(tmp_path))["notes"] == ["The trace has 2 GPU streams, which the report leaves out."]


def test_a_non_blocking_collective_waits_where_it_completes(tmp_path):
    trace = Trace(3)
    pair = trace.comm([0, 2])
    for thread, begin, wait in (trace.threads[0], 5, 20), (trace.threads[2], 50, 52):
        thread.call("MPI_Iallreduce", begin, begin + 1, ("NonBlockingCollectiveRequest", 3))
        thread.call("MPI_Wait", wait, 53,
                    ("NonBlockingCollectiveComplete", otf2.COLLECTIVE_OP_ALLREDUCE, pair, NO_ROOT, 8, 8, 3))
    assert waits_in(trace, tmp_path) == {("wait_at_nxn", "main/MPI_Wait", 0): 30}


def test_an_intercommunicator_counts_the_other_groups_ranks(tmp_path):
    trace = Trace(3)
    bridge = trace.comm([0], [1, 2])
    trace.threads[0].send(30, 31, 1, comm=bridge).collective("Bcast", 60, 61, NO_ROOT - 1, bridge)
    trace.threads[1].collective("Bcast", 55, 61, 0, bridge)
    trace.threads[2].receive(10, 31, 0, comm=bridge).collective("Bcast", 60, 61, 0, bridge)
    assert waits_in(trace, tmp_path) == {("late_sender", "main/MPI_Recv", 2): 20,
                                         ("late_broadcast", "main/MPI_Bcast", 1): 5}


def test_a_wait_is_no_longer_than_its_call_and_a_lone_message_is_noted(tmp_path):
    trace = Trace(2)
    trace.threads[0].send(50, 51, 1).send(60, 61, 1)
    trace.threads[1].receive(10, 20, 0)
    report = report_of(trace.write(tmp_path))
    assert figures(report, *MPI_WAITS) == {("late_sender", "main/MPI_Recv", 1): 10}
    assert report["notes"][0].startswith("1 MPI operation has no partner")


def team_trace(folded=False):
    trace = Trace(1, 2)
    master, worker = trace.threads
    master.enter(5, "solve").fork(10, folded).begin_share(11).call("barrier", 20, 41)
    master.call("critical", 42, 45).call("implicit barrier", 80, 81).end_share(81).join(83).leave(90, "solve")
    worker.begin_share(14).call("barrier", 40, 41)
    worker.enter(50, "implicit barrier").call("task", 55, 65).leave(81, "implicit barrier").end_share(81)
    return trace


def test_openmp_waits(tmp_path):
    report, region = report_of(team_trace().write(tmp_path)), "main/solve/parallel loop"
    assert figures(report, "imbalance", "lock_wait", "idle") == {
        ("imbalance", f"{region}/barrier", 0): 20, ("imbalance", f"{region}/implicit barrier", 1): 20,
        ("lock_wait", f"{region}/critical", 0): 3,
        ("idle", "main", 1): 15, ("idle", "main/solve", 1): 12, ("idle", region, 1): 2}
    assert {key[1:]: ms for key, ms in figures(report, "fork").items()} == {
        (region, 0): 3, (region, 1): 4, **{(f"{region}/{name}", thread): 1 for thread in (0, 1)
                                           for name in ("barrier", "implicit barrier")}}
    assert report["thread_seconds"] == pytest.approx(0.2)
    path = figures(report, "critical_path")
    assert sum(path.values()) == 100
    assert {key[1]: ms for key, ms in path.items() if key[2] == 1} == {region: 30}


def test_what_folding_causes_is_kept_apart(tmp_path):
    report = report_of(team_trace(folded=True).write(tmp_path))
    assert figures(report, "imbalance") == {}
    assert sum(figures(report, "folded").values()) == 21 + 1 + 4 + 1 + 21


def test_a_flush_does_not_count_as_work(tmp_path):
    trace = Trace(1)
    trace.threads[0].event("BufferFlush", 10, 30 * 10 ** 6)
    assert figures(report_of(trace.write(tmp_path)), "work", "flush") == {("work", "main", 0): 80,
                                                                          ("flush", "main/flush", 0): 20}


def test_critical_path_and_efficiencies(tmp_path):
    trace = Trace(3)
    trace.threads[0].call("prepare", 0, 30).send(30, 31, 1).collective("Barrier", 31, 91)
    trace.threads[1].receive(0, 32, 0).call("solve", 32, 90).collective("Barrier", 90, 91)
    trace.threads[2].call("other", 0, 70).collective("Barrier", 70, 91)
    report = report_of(trace.write(tmp_path))
    assert {key[1:]: ms for key, ms in figures(report, "critical_path").items()} == {
        ("main/prepare", 0): 30, ("main/MPI_Recv", 1): 2, ("main/solve", 1): 58, ("main/MPI_Barrier", 0): 1,
        ("main", 0): 9}
    assert figures(report, "caused_wait") == {("caused_wait", "main/MPI_Recv", 0): 30,
                                              ("caused_wait", "main/MPI_Barrier", 1): 79}
    mean = (39 + 67 + 79) / 3
    assert report["efficiency"] == pytest.approx(
        {"load_balance": mean / 79, "communication": 0.79, "parallel": mean / 100, "mpi": None})
    assert [(finding["cause"], finding["thread"]) for finding in report["findings"]] == [
        ("delay", 1), ("wait at barrier", 1), ("delay", 0), ("late sender", 0)]
    assert "MPI_Barrier in main" in regul("report", tmp_path)


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    """It is long enough to be sorted in several runs."""
    folder = tmp_path_factory.mktemp("ring")
    assert run([BUILD / "bench/ring_trace", folder, 7, 3, 7000]).returncode == 0
    return folder, regul("report", "--json", folder)


def test_a_long_trace_adds_up(ring):
    report = json.loads(ring[1])
    assert report["notes"] == [] and report["events"] == 7 * (2 + 7000 * (3 * 6 + 2 + 22))
    assert report["critical_path"]["seconds"] == pytest.approx(7) and report["thread_seconds"] == pytest.approx(147)
    totals = {metric["key"]: metric["total"] for metric in report["metrics"]}
    assert totals["caused_wait"] == pytest.approx(sum(totals[key] for key in ["imbalance", *MPI_WAITS]))
    assert totals["direct_wait"] + totals["indirect_wait"] == pytest.approx(totals["caused_wait"])
    assert totals["short_term_cost"] == pytest.approx(totals["direct_wait"], rel=1e-4)
    assert totals["long_term_cost"] == pytest.approx(totals["indirect_wait"], rel=1e-4)
    # The greatest of three draws from 0 to 15 exceeds one draw by 3.984 on average.
    assert totals["imbalance"] == pytest.approx(7000 * 21 * 3.984 * 20e-6, rel=0.01)


@pytest.mark.parametrize("name", LAUNCHERS)
def test_parallel_and_serial_analysis_agree(ring, name, tmp_path):
    if not shutil.which(LAUNCHERS[name][0]):
        pytest.skip(f"{name} is not installed")
    assert regul("report", "--json", ring[0], launcher=LAUNCHERS[name]) == ring[1]
    assert sorted(os.listdir(ring[0])) == ["traces", "traces.def", "traces.otf2"]


@pytest.mark.skipif(not shutil.which("mpirun.openmpi"), reason="Open MPI is not installed")
def test_analysers_merge_their_different_call_paths(tmp_path):
    trace = Trace(2)
    trace.threads[0].call("prepare", 0, 30).send(30, 31, 1)
    trace.threads[1].enter(1, "fetch").receive(2, 32, 0).leave(33, "fetch").call("prepare", 40, 50)
    anchor = trace.write(tmp_path)
    assert report_of(anchor, launcher=LAUNCHERS["Open MPI"]) == report_of(anchor)


@pytest.mark.skipif(not SCORE_P_TRACE.exists(), reason="TEST_SCORE_P_TRACE names no ping-pong trace by Score-P")
def test_score_ps_trace_against_its_timestamps():
    printed = run(["otf2-print", "-A", SCORE_P_TRACE]).stdout
    tick_ms = 1000 / int(re.search(r"Ticks per Seconds: (\d+)", printed)[1])

    def times(kind, rank, name):
        return [int(tick) for tick in re.findall(rf'^{kind} +{rank} +(\d+) +Region: "MPI_{name}"', printed, re.M)]

    expected = {}
    for sender, receiver in (0, 1), (1, 0):
        messages = list(zip(times("ENTER", sender, "Send"), times("LEAVE", sender, "Send"),
                            times("ENTER", receiver, "Recv"), strict=True))
        assert len(messages) == 8
        expected["late_sender", receiver] = sum(max(sent - posted, 0) for sent, _, posted in messages)
        expected["late_receiver", sender] = sum(posted - sent for sent, end, posted in messages if sent < posted < end)
    found = figures(report_of(SCORE_P_TRACE), "late_sender", "late_receiver")
    assert {(metric, rank): ms for (metric, _, rank), ms in found.items()} == pytest.approx(
        {key: ticks * tick_ms for key, ticks in expected.items() if ticks}, abs=1e-5)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-9])


def scramble(path):
    data = path.read_bytes()
    path.write_bytes(b"\x99" * (len(data) - 2) + data[-2:])


def raise_version(path):
    data = path.read_bytes()
    path.write_bytes(data[:8] + b"\x09" + data[9:])


@pytest.mark.parametrize("name, damage, said", [
    *((name, damage, said) for name in ("traces.otf2", "traces.def")
      for damage, said in ((Path.unlink, "missing"), (scramble, "damaged"), (Path.touch, "damaged"))),
    ("traces.def", cut_short, "cut short"), ("traces/1.evt", scramble, "damaged"),
    ("traces.otf2", raise_version, "newer")])
def test_a_bad_file_of_a_trace_is_named(tmp_path, name, damage, said):
    anchor = team_trace().write(tmp_path)
    if damage is Path.touch:
        (tmp_path / name).unlink()
    damage(tmp_path / name)
    done = run([REGUL, "report", anchor])
    assert (done.returncode, done.stdout) == (125, "")
    assert re.fullmatch(rf"regul: cannot read '{tmp_path / name}': .*{said}.*\n", done.stderr)


@pytest.mark.parametrize("damage, said", [(Path.unlink, "missing"), (cut_short, "cut short")])
def test_a_thread_whose_file_is_lost_is_left_out_and_the_others_keep_their_numbers(tmp_path, damage, said):
    trace = Trace(3)
    for thread, entry in zip(trace.threads, (10, 25, 40)):
        thread.collective("Barrier", entry, 41)
    anchor = trace.write(tmp_path)
    damage(tmp_path / "traces/1.evt")
    done = run([REGUL, "report", "--json", anchor])
    assert done.returncode == 125 and re.fullmatch(rf"regul: cannot read '.*/1.evt': .*{said}.*\n", done.stderr)
    report = json.loads(done.stdout)
    assert figures(report, *MPI_WAITS) == {("wait_at_barrier", "main/MPI_Barrier", 0): 30} and report["partial"]
    assert "on rank 2 cost" in report["findings"][0]["evidence"]


def test_a_scratch_folder_that_fails_is_named(tmp_path):
    done = run([REGUL, "report", "--scratch", tmp_path / "absent", team_trace().write(tmp_path)])
    assert done.returncode == 125 and f"temporary files in '{tmp_path}/absent'" in done.stderr
