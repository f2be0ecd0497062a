"""The charts of one run."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from animat.agents.plots import (
    MUTED_COLOR,
    Figure,
    Trace,
    escape_plotly_text,
    make_axis,
    make_figure,
)
from animat.envs.canvas import COLOURS, INK
from animat.report.run_data import Columns, RunData, get_column_suffixes

MAX_CURVE_POINTS = 300
SMOOTHED_CURVE_POINTS = 25
GRID_CHART_HEIGHT = 210  # in pixels
DASH_STYLES = ("solid", "dash", "dot", "dashdot")
DIAGNOSTIC_CAPTIONS = {
    "model_error": "The world model's prediction error",
    "curiosity": "The estimated value of the curiosity motive",
    "boredom": "1 minus the expected intrinsic reward of the steps taken",
    "pain": "The distance of the rewards from their desired values",
    "mismatch": "The model's prediction error",
}


class Chart(NamedTuple):
    """A figure with its heading."""

    title: str
    figure: Figure
    color: str | None = None  # the motive's color, if the chart shows one motive
    caption: str = ""


def round_for_display(values: np.ndarray) -> list[float]:
    """Round `values` to five significant digits, which reduces the page size invisibly."""
    return [float(f"{value:.5g}") for value in values]


def downsample_column(
    metrics: Columns, column_name: str, max_points: int = MAX_CURVE_POINTS
) -> tuple[np.ndarray, np.ndarray]:
    """Return the steps and the finite values of `metrics[column_name]`.

    If there are more than `max_points` rows, consecutive rows are averaged into that many bins.
    """
    rows = np.column_stack([metrics["step"], metrics[column_name]])
    rows = rows[np.isfinite(rows).all(axis=1)]
    if len(rows) > max_points:
        rows = np.array([chunk.mean(axis=0) for chunk in np.array_split(rows, max_points)])
    return rows[:, 0].round(), rows[:, 1]


def make_line_trace(
    name: str, steps: np.ndarray, values: np.ndarray, color: str, **line_style: Any
) -> Trace:
    """Return a trace called `name` of `values` against `steps`, in `color` and `line_style`."""
    return {
        "name": escape_plotly_text(name),
        "mode": "lines" if len(steps) > 1 else "markers",
        "x": steps.tolist(),
        "y": round_for_display(values),
        "line": {"color": color, "width": 1.8, **line_style},
    }


def make_time_series_figure(traces: list[Trace], **layout: Any) -> Figure:
    """Return a small figure of `traces` against training steps, with extra `layout` attributes."""
    return make_figure(traces, GRID_CHART_HEIGHT, xaxis=make_axis("step"), hovermode="x", **layout)


def get_diagnostic_names(column_names: Iterable[str]) -> list[str]:
    """Return the `column_names` of metrics.csv that get a diagnostic chart of their own."""
    excluded = ("step", "episodes", "expected_curiosity")
    return [
        name for name in column_names if name not in excluded and not name.startswith("return/")
    ]


def make_learning_charts(run: RunData, colors: dict[str, str]) -> list[Chart]:
    """Return a learning curve for each reward of `run`. `colors` is keyed by motive name."""
    charts = []
    for name in get_column_suffixes("return/", run.metrics):
        raw = downsample_column(run.metrics, f"return/{name}")
        smoothed = downsample_column(run.metrics, f"return/{name}", SMOOTHED_CURVE_POINTS)
        raw_trace = make_line_trace(name, *raw, colors[name], width=1)
        raw_trace |= {"opacity": 0.35, "hoverinfo": "skip"}
        if raw_trace["x"]:
            traces = [raw_trace, make_line_trace(name, *smoothed, colors[name], width=2.5)]
            charts.append(Chart(name, make_time_series_figure(traces), colors[name]))
    return charts


def make_diagnostic_charts(run: RunData, colors: dict[str, str]) -> list[Chart]:
    """Return a chart for each diagnostic metric of `run`. `colors` is keyed by motive name."""
    charts = []
    for name in get_diagnostic_names(run.metrics):
        color = colors.get(name) if name == "curiosity" else None
        traces = [make_line_trace(name, *downsample_column(run.metrics, name), color or INK)]
        if f"expected_{name}" in run.metrics:
            predicted = downsample_column(run.metrics, f"expected_{name}")
            traces.append(make_line_trace("predicted", *predicted, MUTED_COLOR, dash="dot"))
        if traces[0]["x"]:
            figure = make_time_series_figure(
                traces, showlegend=len(traces) > 1, yaxis={"rangemode": "tozero"}
            )
            caption = DIAGNOSTIC_CAPTIONS.get(name, "")
            charts.append(Chart(name.replace("_", " "), figure, color, caption))
    return charts


def make_episode_figure(run: RunData, colors: dict[str, str]) -> Figure | None:
    """Plot the urgencies in the episode trace of `run`, or return None if it has no trace.

    Below them, one row per motive marks the intervals in which that motive was in charge.
    `colors` is keyed by motive name.
    """
    columns = run.episode_trace
    names = get_column_suffixes("urgency/", columns)
    if not names or "in_charge" not in columns:
        return None
    steps, traces, row_labels = columns["step"], [], []
    for row_index, name in enumerate(names):
        # The CSV writer prefixes an apostrophe to names that a spreadsheet would evaluate.
        is_in_charge = np.isin(columns["in_charge"], [name, f"'{name}"])
        bounds = np.flatnonzero(np.diff(np.r_[0, is_in_charge, 0])).reshape(-1, 2)
        dash = DASH_STYLES[row_index // len(COLOURS) % len(DASH_STYLES)]
        row_labels.append(f"{escape_plotly_text(name)}  <b>{is_in_charge.mean():.0%}</b>")
        interval_trace = {
            "mode": "lines",  # one SVG path renders much faster than one bar per interval
            "yaxis": "y2",
            "x": [x for interval in (steps[0] + bounds - 0.5).tolist() for x in (*interval, None)],
            "y": [row_index] * 3 * len(bounds),
            "line": {"color": colors[name], "width": 16},
            "hoverinfo": "skip",
            "showlegend": False,
        }
        urgencies = columns[f"urgency/{name}"]
        traces += [make_line_trace(name, steps, urgencies, colors[name], dash=dash), interval_trace]
    height = 300 + 22 * len(names)
    rows_fraction = 22 * len(names) / (height - 70)
    return make_figure(
        traces,
        height,
        showlegend=True,
        hovermode="x unified",
        xaxis=make_axis("step", anchor="y2"),
        yaxis=make_axis("urgency", domain=[rows_fraction + 0.05, 1], rangemode="tozero"),
        yaxis2={
            "domain": [0, rows_fraction],
            "range": [len(names) - 0.5, -0.5],
            "tickvals": list(range(len(names))),
            "ticktext": row_labels,
            "fixedrange": True,
            "automargin": True,
            "zeroline": False,
        },
    )


def make_distribution_charts(run: RunData, colors: dict[str, str]) -> list[Chart]:
    """Return a cumulative distribution chart for each return of `run` that varies.

    The traces have no x values: page.js sets them to the selected point's percentiles.
    `colors` is keyed by motive name.
    """
    points = run.front.points if run.front else ()
    charts = []
    for name in points[0].percentiles if points else ():
        if not np.ptp([point.percentiles[name] for point in points], axis=1).max():
            continue
        distribution_trace = {
            "mode": "lines+markers",
            "marker": {"size": 4},
            "y": np.linspace(0, 100, len(points[0].percentiles[name])).tolist(),
            "line": {"color": colors[name]},
            "hovertemplate": "%{y}% of episodes returned %{x:.4g} or less<extra></extra>",
        }
        fifth_percentile_trace = {
            "mode": "markers",
            "y": [5],
            "marker": {"color": INK, "size": 9},
            "hoverinfo": "skip",
        }
        figure = make_figure(
            [distribution_trace, fifth_percentile_trace],
            GRID_CHART_HEIGHT,
            xaxis=make_axis("return"),
            yaxis={"ticksuffix": "%", "range": [-5, 105], "tickvals": [5, 50, 100]},
        )
        charts.append(Chart(name, figure, colors[name]))
    return charts
