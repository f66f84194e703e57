"""Each system call of regul's own is made to fail in turn, and the program must still give the right result.

'make fail-calls' tries every site with every error and spread. 'make test' tries a few in each scenario."""

import errno
import os
import random
import re
from collections import Counter

import pytest
from daemons import Daemon, leave_nothing  # noqa: F401
from folding import needs_two_cpus
from surrounded import MODES, Program, open_folder, random_program, system_calls, tracer  # noqa: F401

pytestmark = needs_two_cpus

WANTED_SITES = os.environ.get("TEST_SITES")  # a regular expression
FEW = 8
SPREADS = ["none", "site", "number"]

# The kernel never fails these. The tracer leaves futex and sched_yield alone too.
INFALLIBLE = {"gettid", "getpid", "getppid", "getuid", "geteuid", "getgid", "getegid", "exit", "exit_group",
              "rt_sigreturn", "rt_sigprocmask", "clock_gettime", "set_robust_list", "restart_syscall", "brk"}
# EPERM, as from a seccomp filter or a security module, is added to each. EINVAL from prctl is left out: it means an
# old kernel, where regul does not catch the inline system calls that these programs make.
ERRORS = {
    "openat": "EMFILE ENOMEM EINTR ENOSPC", "socket": "EMFILE", "fcntl": "EMFILE", "perf_event_open": "EMFILE",
    "read": "EINTR EIO", "pread64": "EINTR EIO", "close": "EINTR", "nanosleep": "EINTR", "wait4": "EINTR",
    "write": "ENOSPC EINTR", "pwrite64": "ENOSPC EINTR", "fallocate": "ENOSPC EINTR", "ftruncate": "ENOSPC",
    "mkdir": "ENOSPC", "rename": "ENOSPC", "flock": "EAGAIN", "clone": "EAGAIN", "clone3": "EAGAIN ENOSYS",
    "connect": "EAGAIN EINTR", "sendto": "EAGAIN EINTR", "recvfrom": "EAGAIN EINTR", "tgkill": "EAGAIN",
    "rt_tgsigqueueinfo": "EAGAIN", "sched_setaffinity": "EINVAL", "sched_getaffinity": "EINVAL",
}
OTHER_ERRORS = "ENOMEM"

# Each has the seed of a program, a mode and events. The first program uses its kernel threads in its shares.
GCC, CLANG, BOUND = 7, 80, 42
ALLOW = 0x7fff0000
ALLOW_ALL = f"filter:1,{ALLOW},{ALLOW}"
SCENARIOS = {
    "turns": (GCC, "turns", "20:nap:60000"),
    "carry": (GCC, "carry", "-1:timer:1000 0:busy:100"),
    "two carriers": (GCC, "two carriers", "0:busy:100 20:new_master"),
    "regulated": (GCC, "regulated", "0:busy:2000 20:nap:60000"),
    "libomp": (CLANG, "shuffled", "20:fork:1"),
    "bound": (BOUND, "shuffled", ""),
    "traced": (GCC, "shuffled", "20:fork:1"),
    "daemon": (GCC, "carry", "0:busy:100 10:nap:30000 20:nap:30000"),
    "standing down": (GCC, "two carriers", f"0:busy:100 20.1:{ALLOW_ALL}"),
    "inherited filter": (GCC, "carry", f"exec:{ALLOW_ALL}"),
    "limits": (GCC, "two carriers", "exec:limit:9,4000000000 exec:limit:2,4000000000 0:busy:100"),
}
CALL = re.compile(r"^(\S+) (\d+/.*)$", re.M)


def name_of(site):
    number, _, frames = site.partition("/")
    return next(name for name, known in system_calls().items() if known == int(number)), frames


def failures_of(sites):
    """The spread 'number' needs trying only from the first site of each call. No call is interrupted for ever."""
    seen = set()
    for site in sites:
        call, frames = name_of(site)
        if call not in INFALLIBLE and re.search(WANTED_SITES or "", f"{call}/{frames}"):
            for error in [*ERRORS.get(call, OTHER_ERRORS).split(), "EPERM"]:
                spreads = SPREADS[:1 if error == "EINTR" else 2 if call in seen else 3]
                yield from ((site, error, spread) for spread in spreads)
            seen.add(call)


@pytest.mark.parametrize("call", ["prctl", "rt_sigaction"])
def test_nothing_is_carried_if_a_filter_refuses_the_traps(call, open_folder):  # noqa: F811
    program = Program(random_program["generate"](BOUND), open_folder)
    refusal = f"exec:filter:1,{0x50000 | errno.EPERM},{ALLOW},{system_calls()[call]}"
    result, calls = program.run_regulated({**MODES["carry"], "SURROUNDINGS": refusal, "OMP_WAIT_POLICY": "passive"})
    assert result == program.expected and calls.turns > 0 == calls.carry, calls
    assert any("sandbox" in reason for reason in calls.not_carried), calls


@pytest.mark.timeout(3600 if WANTED_SITES else 120)
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_failing_calls(scenario, open_folder):  # noqa: F811
    seed, mode, events = SCENARIOS[scenario]
    program, report = Program(random_program["generate"](seed), open_folder), open_folder / "report"
    env = {**MODES[mode], "SURROUNDINGS": events, "OMP_WAIT_POLICY": "passive"}
    if scenario == "daemon":
        Daemon().start()
        env["XDG_RUNTIME_DIR"] = os.environ["XDG_RUNTIME_DIR"]

    def trace(site, error, spread):
        result, calls = program.run_regulated(env, [tracer(), report, site, error, spread], scenario == "traced")
        return result, calls, CALL.findall(report.read_text(errors="replace"))

    result, calls, listed = trace("", 0, "list-sites")
    assert result == program.expected and (calls.carry or "carr" not in mode), (program.describe(result), calls)
    sites = list(dict.fromkeys(site for _, site in listed))
    assert len(sites) > 20 and "regul-monitor" in dict(listed), listed

    failures = list(failures_of(sites))
    failures = failures if WANTED_SITES else random.Random(scenario).sample(failures, FEW)
    faults, reached = [], Counter()
    for site, error, spread in failures:
        result, _, failed = trace(site, getattr(errno, error), spread)
        reached[bool(failed)] += 1
        if result[:2] != program.expected[:2] or not all(line.startswith("regul: ") for line in result[2].splitlines()):
            name = "/".join(name_of(site))
            faults.append(f"{error} at {name}, spread {spread}: {program.describe(result)}\n"
                          f"  Reproduce: make fail-calls SITES='{re.escape(name)}'")
    print(f" {scenario}: {len(sites)} sites, {len(failures)} runs, {reached[True]} of which reached their failure")
    assert not faults, "\n".join(faults)
    assert reached[True] >= len(failures) / 2
