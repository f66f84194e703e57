"""Measures a row in interleaved rounds, and shows it."""

from bench.rows import BenchError, Plan, Results, Sample, Setting, Verdict, median, values
from bench.runner import MAX_RUN_SECONDS, finished

CUT_OFF_FACTOR = 2.5  # a rival's run is cut off at this many times the best median so far
DROP_FACTOR = 1.25  # a rival that is always this many times slower than the best rival is not run again


def best_seconds(results: Results) -> float:
    return min((median(samples) for samples in results.values() if samples), default=MAX_RUN_SECONDS)


def should_drop(name: str, plan: Plan, results: Results) -> bool:
    """Whether a rival was cut off in its first round, or was far behind another rival in two or more."""
    samples = results[name]
    best = best_seconds({setting.name: results[setting.name] for setting in plan.settings if setting.rival})
    if len(samples) < 2:
        return any(sample.cut_off for sample in samples)
    return all(sample.cut_off or sample.seconds > DROP_FACTOR * best for sample in samples)


def run_rival(setting: Setting, limit: float) -> Sample:
    try:
        return setting.run(limit)
    except BenchError:
        if not setting.may_fail:
            raise
        return Sample(limit, cut_off=True, failed=True)


def measure(plan: Plan, rounds: int) -> Results:
    """Rotates the order of the settings by one in each round, and drops slow rivals."""
    results: Results = {setting.name: [] for setting in plan.settings}
    for number in range(rounds):
        shift = number % max(len(plan.settings), 1)
        for setting in plan.settings[shift:] + plan.settings[:shift]:
            samples = results[setting.name]
            if not setting.rival:
                samples.append(finished(setting.run(MAX_RUN_SECONDS), setting.name))
            elif not should_drop(setting.name, plan, results):
                samples.append(run_rival(setting, min(CUT_OFF_FACTOR * best_seconds(results), MAX_RUN_SECONDS)))
    plan.keep.append(results)
    return results


def describe(samples: list[Sample], figure: str = "seconds") -> str:
    """The median, and the least and the greatest value."""
    finished_values = values([sample for sample in samples if not sample.cut_off], figure)
    cut_off = len(samples) - len(finished_values)
    if all(sample.failed for sample in samples):
        return "fails"
    if 2 * cut_off >= len(samples):
        return f"more than {median(samples):.2f}" if figure == "seconds" else "-"
    greatest = "cut off" if cut_off and figure == "seconds" else f"{max(finished_values):.3f}"
    return f"{median(samples, figure):.3f} ({min(finished_values):.3f} to {greatest})"


def show(plan: Plan, results: Results, verdicts: list[Verdict]) -> None:
    figures = ["seconds", *plan.figures]
    if plan.note:
        print(f"  {plan.note}")
    table = [["", *figures]] if results else []
    table += [[name, *(describe(samples, figure) for figure in figures)] for name, samples in results.items()]
    for name, *cells in table:
        print(f"  {name:<18}{''.join(f'{cell:<28}' for cell in cells)}".rstrip())
    for remark in plan.remarks:
        print(f"  {remark(results)}")
    for verdict in verdicts:
        print(f"  {'ok' if verdict.met else 'MISS':<6}{verdict.text}")
