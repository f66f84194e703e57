"""How fast the daemon frees a core, what it costs when idle, and how it scales with the length of its queue."""

import functools
import os
import shlex
import signal
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.daemon import Daemon, running_daemon, wait_for
from bench.rows import (BenchError, Plan, Results, Row, Sample, Setting, Target, Verdict, at_most, median,
                        values)
from bench.runner import Runner, finished, on_two_cpus

RECLAIMS = 100
IDLE_SECONDS = 11  # more than the metrics' interval


def figure_within(limit: float, setting: str, figure: str, pick: Callable[[list[float]], float]) -> Target:
    return lambda results: at_most(pick(values(results[setting], figure)), limit, f"{setting}, {figure}")


def delays_ms(samples: list[Sample]) -> list[float]:
    return [float(word) / 1000 for sample in samples for word in sample.outputs[0].split()]


def percentile_99(samples: list[Sample]) -> float:
    return statistics.quantiles(delays_ms(samples), n=100, method="inclusive")[98]


def reclaim_plan(runner: Runner) -> Plan:
    program, shared_file = runner.compile("bench/programs/reclaim.c"), runner.folder / "reclaim-shared"
    job = shlex.join([str(program), "job", str(shared_file)])
    command = [str(program), "program", str(shared_file), str(RECLAIMS)]
    filled = runner.regulated(command, "--cores", "2", "--fill", job, "--fill-end", "kill")

    def run(settings: str | None, prefix: list[str], limit: float) -> Sample:
        shared_file.unlink(missing_ok=True)
        with on_two_cpus():
            if settings is None:
                sample = runner.time([*prefix, *filled], limit)
            else:
                with running_daemon(runner, settings) as daemon:
                    daemon.regul("submit", text=job)
                    sample = runner.time(runner.regulated(command, "--cores", "2"), limit, daemon.env)
        sample.figures["median ms"] = statistics.median(delays_ms([finished(sample, "reclaim")]))
        sample.figures["99th percentile ms"] = percentile_99([sample])
        return sample

    def pooled(name: str) -> Target:
        return lambda results: at_most(percentile_99(results[name]), 2, f"{name}, 99th percentile in ms")

    ways = {"fill": None, "queue": "", "queue, signals": "freezer = no"}
    settings = [Setting(name, functools.partial(run, text, [])) for name, text in ways.items()]
    if os.geteuid() == 0:
        no_real_time = ["setpriv", "--bounding-set=-sys_nice", "prlimit", "--rtprio=0"]
        settings.append(Setting("fill, as a user", functools.partial(run, None, no_real_time)))
    return Plan(settings, [pooled(setting.name) for setting in settings], ["median ms", "99th percentile ms"],
                "The queue uses the freezer where a cgroup is writable.")


def cpu_seconds(daemon: Daemon) -> float:
    threads = Path(f"/proc/{daemon.process.pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def idle_plan(runner: Runner) -> Plan:
    def run(_: float) -> Sample:
        with running_daemon(runner) as daemon:
            daemon.regul("submit", text="true\n" * 20)
            daemon.regul("wait")
            before = cpu_seconds(daemon)
            time.sleep(IDLE_SECONDS)
            cpu = cpu_seconds(daemon) - before
            pages = int(Path(f"/proc/{daemon.process.pid}/statm").read_text().split()[1])
        if not before:
            raise BenchError("this kernel does not account CPU time in schedstat")
        return Sample(IDLE_SECONDS, figures={"cpu": cpu, "% of a core": 100 * cpu / IDLE_SECONDS,
                                             "MiB": pages * os.sysconf("SC_PAGESIZE") / 2**20})

    return Plan([Setting("idle", run)], [figure_within(0.1, "idle", "% of a core", statistics.median),
                                         figure_within(10, "idle", "MiB", max)], ["% of a core", "MiB"])


def growth_plan(runner: Runner) -> Plan:
    def run(count: int, _: float) -> Sample:
        with running_daemon(runner) as daemon:
            commands = "".join(f"xz --keep input-{number}.txt\n" for number in range(count))
            start = time.monotonic()
            daemon.regul("submit", "--hold", text=commands)
            submitted = time.monotonic()
            lines = daemon.regul("jobs").count("\n")
            end = time.monotonic()
            if lines != count + 1:
                raise BenchError(f"'regul jobs' listed {lines - 1} of {count} jobs")
            return Sample(end - start, figures={"cpu": cpu_seconds(daemon), "submit": submitted - start,
                                                "list": end - submitted})

    def linear(figure: str) -> Target:
        def check(results: Results) -> Verdict:
            growth = median(results["100,000"], figure) / median(results["10,000"], figure)
            return at_most(growth / 10, 1.5, f"{figure}, time a job at 100,000 over that at 10,000")
        return check

    return Plan([Setting(f"{count:,}", functools.partial(run, count)) for count in (10_000, 100_000)],
                [linear("submit"), linear("list")], ["submit", "list"])


def killed_plan(runner: Runner) -> Plan:
    def run(settings: str, _: float) -> Sample:
        pid_file = runner.folder / "job-pid"
        pid_file.write_text("")
        with running_daemon(runner, settings) as daemon:
            daemon.regul("submit", text=f"while :; do echo $$ >> {shlex.quote(str(pid_file))}; sleep 0.002; done")
            wait_for(pid_file.read_text, "the job's start")
            job = os.pidfd_open(int(pid_file.read_text().split()[0]))
            daemon.regul("hold", "1")
            time.sleep(0.2)
            size = pid_file.stat().st_size
            time.sleep(0.1)
            if pid_file.stat().st_size != size:
                raise BenchError("the job did not stop")
            start = time.monotonic()
            daemon.process.kill()
            daemon.process.wait()
            try:
                wait_for(lambda: pid_file.stat().st_size > size, "the job's return")
                return Sample(time.monotonic() - start, figures={"cpu": 0})
            finally:
                signal.pidfd_send_signal(job, signal.SIGKILL)
                os.close(job)

    ways = {"queue": "", "queue, signals": "freezer = no"}
    return Plan([Setting(name, functools.partial(run, settings)) for name, settings in ways.items()],
                [figure_within(1, name, "seconds", max) for name in ways])


def rows(runner: Runner) -> Iterator[Row]:
    yield Row("reclaiming a core", functools.partial(reclaim_plan, runner))
    yield Row("an idle daemon", functools.partial(idle_plan, runner.with_default_malloc()))
    yield Row("a long queue", functools.partial(growth_plan, runner))
    yield Row("a stopped job after kill -9 of the daemon", functools.partial(killed_plan, runner))
