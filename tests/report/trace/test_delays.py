"""Each wait is followed back to the extra work that began it."""

import random

import pytest
from support import REGUL, run
from traces import MPI_WAITS, Trace, figures, regul, report_of

COSTS = ("short_term_cost", "long_term_cost")


def close_to(expected):
    return pytest.approx(expected, abs=1e-4)


def test_a_delay_costs_the_waits_of_a_whole_pipeline(tmp_path):
    trace = Trace(4, end=700)
    trace.threads[3].call("common", 0, 10).call("refine", 10, 610).send(610, 610.001, 2)
    for rank in 2, 1, 0:
        end = 610 + (3 - rank) / 1000
        trace.threads[rank].call("common", 0, 10).receive(10, end, rank + 1)
        if rank:
            trace.threads[rank].send(end, end + 0.0005, rank - 1)
    report = report_of(trace.write(tmp_path))
    large = {key: ms for key, ms in figures(report, "direct_wait", "indirect_wait", *COSTS).items() if ms > 1}
    assert large == pytest.approx({
        ("direct_wait", "main/MPI_Recv", 2): 600, ("indirect_wait", "main/MPI_Recv", 1): 600,
        ("indirect_wait", "main/MPI_Recv", 0): 600, ("short_term_cost", "main/refine", 3): 600,
        ("long_term_cost", "main/refine", 3): 1200}, abs=0.01)
    first = report["findings"][0]
    assert (first["cause"], first["name"], first["thread"]) == ("delay", "refine", 3)
    assert first["evidence"].startswith("This delay on rank 3 cost 1.80 s of waiting on ranks 0 to 2, 67% of it")
    assert "This delay on rank 3" in regul("report", tmp_path)


def test_a_wait_is_divided_between_extra_work_and_earlier_waits(tmp_path):
    trace = Trace(3)
    trace.threads[0].call("read", 0, 30).send(30, 30, 1)
    trace.threads[1].receive(0, 30, 0).call("solve", 30, 60).send(60, 60, 2)
    trace.threads[2].call("solve", 0, 20).receive(20, 60, 1)
    assert figures(report_of(trace.write(tmp_path)), "direct_wait", "indirect_wait", *COSTS) == close_to({
        ("direct_wait", "main/MPI_Recv", 1): 30, ("direct_wait", "main/MPI_Recv", 2): 10,
        ("indirect_wait", "main/MPI_Recv", 2): 30, ("short_term_cost", "main/read", 0): 30,
        ("long_term_cost", "main/read", 0): 30, ("short_term_cost", "main/solve", 1): 10})


def test_work_before_the_last_common_wait_is_not_blamed_again(tmp_path):
    trace = Trace(3)
    trace.threads[0].call("setup", 0, 30).collective("Barrier", 30, 30).call("step", 30, 60).send(60, 60, 1)
    trace.threads[1].collective("Barrier", 0, 30).call("step", 30, 40).receive(40, 60, 0)
    trace.threads[2].call("setup", 0, 25).collective("Barrier", 25, 30)
    assert figures(report_of(trace.write(tmp_path)), *COSTS) == close_to({
        ("short_term_cost", "main/setup", 0): 35, ("short_term_cost", "main/step", 0): 20})


def test_a_workers_delay_reaches_another_rank_through_its_masters_barrier(tmp_path):
    trace = Trace(2, 2)
    for (master, worker), end in zip((trace.threads[:2], trace.threads[2:]), (20, 60)):
        master.fork(0).begin_share(0).call("implicit barrier", 20, end).end_share(end).join(end)
        master.collective("Allreduce", end + 1, 61)
        worker.begin_share(0).call("extra", 20, end).call("implicit barrier", end, end).end_share(end)
    report = report_of(trace.write(tmp_path))
    assert figures(report, *COSTS) == close_to({(cost, "main/parallel loop/extra", 3): 40 for cost in COSTS})
    [delay] = [finding for finding in report["findings"] if finding["cause"] == "delay"]
    assert delay["evidence"].startswith("This delay on rank 1, thread 1 cost 40.0 ms of waiting on rank 0,")


