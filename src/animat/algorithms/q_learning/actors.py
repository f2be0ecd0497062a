"""The actors: greedy policies for a fixed set of preferences.

There is one for each motive, and more for mixtures of the objectives. The critic has a column for
each actor, which estimates the vector of returns of always following it.
"""

from functools import lru_cache
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from animat.data.return_statistics import DISCOUNTED
from animat.networks.world_model import InferenceParams
from animat.policies.config import REPEAT_PENALTY, PolicyConfig, make_empty_config
from animat.scalarization import scalarize_gains
from animat.specs.agent import AgentSpec

# The weight of the other objectives in an objective's own actor, so that it is Pareto optimal.
SECONDARY_OBJECTIVE_WEIGHT = 0.01
# The least spread of an objective among the actors, as a fraction of its range of returns.
MIN_SPREAD = 0.02
MASKED_GAIN = -1e30


class PreferenceSet(NamedTuple):
    """The actors' preferences, in the order of the critic's columns."""

    motive_weights: Float[np.ndarray, "motives own"]  # each motive's, and then all together
    sum_weights: Float[np.ndarray, "objectives sums"]
    chebyshev_offsets: Float[np.ndarray, "objectives chebyshev"]  # below the best values

    @property
    def actor_count(self) -> int:
        return sum(part.shape[1] for part in self)

    @property
    def linear_count(self) -> int:
        """The number of actors before the Chebyshev ones."""
        return self.motive_weights.shape[1] + self.sum_weights.shape[1]


@lru_cache(maxsize=32)
def make_preference_set(spec: AgentSpec) -> PreferenceSet:
    """Return the preferences of `spec`'s actors."""
    motives, objectives = spec.value_count, len(spec.objectives)
    weights = np.eye(motives)
    weights[:objectives, :objectives] = np.maximum(np.eye(objectives), SECONDARY_OBJECTIVE_WEIGHT)
    if 0 < objectives < motives:
        combined = np.where(np.arange(motives) < objectives, 1 / objectives, 1)
        weights = np.column_stack([weights, combined])
    blends = spec.architecture.blends if objectives > 1 else 0
    # A Chebyshev actor compares whole actions, so it needs an enumerated space.
    chebyshev_count = -(-blends // 2) * spec.is_enumerated
    return PreferenceSet(
        weights,
        _spread_on_simplex(blends // 2, objectives),
        _spread_on_simplex(chebyshev_count, objectives),
    )


def find_actor_actions(
    spec: AgentSpec,
    values: Float[Array, "motives points actors"],
    mask: Bool[Array, "points"],
    scale: Float[Array, "motives"],
) -> tuple[Float[Array, "actors dimensions"], Int[Array, "actors"]]:
    """Return each actor's greedy position within `mask`, and the actor that continues after it.

    A weighted sum has optimal substructure, so those actors continue themselves. A Chebyshev
    scalarization has not, so those choose among all actors' continuations, and together they cover
    the concave regions of the front. `scale` is the unit of each motive's `values`.
    """
    preferences, objectives = make_preference_set(spec), len(spec.objectives)
    own_count, linear_count = preferences.motive_weights.shape[1], preferences.linear_count

    def maximize_sum(weights: Array, columns: Array) -> Array:
        return spec.grid.find_best(sum(weights[:, None] * columns), mask)  # type: ignore[arg-type]

    weights = preferences.motive_weights / scale[: spec.value_count, None]
    positions = maximize_sum(weights, values[..., :own_count])
    if values.shape[-1] == own_count:
        return positions, jnp.arange(own_count)

    # Mixtures are normalized by the trade-offs in this state, which the objectives' actors span.
    values = values[:objectives]
    corners = spec.grid.interpolate_values(values[..., :objectives], positions[:objectives])
    ideal = corners.max(axis=1)
    spread = jnp.maximum(ideal - corners.min(axis=1), MIN_SPREAD * scale[:objectives])
    gains = (values - ideal[:, None, None]) / spread[:, None, None]
    mixed = maximize_sum(jnp.asarray(preferences.sum_weights), gains[..., own_count:linear_count])
    if values.shape[-1] == linear_count:
        return jnp.vstack([positions, mixed]), jnp.arange(linear_count)
    gains = jnp.where(mask[:, None], gains, MASKED_GAIN).reshape(objectives, 1, -1)
    scores = scalarize_gains(gains, preferences.chebyshev_offsets[..., None])
    # On a CPU, XLA's argmax takes several times as long as these two reductions.
    is_best = scores == scores.max(axis=1, keepdims=True)
    best = (is_best * jnp.arange(scores.shape[1], dtype=float)).max(axis=1).astype(int)
    points, continuations = jnp.divmod(best, preferences.actor_count)
    positions = jnp.vstack([positions, mixed, points[:, None]])
    return positions, jnp.hstack([jnp.arange(linear_count), continuations])


def make_actor_configs(spec: AgentSpec, params: InferenceParams) -> list[PolicyConfig]:
    """Return a config for each actor and each caution, from `params` in NumPy.

    The objectives' own actors also come with the repeat penalty, and all weighted sums also with
    the auxiliary discount.
    """
    preferences, objectives = make_preference_set(spec), len(spec.objectives)
    scale = params.returns.compute_scale(spec)[:objectives]

    def make_config(weights: np.ndarray, offsets: np.ndarray | float) -> PolicyConfig:
        return make_empty_config(spec, "chebyshev")._replace(
            urgencies=np.pad(weights, (0, len(spec.motives) - objectives)),
            aspiration=np.asarray(params.returns.gains[DISCOUNTED] - offsets * scale),
        )

    weights = [*preferences.motive_weights[:objectives, :objectives].T, *preferences.sum_weights.T]
    sums = [make_config(own, np.inf) for own in weights]
    configs = sums + [make_config(np.ones(objectives), x) for x in preferences.chebyshev_offsets.T]
    secondary = sums[0].urgencies.clip(0, SECONDARY_OBJECTIVE_WEIGHT)
    for corner in np.eye(len(spec.motives))[spec.value_count :]:
        configs.append(make_empty_config(spec)._replace(urgencies=corner + secondary))
    if spec.repeat_penalty_indices:
        configs += [config._replace(repeat_penalty=REPEAT_PENALTY) for config in sums[:objectives]]
    if spec.has_auxiliary_values and params.hyperparameters.hasty_gamma:
        configs += [config._replace(use_auxiliary_values=1.0) for config in sums]
    return configs


def _spread_on_simplex(count: int, size: int) -> Float[np.ndarray, "size count"]:
    """Return evenly spread points: the spacings of the sorted coordinates of a lattice."""
    if not count:
        return np.zeros((size, 0))
    strides = [1 / count, *np.exp(1 / np.arange(1, size - 1))]
    cuts = np.sort((np.arange(count)[:, None] + 0.5) * strides % 1, axis=1)
    return np.diff(cuts, prepend=0, append=1, axis=1).T
