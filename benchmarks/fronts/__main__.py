"""Runs animat and MORL-Baselines' PCN, and prints the tables for the docs."""

import numpy as np

from benchmarks import harness, peers
from benchmarks.fronts.tasks import ROWS, TASKS

SWITCH_METRICS = ("switch to weights", "switch to a floor")
FRONT_HEADERS = "Points found, by seed", "Seeds", "Hypervolume", "Cold s", "Warm s", "MB"


def format_front_cells(task_name, metrics):
    if "return" in metrics:
        by_seed = " ".join(f"{value:.0f}" for value in metrics["return"])
        summary, hypervolume = f"median return {np.median(metrics['return']):.0f}", ""
    else:
        found_counts, true_counts = metrics["found_count"], metrics["true_count"]
        if len(set(true_counts)) == 1:
            by_seed = f"{' '.join(map(str, found_counts))} (of {true_counts[0]})"
        else:
            pairs = zip(found_counts, true_counts, strict=True)
            by_seed = " ".join(f"{found}/{total}" for found, total in pairs)
        ratios = metrics["hypervolume_ratio"]
        hypervolume = f"{np.median(ratios):.3f} ({ratios.min():.3f})"
        summary = f"{(found_counts == true_counts).sum()} whole fronts"
        if TASKS[task_name].episode_count > 1:
            summary = f"{(ratios >= 0.99).sum()} at 0.99 or more"
        if "has_safe_tour" in metrics:
            summary += f", {metrics['has_safe_tour'].sum()} with the safe tour"
    cold, *warm = metrics["seconds"]
    costs = f"{cold:.1f}", f"{np.median(warm):.1f}", f"{metrics['MB'].max():.0f}"
    return by_seed, summary, hypervolume, *costs


def format_switch_cells(metrics):
    return [f"{metrics[name].mean():.1%} ({metrics[name].min():.0%})" for name in SWITCH_METRICS]


def main():
    args = harness.parse_options(__doc__, ROWS)
    peer_python = "PCN" in args.agents and peers.get_python("morl", args)
    results = harness.run_rows("benchmarks.fronts.trial", ROWS, args, peer_python).items()
    rows = [(*row, *format_front_cells(row[0], metrics)) for row, metrics in results]
    print(harness.format_table(("Task", "Agent", *FRONT_HEADERS), rows))
    rows = [
        (*row, *format_switch_cells(metrics))
        for row, metrics in results
        if SWITCH_METRICS[0] in metrics
    ]
    print("\n" + harness.format_table(("Task", "Agent", "To weights", "To a floor"), rows))


if __name__ == "__main__":
    main()
