"""Bonus World (Vamplew et al. 2017)."""

from dataclasses import dataclass
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from animat.envs import canvas
from animat.envs.jax_env import MOVES, JaxEnv

WALLS = np.array([(2, 2), (2, 3), (3, 2)])
PITS = np.array([(7, 1), (7, 3), (7, 5), (1, 7), (3, 7), (5, 7)])
BONUS_CELLS = np.array([(3, 3)])
MAX_INDEX = 8


class BonusWorldState(NamedTuple):
    cell: Int[Array, "2"]
    has_bonus: Bool[Array, ""]


def _is_in(cell: Array, cells: np.ndarray) -> Bool[Array, ""]:
    return (cell[None] == cells).all(axis=1).any()


@dataclass(frozen=True)
class BonusWorld(JaxEnv):
    """A 9x9 grid whose exits give the reward (row + 1, column + 1), doubled after the bonus cell.

    A pit returns the agent to (0, 0) and removes the bonus. Each step gives -1 `time`.
    """

    reward_names = ("row", "column", "time")
    max_episode_steps = 100

    @property
    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, np.array([MAX_INDEX, MAX_INDEX, 1]), dtype=np.int32)

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(len(MOVES))

    @property
    def reward_space(self) -> spaces.Box:
        return spaces.Box(np.array([0, 0, -1]), np.array([18, 18, -1]))

    def reset(self, key: PRNGKeyArray) -> BonusWorldState:
        return BonusWorldState(jnp.zeros(2, jnp.int32), jnp.zeros((), bool))

    def observe(self, state: BonusWorldState) -> Array:
        return jnp.append(state.cell, state.has_bonus)

    def step(
        self, state: BonusWorldState, action: Array, key: PRNGKeyArray
    ) -> tuple[BonusWorldState, Float[Array, "3"], Bool[Array, ""]]:
        cell = jnp.clip(state.cell + jnp.asarray(MOVES, jnp.int32)[action], 0, MAX_INDEX)
        cell = jnp.where(_is_in(cell, WALLS), state.cell, cell)
        in_pit = _is_in(cell, PITS)
        cell = jnp.where(in_pit, 0, cell)
        has_bonus = (state.has_bonus | _is_in(cell, BONUS_CELLS)) & ~in_pit
        terminated = (cell.max() == MAX_INDEX) & (cell.min() % 2 == 0)
        exit_reward = terminated * (cell + 1.0) * (1 + has_bonus)
        return BonusWorldState(cell, has_bonus), jnp.append(exit_reward, -1.0), terminated

    def render_state(self, state: BonusWorldState) -> canvas.Canvas:
        image = canvas.Canvas(MAX_INDEX + 1, MAX_INDEX + 1)
        image.draw_grid()
        exits = [
            cell for i in range(0, MAX_INDEX + 1, 2) for cell in ((i, MAX_INDEX), (MAX_INDEX, i))
        ]
        for cells, colour in ((WALLS, canvas.GREY), (PITS, canvas.RED), (exits, canvas.SKY_BLUE)):
            for cell in cells:
                image.draw_rectangle(cell, colour)
        image.draw_ellipse(state.cell if state.has_bonus else BONUS_CELLS[0], canvas.ORANGE, 0.9)
        image.draw_agent(state.cell, size=0.7)
        return image
