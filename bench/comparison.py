"""Runs programs under regul and under every fixed setting, for the suites that compare the two."""

import contextlib
import functools
import os
import re
import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bench.paired import Ratio, fastest, logarithms, noise_floor, paired_within, ratio_of
from bench.quota import one_cpu_quota
from bench.real_programs import Program
from bench.rows import BenchError, Plan, Results, Sample, Setting, same_output
from bench.workshop import LONGEST_RUN_SECONDS, ONE_THREAD, Command, Workshop, finished, started

REGULATED = ["regul", "regul, warm"]


@dataclass
class Situation:
    copies: int = 1
    busy: bool = False
    quota: bool = False


def fixed_settings() -> dict[str, dict[str, str]]:
    settings: dict[str, dict[str, str]] = {
        "one thread": ONE_THREAD, "default": {}, "dynamic": {"OMP_DYNAMIC": "true"},
        "passive": {"OMP_WAIT_POLICY": "passive"}}
    if prefix := os.environ.get("BENCH_DLB"):
        library = Path(prefix, "lib/libdlb.so")
        if not library.exists():
            raise BenchError(f"DLB names no installed copy: there is no {library}")
        # DLB steers libomp alone, which also serves programs that GCC built.
        settings["DLB"] = {"LD_PRELOAD": f"{library} libomp.so.5", "OMP_WAIT_POLICY": "passive",
                           "DLB_ARGS": "--lewi --ompt --lewi-ompt=borrow:lend --quiet"}
    return settings


class Contest:
    def __init__(self, workshop: Workshop, programs: Mapping[str, Program]) -> None:
        self.workshop = workshop
        self.programs = programs
        self.references: dict[str, tuple[Command, list[Sample]]] = {}
        self.measured: list[Results] = []  # the rows that count for the geometric means

    def run(self, program: str, situation: Situation, command: Command, env: Mapping[str, str],
            limit: float) -> Sample:
        with contextlib.ExitStack() as stack:
            prefix = stack.enter_context(one_cpu_quota()) if situation.quota else []
            if situation.busy:
                stack.enter_context(started(["sh", "-c", "while :; do :; done"]))
            sample = self.workshop.time([*prefix, *command], limit, env, situation.copies)
        if pattern := self.programs[program].result:
            sample.outputs = [b"".join(re.findall(pattern, output)) for output in sample.outputs]
        return sample

    def memory(self, program: str) -> dict[str, str]:
        return {"XDG_CACHE_HOME": str(self.workshop.folder / f"{program}-cache")}

    def reference(self, program: str) -> tuple[Command, list[Sample]]:
        """Two default runs go to their end, since the timed ones may all be cut off. They warm the caches.
        A regulated run then leaves the decisions that the warm runs start from."""
        if program not in self.references:
            command = self.programs[program].prepare(self.workshop)
            self.references[program] = command, [
                finished(self.run(program, Situation(), command, {}, LONGEST_RUN_SECONDS), program)
                for _ in range(2)]
            finished(self.run(program, Situation(), self.workshop.regulated(command), self.memory(program),
                              LONGEST_RUN_SECONDS), "regul")
        return self.references[program]

    def against_fixed_settings(self, program: str, situation: Situation, limit: float) -> Plan:
        """regul must give the default's output, within the limit times the best fixed setting's time."""
        command, reference = self.reference(program)

        def setting(name: str, words: Command, env: Mapping[str, str]) -> Setting:
            return Setting(name, functools.partial(self.run, program, situation, words, env),
                           rival=name not in REGULATED, may_fail=name in ("dynamic", "DLB"))

        regulated = self.workshop.regulated(command)
        fixed = fixed_settings()
        settings = [setting("regul", regulated, {}), setting("regul, warm", regulated, self.memory(program)),
                    *(setting(name, command, fixed[name]) for name in fixed)]
        targets = [*(paired_within(limit, *fixed, subject=name) for name in REGULATED),
                   same_output(reference, subjects=REGULATED)]
        if situation != Situation():
            return Plan(settings, targets)
        return Plan([*settings, setting("default again", command, {})], targets, remarks=[noise_floor])

    def geometric_mean(self, subject: str, rival: str | None = None) -> Ratio:
        """Of the subject's time over the rival's. With no rival named, each row has its fastest."""
        rows = [logarithms(results[subject], results[rival or fastest(results, list(fixed_settings()))])
                for results in self.measured]
        return ratio_of([statistics.fmean(column) for column in zip(*rows)])
