"""Measures a row in interleaved rounds, and shows it."""

from bench.rows import Plan, Results, Sample, Verdict, median, values
from bench.workshop import LONGEST_RUN_SECONDS, finished

HOPELESS = 3.0  # times the best median so far


def mostly_cut_off(samples: list[Sample], rounds: int) -> bool:
    return 2 * sum(sample.cut_off for sample in samples) > rounds


def rival_limit(results: Results) -> float:
    times = [median(samples) for samples in results.values() if samples]
    return min([LONGEST_RUN_SECONDS, *(HOPELESS * seconds for seconds in times)])


def measure(plan: Plan, rounds: int) -> Results:
    """Each round starts one setting later. A rival whose median is already a cut-off run is not run again."""
    results: Results = {setting.name: [] for setting in plan.settings}
    for number in range(rounds):
        shift = number % len(plan.settings)
        for setting in plan.settings[shift:] + plan.settings[:shift]:
            samples = results[setting.name]
            if not setting.rival:
                samples.append(finished(setting.run(LONGEST_RUN_SECONDS), setting.name))
            elif not mostly_cut_off(samples, rounds):
                samples.append(setting.run(rival_limit(results)))
    return results


def describe(samples: list[Sample], figure: str = "seconds") -> str:
    """The median, and the least and the greatest value."""
    finished_values = values([sample for sample in samples if not sample.cut_off], figure)
    cut_off = len(samples) - len(finished_values)
    if 2 * cut_off >= len(samples):
        return f"more than {median(samples):.2f}" if figure == "seconds" else "-"
    greatest = "cut off" if cut_off and figure == "seconds" else f"{max(finished_values):.3f}"
    return f"{median(samples, figure):.3f} ({min(finished_values):.3f} to {greatest})"


def show(plan: Plan, results: Results, verdicts: list[Verdict]) -> None:
    figures = ["seconds", *plan.figures]
    if plan.note:
        print(f"  {plan.note}")
    table = [["", *figures]]
    table += [[name, *(describe(samples, figure) for figure in figures)] for name, samples in results.items()]
    for name, *cells in table:
        print(f"  {name:<16}{''.join(f'{cell:<28}' for cell in cells)}".rstrip())
    for verdict in verdicts:
        print(f"  {'ok' if verdict.met else 'MISS':<6}{verdict.text}")
