"""Four programs start two seconds apart while a queue of jobs runs, on two CPUs, under reguld and its rivals."""

import functools
import json
import os
import random
import shlex
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import real_programs
from bench.daemon import running_daemon
from bench.paired import paired_within
from bench.phases import TwoPhases
from bench.rows import Plan, Results, Row, Sample, Setting, Target, Verdict, at_most, median
from bench.runner import MAX_RUN_SECONDS, ONE_THREAD, Command, Runner, on_two_cpus

JOBS = 20
JOB_SECONDS = 0.7
ARRIVAL_SECONDS = 2
CORES = 2


def idle_seconds() -> float:
    """Summed over the CPUs that this process may use."""
    names = {f"cpu{cpu}" for cpu in os.sched_getaffinity(0)}
    lines = map(str.split, Path("/proc/stat").read_text().splitlines())
    return sum(int(line[4]) + int(line[5]) for line in lines if line[0] in names) / os.sysconf("SC_CLK_TCK")


class Mix:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.programs = [real_programs.tesseract(runner), real_programs.sox(runner),
                         real_programs.fasttree(runner), TwoPhases(runner, "atomics").program]
        # Enough work that the queue outlasts the last program, or no schedule could keep both cores busy.
        text = runner.folder / "words.txt"
        self.job = f"xz -6 -T1 --stdout {shlex.quote(str(text))} > /dev/null"
        words = 130_000
        for _ in range(2):
            text.write_text(" ".join(random.Random(1).choices(real_programs.WORDS, k=words)))
            words = int(words * JOB_SECONDS / runner.time(["sh", "-c", self.job], MAX_RUN_SECONDS).seconds)

    def run(self, script: str, limit: float, env: Mapping[str, str] | None = None,
            wrap: Callable[[Command], Command] = lambda command: command) -> Sample:
        """The script runs the jobs, and ends when they have. A program's turnaround starts at its arrival."""
        start = time.monotonic()

        def arrive(delay: float, command: Command) -> tuple[Sample, float]:
            time.sleep(delay)
            sample = self.runner.time(command, limit - delay, env)
            return sample, time.monotonic() - start - delay

        with on_two_cpus(), ThreadPoolExecutor(1 + len(self.programs)) as pool:
            delays = [0, *(ARRIVAL_SECONDS * number for number in range(len(self.programs)))]
            idle = idle_seconds()
            parts = list(pool.map(arrive, delays, [["sh", "-ec", script], *map(wrap, self.programs)]))
            idle = idle_seconds() - idle
        return Sample(time.monotonic() - start, any(sample.cut_off for sample, _ in parts),
                      figures={"cpu": sum(sample.figures["cpu"] for sample, _ in parts), "idle": idle,
                               "turnaround": statistics.mean(seconds for _, seconds in parts[1:])})

    def regulated(self, limit: float) -> Sample:
        regul = shlex.quote(str(self.runner.regul))
        script = f"{regul} wait $(yes {shlex.quote(self.job)} | head -n {JOBS} | {regul} submit)"
        with on_two_cpus(), running_daemon(self.runner) as daemon:
            sample = self.run(script, limit, daemon.env, self.runner.regulated)
            jobs = json.loads(daemon.regul("jobs", "--json"))["jobs"]
        sample.figures["cpu"] += sum(job["cpu_seconds"] for job in jobs)
        return sample

    def at_once(self, env: Mapping[str, str], limit: float) -> Sample:
        return self.run(f"seq {JOBS} | xargs -P {JOBS} -n 1 sh -c {shlex.quote(self.job)}", limit, env)

    def spooled(self, prefix: str, limit: float) -> Sample:
        with tempfile.TemporaryDirectory(prefix="regul-bench-") as folder:
            env = {"TS_SOCKET": f"{folder}/socket", "TS_SLOTS": "1", "TMPDIR": folder}
            script = f"for _ in $(seq {JOBS}); do tsp {prefix} sh -c {shlex.quote(self.job)}; done; tsp -w"
            try:
                return self.run(script, limit, env)
            finally:
                self.runner.time(["tsp", "-K"], 10, env)

    def one_by_one(self, limit: float) -> Sample:
        """Runs each program and job alone on one thread, to find the least CPU time that the mix needs."""
        commands: list[Command] = [*self.programs, *[["sh", "-c", self.job]] * JOBS]
        parts = [self.runner.time(command, limit, ONE_THREAD) for command in commands]
        turnaround = statistics.mean(part.seconds for part in parts[:len(self.programs)])
        seconds, cpu = sum(part.seconds for part in parts), sum(part.figures["cpu"] for part in parts)
        return Sample(seconds, any(part.cut_off for part in parts),
                      figures={"cpu": cpu, "idle": CORES * seconds - cpu, "turnaround": turnaround})


def turns_around_sooner(rival: str) -> Target:
    """A run that was cut off gives a lower bound, which can only favour the rival."""
    def check(results: Results) -> Verdict:
        own, others = (statistics.median(sample.figures["turnaround"] for sample in results[name])
                       for name in ("reguld", rival))
        return Verdict.of(own < others, f"turnaround over that of '{rival}': {own / others:.3f}, below 1")
    return check


def near_the_bound(results: Results) -> Verdict:
    bound = median(results["one by one"], "cpu") / CORES
    return at_most(median(results["reguld"]) / bound, 1.08, "time over the one-thread CPU time a core")


def plan(runner: Runner) -> Plan:
    mix = Mix(runner)
    rivals = {"passive": functools.partial(mix.at_once, {"OMP_WAIT_POLICY": "passive"}),
              "at once": functools.partial(mix.at_once, {}),
              "spooler": functools.partial(mix.spooled, ""),
              "spooler, niced": functools.partial(mix.spooled, "nice -n19")}
    return Plan([Setting("reguld", mix.regulated), Setting("one by one", mix.one_by_one),
                 *(Setting(name, run, rival=True) for name, run in rivals.items())],
                [near_the_bound, *map(turns_around_sooner, rivals)], ["turnaround", "idle"],
                "'one by one' is no rival: it runs each piece alone on one thread. Idle is in core-seconds.",
                paired=[paired_within(1, *rivals, subject="reguld")])


def rows(runner: Runner) -> Iterator[Row]:
    yield Row("a mix of programs and jobs", functools.partial(plan, runner))
