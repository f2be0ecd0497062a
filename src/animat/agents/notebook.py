"""Rich display of a front in Jupyter notebooks."""

import html
from typing import Any

from animat.agents.plots import make_front_figure
from animat.pareto.measurement import FrontRecord
from animat.pareto.table import make_front_table, make_notes
from animat.text import escape_text


class NotebookDisplayMixin:
    """Adds `plot` and an HTML representation to a class that sets `_record`."""

    _record: FrontRecord

    def plot(self) -> Any:
        """Return a Plotly figure: a scatter plot for 2 or 3 objectives, or parallel coordinates."""
        from plotly.graph_objects import Figure

        return Figure(make_front_figure(self._record))

    def _repr_html_(self) -> str:
        return format_front_html(self._record)


def format_front_html(front: FrontRecord) -> str:
    """Format `front` as an HTML table with one row per point."""
    header, *rows = make_front_table(front)
    notes = " ".join(make_notes(front.points, front.horizon))
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f"<caption>Mean undiscounted returns after {front.steps:,} steps. {notes}</caption>"
        f"<thead>{_format_row('th', header)}</thead>"
        f"<tbody>{''.join(_format_row('td', row) for row in rows)}</tbody></table>"
    )


def _format_row(tag: str, cells: list[str]) -> str:
    elements = (f"<{tag}>{html.escape(escape_text(cell))}</{tag}>" for cell in cells)
    return f"<tr>{''.join(elements)}</tr>"
