"""Real programs in five situations, against every fixed setting."""

import contextlib
import functools
import os
import re
import statistics
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from bench.paired import fastest, logarithms, noise_floor, not_above, paired_within, ratio_of
from bench.quota import one_cpu_quota
from bench.real_programs import PROGRAMS
from bench.rows import (BenchError, Plan, Results, Row, Sample, Setting, Target, Verdict, same_output,
                        time_within)
from bench.workshop import LONGEST_RUN_SECONDS, ONE_THREAD, Command, Workshop, finished, started

REGULATED = ["regul", "regul, warm"]


@dataclass
class Situation:
    copies: int = 1
    busy: bool = False
    quota: bool = False


SITUATIONS = {"alone": Situation(), "two at once": Situation(2), "four at once": Situation(4),
              "beside a busy process": Situation(busy=True), "under a quota": Situation(quota=True)}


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


class Suite:
    def __init__(self, workshop: Workshop) -> None:
        self.workshop = workshop
        self.references: dict[str, tuple[Command, list[Sample]]] = {}
        self.measured: list[Results] = []

    def run(self, program: str, situation: Situation, command: Command, env: Mapping[str, str],
            limit: float) -> Sample:
        with contextlib.ExitStack() as stack:
            prefix = stack.enter_context(one_cpu_quota()) if situation.quota else []
            if situation.busy:
                stack.enter_context(started(["sh", "-c", "while :; do :; done"]))
            sample = self.workshop.time([*prefix, *command], limit, env, situation.copies)
        if pattern := PROGRAMS[program].result:
            sample.outputs = [b"".join(re.findall(pattern, output)) for output in sample.outputs]
        return sample

    def memory(self, program: str) -> dict[str, str]:
        return {"XDG_CACHE_HOME": str(self.workshop.folder / f"{program}-cache")}

    def reference(self, program: str) -> tuple[Command, list[Sample]]:
        """Two default runs go to their end, since the timed ones may all be cut off. They warm the caches.
        A regulated run then leaves the decisions that the warm runs start from."""
        if program not in self.references:
            command = PROGRAMS[program].prepare(self.workshop)
            self.references[program] = command, [
                finished(self.run(program, Situation(), command, {}, LONGEST_RUN_SECONDS), program)
                for _ in range(2)]
            finished(self.run(program, Situation(), self.workshop.regulated(command), self.memory(program),
                              LONGEST_RUN_SECONDS), "regul")
        return self.references[program]

    def plan(self, program: str, situation: Situation) -> Plan:
        command, reference = self.reference(program)

        def setting(name: str, words: Command, env: Mapping[str, str]) -> Setting:
            return Setting(name, functools.partial(self.run, program, situation, words, env),
                           rival=name not in REGULATED, may_fail=name in ("dynamic", "DLB"))

        regulated = self.workshop.regulated(command)
        fixed = fixed_settings()
        settings = [setting("regul", regulated, {}), setting("regul, warm", regulated, self.memory(program)),
                    *(setting(name, command, fixed[name]) for name in fixed)]
        targets = [paired_within(1.05, *fixed, subject=name) for name in REGULATED]
        targets += [time_within(1.15, "default", "one thread"), same_output(reference, subjects=REGULATED)]
        if situation != Situation():
            return Plan(settings, targets, keep=self.measured)
        return Plan([*settings, setting("default again", command, {})], targets, keep=self.measured,
                    remarks=[noise_floor])

    def mean_logarithms(self, subject: str, rival: str | None) -> list[float]:
        """For each round, the mean over the rows. With no rival named, each row has its fastest."""
        rows = [logarithms(results[subject], results[rival or fastest(results, list(fixed_settings()))])
                for results in self.measured]
        return [statistics.fmean(column) for column in zip(*rows)]

    def overall(self, subject: str, rival: str | None) -> Target:
        def judge(_: Results) -> Verdict:
            ratio = ratio_of(self.mean_logarithms(subject, rival))
            if rival:
                return Verdict(ratio.value < 1, f"{subject} over {rival}: {ratio}, below 1")
            return not_above(ratio, 1.02, f"{subject} over each row's best")
        return judge

    def overall_plan(self) -> Plan:
        if not self.measured:
            raise BenchError("none of the programs' rows was measured")
        return Plan([], [self.overall(subject, rival) for subject in REGULATED
                         for rival in [None, *fixed_settings()]], note=f"over {len(self.measured)} rows")


def rows(workshop: Workshop) -> Iterator[Row]:
    suite = Suite(workshop)
    for program in PROGRAMS:
        for name, situation in SITUATIONS.items():
            yield Row(f"{program}, {name}", functools.partial(suite.plan, program, situation))
    yield Row("geometric means", suite.overall_plan)
