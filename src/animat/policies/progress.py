"""An episode's step index and return so far, which limits and stored action sequences read."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from animat.specs.agent import AgentSpec
from animat.timestep import TimeStep


class EpisodeProgress(NamedTuple):
    step_index: Int[Array, ""]
    returns: Float[Array, "2 objectives"]  # discounted and undiscounted


def init_progress(spec: AgentSpec) -> EpisodeProgress:
    """Return the progress of `spec`'s agent before any time step."""
    returns = np.zeros((2, len(spec.objectives)), np.float32)
    return EpisodeProgress._make([np.zeros((), np.int32), returns])


def update_progress(
    spec: AgentSpec, progress: EpisodeProgress, timestep: TimeStep, gamma: Array, horizon: Array
) -> EpisodeProgress:
    """Add `timestep`'s reward. The progress restarts with an episode, and after `horizon` steps."""
    discount = gamma ** progress.step_index.astype(jnp.float32)
    rewards = jnp.stack([discount, 1])[:, None] * timestep.reward[spec.reward_indices]
    restarts = timestep.first | (progress.step_index + 1 == horizon)
    return EpisodeProgress(
        jnp.where(restarts, 0, progress.step_index + 1),
        jnp.where(restarts, 0, progress.returns + rewards),
    )
