"""Measures urgencies, caution and the two conjectures, and prints the table for the docs."""

import numpy as np
from scipy import stats

from benchmarks import harness
from benchmarks.motives.trial import TASKS

ROWS = {(task, agent): 10 for task, (_, agents) in TASKS.items() for agent in agents}


def format_value(value):
    return f"{value:.0f}" if abs(value) >= 100 else f"{round(value, 2) + 0:.3g}"


def format_cells(values):
    """Format `values` by seed, and the mean of the finite ones with its 95% t-interval."""
    finite = values[np.isfinite(values)]
    margin = stats.sem(finite) * stats.t.ppf(0.975, len(finite) - 1)
    interval = f"{format_value(finite.mean())} ± {format_value(margin)}"
    return " ".join(map(format_value, values)), interval


def main():
    args = harness.parse_options(__doc__, ROWS)
    rows = [
        (*row, name, *format_cells(values))
        for row, metrics in harness.run_rows("benchmarks.motives.trial", ROWS, args).items()
        for name, values in metrics.items()
        if name != "CPU s"
    ]
    print(harness.format_table(("Task", "Agent", "Measure", "By seed", "Mean, 95% interval"), rows))


if __name__ == "__main__":
    main()