def test_a_late_start_is_no_delay_if_mpi_init_has_absorbed_it(tmp_path):
    trace = Trace(2)
    trace.threads[0].call("MPI_Init", 0, 50).receive(50, 70, 1)
    trace.threads[1].call("load", 0, 45).call("MPI_Init", 45, 50).call("work", 50, 70).send(70, 70, 0)
    assert figures(report_of(trace.write(tmp_path)), *COSTS) == close_to({("short_term_cost", "main/work", 1): 20})


@pytest.mark.parametrize("seed", range(3))
def test_the_costs_add_up_to_the_waits_in_random_exchanges(tmp_path, seed):
    """There are more partners than a thread remembers."""
    chance, ranks = random.Random(seed), 24
    trace, clocks = Trace(ranks, end=100000), [0.0] * ranks
    for _ in range(1500):
        everybody = chance.random() < 0.005
        members = range(ranks) if everybody else chance.sample(range(ranks), 2)
        for rank in members:
            begin, clocks[rank] = clocks[rank], clocks[rank] + chance.uniform(0.1, 5)
            trace.threads[rank].call(chance.choice("abc"), begin, clocks[rank])
        end = max(clocks[rank] for rank in members) + 0.01
        if everybody:
            for rank in members:
                trace.threads[rank].collective("Allreduce", clocks[rank], end)
        else:
            sender, receiver = members
            trace.threads[sender].send(clocks[sender], end, receiver)
            trace.threads[receiver].receive(clocks[receiver], end, sender)
        for rank in members:
            clocks[rank] = end
    report = report_of(trace.write(tmp_path))
    totals = {metric["key"]: metric["total"] for metric in report["metrics"]}
    waits = sum(totals[key] for key in MPI_WAITS)
    assert totals["direct_wait"] + totals["indirect_wait"] == pytest.approx(waits) and totals["indirect_wait"] > 0
    assert [totals[key] for key in COSTS] == pytest.approx([totals["direct_wait"], totals["indirect_wait"]], rel=1e-4)
    costs = figures(report, *COSTS)
    assert sum(ms for (_, path, _), ms in costs.items() if path[-1] in "abc") > 0.97 * sum(costs.values())


def test_a_delay_is_one_ranks_only_if_nearly_all_its_cost_is(tmp_path):
    trace = Trace(4, end=700)
    for rank, thread in enumerate(trace.threads):
        first, second = 500 if rank == 2 else 1, 620 if rank == 1 else 501
        thread.call("step", 0, first).collective("Barrier", first, 500)
        thread.call("step", 500, second).collective("Barrier", second, 620)
    evidence = report_of(trace.write(tmp_path))["findings"][0]["evidence"]
    assert evidence == "Delays here, 81% of them on rank 2, cost 1.85 s of waiting on ranks 0 to 3."


def test_polling_that_makes_others_wait_is_not_called_a_delay(tmp_path):
    trace = Trace(4)
    trace.threads[2].call("MPI_Test", 0, 60).collective("Barrier", 60, 61)
    for rank in 0, 1, 3:
        trace.threads[rank].collective("Barrier", 0, 61)
    findings = report_of(trace.write(tmp_path))["findings"]
    [unknown] = [finding for finding in findings if finding["cause"] in ("delay", "not known")]
    assert unknown["cause"] == "not known" and "waiting on ranks 0, 1 and 3." in unknown["evidence"]


def test_a_slow_file_call_is_a_delay(tmp_path):
    trace = Trace(2)
    trace.threads[0].collective("Barrier", 0, 61)
    trace.threads[1].call("MPI_File_write", 0, 60).collective("Barrier", 60, 61)
    [delay] = [finding for finding in report_of(trace.write(tmp_path))["findings"] if finding["cause"] == "delay"]
    assert delay["name"] == "MPI_File_write" and "I/O" in delay["advice"]


@pytest.mark.parametrize("lost", [False, True])
def test_time_in_a_call_is_put_down_to_a_lost_trace_only_if_one_is_lost(tmp_path, lost):
    trace = Trace(2)
    trace.threads[0].receive(0, 60, 1)
    trace.threads[1].send(0, 1, 0)
    anchor = trace.write(tmp_path)
    if lost:
        next(tmp_path.rglob("1.evt")).unlink()
    assert ("trace is missing" in run([REGUL, "report", "--json", anchor]).stdout) == lost
