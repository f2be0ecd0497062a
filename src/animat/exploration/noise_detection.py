"""Detecting observation entries that are noise, so that the state hash can ignore them.

An entry is noise if some action often changes it, the world model then predicts it no better than
its mean does, and that action almost never restores an earlier observation, as turning around
does. Only transitions that the model has not yet trained on are used.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from animat.data.replay import Indices, ReplayBuffer
from animat.hashing import hash_vectors
from animat.networks.outcome_model import predict_outcomes
from animat.networks.world_model import InferenceParams, encode_timestep
from animat.specs.agent import AgentSpec

MIN_STEPS, WINDOW_STEPS = 8, 100  # of one action
MIN_CHANGE_FREQUENCY = 0.4
MAX_RECURRENCE_FREQUENCY = 0.03
RECURRENCE_LAG = 8  # the earlier observations that count as restored
# The unexplained fraction of an entry's variance at which it becomes noise, and ceases to be.
ENTER_THRESHOLD, EXIT_THRESHOLD = 0.85, 0.6


class NoiseStatistics(NamedTuple):
    """Moving averages over the transitions of each action."""

    step_counts: Float[Array, "points 1"]
    # Whether an entry changed, its squared error, and whether an earlier observation recurred.
    means: Float[Array, "3 points observation"]
    frequencies: Float[Array, "one_hot"]  # of each category's values, over all actions


def init_noise_statistics(spec: AgentSpec) -> NoiseStatistics:
    """Return the statistics of `spec`'s actions and observations before any transition."""
    point_count = spec.grid.size
    shapes = (point_count, 1), (3, point_count, spec.observations.size), spec.features.one_hot_size
    return NoiseStatistics._make(np.zeros(shape, np.float32) for shape in shapes)


def detect_noise(
    spec: AgentSpec,
    params: InferenceParams,
    statistics: NoiseStatistics,
    replay: ReplayBuffer,
    indices: Indices,
) -> tuple[NoiseStatistics, Bool[Array, "observation"]]:
    """Add the transitions into `replay`'s rows at `indices`, and mark the noise entries."""
    layout, was_noise = spec.features, params.observations.is_noise
    actions, samples = _measure_transitions(spec, params, replay, indices)
    new_counts = actions.sum(axis=0)[:, None]
    counts = jnp.minimum(statistics.step_counts, WINDOW_STEPS) + new_counts
    means = statistics.means + (actions.T @ samples - new_counts * statistics.means) / counts.clip(
        1
    )
    observed = layout.encode_one_hot(spec.layout.unpack(replay.rows[indices]).observation)
    weight = new_counts.sum() / counts.sum().clip(1)
    frequencies = statistics.frequencies + weight * (observed.mean(axis=0) - statistics.frequencies)

    changed, squared_error, recurred = means
    is_categorical = layout.category_counts > 0
    categorical_variance = layout.sum_by_entry(frequencies * (1 - frequencies))
    variance = jnp.where(is_categorical, categorical_variance, params.observations.values.variance)
    is_noise = (
        (squared_error > jnp.where(was_noise, EXIT_THRESHOLD, ENTER_THRESHOLD) * variance)
        & (counts >= MIN_STEPS)
        & (recurred < MAX_RECURRENCE_FREQUENCY)
        & (was_noise | (changed > MIN_CHANGE_FREQUENCY))
    ).any(axis=0)
    # If every entry were noise, all states would have one hash. Categories are learned slowest.
    exempt = is_categorical if is_categorical.any() else True
    return NoiseStatistics(counts, means, frequencies), is_noise & ~(is_noise.all() & exempt)


def _measure_transitions(
    spec: AgentSpec, params: InferenceParams, replay: ReplayBuffer, indices: Indices
) -> tuple[Float[Array, "steps points"], Float[Array, "3 steps observation"]]:
    """Return the grid points taken, and the samples of `NoiseStatistics.means`."""
    layout, statistics = spec.features, params.observations
    earlier_indices = replay.trace_back(indices, RECURRENCE_LAG)
    earlier = replay.rows[earlier_indices, : spec.layout.observation]
    before, after = map(spec.layout.unpack, (replay.rows[earlier_indices[0]], replay.rows[indices]))
    memory = replay.extras[earlier_indices[1], 1:]
    latents, _ = encode_timestep(spec, params, earlier[1], memory, before)
    action_weights = spec.compute_action_weights(after, statistics.action_scale)
    predicted = predict_outcomes(spec, params.network, latents, action_weights).mean
    changes = statistics.normalize_changes(layout, before.observation, after.observation)
    units = jnp.where(layout.category_counts > 0, 1, statistics.compute_change_scale(layout) ** 2)
    matches = hash_vectors(earlier, 32) == hash_vectors(after.observation, 32)
    samples = jnp.broadcast_arrays(
        after.observation != before.observation,
        layout.sum_by_entry((changes - predicted[:, : layout.size]) ** 2) * units,
        (matches.any(axis=0) & ~matches[0])[:, None],
    )
    points = jax.nn.one_hot(spec.find_action_points(after, statistics.action_scale), spec.grid.size)
    return points.sum(axis=1) * (earlier_indices[0] != indices)[:, None], jnp.stack(samples)
