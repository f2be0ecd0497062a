"""Runs animat and MORL-Baselines' PCN, GPI-LS and CAPQL, and prints the table for the docs."""

import numpy as np

from benchmarks import harness, peers
from benchmarks.control import reservoir
from benchmarks.control.tasks import ROWS, TASKS, VARIANTS

HEADERS = "Measure", "By seed", "Median", "Of the best known", "Steps", "CPU s", "MB"


def format_score(score):
    return f"{score:,.0f}" if abs(score) >= 1000 else f"{score:.2f}"


def format_cells(task, metrics):
    median = np.median(metrics["score"])
    return (
        task.metric,
        " / ".join(map(format_score, metrics["score"])),
        format_score(median),
        f"{median / task.best_hypervolume:.3f}" if task.best_hypervolume else "",
        f"{np.median(metrics['steps']):,.0f}",
        f"{np.median(metrics['seconds']):.0f}",
        f"{metrics['MB'].max():.0f}",
    )


def main():
    args, tasks = harness.parse_options(__doc__, ROWS), dict(TASKS)
    peer_python = args.agents - VARIANTS.keys() and peers.get_python("morl", args)
    results = harness.run_rows("benchmarks.control.trial", ROWS, args, peer_python)
    if "reservoir" in args.tasks:
        _, hypervolume = reservoir.compute_true_hypervolumes()
        tasks["reservoir"] = tasks["reservoir"]._replace(best_hypervolume=hypervolume)
    rows = [(*row, *format_cells(tasks[row[0]], metrics)) for row, metrics in results.items()]
    print(harness.format_table(("Task", "Agent", *HEADERS), rows))


if __name__ == "__main__":
    main()
