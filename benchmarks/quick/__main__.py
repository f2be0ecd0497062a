"""Runs the quick suite, and prints each task's scores and their mean."""

import sys

import numpy as np

from benchmarks import harness
from benchmarks.quick.tasks import TASKS
from benchmarks.quick.variants import DEFAULT_VARIANT, VARIANTS

SEED_COUNT = 3


def format_aggregate(scores):
    """Format the mean of `scores`, whose axes are tasks and seeds, with its standard error."""
    if scores.shape[1] == 1:
        return f"{scores.mean():.3f}"
    standard_error = np.sqrt(scores.var(axis=1, ddof=1).mean() / scores.size)
    return f"{scores.mean():.3f} ± {standard_error:.3f}"


def main():
    rows = {(task, variant): SEED_COUNT for task in TASKS for variant in VARIANTS}
    args = harness.parse_options(__doc__, rows)
    variants = args.agents = args.agents if "--agents" in sys.argv else [DEFAULT_VARIANT]
    results = harness.run_rows("benchmarks.quick.trial", rows, args)
    scores = np.array([[results[task, x]["score"] for x in variants] for task in args.tasks])
    table = [
        [TASKS[task].category, task, *(" ".join(f"{x:.2f}" for x in seeds) for seeds in row)]
        for task, row in zip(args.tasks, scores, strict=True)
    ]
    table.append(["All", "", *map(format_aggregate, scores.swapaxes(0, 1))])
    print(harness.format_table(["Category", "Task", *variants], table))


if __name__ == "__main__":
    main()
