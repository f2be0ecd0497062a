"""From a user's preference to a policy config, and to the best point of the front."""

from collections.abc import Mapping, Sequence
from itertools import compress
from numbers import Real
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from animat.arbiters import ARBITERS, Arbiter
from animat.data.return_statistics import ReturnStatistics
from animat.errors import AnimatError, make_unknown_name_error, validate_number
from animat.motives.kinds import get_fixed_level
from animat.pareto.dominance import is_at_least
from animat.pareto.evaluated import EvaluatedPolicy
from animat.pareto.limits import require_limits
from animat.pareto.results import DISCOUNTED
from animat.policies.config import PolicyConfig, make_empty_config, parse_tiers
from animat.scalarization import scalarize_gains
from animat.settings import Settings
from animat.specs.agent import AgentSpec

# The urgency that `maximize` leaves to the other rewards, to break ties.
TIE_BREAK_URGENCY = 1e-3
DEFAULT_CONFIDENCE = 0.95

Tiers = Sequence[Sequence[str] | str]


class Preference(NamedTuple):
    weights: Mapping[str, float] | None = None
    maximize: str | None = None
    at_least: Mapping[str, float] | None = None
    arbiter: str | Arbiter | None = None
    tiers: Tiers | None = None
    confidence: float = DEFAULT_CONFIDENCE

    @property
    def by_urgencies(self) -> bool:
        return self.weights is None and self.maximize is None and not self.at_least


def make_config(
    spec: AgentSpec,
    settings: Settings,
    preference: Preference,
    statistics: ReturnStatistics,
    points: Sequence[EvaluatedPolicy],
) -> PolicyConfig:
    """Return the config that follows `preference` by the critic alone.

    A Chebyshev arbiter aspires to the best returns of `points`, or without any of `statistics`.
    """
    weights, maximize, at_least, _, tiers, confidence = preference
    if not isinstance(confidence, Real) or not 0.5 <= confidence < 1:
        raise AnimatError(f"confidence must be at least 0.5 and less than 1; got {confidence!r}.")
    if tiers is None and preference.by_urgencies and preference.arbiter in (None, "constraint"):
        tiers = settings.tiers
    config = make_empty_config(spec, _choose_arbiter(settings, preference._replace(tiers=tiers)))
    use_dynamic_urgencies = preference.by_urgencies and bool(spec.dynamic_urgencies)
    config = config._replace(
        ranks=parse_tiers(spec, tiers or ()), use_dynamic_urgencies=float(use_dynamic_urgencies)
    )
    axes = [spec.motive_names[index] for index in spec.axis_motives]
    floors = _order_by_name("floor", at_least or {}, axes, -np.inf)
    is_reward = np.arange(len(spec.motive_names)) < len(spec.objectives)
    if weights is not None and maximize is not None:
        raise AnimatError("Give weights or maximize, not both.")
    if weights is not None:
        config = config._replace(weights=_order_by_name("weight", weights, spec.motive_names, 0.0))
        if not config.weights.any():
            raise AnimatError("At least one weight must be above 0.")
    elif maximize is not None:
        if maximize not in spec.motive_names:
            raise make_unknown_name_error("motive", maximize, spec.motive_names)
        chosen = np.array(spec.motive_names) == maximize
        config = config._replace(urgencies=np.maximum(chosen, TIE_BREAK_URGENCY * is_reward))
    else:
        default_level = 0.0 if is_reward.any() else 1.0
        levels = np.array([get_fixed_level(motive, default_level) for motive in spec.motives])
        levels[[name in (at_least or {}) for name in spec.motive_names]] *= TIE_BREAK_URGENCY
        config = config._replace(urgencies=levels)
    if config.arbiter == "chebyshev":
        best = (
            np.max([*map(_compute_discounted_mean, points)], axis=0)
            if points
            else statistics.gains[0]
        )
        has_weight = (config.weights + config.urgencies)[is_reward] > 0
        config = config._replace(aspiration=np.where(has_weight, best, -np.inf))
    floors, target_returns = np.split(floors, [len(spec.objectives)])
    return config._replace(floors=floors, target_returns=target_returns)


