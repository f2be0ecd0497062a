"""The data of the page's policy selector.

Every command argument is quoted here, so that page.js only has to concatenate them.
"""

import math
import shlex
from decimal import ROUND_FLOOR, Context
from typing import Any

from animat.pareto.measurement import FrontRecord
from animat.pareto.table import format_scores
from animat.report.run_data import RunData
from animat.text import escape_text

# Limits are rounded down, so that each point satisfies the limit derived from it.
LIMIT_ROUNDING = Context(prec=4, rounding=ROUND_FLOOR)


def make_selector_data(run: RunData, front: FrontRecord) -> dict[str, Any]:
    """Return the argument of `initPolicySelector` in page.js, for `run` and its `front`."""
    directory = str(run.directory)
    if directory.startswith("-"):  # it would be parsed as an option
        directory = f"./{directory}"
    return {
        "hasSinglePolicy": run.config.agent == "controller",
        "isExact": all(
            low == high for point in front.points for low, high in point.interval.values()
        ),
        "shellPrefix": f"animat eval {_quote_shell_argument(directory)}",
        "pythonPrefix": f"import animat\n\nagent = animat.load({directory!r})\npolicy = agent.",
        "objectives": [_make_objective_data(front, name) for name in front.points[0].scores],
        "points": [
            {
                "returns": list(point.scores.values()),
                "episodeCount": point.episodes,
                "lowerBounds": [point.interval[name][0] for name in point.scores],
                "isOpenLoop": point.open_loop,
                "formattedReturns": format_scores(point),
                "percentiles": {
                    escape_text(name): values for name, values in point.percentiles.items()
                },
            }
            for point in front.points
        ],
    }


def _make_objective_data(front: FrontRecord, name: str) -> dict[str, Any]:
    """Return the quoted forms of `name`, and the lower limits that its slider offers."""
    lower_bounds = filter(math.isfinite, (point.interval[name][0] for point in front.points))
    limits = {LIMIT_ROUNDING.create_decimal(str(bound)) for bound in lower_bounds}
    limit_texts = [f"{float(limit):g}" for limit in sorted(limits)]
    return {
        "shellArgument": _quote_shell_argument(name),
        "pythonLiteral": repr(name),
        "limits": [
            {"text": text, "shellArgument": _quote_shell_argument(f"{name}={text}")}
            for text in limit_texts
        ],
    }


def _quote_shell_argument(text: str) -> str:
    """Quote `text`. Control characters are hex-escaped: a terminal interprets them in quotes."""
    if text.isprintable():
        return shlex.quote(text)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in text.encode(errors="surrogateescape")) + "'"
