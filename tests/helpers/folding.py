"""Runs a program with the library preloaded, and reads from its region statistics how each region ran."""

import os
import platform
import re
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import ARCHIVE, LIBRARY, build, run

# The variables of each mode. "regulated" lets regul decide, and "shuffled" changes the cores and the way at random.
MODES = {
    "regulated": {},
    "auto": {"REGUL_CORES": 1, "REGUL_FOLD": "auto"},
    "turns": {"REGUL_CORES": 1, "REGUL_FOLD": "turns"},
    "carry": {"REGUL_CORES": 1, "REGUL_FOLD": "carry"},
    "shuffled": {"REGUL_SHUFFLE": 1},
}
FAMILIES = ["gcc", "clang"]
TEAMS = [2, 3, 8]
QUICK_CALLS = 2000  # cases/case.h explains quick and full calls
FEW_CALLS = 150
CLEAN_CALLS = 501  # as in cases/thread/modes.h
THOROUGH = "TEST_THOROUGH" in os.environ
TIMEOUT = int(os.environ.get("TEST_TIMEOUT", 60))

needs_two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one CPU leaves nothing to fold")
# Elsewhere a carried share's system calls are not seen, and it cannot be preempted: see docs/guarantees.md.
HAS_TRAPS = platform.machine() == "x86_64"
NO_TRAPS = "regul traps system calls only on x86-64"
needs_traps = pytest.mark.skipif(not HAS_TRAPS, reason=NO_TRAPS)
each_mode = pytest.mark.parametrize("mode", MODES)
each_family = pytest.mark.parametrize("family", FAMILIES)


@dataclass
class Calls:
    regions: list  # each region's calls: (in parallel, by turns, carried)
    notes: list  # one for each regulated process
    not_carried: list  # each region's reason, or ""

    @property
    def turns(self):
        return sum(region[1] for region in self.regions)

    @property
    def carry(self):
        return sum(region[2] for region in self.regions)

    @property
    def folded(self):
        return self.turns + self.carry

    @property
    def total(self):
        return sum(map(sum, self.regions))


def count_calls(folder):
    reader = build("tools/count_calls.c", "gcc", ARCHIVE, openmp=False)
    lines = run([reader, folder]).stdout.splitlines()
    return Calls([tuple(map(int, line.split())) for line in lines if line[0] not in "#!"],
                 [line[1:] for line in lines if line[0] == "#"], [line[1:] for line in lines if line[0] == "!"])


def library(name, family="gcc", *flags, openmp=True):
    return build(name, family, "-shared", "-fPIC", *flags, openmp=openmp)


def preloaded(mode, **more):
    return {"LD_PRELOAD": LIBRARY, **MODES[mode], **more}


def run_regulated(command, mode, output="ok\n", **env):
    """Checks that the command succeeds with the given output and prints no error, and returns its calls."""
    with tempfile.TemporaryDirectory(dir=os.environ["XDG_RUNTIME_DIR"]) as stats_folder:
        added = preloaded(mode, REGUL_LEDGER=stats_folder, **env)
        done = run(command, added, TIMEOUT)
        shown = " ".join([*(f"{name}={value}" for name, value in added.items()), *map(str, command)])
        assert (done.returncode, done.stdout, done.stderr) == (0, output, ""), \
            f"{shown}\nstatus {done.returncode}: {done.stdout[-500:]}{done.stderr}"
        return count_calls(stats_folder)


def check_folded(calls, mode, carried=False):
    """Checks that the calls were folded as the mode asks. Otherwise a program's passing would prove nothing."""
    assert calls.total > 0
    if mode == "turns":
        assert calls.carry == 0, calls
    if "REGUL_CORES" in MODES[mode]:
        assert calls.folded > calls.total / 2, calls
    if mode == "carry" and carried:
        assert calls.carry > calls.total / 2, calls


def mostly_carried(calls, least, most):
    """Counts the regions that had between 'least' and 'most' calls, more than half of them carried."""
    return sum(least <= sum(region) <= most and region[2] > sum(region) / 2 for region in calls.regions)


def quick_calls(mode):
    """A shuffled run needs few, because it folds from the first call, and each change of cores is slow."""
    return FEW_CALLS if mode == "shuffled" and not THOROUGH else QUICK_CALLS


def teams_and_quick_calls(name, mode):
    """Pairs each team with a number of quick calls: none, a few or thousands. Which team gets which depends
    on the case and the mode. 'make thorough' takes every pair."""
    counts = [quick_calls(mode), 0, FEW_CALLS]
    if THOROUGH:
        return [(team, count) for team in TEAMS for count in counts]
    shift = zlib.crc32(name.encode()) + list(MODES).index(mode)
    return [(team, counts[(index + shift) % len(counts)]) for index, team in enumerate(TEAMS)]


def check_case(command, mode, carried=False, goes_home=False, **env):
    """Runs a self-checking program with each team size, and with none, a few and thousands of quick calls.
    'goes_home' says that its full calls use a construct that carry leaves to the runtime."""
    for team, count in teams_and_quick_calls(Path(command[0]).name, mode):
        calls = run_regulated(command, mode, **{"OMP_NUM_THREADS": team, "QUICK_CALLS": count, **env})
        went_home = any(re.match("it calls (GOMP_|omp_|__kmpc_)", why) for why in calls.not_carried)
        if mode == "carry" and carried:  # the quick calls would hide a construct that sends its shares home
            assert goes_home or not went_home, calls
        if count == quick_calls(mode):
            check_folded(calls, mode, carried)
            assert went_home or not (goes_home and mode == "carry"), calls


def load(runnable):
    """The variables that make regul see that many runnable threads, and nothing of the machine's real load."""
    folder = Path(os.environ["HOME"])
    (folder / "loadavg").write_text(f"0.00 0.00 0.00 {runnable}/5000 1\n")
    return {"LD_PRELOAD": library("tools/made_up_load.c", openmp=False), "MADE_UP_LOAD": folder,
            "OMP_NUM_THREADS": 2}
