"""The range of each objective's returns, which gives the motives a common unit."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from animat.settings import MAX_ENVS
from animat.specs.agent import AgentSpec, Hyperparameters
from animat.timestep import TimeStep

DISCOUNTED, UNDISCOUNTED, SINGLE_STEP = range(3)
# Curiosity's largest value, as a fraction of an objective's range of returns. For an objective with
# an avoidable loss, it is that fraction of the largest single reward.
CURIOSITY_SCALE = 0.5
# Until any reward has been positive, a reward of this size is assumed to exist.
OPTIMISTIC_REWARD = 1.0

# Each environment's running sums of gains and of losses, discounted and undiscounted.
type RunningSums = Float[Array, "envs 2 2 objectives"]


class ReturnStatistics(NamedTuple):
    """The largest sums of gains and of losses: DISCOUNTED, UNDISCOUNTED, SINGLE_STEP."""

    gains: Float[Array, "3 objectives"]
    losses: Float[Array, "3 objectives"]
    min_step_loss: Float[Array, "objectives"]

    @property
    def reward_scale(self) -> Float[Array, "objectives"]:
        """The largest magnitude of one reward."""
        return _replace_zeros(self.gains[SINGLE_STEP].clip(self.losses[SINGLE_STEP]))

    def compute_scale(self, spec: AgentSpec) -> Float[Array, "motives"]:
        """Return the unit of each of `spec`'s motives, in NumPy or JAX."""
        xp = self.gains.__array_namespace__()
        extent = _replace_zeros(self.gains[DISCOUNTED] + self.losses[DISCOUNTED])
        has_avoidable_loss = self.losses[SINGLE_STEP] > self.min_step_loss
        reward_scale = self.reward_scale.clip(OPTIMISTIC_REWARD * ~self.gains.any())
        ratio = xp.where(has_avoidable_loss, extent / reward_scale, 0).max(initial=0)
        curiosity = xp.ones(len(spec.curiosities)) * _replace_zeros(ratio) / CURIOSITY_SCALE
        return xp.concatenate([extent, curiosity, extent[spec.caution_objectives]])

    def compute_auxiliary_scale(self, auxiliary_gamma: Array) -> Float[Array, "objectives"]:
        """Return the unit of each objective at the discount `auxiliary_gamma`."""
        extents = self.gains + self.losses
        bound = extents[SINGLE_STEP] / (1 - auxiliary_gamma)
        return _replace_zeros(jnp.minimum(extents[DISCOUNTED], bound))

    def compute_bounds(self, spec: AgentSpec) -> tuple[Array, Array]:
        """Return bounds on the values of `spec`'s motives, and then on the undiscounted values.

        An overestimate in a cycle of states decays only by the discount, so targets are clipped.
        A sum may reach twice the largest seen, less one reward, so that better policies fit. A
        reward that occurs once in an episode thus gets no margin.
        """
        gains, losses = (2 * x[:SINGLE_STEP] - x[SINGLE_STEP] for x in (self.gains, self.losses))
        count = len(spec.curiosities)
        return (
            -jnp.concatenate([losses[DISCOUNTED], jnp.zeros(count), losses[UNDISCOUNTED]]),
            jnp.concatenate([gains[DISCOUNTED], jnp.ones(count), gains[UNDISCOUNTED]]),
        )


def init_return_statistics(spec: AgentSpec) -> tuple[ReturnStatistics, RunningSums]:
    """Return the statistics of `spec`'s objectives, and the running sums, before any reward."""
    zeros = np.zeros((3, len(spec.objectives)), np.float32)
    sums = np.zeros((MAX_ENVS, 2, 2, len(spec.objectives)), np.float32)
    return ReturnStatistics._make([zeros, zeros, zeros[0] + np.inf]), sums  # type: ignore[return-value]


def update_return_statistics(
    spec: AgentSpec,
    hyperparameters: Hyperparameters,
    statistics: ReturnStatistics,
    sums: RunningSums,
    env_indices: Int[Array, "steps"],
    timesteps: TimeStep,
) -> tuple[ReturnStatistics, RunningSums]:
    """Add `timesteps`, each of which continues the running `sums` of its environment."""

    def add_reward(sums: RunningSums, step: tuple[Array, TimeStep]) -> tuple[RunningSums, Array]:
        env_index, timestep = step
        reward = timestep.reward[spec.reward_indices]
        parts = jnp.stack([reward, -reward]).clip(0)[:, None]
        # A time limit does not end a discounted value, so that sum continues into the next episode.
        decay = jnp.stack([jnp.where(timestep.first, 1, hyperparameters.gamma), ~timestep.first])
        updated = decay[:, None] * sums[env_index] + parts
        kept = jnp.where(hyperparameters.is_value_terminal(timestep), 0, updated)
        return sums.at[env_index].set(kept), jnp.concatenate([updated, parts], axis=1)

    sums, seen = jax.lax.scan(add_reward, sums, (env_indices, timesteps))
    gains, losses = jnp.maximum(jnp.stack([statistics.gains, statistics.losses]), seen.max(axis=0))
    min_loss = jnp.where(timesteps.first[:, None], jnp.inf, seen[:, 1, SINGLE_STEP]).min(axis=0)
    return ReturnStatistics(gains, losses, jnp.minimum(statistics.min_step_loss, min_loss)), sums


def _replace_zeros(scale: Array) -> Array:
    return scale + (scale == 0)
