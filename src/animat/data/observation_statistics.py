"""Running statistics of observations, and the features and state hashes that they normalize."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from animat.data.running_moments import RunningMoments
from animat.hashing import hash_vectors
from animat.specs.action_grid import ActionScale, FactoredActions
from animat.specs.agent import AgentSpec
from animat.specs.features import FeatureLayout, Observations
from animat.timestep import TimeStep

STATE_HASH_BITS = 16
CELLS_PER_DEVIATION = 4  # the resolution of a continuous entry in the state hash
MAX_DEVIATIONS = 8  # a normalized feature is clipped here
FLOAT32_EXPONENT_MASK = np.uint32(0x7F800000)


class ObservationStatistics(NamedTuple):
    values: RunningMoments
    changes: RunningMoments  # over one step
    max_change: Float[Array, "observation"]
    initial_range: Float[Array, "2 observation"]  # the minimum and maximum at a reset
    is_noise: Bool[Array, "observation"]  # entries that the state hash ignores
    action_scale: ActionScale

    @property
    def has_random_starts(self) -> Bool[Array, ""]:
        return ((self.initial_range[0] < self.initial_range[1]) & ~self.is_noise).any()

    def normalize_observations(
        self, layout: FeatureLayout, observations: Observations
    ) -> Float[Array, "... features"]:
        """Return the one-hot and the standardized features of `observations`."""
        scores = (observations - self.values.mean) / _share_by_channel(
            layout, self.values.deviation
        )
        scores = layout.select_continuous(scores.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS))
        return jnp.concatenate([layout.encode_one_hot(observations), scores], axis=-1)

    def normalize_changes(
        self, layout: FeatureLayout, before: Observations, after: Observations
    ) -> Float[Array, "... features"]:
        """Return the change of the features from `before` to `after`, in the unit of one step."""
        changes = layout.select_continuous((after - before) / self.compute_change_scale(layout))
        one_hot = layout.encode_one_hot(after) - layout.encode_one_hot(before)
        return jnp.concatenate([one_hot, changes.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)], axis=-1)

    def compute_change_scale(self, layout: FeatureLayout) -> Float[Array, "observation"]:
        """Return the root mean square of each entry's change, with a floor for rare changes."""
        scale = jnp.sqrt(self.changes.variance + self.changes.mean**2)
        scale = jnp.maximum(scale, self.max_change / MAX_DEVIATIONS)
        return _share_by_channel(layout, scale + 1e-6 * self.values.deviation)

    def hash_states(self, layout: FeatureLayout, observations: Observations) -> Int[Array, "..."]:
        """Return the row of the count table for each of `observations` (Tang et al. 2017).

        Cell widths are powers of two, so that they seldom change with the running deviation.
        """
        width = self.values.deviation * np.float32(2**0.5 / CELLS_PER_DEVIATION)
        width = (width.view(np.uint32) & FLOAT32_EXPONENT_MASK).view(np.float32)
        rounded = jnp.round(observations / width) * width
        cells = jnp.where(layout.category_counts > 0, observations, rounded)
        return hash_vectors(jnp.where(self.is_noise, 0, cells), STATE_HASH_BITS).astype(jnp.int32)


def init_observation_statistics(spec: AgentSpec) -> ObservationStatistics:
    """Return the statistics of `spec`'s observations before any has been seen."""
    zeros = np.zeros(spec.observations.size, np.float32)
    moments = RunningMoments._make([zeros, zeros + 1]), RunningMoments._make([zeros, zeros])
    initial_range = np.stack([zeros + np.inf, zeros - np.inf])
    return ObservationStatistics._make(
        [*moments, zeros, initial_range, zeros > 0, spec.grid.initial_scale]
    )


def update_observation_statistics(
    spec: AgentSpec,
    statistics: ObservationStatistics,
    previous: Observations,
    timesteps: TimeStep,
    batch_count: Int[Array, ""],
) -> ObservationStatistics:
    """Add `timesteps`, which follow the observations `previous`, after `batch_count` batches."""
    observations, first = timesteps.observation, timesteps.first[:, None]
    changes, (low, high) = (observations - previous) * ~first, statistics.initial_range
    low = jnp.minimum(low, observations.min(axis=0, where=first, initial=jnp.inf))
    high = jnp.maximum(high, observations.max(axis=0, where=first, initial=-jnp.inf))
    action_scale = statistics.action_scale
    if isinstance(spec.grid, FactoredActions) and action_scale is not None:
        action_scale = spec.grid.adapt_scale(action_scale, timesteps.action, ~timesteps.first)
    return ObservationStatistics(
        statistics.values.add_batch(observations, batch_count),
        statistics.changes.add_batch(changes, batch_count),
        jnp.maximum(statistics.max_change, jnp.abs(changes).max(axis=0)),
        jnp.stack([low, high]),
        statistics.is_noise,
        action_scale,
    )


def _share_by_channel(layout: FeatureLayout, scale: Array) -> Float[Array, "observation"]:
    """Give the pixels of a channel one scale, so that the features are translation invariant."""
    for entries, shape, channel_axis in layout.images:
        axes = tuple(axis for axis in range(3) if axis != channel_axis)
        shared = jnp.sqrt((scale[entries].reshape(shape) ** 2).mean(axes, keepdims=True))
        scale = scale.at[entries].set(jnp.broadcast_to(shared + 1e-18, shape).ravel())
    return scale
