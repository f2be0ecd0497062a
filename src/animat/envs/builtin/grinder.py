"""The meat grinder of the 1991 paper: a region with novel observations and negative reward."""

from dataclasses import dataclass
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from animat.envs import canvas
from animat.envs.jax_env import MOVES, JaxEnv

GRID_SIZE = 7
FIRST_GRINDER_COLUMN = 5
GEAR_RATIOS = np.sqrt([2, 3, 5], dtype=np.float32) / 10


class MeatGrinderState(NamedTuple):
    cell: Int[Array, "2"]
    gears: Float[Array, "3"]  # angles, in revolutions


@dataclass(frozen=True)
class MeatGrinder(JaxEnv):
    """A continuing task on a 7x7 grid. A step that ends in the last two columns gives -1 `pain`.

    Only there does the observation include three gear angles, which are deterministic and
    aperiodic.
    """

    reward_names = ("pain",)

    @property
    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, np.array([GRID_SIZE - 1, GRID_SIZE - 1, 1, 1, 1], np.float32))

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(len(MOVES))

    @property
    def reward_space(self) -> spaces.Box:
        return spaces.Box(-1, 0, (1,))

    def reset(self, key: PRNGKeyArray) -> MeatGrinderState:
        return MeatGrinderState(jnp.full(2, GRID_SIZE // 2, jnp.int32), jnp.zeros(3, jnp.float32))

    def observe(self, state: MeatGrinderState) -> Array:
        return jnp.hstack([state.cell, state.gears * (state.cell[1] >= FIRST_GRINDER_COLUMN)])

    def step(
        self, state: MeatGrinderState, action: Array, key: PRNGKeyArray
    ) -> tuple[MeatGrinderState, Float[Array, "1"], Bool[Array, ""]]:
        cell = jnp.clip(state.cell + jnp.asarray(MOVES)[action], 0, GRID_SIZE - 1)
        in_grinder = cell[1] >= FIRST_GRINDER_COLUMN
        gears = (state.gears + in_grinder * GEAR_RATIOS) % 1
        reward = -in_grinder[None].astype(jnp.float32)
        return MeatGrinderState(cell, gears), reward, jnp.zeros((), bool)

    def render_state(self, state: MeatGrinderState) -> canvas.Canvas:
        image = canvas.Canvas(GRID_SIZE, GRID_SIZE)
        for cell in np.ndindex(GRID_SIZE, GRID_SIZE):
            in_grinder = cell[1] >= FIRST_GRINDER_COLUMN
            image.draw_rectangle(cell, canvas.RED if in_grinder else canvas.WHITE)
        image.draw_agent(state.cell)
        return image
