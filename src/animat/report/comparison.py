"""Comparing groups of runs by interquartile means over their seeds, with 95% intervals."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

from animat.agents.plots import (
    Figure,
    escape_plotly_text,
    make_axis,
    make_figure,
    make_parallel_coordinates,
    make_scatter_trace,
)
from animat.pareto.measurement import FrontRecord
from animat.report import charts
from animat.report.charts import Chart
from animat.report.run_data import RunData, get_column_suffixes
from animat.report.summary import estimate_interquartile_mean, estimate_measures

RunGroups = dict[str, list[RunData]]

# Paul Tol's muted palette, which is distinct from the palette of the motives.
GROUP_COLORS = ("#332288", "#cc6677", "#44aa99", "#999933", "#aa4499", "#117733", "#882255")
GROUP_SYMBOLS = ("circle-open", "cross-thin-open", "x-thin-open", "square-open", "diamond-open")
MAX_CURVE_POINTS = 50
CURVE_RESAMPLE_COUNT = 1000
MAX_HYPERVOLUME_OBJECTIVES = 6  # the cost of a hypervolume is exponential in the objective count


def make_comparison_context(
    groups: RunGroups, colors: dict[str, str], reference: list[float] | None = None
) -> dict[str, Any]:
    """Return the variables of the template comparison.html for `groups`.

    `colors` is keyed by motive name. `reference` is the hypervolume's reference point; by default
    it is derived from the fronts.
    """
    runs = [run for group in groups.values() for run in group]
    column_names = dict.fromkeys(name for run in runs for name in run.metrics)
    group_colors = dict(zip(groups, cycle(GROUP_COLORS), strict=False))
    fronts = [run.front for run in runs if run.front]
    are_comparable = len({(*front.points[0].scores, front.gamma) for front in fronts}) == 1
    reference = (reference or _compute_default_reference(fronts)) if are_comparable else None
    learning_charts = [
        Chart(name, _make_curves_figure(groups, group_colors, f"return/{name}"), colors[name])
        for name in get_column_suffixes("return/", column_names)
    ]
    diagnostic_charts = [
        Chart(
            name.replace("_", " "),
            _make_curves_figure(groups, group_colors, name),
            caption=charts.DIAGNOSTIC_CAPTIONS.get(name, ""),
        )
        for name in charts.get_diagnostic_names(column_names)
    ]
    results = {
        name: estimate_measures([run.front for run in group if run.front], reference)
        for name, group in groups.items()
    }
    can_plot_fronts = are_comparable and len(fronts[0].points[0].scores) > 1
    return {
        "groups": groups,
        "group_colors": group_colors,
        "results": results,
        "measures": list(dict.fromkeys(name for row in results.values() for name in row)),
        "reference": reference,
        "gamma": fronts[0].gamma if fronts else None,
        "fronts_figure": _make_fronts_figure(groups, group_colors) if can_plot_fronts else None,
        "learning_charts": [chart for chart in learning_charts if chart.figure["data"]],
        "diagnostic_charts": [chart for chart in diagnostic_charts if chart.figure["data"]],
    }


def _make_curves_figure(
    groups: RunGroups, group_colors: dict[str, str], column_name: str
) -> Figure:
    """Plot `column_name` for each group, over the range of steps that all of its runs cover."""
    traces = []
    for index, (name, runs) in enumerate(groups.items()):
        curves = [
            charts.downsample_column(run.metrics, column_name, MAX_CURVE_POINTS)
            for run in runs
            if column_name in run.metrics
        ]
        if not (curves := [curve for curve in curves if len(curve[0])]):
            continue
        steps = max((x for x, _ in curves), key=lambda x: x[0])
        steps = steps[steps <= min(x[-1] for x, _ in curves)]
        samples_by_step = np.transpose([np.interp(steps, *curve) for curve in curves])
        step_estimates = [
            estimate_interquartile_mean(samples, CURVE_RESAMPLE_COUNT)
            for samples in samples_by_step
        ]
        rows = [(estimate.mean, estimate.low, estimate.high) for estimate in step_estimates]
        mean, low, high = np.array(rows, float).reshape(-1, 3).T
        confidence_band = {
            "mode": "none",
            "x": [*steps.tolist(), *steps[::-1].tolist()],
            "y": charts.round_for_display(np.r_[high, low[::-1]]),
            "fill": "toself",
            "fillcolor": group_colors[name],
            "opacity": 0.15,
            "hoverinfo": "skip",
        }
        dash = charts.DASH_STYLES[index // len(GROUP_COLORS) % len(charts.DASH_STYLES)]
        mean_trace = charts.make_line_trace(name, steps, mean, group_colors[name], dash=dash)
        traces += [confidence_band, mean_trace]
    return charts.make_time_series_figure(traces)


def _compute_default_reference(fronts: Sequence[FrontRecord]) -> list[float] | None:
    """Return each objective's minimum less 10% of its range, so that extreme points contribute."""
    if not 2 <= len(fronts[0].objectives) <= MAX_HYPERVOLUME_OBJECTIVES:
        return None
    returns = np.vstack([front.stack_discounted() for front in fronts])
    ranges = np.ptp(returns, axis=0)
    return charts.round_for_display(returns.min(axis=0) - np.where(ranges > 0, ranges / 10, 1))


def _make_fronts_figure(groups: RunGroups, group_colors: dict[str, str]) -> Figure:
    points_by_group: dict[str, Any] = {
        name: points
        for name, runs in groups.items()
        if (points := [point for run in runs if run.front for point in run.front.points])
    }
    objectives = list(next(iter(points_by_group.values()))[0].scores)
    if len(objectives) != 2:
        return make_parallel_coordinates(points_by_group, group_colors)
    traces = [
        make_scatter_trace(
            group_points,
            name=escape_plotly_text(name),
            marker={
                "color": group_colors[name],
                "symbol": symbol,
                "size": 11,
                "line": {"width": 2},
            },
        )
        for (name, group_points), symbol in zip(points_by_group.items(), cycle(GROUP_SYMBOLS))
    ]
    return make_figure(traces, 380, xaxis=make_axis(objectives[0]), yaxis=make_axis(objectives[1]))
