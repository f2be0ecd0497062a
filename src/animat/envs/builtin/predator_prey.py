"""Predator and prey: the agent pursues a prey and evades a predator."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from animat.envs import canvas
from animat.envs.jax_env import (
    MOVES,
    MOVES_WITH_NOOP,
    NOOP_ACTION,
    JaxEnv,
    compute_manhattan_distance,
)

GRID_SIZE = 9
DETECTION_RANGE = 4  # the Manhattan distance within which the prey flees and the predator pursues
MOVE_PROBABILITY = 0.4  # per step, for the prey and for the predator


class PredatorPreyState(NamedTuple):
    cell: Int[Array, "2"]
    prey: Int[Array, "2"]
    predator: Int[Array, "2"]


@dataclass(frozen=True)
class PredatorPrey(JaxEnv):
    """Catching the prey gives 1 `food`, a move -1 `effort`, and being caught -1 `safety`.

    Being caught terminates the episode. The observation is the agent's cell and the offsets of the
    prey and the predator, divided by GRID_SIZE - 1.
    """

    reward_names = ("food", "safety", "effort")
    max_episode_steps = 100

    @property
    def observation_space(self) -> spaces.Box:
        return spaces.Box(np.array([0, 0, -1, -1, -1, -1], np.float32), np.ones(6, np.float32))

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(len(MOVES_WITH_NOOP))

    @property
    def reward_space(self) -> spaces.Box:
        return spaces.Box(np.array([0, -1, -1], np.float32), np.array([1, 0, 0], np.float32))

    def reset(self, key: PRNGKeyArray) -> PredatorPreyState:
        cell = jnp.full(2, GRID_SIZE // 2, jnp.int32)
        return PredatorPreyState(cell, _sample_prey_cell(cell, key), jnp.zeros(2, jnp.int32))

    def observe(self, state: PredatorPreyState) -> Array:
        cell, prey, predator = state
        return jnp.hstack([cell, prey - cell, predator - cell]) / (GRID_SIZE - 1)

    def step(
        self, state: PredatorPreyState, action: Array, key: PRNGKeyArray
    ) -> tuple[PredatorPreyState, Float[Array, "3"], Bool[Array, ""]]:
        prey_key, predator_key, respawn_key = jax.random.split(key, 3)
        cell = jnp.clip(state.cell + jnp.asarray(MOVES_WITH_NOOP)[action], 0, GRID_SIZE - 1)
        prey = _move_animal(state.prey, cell, 1, prey_key)
        predator = _move_animal(state.predator, cell, -1, predator_key)
        caught_prey = (state.prey == cell).all()
        terminated = (state.predator == cell).all() | (predator == cell).all()
        prey = jnp.where(caught_prey, _sample_prey_cell(cell, respawn_key), prey)
        moved = action != NOOP_ACTION
        reward = jnp.stack([1 * caught_prey, -1 * terminated, -1 * moved]).astype(jnp.float32)
        return PredatorPreyState(cell, prey, predator), reward, terminated

    def render_state(self, state: PredatorPreyState) -> canvas.Canvas:
        image = canvas.Canvas(GRID_SIZE, GRID_SIZE)
        image.draw_grid()
        image.draw_agent(state.prey, canvas.SKY_BLUE, 0.5)
        image.draw_agent(state.cell, size=0.7)
        image.draw_agent(state.predator, canvas.RED, 0.95)
        return image


def _move_animal(
    cell: Array, agent_cell: Array, direction: int, key: PRNGKeyArray
) -> Int[Array, "2"]:
    """Return the next cell of the animal at `cell`.

    Within DETECTION_RANGE of `agent_cell` it flees if `direction` is 1, and pursues if it is -1.
    Outside that range its move is uniformly random.
    """
    samples = jax.random.uniform(key, (len(MOVES) + 1,), jnp.float32)
    next_cells = jnp.clip(cell[None] + MOVES, 0, GRID_SIZE - 1)
    in_range = compute_manhattan_distance(cell, agent_cell) <= DETECTION_RANGE
    distances = compute_manhattan_distance(next_cells, agent_cell[None])
    best_move = jnp.argmax(in_range * direction * distances + samples[1:])
    return jnp.where(samples[0] < MOVE_PROBABILITY, next_cells[best_move], cell)


def _sample_prey_cell(agent_cell: Array, key: PRNGKeyArray) -> Int[Array, "2"]:
    """Sample a cell that is at least 2 rows and 2 columns from `agent_cell`."""
    return (agent_cell + jax.random.randint(key, (2,), 2, GRID_SIZE - 1)) % GRID_SIZE