def select_point[Point: EvaluatedPolicy](
    spec: AgentSpec,
    settings: Settings,
    preference: Preference,
    config: PolicyConfig,
    points: Sequence[Point],
    scale: Float[np.ndarray, "axes"],
) -> Point | None:
    """Return the best of `points` that meets the limits, or None if only the critic can serve."""
    if preference.at_least:
        if not points:
            raise AnimatError(
                "at_least needs a front of closed-loop policies. Call agent.front(env) first."
            )
        confirmed = require_limits(points, get_limits(config), preference.confidence, scale)
        points = [points[index] for index in confirmed]
    elif not points or needs_critic(spec, config):
        return None
    weights, ranks = _get_axis_weights(spec, config, scale), config.ranks[spec.axis_motives]
    for rank in np.unique(ranks) if ranks.any() else ():
        gains = _stack_scored_returns(points) @ (weights * (ranks == rank))
        points = [*compress(points, gains >= gains.max() - settings.tier_slack)]
    utilities = compute_utilities(spec, preference, config, points, scale)
    points = [*compress(points, is_at_least(utilities, utilities.max()))]
    return points[int((_stack_scored_returns(points) @ weights).argmax())]


def needs_critic(spec: AgentSpec, config: PolicyConfig) -> bool:
    """Whether `config` decides step by step, so that no evaluated point stands for it."""
    uses_curiosity = (config.weights + config.urgencies)[
        len(spec.objectives) : spec.value_count
    ].any()
    stepwise = config.arbiter == "strongest" or callable(config.arbiter) or config.ranks.any()
    return bool(uses_curiosity or stepwise or config.use_dynamic_urgencies)


def compute_utilities(
    spec: AgentSpec,
    preference: Preference,
    config: PolicyConfig,
    points: Sequence[EvaluatedPolicy],
    scale: Float[np.ndarray, "axes"],
) -> Float[np.ndarray, "points"]:
    """Score `points` by the goal of `preference`, whatever its limits."""
    if preference.maximize in points[0].criteria.axes:
        return np.array([point.measurement.scores[preference.maximize] for point in points])
    returns, weights = _stack_scored_returns(points), _get_axis_weights(spec, config, scale)
    # The Chebyshev arbiter measures each reward from the best that the points reach.
    has_aspiration = np.append(np.isfinite(config.aspiration), np.zeros(len(spec.cautions), bool))
    gains = weights[:, None] * (returns - returns.max(axis=0)).T
    return scalarize_gains(gains, np.where(has_aspiration, 0, np.inf)[:, None])


def get_limits(config: PolicyConfig) -> Float[np.ndarray, "axes"]:
    return np.append(config.floors, config.target_returns)


def _get_axis_weights(spec: AgentSpec, config: PolicyConfig, scale: np.ndarray) -> np.ndarray:
    return config.weights[spec.axis_motives] + config.urgencies[spec.axis_motives] / scale


def _stack_scored_returns(points: Sequence[EvaluatedPolicy]) -> Float[np.ndarray, "points axes"]:
    measurements = (point.measurement for point in points)
    return np.array([[*m.discounted.values(), *m.cautions.values()] for m in measurements])


def _compute_discounted_mean(point: EvaluatedPolicy) -> Sequence[float]:
    """Return the mean return at the discount of learning, which is the critic's unit."""
    if point.results is None:
        return [*point.measurement.discounted.values()]
    return point.results.returns[:, DISCOUNTED].mean(axis=0)


def _choose_arbiter(settings: Settings, preference: Preference) -> str | Arbiter:
    arbiter = preference.arbiter
    limits = "at_least" if preference.at_least else "tiers" if preference.tiers else None
    if arbiter is None:
        return "constraint" if limits else settings.arbiter
    if not callable(arbiter) and arbiter not in ARBITERS:
        raise make_unknown_name_error("arbiter", arbiter, ARBITERS)
    if limits and arbiter != "constraint":
        raise AnimatError(f"{limits} works with the arbiter 'constraint', not with {arbiter!r}.")
    return arbiter


def _order_by_name(
    kind: str, by_name: Mapping[str, float], names: Sequence[str], default: float
) -> np.ndarray:
    """Return the values of `by_name` in the order of `names`. `default` is also their minimum."""
    if not isinstance(by_name, Mapping):
        raise AnimatError(f"Give each {kind} by name, in a dict with keys from {list(names)}.")
    values = np.full(len(names), default)
    for name, value in by_name.items():
        if name not in names:
            raise make_unknown_name_error("motive", name, names)
        values[names.index(name)] = validate_number(f"The {kind} of {name!r}", value, default)
    return values
