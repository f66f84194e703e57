"""Prints rows, means and the Markdown table of a suite."""

from collections.abc import Sequence

from bench.harness import Measurement
from bench.intervals import Ratio
from bench.means import Mean
from bench.rows import Outcome, Results, Sample, Verdict, median, values

LABELS = {Outcome.MET: "ok", Outcome.MISSED: "MISS", Outcome.UNDECIDED: "UNDECIDED"}
MARKS = {Outcome.MET: "{}", Outcome.MISSED: "**{}**", Outcome.UNDECIDED: "*{}*"}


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


def show_runs(heading: str, results: Results, figures: list[str]) -> None:
    table = [[heading, *figures]] if results else []
    table += [[f"  {name}", *(describe(samples, figure) for figure in figures)] for name, samples in results.items()]
    for name, *cells in table:
        print(f"  {name:<20}{''.join(f'{cell:<28}' for cell in cells)}".rstrip())


def show_verdict(verdict: Verdict) -> None:
    print(f"  {LABELS[verdict.outcome]:<10}{verdict.text}")


def show_row(row: Measurement) -> None:
    print(f"\n{row.name}")
    if row.plan.note:
        print(f"  {row.plan.note}")
    figures = ["seconds", *row.plan.figures]
    show_runs("choosing rounds", row.choosing, figures)
    show_runs(f"{row.rounds} round{'s' * (row.rounds != 1)}", row.results, figures)
    for name, samples in row.results.items():
        if cut_off := sum(sample.cut_off for sample in samples):
            print(f"  {name} was cut off in {cut_off} of them, so the ratios to it are upper bounds")
    if row.discarded:
        print(f"  rounds that were repeated because a rival failed: {row.discarded}")
    for remark in row.plan.remarks:
        print(f"  {remark(row.results)}")
    for verdict in row.verdicts():
        show_verdict(verdict)


def summary_table(rows: Sequence[Measurement], means: Sequence[Mean]) -> str:
    """Has a line for each row and rival, and a column for each subject. It is empty if there is no paired ratio."""
    lines: dict[tuple[str, str, str], dict[str, tuple[Ratio, float]]] = {}
    for row in rows:
        for target, other in row.others.items():
            cells = lines.setdefault((row.name, other, str(row.rounds)), {})
            cells[target.subject] = row.ratio(target), target.limit
    for mean in means:
        label = f"Geometric mean, {mean.target.name} ({len(mean.terms)})"
        cells = lines.setdefault((label, "each row's best", str(sum(row.rounds for row in mean.terms))), {})
        cells[mean.subject] = mean.ratio(), mean.target.limit
    if not lines:
        return ""
    subjects = list(dict.fromkeys(subject for cells in lines.values() for subject in cells))
    table = [["Row", "Rival", *subjects, "Target", "Pairs"], ["---"] * (len(subjects) + 4)]
    for (name, other, pairs), cells in lines.items():
        shown = {subject: MARKS[ratio.against(limit)].format(ratio) for subject, (ratio, limit) in cells.items()}
        limits = dict.fromkeys(f"{cells[subject][1]:.3g}" for subject in subjects if subject in cells)
        table.append([name, other, *(shown.get(subject, "") for subject in subjects), ", ".join(limits), pairs])
    return "\n".join(f"| {' | '.join(line)} |" for line in table)


def show_summary(title: str, rows: Sequence[Measurement], means: Sequence[Mean]) -> None:
    if means:
        print(f"\nGeometric means of {title}")
    for mean in means:
        show_verdict(mean.verdict())
    if table := summary_table(rows, means):
        print(f"\nSummary of {title}. Bold is missed, and italic is undecided.\n\n{table}")
