"""The memory-sampling API, with real samples of page faults."""

import csv
import mmap
import os
from collections import Counter

import pytest
from counters import needs_the_machine
from memory_support import LINKED, needs_perf, pretend
from support import ROOT, build, run

pytestmark = needs_perf
PAGES = 2000


def call(mode):
    done = run([build("memory/api.c", "gcc", *LINKED, openmp=False), mode])
    assert done.returncode == 0, done.stderr
    return done


def sample(mode):
    done = call(mode)
    return list(csv.DictReader(done.stdout.splitlines())), int(done.stderr)


def named(rows):
    return Counter(row["name"] for row in rows if row["name"])


def test_every_thread_is_sampled_in_order_and_no_name_is_a_formula():
    rows, lost = sample("all")
    assert (named(rows), lost) == ({"early": PAGES, "late": PAGES, "'=1+1,\"main\"": PAGES}, 0)
    early = [row for row in rows if row["name"] == "early"]
    first = int(early[0]["address"], 16)
    assert [int(row["address"], 16) for row in early] == [first + i * mmap.PAGESIZE for i in range(PAGES)]
    assert len({(row["thread"], row["instruction"], row["access"]) for row in early}) == 1
    assert all(int(row["node"]) >= 0 for row in early)
    assert len({row["thread"] for row in rows if row["name"]}) == 3


def test_only_the_chosen_thread_is_sampled():
    assert named(sample("chosen")[0]) == {"early": PAGES}


def test_the_period_thins_the_samples():
    assert named(sample("period")[0])["pages"] == pytest.approx(PAGES / 10, abs=os.cpu_count())


@pytest.mark.parametrize("mode", ["capacity", "burst"])
def test_samples_dropped_from_a_full_buffer_are_counted(mode):
    rows, lost = sample(mode)
    assert PAGES <= len(rows) + lost <= PAGES + 300
    assert mode == "burst" or len(rows) == 500


def test_a_buffer_is_drained_while_the_session_runs():
    assert named(sample("slow")[0])["pages"] > 65536 / 56


def test_simulated_hardware_gives_reads_and_writes():
    pretend("simulated")
    rows, _ = sample("hardware")
    assert Counter(row["access"] for row in rows if row["name"]) == {"read": PAGES, "write": PAGES}


@pytest.mark.skipif(os.geteuid() != 0 or 0 not in os.sched_getaffinity(0), reason="it needs root and CPU 0")
@needs_the_machine
def test_simulated_traffic_is_counted_in_bytes():
    pretend("simulated")
    said = call("traffic").stdout
    nodes, node, read, written = map(int, said.split())
    assert (nodes, node, written, read % 64) == (1, 0, 0, 0) and read >= 64 * PAGES


@pytest.mark.parametrize("mode, code, words", [("hardware", "ENODEV", "REGUL_MEM_FAULTS needs none"),
                                               ("traffic", "ENODEV", "memory controllers"),
                                               ("stranger", "ESRCH", "gettid()")])
def test_an_error_has_a_message(mode, code, words):
    pretend()
    said = call(mode).stdout
    assert said.startswith(code) and words in said


def test_the_example_finds_its_queue():
    source = ROOT / "examples/sample_queue.c"
    assert len(source.read_text().splitlines()) < 60
    done = run([build(source, "gcc", *LINKED, openmp=False)])
    found = named(csv.DictReader(done.stdout.splitlines()))["queue"]
    assert done.returncode == 0 and found > 0 and f"{found} of " in done.stderr
