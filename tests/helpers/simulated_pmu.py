"""Gives a program a simulated PMU, with the /proc and /sys of a chosen CPU. See cases/counters/simulated_pmu.c."""

import os
from pathlib import Path

from support import build

ZEN_1 = "vendor_id : AuthenticAMD\ncpu family : 23\nmodel : 1\n"
ZEN_3 = "vendor_id : AuthenticAMD\ncpu family : 25\nmodel : 1\n"
RAPTOR_LAKE = "vendor_id : GenuineIntel\ncpu family : 6\nmodel : 186\n"
NEOVERSE_N1 = "CPU implementer : 0x41\nCPU part : 0xd0c\n"
ABSENT_CPU = 1023


def put(name, text):
    path = Path(os.environ["REGUL_ROOT"], name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{text}\n")


def put_pmu(name, type, cpus):
    put(f"sys/bus/event_source/devices/{name}/type", type)
    put(f"sys/bus/event_source/devices/{name}/cpus", ",".join(map(str, cpus)))


def simulated_pmu(cpuinfo, counting="all", paranoia=2):
    """Returns the variables for the program."""
    put("proc/cpuinfo", cpuinfo)
    put("proc/sys/kernel/perf_event_paranoid", paranoia)
    put("sys/devices/system/cpu/online", ",".join(map(str, two_cpus())))
    return {"LD_PRELOAD": build("counters/simulated_pmu.c", "gcc", "-shared", "-fPIC", "-ldl", openmp=False),
            "SIMULATED_PMU": counting}


def simulated_hybrid(fast, slow):
    """A Raptor Lake with these lists of CPUs. Only the events of a kind with one CPU stand still elsewhere."""
    env = simulated_pmu(RAPTOR_LAKE)
    for name, type, cpus in (("cpu_core", 4, fast), ("cpu_atom", 10, slow)):
        put_pmu(name, type, cpus)
        if len(cpus) == 1:
            env[f"SIMULATED_CPU_{type}"] = cpus[0]
    return env


def two_cpus():
    return sorted(os.sched_getaffinity(0))[:2]


def confined_to(*cpus):
    """For preexec_fn."""
    return lambda: os.sched_setaffinity(0, cpus)
