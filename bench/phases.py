"""A program that alternates a compute loop with a poor one, and ways to run a job beside it."""

import contextlib
import os
import shlex
import signal
import struct
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from bench.rows import BenchError, Sample
from bench.workshop import LONGEST_RUN_SECONDS, ONE_THREAD, Command, Workshop, finished, on_two_cpus, started

BOARD = struct.Struct("QQdd")  # programs/board.h


@dataclass
class Board:
    steps: int
    steps_during_program: int
    compute_seconds: float
    poor_seconds: float


class TwoPhases:
    """Each way to run uses two CPUs. Its sample has the figure "job": the job's steps while the program ran,
    as the seconds that the job needs for them on an idle machine."""

    def __init__(self, workshop: Workshop, poor_loop: str) -> None:
        self.workshop = workshop
        self.board_file = workshop.folder / "board"
        self.job: Command = [workshop.compile("bench/programs/job.c"), self.board_file]
        self.program: Command = [workshop.compile("bench/programs/two_phases.c"), self.board_file, poor_loop]
        with self.running_job():
            start, steps = time.monotonic(), self.board().steps
            time.sleep(0.3)
            self.steps_per_second = (self.board().steps - steps) / (time.monotonic() - start)

    def board(self) -> Board:
        return Board(*BOARD.unpack(self.board_file.read_bytes()))

    @contextlib.contextmanager
    def running_job(self, *prefix: str) -> Iterator[int]:
        self.board_file.write_bytes(bytes(BOARD.size))
        with started([*prefix, *self.job]) as job:
            while not self.board().steps:
                if job.poll() is not None:
                    raise BenchError(f"the job ended with status {job.returncode}")
                time.sleep(0.002)
            yield job.pid

    def run(self, command: Command, limit: float, env: Mapping[str, str] | None = None) -> Sample:
        with on_two_cpus():
            sample = self.workshop.time(command, limit, env)
        sample.figures["job"] = self.board().steps_during_program / self.steps_per_second
        return sample

    def alone(self, limit: float, env: Mapping[str, str] | None = None) -> Sample:
        return self.run(self.program, limit, env)

    def beside_job(self, limit: float, *prefix: str) -> Sample:
        with on_two_cpus(), self.running_job(*prefix):
            return self.alone(limit)

    def regulated(self, limit: float, *options: str) -> Sample:
        fill = ("--fill", shlex.join(map(str, self.job)), "--fill-end", "kill")
        return self.run(self.workshop.regulated(self.program, *options, *fill), limit)

    def oracle(self, limit: float, threads: list[int]) -> Sample:
        """The program runs each phase on the given threads, and continues the job where that is one."""
        with on_two_cpus(), self.running_job() as job:
            os.kill(job, signal.SIGSTOP)
            os.waitpid(job, os.WUNTRACED)
            return self.run([*self.program, str(job), *map(str, threads)], limit)

    def speedups(self) -> list[float]:
        """Of the compute loop and of the poor one, on two threads against one, without regul or a job."""
        def phase_seconds(env: Mapping[str, str] | None) -> tuple[float, float]:
            finished(self.alone(LONGEST_RUN_SECONDS, env), "the program")
            return self.board().compute_seconds, self.board().poor_seconds

        one, two = phase_seconds(ONE_THREAD), phase_seconds(None)
        return [serial / parallel for serial, parallel in zip(one, two)]
