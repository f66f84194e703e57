"""Helpers for the emulated x86-64 machine, which has two NUMA nodes of eight cores with two CPUs each."""

import contextlib
import json
import subprocess

from support import REGUL, build, started

NODES = [set(range(16)), set(range(16, 32))]
CALLS = 30  # as in cases/emulated/share_cpus.c


def nodes_of(cpus):
    return {node for node, own in enumerate(NODES) if own & set(cpus)}


def cores_of(cpus):
    return {cpu // 2 for cpu in cpus}


class Team:
    """Drives cases/emulated/share_cpus.c, which runs under 'regul run --json'."""

    def __init__(self, process):
        self.process = process

    def calls(self):
        """Makes some calls. Returns for each a list of the CPUs that its shares ran on, by thread number."""
        self.process.stdin.write("c")
        self.process.stdin.flush()
        lines = [self.process.stdout.readline() for _ in range(CALLS)]
        assert all(lines), self.process.stderr.read()
        return [list(map(int, line.split())) for line in lines]

    def usual_cpus(self):
        """The CPUs of a call that used the median number of them. The kernel may move a thread during any call."""
        return sorted(map(set, self.calls()), key=len)[CALLS // 2]

    def end(self):
        """Returns the region, as the summary describes it."""
        _, summary = self.process.communicate()
        assert self.process.returncode == 0, summary
        return json.loads(summary)["regions"][0]


@contextlib.contextmanager
def team(*options, family="gcc", launcher=(), **env):
    """The team has 32 threads unless the launcher or the variables say otherwise."""
    command = [*launcher, REGUL, "run", "--json", *options, "--", build("emulated/share_cpus.c", family)]
    with started(command, env, stdin=subprocess.PIPE) as process:
        yield Team(process)
