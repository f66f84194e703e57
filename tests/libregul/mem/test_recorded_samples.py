"""Decodes records that real PMUs produced, and compares the result with perf's.

The recordings are in src/quipper/testdata of https://github.com/google/perf_data_converter. TEST_PERF_DATA names a
folder that holds them. regul never asks for a sample's ID or period, so those words are taken out of each sample.
"""

import collections
import os
import re
import shutil
import struct
from pathlib import Path

import pytest
from support import ARCHIVE, build, run

FOLDER = Path(os.environ.get("TEST_PERF_DATA", "/nonexistent"))
LOAD_LATENCY = "perf.data.weight_struct"  # PEBS on a Xeon Platinum 8173M
LOST_SAMPLES = "perf.data.lost_samples-4.4"  # PEBS on a Celeron 2955U
THROTTLED = "perf.data.throttle-3.8"  # counter overflows on a Core i5-2467M

pytestmark = [
    pytest.mark.skipif(not all((FOLDER / name).exists() for name in (LOAD_LATENCY, LOST_SAMPLES, THROTTLED)),
                       reason="TEST_PERF_DATA names no folder with perf_data_converter's recordings"),
    pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed"),
]

IP, TID, TIME, ADDR, ID, CPU, PERIOD, WEIGHT, DATA_SRC, WEIGHT_STRUCT = (
    1 << bit for bit in (0, 1, 2, 3, 6, 7, 8, 14, 15, 24))
WORD_ORDER = [IP, TID, TIME, ADDR, ID, CPU, PERIOD, WEIGHT_STRUCT, DATA_SRC]
SAMPLE_RECORD, MODE_BITS, USER_MODE = 9, 7, 2
PERF_LEVELS = {"L1": "L1", "LFB": "fill buffer", "L2": "L2", "L3": "L3"}

Sample = collections.namedtuple("Sample", "time_ns pid thread instruction cpu address latency level remote")


def read_recording(name, as_user_mode):
    """Returns the sample_type and the records of a perf.data file, as regul's own event would have had them."""
    data = (FOLDER / name).read_bytes()
    magic, attrs_at, at, size = struct.unpack_from("<8s16xQ8xQQ", data)
    assert magic == b"PERFILE2"
    fields, = struct.unpack_from("<Q", data, attrs_at + 24)
    present = [field for field in WORD_ORDER if fields & field]
    assert sum(present) == fields
    records, end = [], at + size
    while at < end:
        kind, misc, length = struct.unpack_from("<IHH", data, at)
        body = data[at + 8:at + length]
        at += length
        if kind == SAMPLE_RECORD:
            body = b"".join(body[8 * i:8 * i + 8] for i, field in enumerate(present) if field not in (ID, PERIOD))
            misc = misc & ~MODE_BITS | USER_MODE if as_user_mode else misc
        records.append(struct.pack("<IHH", kind, misc, 8 + len(body)) + body)
    # Skylake fills only the first member of the weight's structure, which makes it the plain weight.
    return fields & ~(ID | PERIOD | WEIGHT_STRUCT) | (WEIGHT if fields & WEIGHT_STRUCT else 0), b"".join(records)


def decode(name, as_user_mode=False):
    fields, records = read_recording(name, as_user_mode)
    done = run([build("memory/decode.c", "gcc", str(ARCHIVE), openmp=False), fields], input=records, text=False)
    assert done.returncode == 0, done.stderr
    *lines, losses = done.stdout.decode().splitlines()
    return sorted(Sample(*line.split(",")) for line in lines), losses


def perf_script(name, fields, pattern):
    """Returns, for each sample, the groups of a pattern that begins with the process, the thread and the time."""
    done = run(["perf", "script", "--force", "--ns", "-i", FOLDER / name, "-F", f"pid,tid,time,{fields}"])
    assert done.returncode == 0, done.stderr
    found = re.finditer(r"^ *(?P<pid>-?\d+)/(?P<thread>-?\d+) +(?:\[0*(?P<cpu>\d+)\] +)?(?P<time>[\d.]+): +" + pattern,
                        done.stdout, re.M)
    return [{**match.groupdict(), "time": str(int(match["time"].replace(".", "")))} for match in found]


def loads_by_perf():
    loads = perf_script(LOAD_LATENCY, "cpu,addr,data_src,weight,ip",
                        r"(?P<address>\w+) .*\|LVL (?P<level>\w+).* (?P<latency>\d+) +(?P<ip>\w+)$")
    return sorted(Sample(load["time"], load["pid"], load["thread"], load["ip"], load["cpu"], load["address"],
                         load["latency"], PERF_LEVELS[load["level"]], "0") for load in loads)


def test_every_field_of_a_load_agrees_with_perf():
    samples, _ = decode(LOAD_LATENCY, as_user_mode=True)
    assert samples == loads_by_perf()
    assert collections.Counter(sample.level for sample in samples) == {"L1": 4, "fill buffer": 5, "L2": 1, "L3": 4}


def test_the_kernels_loads_are_dropped():
    samples, _ = decode(LOAD_LATENCY)
    assert samples == [load for load in loads_by_perf() if int(load.instruction, 16) < 1 << 63]
    assert len(samples) == 5


@pytest.mark.parametrize("name, count, losses", [
    (LOST_SAMPLES, 191, "2 lost, 0 throttled"),
    (THROTTLED, 14980, "0 lost, 68 throttled"),
])
def test_losses_are_counted_and_cost_no_other_sample(name, count, losses):
    samples, counted = decode(name)
    by_perf = perf_script(name, "ip", r"(?P<ip>\w+)$")
    assert (len(samples), counted) == (count, losses)
    assert [sample[:4] for sample in samples] == sorted((s["time"], s["pid"], s["thread"], s["ip"]) for s in by_perf)
