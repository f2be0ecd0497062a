"""Rendering the report as one self-contained HTML file."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from animat.agents.notebook import format_front_html
from animat.agents.plots import make_front_figure
from animat.errors import AnimatError
from animat.pareto.table import make_notes
from animat.report import charts
from animat.report.comparison import make_comparison_context
from animat.report.policy_selector import make_selector_data
from animat.report.run_data import (
    RunData,
    assign_colors,
    group_runs,
    read_runs,
    read_sweep_reference,
)
from animat.serialization.checkpoint import PathLike
from animat.text import escape_text

if TYPE_CHECKING:
    import jinja2


def write_report(directories: PathLike | Sequence[PathLike], out: PathLike | None = None) -> Path:
    """Write the report on the runs, saved agents or sweeps in `directories`, and return its path.

    `out` is the HTML file to write. By default it is `report.html` in the only directory, or in
    the working directory if there are several.
    """
    from plotly.offline import get_plotlyjs

    if isinstance(directories, str | os.PathLike):
        directories = [directories]
    if not (paths := [Path(directory) for directory in directories]):
        raise AnimatError("directories is empty, but a report requires at least one directory.")
    runs = [*{run.directory.resolve(): run for path in paths for run in read_runs(path)}.values()]
    default_directory = paths[0] if len(paths) == 1 else Path()
    output_path = prepare_output_path(out or default_directory / "report.html", ".html")
    colors = assign_colors(name for run in runs for name in run.motive_names)
    if len(runs) == 1:
        template_name, context = "run.html", _make_run_context(runs[0], colors)
    else:
        template_name = "comparison.html"
        context = make_comparison_context(group_runs(runs), colors, read_sweep_reference(paths[0]))
    template = _make_jinja_environment().get_template(template_name)
    html = template.render(runs=runs, colors=colors, plotly_source=get_plotlyjs(), **context)
    output_path.write_text(html, "utf-8")
    return output_path


def prepare_output_path(path: PathLike, suffix: str) -> Path:
    """Check that `path` is a file name with `suffix`, create its parent directory, and return it.

    Requiring the suffix prevents a mistyped path from overwriting a file of another type.
    """
    path = Path(path)
    if path.suffix.lower() != suffix or path.is_dir():
        raise AnimatError(f"The output must be a file whose name ends in {suffix}; got {path}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _make_run_context(run: RunData, colors: dict[str, str]) -> dict[str, Any]:
    """Return the variables of the template run.html."""
    context = {
        "run": run,
        "learning_charts": charts.make_learning_charts(run, colors),
        "diagnostic_charts": charts.make_diagnostic_charts(run, colors),
        "episode_figure": charts.make_episode_figure(run, colors),
        "distribution_charts": charts.make_distribution_charts(run, colors),
    }
    if run.front:
        context |= {
            "front_figure": make_front_figure(run.front),
            "objectives": list(run.front.points[0].scores),
            "selector_data": make_selector_data(run, run.front),
            "notes": make_notes(run.front.points, run.front.horizon),
            "front_table": format_front_html(run.front),
        }
    return context


def _make_jinja_environment() -> jinja2.Environment:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("animat.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: escape_text(value) if type(value) is str else value,
    )
    # JSON has no NaN. msgspec encodes it as null, which Plotly renders as a gap.
    environment.policies["json.dumps_function"] = _encode_json
    return environment


def _encode_json(value: Any, **_: Any) -> str:
    return msgspec.json.encode(value).decode()
