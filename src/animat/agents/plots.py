"""Plotly figures of a front. Figures are plain dicts, so building one does not import Plotly."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np

from animat.envs.canvas import INK
from animat.pareto.measurement import FrontRecord, Measurement
from animat.text import escape_text, format_number

Figure = dict[str, Any]
Trace = dict[str, Any]

GRID_COLOR = "#ecebe6"
MUTED_COLOR = "#62656d"


def escape_plotly_text(text: str) -> str:
    """Escape `text`, so that Plotly does not interpret HTML tags, LaTeX or templates in it."""
    return html.escape(escape_text(text), quote=False).replace("$", "&#36;").replace("%", "&#37;")


def make_figure(traces: Sequence[Trace], height: int, **layout: Any) -> Figure:
    """Return a figure of `traces`, `height` pixels high, with `layout` over the shared style."""
    axis = {"gridcolor": GRID_COLOR, "zerolinecolor": GRID_COLOR, "ticklabelstandoff": 4}
    style = {
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": MUTED_COLOR},
        "margin": {"l": 56, "r": 16, "t": 12, "b": 44},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "hoverlabel": {"bgcolor": "white", "font": {"color": INK}, "namelength": -1},
        "showlegend": False,
        "xaxis": axis,
        "yaxis": axis,
    }
    return {"data": traces, "layout": {"template": {"layout": style}, "height": height, **layout}}


def make_axis(title: str, **attributes: Any) -> dict[str, Any]:
    """Return the layout of an axis or a color bar with `title` and other Plotly `attributes`."""
    return {"title": {"text": escape_plotly_text(title), "font": {"color": INK}}, **attributes}


def make_front_figure(front: FrontRecord) -> Figure:
    """Plot `front` as a scatter plot for two or three objectives, else as parallel coordinates.

    The marker color shows the third objective, and error bars show the confidence intervals.
    """
    objectives = list(front.points[0].scores)
    if len(objectives) not in (2, 3):
        return make_parallel_coordinates({"": front.points}, {"": INK})
    marker: dict[str, Any] = {"size": 14, "color": INK, "line": {"color": "white", "width": 1}}
    if len(objectives) == 3:
        marker |= {
            "color": [point.scores[objectives[2]] for point in front.points],
            "colorscale": "Viridis",
            "colorbar": make_axis(objectives[2], thickness=10, outlinewidth=0),
        }
    trace = make_scatter_trace(front.points, marker=marker)
    for axis, name in zip("xy", objectives, strict=False):
        offsets = [np.subtract(point.interval[name], point.scores[name]) for point in front.points]
        lower_errors, upper_errors = np.nan_to_num(np.abs(offsets), posinf=0).T.tolist()
        style = {"color": MUTED_COLOR, "thickness": 1, "width": 0}
        trace[f"error_{axis}"] = {"array": upper_errors, "arrayminus": lower_errors, **style}
    xaxis, yaxis = make_axis(objectives[0]), make_axis(objectives[1], automargin=True)
    return make_figure([trace], 380, xaxis=xaxis, yaxis=yaxis)


def make_scatter_trace(points: Sequence[Measurement], **attributes: Any) -> Trace:
    """Return a trace of the first two objectives of `points`, with other Plotly `attributes`."""
    x, y, *_ = zip(*(point.scores.values() for point in points), strict=True)
    return {"mode": "markers", "x": x, "y": y, **_make_hover_attributes(points, 1), **attributes}


def make_parallel_coordinates(
    groups: dict[str, Sequence[Measurement]], colors: dict[str, str]
) -> Figure:
    """Plot the points in `groups` as parallel coordinates. `colors` is keyed by group name.

    It uses line traces, because Plotly's `parcoords` requires WebGL and has no click events.
    """
    all_scores = [point.scores for points in groups.values() for point in points]
    objectives = list(all_scores[0])
    score_matrix = np.array([[*scores.values()] for scores in all_scores])
    low, high = score_matrix.min(axis=0), score_matrix.max(axis=0)

    def normalize_scores(point: Measurement) -> list[float]:
        offsets = np.array([*point.scores.values()]) - low
        return np.divide(offsets, high - low, np.full(len(low), 0.5), where=high > low).tolist()

    traces = [
        {
            "name": escape_plotly_text(group_name),
            "mode": "lines",
            "x": [*range(len(objectives)), None] * len(points),  # None separates two lines
            "y": [y for point in points for y in (*normalize_scores(point), None)],
            "line": {"color": colors[group_name], "width": 1},
            "opacity": 0.45,
            **_make_hover_attributes(points, len(objectives) + 1),
        }
        for group_name, points in groups.items()
    ]
    range_labels = [
        {"x": x, "y": y, "text": f"{value:.4g}", "showarrow": False, "yshift": 28 * y - 14}
        for y, values in enumerate((low, high))
        for x, value in enumerate(values)
    ]
    xaxis = {
        "tickvals": [*range(len(objectives))],
        "ticktext": [*map(escape_plotly_text, objectives)],
        "range": [-0.3, len(objectives) - 0.7],
    }
    yaxis = {"visible": False, "range": [-0.08, 1.08]}
    return make_figure(
        traces, 420, xaxis=xaxis, yaxis=yaxis, margin={"l": 16}, annotations=range_labels
    )


def _make_hover_attributes(points: Sequence[Measurement], vertex_count: int) -> dict[str, Any]:
    """Return each point's hover text and index, repeated for each of its vertices in a trace."""
    texts = [
        "<br>".join(
            f"{escape_plotly_text(name)}: {format_number(score)}"
            for name, score in point.scores.items()
        )
        for point in points
    ]
    return {
        "hoverinfo": "text",
        "hovertext": np.repeat(texts, vertex_count).tolist(),
        "customdata": np.repeat(range(len(points)), vertex_count).tolist(),
    }
