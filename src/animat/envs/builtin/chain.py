"""The deep sea chain of bsuite (Osband et al. 2020), a hard-exploration task."""

from dataclasses import dataclass
from functools import cached_property

import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from animat.envs.jax_env import JaxEnv

TOTAL_MOVE_COST = 0.01  # of moving right at every step of an episode


@dataclass(frozen=True)
class DeepSeaChain(JaxEnv):
    """Each step moves one row down, and left or right. Only `size` right moves give reward 1."""

    size: int = 30
    layout: int = 0  # the seed of `right_actions`

    reward_names = ("reward",)

    @cached_property
    def right_actions(self) -> Int[np.ndarray, "size size"]:
        """The action that moves right in each cell."""
        return np.random.default_rng(self.layout).integers(2, size=(self.size, self.size))

    @property
    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (self.size, self.size))

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(2)

    @property
    def reward_space(self) -> spaces.Box:
        return spaces.Box(-TOTAL_MOVE_COST, 1, (1,))

    def reset(self, key: PRNGKeyArray) -> Int[Array, "2"]:
        return jnp.zeros(2, jnp.int32)

    def observe(self, state: Int[Array, "2"]) -> Array:
        row_mask, column_mask = state[:, None] == jnp.arange(self.size)
        return jnp.outer(row_mask, column_mask).astype(jnp.float32)

    def step(
        self, state: Int[Array, "2"], action: Array, key: PRNGKeyArray
    ) -> tuple[Int[Array, "2"], Float[Array, "1"], Bool[Array, ""]]:
        (row, column), max_index = state, self.size - 1
        moves_right = action == jnp.asarray(self.right_actions)[row, column]
        reward = moves_right * ((column == max_index) - TOTAL_MOVE_COST / self.size)
        state = jnp.stack([row + 1, jnp.clip(column + 2 * moves_right - 1, 0, max_index)])
        return state, reward[None], row == max_index
