"""Which evaluated policies meet limits on their returns, with a given confidence."""

from collections.abc import Sequence
from decimal import ROUND_FLOOR, Context

import numpy as np
from jaxtyping import Bool, Float, Int

from animat.errors import AnimatError
from animat.pareto.dominance import is_at_least
from animat.pareto.evaluated import EvaluatedPolicy
from animat.text import format_count, format_returns

Limits = Float[np.ndarray, "axes"]  # -inf for an axis without a limit
Points = Sequence[EvaluatedPolicy]


def confirm_limits(points: Points, limits: Limits, confidence: float) -> Bool[np.ndarray, "points"]:
    """Mark the points whose lower confidence bounds meet all `limits`.

    The probability that any marked point violates a limit is at most 1 - `confidence`. Points are
    tested in an order that the selection episodes fix, safest first (Pareto testing,
    Laufer-Goldshtein et al. 2023). Each has a fraction of the error rate, and a point that passes
    adds its own to the next (the fallback procedure, Wiens 2003). A point's limits split its error
    rate equally. `confidence=0.5` compares the means.
    """
    confirmed = np.array([_meets_limits(point, point.scores, limits) for point in points])
    if confidence == 0.5:
        return confirmed
    carried_rate = 0.0
    for index, own_rate in zip(*_allocate_error_rates(points, limits, confidence), strict=True):
        if confirmed[index]:
            bounds = points[index].compute_lower_bounds(own_rate + carried_rate)
            confirmed[index] = _meets_limits(points[index], bounds, limits)
        carried_rate = (own_rate + carried_rate) * confirmed[index]
    return confirmed


def require_limits(
    points: Points, limits: Limits, confidence: float, scale: Float[np.ndarray, "axes"]
) -> Int[np.ndarray, "confirmed"]:
    """Return the indices of the confirmed points, or raise an error that gives the nearest.

    `scale` is the unit in which shortfalls on different axes are added.
    """
    if (confirmed := np.flatnonzero(confirm_limits(points, limits, confidence))).size:
        return confirmed
    requested = _format_limits(points[0], limits)
    if not (by_mean := np.flatnonzero(confirm_limits(points, limits, 0.5))).size:
        nearest = points[_find_nearest([point.scores for point in points], limits, scale)]
        raise AnimatError(
            f"No known policy gets at least {requested}. The nearest gets "
            f"{format_returns(nearest.measurement.scores)}."
        )
    relaxed = _find_confirmed_limits(points, limits, confidence, scale)
    episode_count = max(points[index].measurement.episodes for index in by_mean.tolist())
    raise AnimatError(
        f"At least {requested} is met by a mean over {format_count(episode_count, 'episode')}, but "
        f"not with confidence={confidence:g}. "
        + (
            "No limit can be confirmed on these episodes. "
            if relaxed is None
            else f"The nearest confirmed limit is {_format_limits(points[0], relaxed)}. "
        )
        + "To evaluate more, call agent.policy(..., env=env, evaluation_steps=N) or "
        "agent.front(env, episodes=N), or run animat eval --tighten. confidence=0.5 uses the means."
    )


def compute_margins(
    samples: Sequence[Float[np.ndarray, "_ axes"]], scores: np.ndarray, limits: Limits
) -> Float[np.ndarray, "policies"]:
    """Return each policy's smallest excess of `scores` over `limits`, in standard deviations.

    A policy's variance is averaged with the pooled one, because it may rest on few `samples`.
    """
    variances = np.array([own.var(axis=0) for own in samples])
    deviations = np.sqrt((variances + variances.mean(axis=0)) / 2)
    min_deviation = 1e-6 * np.ptp(scores, axis=0) + 1e-100
    return ((scores - limits) / np.maximum(deviations, min_deviation)).min(axis=1)


def _allocate_error_rates(
    points: Points, limits: Limits, confidence: float
) -> tuple[Int[np.ndarray, "points"], Float[np.ndarray, "points"]]:
    """Return the order of testing, and the error rate for each limit at each position."""
    order, weights = np.arange(len(points)), np.ones(len(points))
    returns = [point.selection_returns for point in points if point.selection_returns is not None]
    if len(returns) == len(points):
        criteria = points[0].criteria
        samples = [criteria.get_axis_samples(own) for own in returns]
        scores = [[*own[:, 1].mean(axis=0), *criteria.compute_percentiles(own)] for own in returns]
        order = np.argsort(-compute_margins(samples, np.array(scores), limits), kind="stable")
        weights = 1 / np.arange(1, len(points) + 1) ** 2
    return order, (1 - confidence) / max(
        int(np.isfinite(limits).sum()), 1
    ) * weights / weights.sum()


def _find_confirmed_limits(
    points: Points, limits: Limits, confidence: float, scale: np.ndarray
) -> Limits | None:
    """Relax `limits` until they are confirmed. The last error rate holds at any position."""
    for error_rate in dict.fromkeys(_allocate_error_rates(points, limits, confidence)[1]):
        bounds = [point.compute_lower_bounds(error_rate) for point in points]
        nearest = bounds[_find_nearest(bounds, limits, scale)]
        relaxed = np.where(nearest < limits, [*map(_round_down, nearest)], limits)
        if np.isinf(relaxed[np.isfinite(limits)]).any():
            return None
        if confirm_limits(points, relaxed, confidence).any():
            return relaxed
    return None


def _round_down(value: float) -> float:
    """Round to the digits that `format_number` prints, so that a printed limit is confirmed."""
    if 1e6 <= abs(value) < 1e15:
        return np.floor(value)
    return float(Context(prec=6, rounding=ROUND_FLOOR).create_decimal(str(value)))


def _meets_limits(point: EvaluatedPolicy, values: np.ndarray, limits: Limits) -> bool:
    limited = np.isfinite(limits)
    values = (values + point.tolerance)[limited]
    return bool(np.isfinite(values).all() and is_at_least(values, limits[limited]).all())


def _find_nearest(values: Sequence[np.ndarray], limits: Limits, scale: np.ndarray) -> int:
    limited = np.isfinite(limits)
    shortfalls = np.maximum(limits[limited] - np.array(values)[:, limited], 0)
    return int((shortfalls / scale[limited]).sum(axis=1).argmin())


def _format_limits(point: EvaluatedPolicy, limits: Limits) -> str:
    named = zip(point.criteria.axes, limits.tolist(), strict=True)
    return format_returns({name: limit for name, limit in named if limit > -np.inf})
