"""make demo: one program with a good phase and a poor one, run four ways."""

import argparse
import sys
from pathlib import Path

from bench.phases import TwoPhases
from bench.rows import BenchError, Sample, Setting, outputs
from bench.runner import ONE_THREAD, Runner, open_runner

LIMIT_SECONDS = 12.0  # for each of the four runs, which keeps the whole under a minute


def line(name: str, sample: Sample) -> str:
    seconds = f"{'more than ' if sample.cut_off else ''}{sample.seconds:.2f} s"
    work = f"{sample.figures['job']:.2f} s" if "job" in name and not sample.cut_off else "-"
    return f"{name:<28}{seconds:>18}{work:>14}"


def demonstrate(runner: Runner) -> None:
    print("On two CPUs, a program alternates five times between a loop that scales and\n"
          "one whose threads fight over a counter. A job computes beside it.\n", flush=True)
    phases = TwoPhases(runner, "atomics")
    print(f"{'':<28}{'Program time':>18}{'Job work':>14}")
    samples = []
    for setting in [Setting("parallel", phases.alone),
                    Setting("serial", lambda limit: phases.alone(limit, ONE_THREAD)),
                    Setting("parallel, beside the job", phases.beside_job),
                    Setting("regulated, beside the job", phases.regulated)]:
        samples.append(setting.run(LIMIT_SECONDS))
        print(line(setting.name, samples[-1]), flush=True)
    if len(set(outputs(samples))) > 1:
        raise BenchError("the runs printed different results")
    print("\nJob work is what the job did while the program ran, in seconds of an idle core.\n"
          "Every finished run printed the same result. Try your own program:\n"
          f"  {runner.regul} run --fill JOB -- PROGRAM")


def main() -> int:
    parser = argparse.ArgumentParser(prog="make demo", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that make wrote")
    try:
        with open_runner(parser.parse_args().build) as runner:
            demonstrate(runner)
    except BenchError as error:
        print(f"make demo: {error}.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
