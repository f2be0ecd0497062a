"""Runs animat, its ablations and its peers, and prints the tables for the docs."""

import numpy as np

from benchmarks import harness, peers
from benchmarks.curiosity.tasks import ROWS, TASKS

HEADERS = "Task", "Agent", "Thousand steps, by seed", "Median", "Score", "CPU s", "TV, by seed"


def format_target_cells(task_name, metrics):
    """Format the steps that each seed needed to reach the target return of `task_name`."""
    solved = metrics.get("solved")
    if solved is None:
        solved = metrics["score"] >= TASKS[task_name].target_return
    kilosteps = np.where(solved, metrics["steps"], np.inf) / 1000
    return (
        " ".join(f"{x:.0f}" if x < np.inf else "–" for x in kilosteps),  # noqa: RUF001
        f"{np.median(kilosteps):.0f}" if np.median(kilosteps) < np.inf else "none",
        f"{np.median(metrics['score']):.3g}",
        f"{np.median(metrics['seconds']):.1f}",
        " ".join(f"{fraction:.0%}" for fraction in metrics.get("tv_fraction", ())),
    )


def format_value(value):
    """Format `value` as a step count if it is above 1, and otherwise as a percentage."""
    return "never" if value == np.inf else f"{value:,.0f}" if value > 1 else f"{value:.1%}"


def format_range(values):
    median, low, high = map(format_value, (np.median(values), values.min(), values.max()))
    return f"{median} ({low} to {high})"


def format_online_table(task_name, results):
    by_agent = {agent: metrics for (task, agent), metrics in results if task == task_name}
    names = [name for name in next(iter(by_agent.values()), ()) if name not in ("seconds", "MB")]
    rows = [
        (agent, len(metrics["MB"]), *(format_range(metrics[name]) for name in names))
        for agent, metrics in by_agent.items()
    ]
    return harness.format_table((task_name, "Seeds", *names), rows)


def main():
    args = harness.parse_options(__doc__, ROWS)
    peer_python = "peer" in args.agents and peers.get_python("sb3", args)
    results = harness.run_rows("benchmarks.curiosity.trial", ROWS, args, peer_python).items()
    rows = [
        (*row, *format_target_cells(row[0], metrics))
        for row, metrics in results
        if "score" in metrics
    ]
    online_tables = [format_online_table(name, results) for name in ("grinder", "playground")]
    print(harness.format_table(HEADERS, rows), *online_tables, sep="\n\n")


if __name__ == "__main__":
    main()
