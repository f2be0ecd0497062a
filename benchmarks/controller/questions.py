"""Experiments on the paper's three open questions: python -m benchmarks.controller.questions"""

import argparse
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from msgspec.structs import replace

from animat.controller import Settings
from benchmarks.controller import tasks
from benchmarks.controller.experiment import make_env_design, run_experiment
from benchmarks.controller.tasks import EXPLORING, FLIP_FLOP, PLAYGROUND, PlaygroundMetrics


def plot_learning_rates(seeds: range) -> Figure:
    """Plot how many `seeds` solve the flip-flop for each pair of learning rates."""
    rates = [0.0001, 0.0003, 0.001, 0.003, 0.01]
    run_epoch = partial(tasks.run_flip_flop_epoch, train_steps=40_000, evaluation_steps=2000)
    variants = [
        {"controller_rate": controller_rate, "model_rate": model_rate}
        for controller_rate, model_rate in product(rates, rates)
    ]
    design = make_env_design(FLIP_FLOP, Settings(head_start=0))
    error_rates = run_experiment(FLIP_FLOP, design, seeds, run_epoch, 1, variants)
    solved = (error_rates < tasks.SOLVED_ERROR_RATE).sum(axis=(1, 2)).reshape(len(rates), -1)
    print(f"Seeds solved, by controller_rate (rows) and model_rate (columns) in {rates}:\n{solved}")

    figure = Figure(figsize=(5, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.imshow(solved, cmap="Blues", origin="lower", vmin=0, vmax=1.5 * len(seeds))
    for (row, column), count in np.ndenumerate(solved):
        axes.text(column, row, str(count), ha="center", va="center")
    axes.set_xticks(range(len(rates)), map(str, rates))
    axes.set_yticks(range(len(rates)), map(str, rates))
    axes.set(xlabel="model rate", ylabel="controller rate")
    axes.set_title(f"Flip-flop: seeds of {len(seeds)} solved at 40,000 steps")
    return figure


def plot_curiosity_weights(seeds: range) -> Figure:
    """Plot exploration and task performance over `seeds` against the `curiosity` setting."""
    weights = [0.001, 0.01, 0.1, 1.0, 10.0]
    variants = [{"curiosity": weight} for weight in weights]
    metrics = measure_exploration(EXPLORING, seeds, variants)
    run_epoch = partial(tasks.run_flip_flop_epoch, train_steps=60_000, evaluation_steps=2000)
    design = make_env_design(FLIP_FLOP, Settings())
    error_rates = run_experiment(FLIP_FLOP, design, seeds, run_epoch, 1, variants)
    panels = {
        "Playground: model error": metrics.model_error,
        "Playground: effort": metrics.effort,
        "Flip-flop: error rate": error_rates[..., 0],
    }
    return plot_quartiles("curiosity weight", weights, {"near-miss": panels})


def plot_mismatch_mappings(seeds: range) -> Figure:
    """Plot exploration over `seeds` against `ideal_mismatch`, for each mapping."""
    ideal_mismatches = [0.03, 0.06, 0.085, 0.12, 0.25]
    variants = [{"ideal_mismatch": value} for value in ideal_mismatches]
    series = {}
    for name in ("linear", "near-miss"):
        metrics = measure_exploration(replace(EXPLORING, mapping=name), seeds, variants)
        series[name] = {
            "Playground: model error": metrics.model_error,
            "Time in the learnable region": metrics.region_fractions[..., -1],
            "Time in the noisy region": metrics.region_fractions[..., 0],
        }
    return plot_quartiles("ideal mismatch", ideal_mismatches, series)


def measure_exploration(
    settings: Settings, seeds: range, variants: list[dict[str, float]]
) -> PlaygroundMetrics:
    """Return means over steps 15,000 to 30,000, for the `variants` of `settings` and `seeds`."""
    trajectories = tasks.record_evaluation_trajectories()
    run_epoch = partial(
        tasks.run_playground_epoch, train_steps=3000, env=PLAYGROUND, trajectories=trajectories
    )
    design = make_env_design(PLAYGROUND, settings)
    metrics = run_experiment(PLAYGROUND, design, seeds, run_epoch, 10, variants)
    return PlaygroundMetrics(*(values[:, :, 5:].mean(axis=2) for values in metrics))


def plot_quartiles(
    x_label: str, x_values: list[float], series: dict[str, dict[str, np.ndarray]]
) -> Figure:
    """Plot the median and quartiles over seeds against `x_values`, with the axis label `x_label`.

    `series` maps each line's name to its samples by panel title, with axes (x value, seed).
    """
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    panels = figure.subplots(1, 3)
    for name, metrics in series.items():
        for axes, (title, samples) in zip(panels, metrics.items(), strict=True):
            low, median, high = np.percentile(samples, [25, 50, 75], axis=1)
            print(f"{title}, {name}, by {x_label} {x_values}: {median.round(3)}", flush=True)
            axes.plot(x_values, median, marker="o", label=name)
            axes.fill_between(x_values, low, high, alpha=0.2)
            axes.set(title=title, xlabel=x_label, xscale="log")
            axes.set_xticks(x_values, [f"{value:g}" for value in x_values])
            axes.minorticks_off()
    panels[0].legend()
    return figure


PLOTS = {
    "rates": plot_learning_rates,
    "strength": plot_curiosity_weights,
    "mapping": plot_mismatch_mappings,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=16)
    parser.add_argument("--out", type=Path, default=Path("docs/figures"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    for name, plot in PLOTS.items():
        plot(range(options.seeds)).savefig(options.out / f"controller-{name}.png", dpi=90)
