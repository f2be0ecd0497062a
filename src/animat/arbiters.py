"""Arbiters: functions that score candidate actions. The agent takes the best allowed one.

A candidate is an action followed by one actor's policy, so a single policy attains all its values.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from animat.scalarization import scalarize_gains

# Relative tolerance on the critic's estimate when it is compared with a lower bound. Without it,
# a bound that the optimal policy meets exactly would appear violated half of the time.
CONSTRAINT_TOLERANCE = 0.02
# Penalty coefficient: a violation of 0.001 of a motive's return range outweighs any weighted value.
VIOLATION_PENALTY = 1e3


class Choice(NamedTuple):
    """An arbiter's input. Reward motives have the first indices, and actor i maximises motive i."""

    values: Float[Array, "motives actions actors"]  # discounted return-to-go
    totals: Float[Array, "objectives actions actors"]  # undiscounted return-to-go
    allowed: Bool[Array, "actions"]  # the action mask
    weights: Float[Array, "motives"]  # per unit of each motive's value
    scale: Float[Array, "motives"]  # the range of each motive's returns
    aspiration: Float[Array, "objectives"]  # target discounted episode return; -inf for none
    floors: Float[Array, "objectives"]  # lower bound on the undiscounted return; -inf for none
    discounted: Float[Array, "objectives"]  # the episode's discounted return so far
    undiscounted: Float[Array, "objectives"]  # the episode's undiscounted return so far
    discount: Float[Array, ""]  # gamma ** (steps so far)
    ranks: Float[Array, "motives"]  # each motive's tier index, from 0
    tier_slack: float  # each tier keeps the candidates within this margin of its maximum

    @property
    def gains(self) -> Float[Array, "motives actions actors"]:
        """`values` multiplied by `weights`."""
        return self.weights[:, None, None] * self.values


Scores = Float[Array, "actions #actors"]
Arbiter = Callable[[Choice], Scores]


def weighted_sum(choice: Choice) -> Scores:
    """Score the candidates of `choice` by linear scalarisation."""
    return choice.gains.sum(axis=0)


def strongest(choice: Choice) -> Scores:
    """Score the actions of `choice` by the one motive with the largest weighted regret.

    A motive's regret is its largest loss of value if another motive's greedy action is taken.
    Comparing values instead would never select a motive whose rewards are all negative over one
    whose rewards are positive.
    """
    motive_values = jnp.diagonal(choice.gains, axis1=0, axis2=2).T
    greedy_actions = jnp.where(choice.allowed, motive_values, -jnp.inf).argmax(axis=1)
    is_active = choice.weights > 0
    outcomes = motive_values[:, greedy_actions]  # [i, j]: motive i's value of motive j's action
    regrets = jnp.diagonal(outcomes) - jnp.where(is_active, outcomes, jnp.inf).min(axis=1)
    return motive_values[jnp.where(is_active, regrets, -jnp.inf).argmax()][:, None]


def constraint(choice: Choice) -> Scores:
    """Score the candidates of `choice` by weighted sum, with a penalty for violating `floors`.

    If no candidate is feasible, the smallest violation scores highest. Tiers filter the candidates
    lexicographically: each keeps those within `tier_slack` of its maximum.
    """
    scale = choice.scale[: len(choice.floors), None, None]
    required = (choice.floors - choice.undiscounted)[:, None, None]
    optimistic = choice.totals + CONSTRAINT_TOLERANCE * (jnp.abs(choice.totals) + 0.1 * scale)
    violation = (jnp.maximum(required - optimistic, 0) / scale).sum(axis=0)
    # Subtract the minimum, or a large penalty would round the weighted values away in float32.
    violation -= jnp.where(choice.allowed[:, None], violation, jnp.inf).min()
    penalty = VIOLATION_PENALTY * (choice.weights @ choice.scale) * violation

    def filter_by_tier(rank: Array, mask: Array) -> Array:
        scores = jnp.tensordot(1.0 * (choice.ranks == rank), choice.gains, 1) - penalty
        return mask & (scores >= jnp.where(mask, scores, -jnp.inf).max() - choice.tier_slack)

    tier_count = jnp.where(choice.ranks.any(), choice.ranks.max().astype(int) + 1, 0)
    mask = jax.lax.fori_loop(
        0, tier_count, filter_by_tier, jnp.broadcast_to(choice.allowed[:, None], penalty.shape)
    )
    return jnp.where(mask | (tier_count == 0), weighted_sum(choice) - penalty, -jnp.inf)


def chebyshev(choice: Choice) -> Scores:
    """Score the candidates of `choice` by Chebyshev scalarisation of the episode's return.

    The best candidate minimises the largest weighted deficit relative to `aspiration`.
    """
    objective_count = len(choice.aspiration)
    has_target = jnp.isfinite(choice.aspiration)
    offsets = choice.weights[:objective_count] * (choice.discounted - choice.aspiration)
    offsets = jnp.where(has_target, offsets, jnp.inf)
    # Only differences between offsets matter. Dividing by `discount` makes them unbounded, so the
    # minimum is subtracted first, which preserves the precision of the limiting objective.
    offsets = (offsets - offsets.min(initial=jnp.inf)) / jnp.maximum(choice.discount, 1e-12)
    offsets = jnp.where(has_target, offsets, jnp.inf)
    offsets = jnp.pad(offsets, (0, len(choice.weights) - objective_count), constant_values=jnp.inf)
    return scalarize_gains(choice.gains, offsets[:, None, None])


ARBITERS: dict[str, Arbiter] = {
    "weighted-sum": weighted_sum,
    "strongest": strongest,
    "constraint": constraint,
    "chebyshev": chebyshev,
}
