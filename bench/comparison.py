"""Runs programs under regul and under every fixed setting, for the suites that compare the two."""

import contextlib
import functools
import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.paired import paired_within
from bench.quota import one_cpu_quota
from bench.real_programs import Program
from bench.rows import BenchError, MeanTarget, PairedTarget, Plan, Sample, Setting, same_output
from bench.runner import MAX_RUN_SECONDS, ONE_THREAD, Command, Runner, finished, started

REGULATED = ["regul", "regul, warm"]
ROW_LIMIT = 1.05
ALL_ROWS = MeanTarget("all rows", 1.00)
ROWS_ALONE = MeanTarget("programs alone", 0.97)


@dataclass
class Scenario:
    copies: int = 1
    busy: bool = False
    quota: bool = False


ALONE, TWO_AT_ONCE = Scenario(), Scenario(copies=2)


def fixed_settings() -> dict[str, dict[str, str]]:
    settings: dict[str, dict[str, str]] = {
        "one thread": ONE_THREAD, "default": {}, "dynamic": {"OMP_DYNAMIC": "true"},
        "passive": {"OMP_WAIT_POLICY": "passive"}}
    if prefix := os.environ.get("BENCH_DLB"):
        library = Path(prefix, "lib/libdlb.so")
        if not library.exists():
            raise BenchError(f"there is no {library}. Set DLB to the prefix of an installed DLB")
        # DLB works only with libomp, which can also run programs that GCC built.
        settings["DLB"] = {"LD_PRELOAD": f"{library} libomp.so.5", "OMP_WAIT_POLICY": "passive",
                           "DLB_ARGS": "--lewi --ompt --lewi-ompt=borrow:lend --quiet"}
    return settings


def within(limit: float, *rivals: str) -> list[PairedTarget]:
    """Cold and warm, against the best of these rivals, or by default of all fixed settings."""
    return [paired_within(limit, *(rivals or fixed_settings()), subject=name) for name in REGULATED]


def digest(output: bytes) -> bytes:
    """A suite keeps the samples of all its rounds, and some outputs have tens of MiB. Empty output stays empty."""
    return output and hashlib.sha256(output).digest()


class Comparison:
    def __init__(self, runner: Runner, programs: Mapping[str, Program]) -> None:
        self.runner = runner
        self.programs = programs
        self.references: dict[str, tuple[Command, list[Sample]]] = {}

    def run(self, program: str, scenario: Scenario, command: Command, env: Mapping[str, str],
            limit: float) -> Sample:
        with contextlib.ExitStack() as stack:
            prefix = stack.enter_context(one_cpu_quota()) if scenario.quota else []
            if scenario.busy:
                stack.enter_context(started(["sh", "-c", "while :; do :; done"]))
            sample = self.runner.time([*prefix, *command], limit, env, scenario.copies)
        if pattern := self.programs[program].result:
            sample.outputs = [b"".join(re.findall(pattern, output)) for output in sample.outputs]
        sample.outputs = [digest(output) for output in sample.outputs]
        return sample

    def cache_env(self, program: str) -> dict[str, str]:
        return {"XDG_CACHE_HOME": str(self.runner.folder / f"{program}-cache")}

    def reference(self, program: str) -> tuple[Command, list[Sample]]:
        """Returns the command and two complete default runs, whose output is the reference: the timed default runs
        may all be cut off. One regulated run then fills the decision cache for the "regul, warm" setting."""
        if program not in self.references:
            command = self.programs[program].prepare(self.runner)
            self.references[program] = command, [
                finished(self.run(program, Scenario(), command, {}, MAX_RUN_SECONDS), program)
                for _ in range(2)]
            finished(self.run(program, Scenario(), self.runner.regulated(command), self.cache_env(program),
                              MAX_RUN_SECONDS), "regul")
        return self.references[program]

    def plan(self, program: str, scenario: Scenario, paired: list[PairedTarget],
             means: Sequence[MeanTarget] = ()) -> Plan:
        """regul must give the default's output, and meet the paired targets."""
        command, reference = self.reference(program)

        def setting(name: str, words: Command, env: Mapping[str, str]) -> Setting:
            return Setting(name, functools.partial(self.run, program, scenario, words, env),
                           rival=name not in REGULATED, may_fail=name in ("dynamic", "DLB"))

        regulated = self.runner.regulated(command)
        fixed = fixed_settings()
        settings = [setting("regul", regulated, {}), setting("regul, warm", regulated, self.cache_env(program)),
                    *(setting(name, command, fixed[name]) for name in fixed)]
        return Plan(settings, [same_output(reference, subjects=REGULATED)], paired=paired, means=list(means))

    def real_program_plan(self, program: str, scenario: Scenario) -> Plan:
        """Has the targets that the programs and field suites share."""
        means = [ALL_ROWS, ROWS_ALONE] if scenario == ALONE else [ALL_ROWS]
        return self.plan(program, scenario, within(ROW_LIMIT), means)
