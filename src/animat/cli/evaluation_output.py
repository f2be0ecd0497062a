"""The result of `animat eval`, as text or JSON."""

from collections.abc import Mapping

import msgspec

from animat.cli.output import encode_json, format_table
from animat.pareto.measurement import Measurement
from animat.pareto.table import make_notes
from animat.text import escape_text, format_count, format_estimate, format_number, format_returns

# Returns are printed with six significant digits and may be sums of float32 rewards, so a limit
# copied from the output can exceed a deterministic return by this fraction.
RELATIVE_TOLERANCE = 1e-6
LIMIT_STATUS_TEXT = {
    True: "holds",
    False: "is violated",
    None: "is undecided on these episodes; try more with --episodes",
}


class LimitCheck(msgspec.Struct):
    """The comparison of one lower limit with the confidence interval of a return."""

    at_least: float
    value: float
    interval: tuple[float, float]
    holds: bool | None  # None if the interval contains the limit


def check_limits(measurement: Measurement, limits: Mapping[str, float]) -> dict[str, LimitCheck]:
    """Compare each lower limit in `limits` with its confidence interval in `measurement`."""
    checks = {}
    for name, limit in limits.items():
        low, high = measurement.interval[name]
        threshold = limit - RELATIVE_TOLERANCE * abs(limit) * (low == high)
        holds = True if low >= threshold else False if high < threshold else None
        checks[name] = LimitCheck(limit, measurement.scores[name], (low, high), holds)
    return checks


def format_evaluation(
    measurement: Measurement, limits: Mapping[str, float], gamma: float, horizon: int, as_json: bool
) -> str:
    """Format `measurement` and the checks of `limits`, as a table or, if `as_json`, as JSON.

    `gamma` is the discount factor, and `horizon` the step at which episodes were truncated.
    """
    checks = check_limits(measurement, limits)
    if as_json:
        return encode_json(measurement, gamma=gamma, horizon=horizon, limits=checks)
    names = list(measurement.returns)
    columns = {
        "": names,
        "return": [
            format_estimate(measurement.returns[name], measurement.interval[name]) for name in names
        ],
    }
    if gamma < 1:
        columns[f"discounted by {gamma:g}"] = [*map(format_number, measurement.discounted.values())]
    if any(measurement.spread.values()):
        columns["spread"] = [*map(format_number, measurement.spread.values())]
        for header, index in ("5th percentile", 1), ("median", 10), ("95th", 19):
            columns[header] = [
                format_number(measurement.percentiles[name][index]) for name in names
            ]
    lines = [
        format_table([list(columns), *zip(*columns.values(), strict=True)]),
        f"Means of {format_count(measurement.episodes, 'episode')} of "
        f"{format_count(measurement.length, 'step')}.",
    ]
    if measurement.cautions:
        lines.append(f"Percentiles at discount {gamma:g}: {format_returns(measurement.cautions)}.")
    lines += make_notes([measurement], horizon)
    lines += [
        f"Limit {escape_text(name)} >= {format_number(check.at_least)} "
        f"{LIMIT_STATUS_TEXT[check.holds]}: {format_estimate(check.value, check.interval)}."
        for name, check in checks.items()
    ]
    return "\n".join(lines)
