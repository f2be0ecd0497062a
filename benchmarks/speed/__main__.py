"""Times each interface and its peers, and prints the tables for the docs."""

from functools import partial

import numpy as np

from benchmarks import harness, peers
from benchmarks.speed.tasks import FRONT_TASKS, PPO_TASKS, ROWS

LOOP_METRICS = (
    "Bare call",
    "Frozen",
    "Learning",
    "99th percentile",
    "Controller",
    "Frozen controller",
)
TREE_METRICS = "MB", "points", "selection_ms", "hypervolume_ms"


def get_peer_python(args, row):
    task, agent = row
    if task in FRONT_TASKS and agent != "animat":
        return peers.get_python("morl", args)
    if agent == "PQN":
        return peers.get_python("rejax", args)
    return task in PPO_TASKS and peers.get_python("sb3", args)


def format_times(metrics):
    """Format the CPU seconds of the cold first seed, and the median of the warm ones."""
    cold, *warm = metrics["seconds"]
    return f"{cold:.2f}", f"{np.median(warm):.2f}" if warm else ""


def format_target_cells(metrics):
    """Format the steps to the target, in parentheses for a seed that did not reach it."""
    pairs = zip(metrics["steps"] / 1000, metrics["reached"], strict=True)
    by_seed = " ".join(f"{steps:.3g}" if reached else f"({steps:.3g})" for steps, reached in pairs)
    has_ratio = "hypervolume_ratio" in metrics and not metrics["reached"].all()
    ratio = f"{np.median(metrics['hypervolume_ratio']):.3f}" if has_ratio else ""
    return by_seed, *format_times(metrics), ratio


def format_warm_medians(metrics, names):
    """Format the median of each of `names`, without the cold first seed if there are others."""
    start = int(len(metrics[names[0]]) > 1)
    return [f"{np.median(metrics[name][start:]):,.0f}" for name in names]


def main():
    args = harness.parse_options(__doc__, ROWS)
    results = harness.run_rows("benchmarks.speed.trial", ROWS, args, partial(get_peer_python, args))

    def print_table(tasks, headers, format_cells):
        """Print the rows of `tasks`. A table of one task has no column for it."""
        rows = [
            (*(row if len(tasks) > 1 else row[1:]), *format_cells(metrics))
            for row, metrics in results.items()
            if row[0] in tasks
        ]
        if rows:
            print(harness.format_table(headers, rows), end="\n\n")

    print_table(
        (*FRONT_TASKS, "cart-pole"),
        ("Task", "Agent", "Thousand steps, by seed", "Cold s", "Warm s", "Hypervolume, if short"),
        format_target_cells,
    )
    print_table(["start-up"], ("Command", "Cold s", "Warm s"), format_times)
    print_table(
        ["own-loop"],
        ("Environment", *LOOP_METRICS),
        lambda metrics: format_warm_medians(metrics, LOOP_METRICS),
    )
    print_table(
        PPO_TASKS,
        ("Task", "Bonus", "Microseconds a step"),
        lambda metrics: format_warm_medians(metrics, ["microseconds"]),
    )
    print_table(
        ["growth"],
        ("Environment", "Cold s", "Warm s", "MB", "Points"),
        lambda metrics: (*format_times(metrics), *format_warm_medians(metrics, ["MB", "points"])),
    )
    print_table(
        ["tree"],
        ("Tree", "Cold s", "Warm s", "MB", "Points of 256", "Choosing, ms", "Hypervolume, ms"),
        lambda metrics: (*format_times(metrics), *format_warm_medians(metrics, TREE_METRICS)),
    )


if __name__ == "__main__":
    main()
