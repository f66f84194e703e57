"""A program that alternates a compute loop with one that scales poorly, and ways to run a job beside it."""

import contextlib
import os
import shlex
import signal
import struct
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from bench.rows import BenchError, Sample
from bench.runner import Command, Runner, on_two_cpus, started

PROGRESS = struct.Struct("QQdd")  # programs/progress.h


@dataclass
class Progress:
    steps: int
    steps_during_program: int
    rehearsal_seconds: float
    serial_seconds: float


class TwoPhases:
    """Every run uses two CPUs. Its sample's "job" figure is the work that the job did while the program ran,
    in the seconds that this work takes on an idle machine."""

    def __init__(self, runner: Runner, poor_loop: str) -> None:
        self.runner = runner
        self.progress_file = runner.folder / "progress"
        self.job: Command = [runner.compile("bench/programs/job.c"), self.progress_file]
        self.program: Command = [runner.compile("bench/programs/two_phases.c"), self.progress_file, poor_loop]
        with self.running_job():
            start, steps = time.monotonic(), self.progress().steps
            time.sleep(0.3)
            self.steps_per_second = (self.progress().steps - steps) / (time.monotonic() - start)

    def progress(self) -> Progress:
        return Progress(*PROGRESS.unpack(self.progress_file.read_bytes()))

    @contextlib.contextmanager
    def running_job(self, *prefix: str) -> Iterator[int]:
        self.progress_file.write_bytes(bytes(PROGRESS.size))
        with started([*prefix, *self.job]) as job:
            while not self.progress().steps:
                if job.poll() is not None:
                    raise BenchError(f"the job ended with status {job.returncode}")
                time.sleep(0.002)
            yield job.pid

    def run(self, command: Command, limit: float, env: Mapping[str, str] | None = None) -> Sample:
        with on_two_cpus():
            sample = self.runner.time(command, limit, env)
        sample.figures["job"] = self.progress().steps_during_program / self.steps_per_second
        return sample

    def alone(self, limit: float, env: Mapping[str, str] | None = None) -> Sample:
        return self.run(self.program, limit, env)

    def beside_job(self, limit: float, *prefix: str) -> Sample:
        with on_two_cpus(), self.running_job(*prefix):
            return self.alone(limit)

    def regulated(self, limit: float, *options: str) -> Sample:
        fill = ("--fill", shlex.join(map(str, self.job)), "--fill-end", "kill")
        return self.run(self.runner.regulated(self.program, *options, *fill), limit)

    def oracle(self, limit: float, min_gain: float) -> Sample:
        """The program times its loops, and then lets the job run during those whose second thread adds too little."""
        with on_two_cpus(), self.running_job() as job:
            os.kill(job, signal.SIGSTOP)
            os.waitpid(job, os.WUNTRACED)
            sample = self.run([*self.program, str(job), str(min_gain)], limit)
        progress = self.progress()
        sample.seconds -= progress.rehearsal_seconds
        sample.figures["serial"] = progress.serial_seconds
        return sample
