"""The Meadow: a foraging task with hunger, thirst and moving hazards."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from animat.envs import canvas
from animat.envs.jax_env import MOVES_WITH_NOOP, JaxEnv, compute_manhattan_distance, validate_option

GRID_SIZE = 11
PATCH_SIZE = 4  # the side of the square food and water patches, which are in opposite corners
PATCH_ORIGINS = (GRID_SIZE - PATCH_SIZE) * np.array([(0, 0), (0, 1), (1, 1), (1, 0)])
SOURCE_COUNT = 3  # per resource
PORTIONS_PER_SOURCE = 3
NEED_GROWTH = np.array([1 / 200, 1 / 150], np.float32)  # added to hunger and thirst per step
PORTION_VALUE = 0.2  # subtracted from the matching need per portion
BITE_DAMAGE = 0.1  # added to both needs on a snake's cell
SCENT_RANGE = 4  # the Manhattan distance at which a scent reaches 0
INITIAL_SNAKE_CELLS = np.array([(3, 7), (7, 3)])
SNAKE_MOVES = np.pad(MOVES_WITH_NOOP, ((0, 3), (0, 0)))  # half of the rows are no-ops


class MeadowState(NamedTuple):
    needs: Float[Array, "2"]  # hunger and thirst
    cell: Int[Array, "2"]
    spots: Int[Array, "2 sources"]  # each food and water source's flat index within its patch
    portions: Int[Array, "2 sources"]  # remaining in each source
    snakes: Int[Array, "snakes 2"]
    age: Int[Array, ""]  # steps since the reset


@dataclass(frozen=True)
class Meadow(JaxEnv):
    """The agent consumes the sources on its cell. Hunger or thirst of 1 terminates the episode.

    The observation, all in [0, 1], is hunger, thirst, row and column, followed by the scents of
    food, water and snakes, each in the five cells that the actions lead to.
    """

    layout: int = 0  # the food patch's corner, clockwise from the top left
    move_at: int | None = None  # the episode step at which both patches move one corner clockwise

    reward_names = ("food", "water", "safety")
    max_episode_steps = 2000

    def __post_init__(self) -> None:
        validate_option("layout", self.layout, 0, len(PATCH_ORIGINS) - 1)
        if self.move_at is not None:
            validate_option("move_at", self.move_at, 1, self.max_episode_steps)

    @property
    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (4 + 3 * len(MOVES_WITH_NOOP),))

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(len(MOVES_WITH_NOOP))

    @property
    def reward_space(self) -> spaces.Box:
        return spaces.Box(np.array([0, 0, -1], np.float32), np.array([1, 1, 0], np.float32))

    def get_patch_origins(self, state: MeadowState) -> Int[Array, "2 2"]:
        """Return the top left cells of the food patch and the water patch in `state`."""
        has_moved = self.move_at is not None and state.age >= self.move_at
        corner_indices = (self.layout + has_moved + jnp.array([0, 2])) % len(PATCH_ORIGINS)
        return jnp.asarray(PATCH_ORIGINS)[corner_indices]

    def get_source_cells(self, state: MeadowState) -> Int[Array, "2 sources 2"]:
        """Return the cells of the food sources and the water sources in `state`."""
        offsets = jnp.stack(jnp.divmod(state.spots, PATCH_SIZE), axis=-1)
        return self.get_patch_origins(state)[:, None] + offsets

    def reset(self, key: PRNGKeyArray) -> MeadowState:
        return MeadowState(
            needs=jnp.zeros(2, jnp.float32),
            cell=jnp.full(2, GRID_SIZE // 2, jnp.int32),
            spots=jax.random.randint(key, (2, SOURCE_COUNT), 0, PATCH_SIZE**2),
            portions=jnp.full((2, SOURCE_COUNT), PORTIONS_PER_SOURCE, jnp.int32),
            snakes=jnp.asarray(INITIAL_SNAKE_CELLS, jnp.int32),
            age=jnp.zeros((), jnp.int32),
        )

    def observe(self, state: MeadowState) -> Array:
        next_cells = _clip_to_grid(state.cell[None] + MOVES_WITH_NOOP)
        min_distances = jnp.hstack(
            [
                compute_manhattan_distance(next_cells[:, None], targets[None]).min(axis=1)
                for targets in (*self.get_source_cells(state), state.snakes)
            ]
        )
        scents = jnp.maximum(1 - min_distances / SCENT_RANGE, 0)
        return jnp.hstack([state.needs, state.cell / (GRID_SIZE - 1), scents])

    def step(
        self, state: MeadowState, action: Array, key: PRNGKeyArray
    ) -> tuple[MeadowState, Float[Array, "3"], Bool[Array, ""]]:
        # One non-negative integer for each resource's respawn, then one for each snake's move.
        random_bits = jax.random.bits(key, (2 + len(INITIAL_SNAKE_CELLS),), jnp.uint32)
        samples = (random_bits >> 1).astype(jnp.int32)
        cell = _clip_to_grid(state.cell + jnp.asarray(MOVES_WITH_NOOP)[action])

        at_source = compute_manhattan_distance(self.get_source_cells(state), cell[None, None]) == 0
        consumed = at_source & (at_source.cumsum(axis=1) == 1)  # only the first on a shared cell
        portions = state.portions - consumed
        respawn_offsets = 1 + samples[:2, None] % (PATCH_SIZE**2 - 1)
        respawn_indices = (state.spots + respawn_offsets) % PATCH_SIZE**2
        resource_rewards = consumed.any(axis=1)

        snake_moves = jnp.asarray(SNAKE_MOVES)[samples[2:] % len(SNAKE_MOVES)]
        snakes = _clip_to_grid(state.snakes + snake_moves)
        snake_distance = compute_manhattan_distance(snakes, cell[None]).min()
        safety = jnp.array([-1, -0.25, 0])[jnp.minimum(snake_distance, 2)]

        needs = state.needs + NEED_GROWTH - PORTION_VALUE * resource_rewards
        needs = jnp.clip(needs + BITE_DAMAGE * (snake_distance == 0), 0, 1)
        state = MeadowState(
            needs=needs,
            cell=cell,
            spots=jnp.where(portions == 0, respawn_indices, state.spots),
            portions=jnp.where(portions == 0, PORTIONS_PER_SOURCE, portions),
            snakes=snakes,
            age=state.age + 1,
        )
        return state, jnp.append(resource_rewards, safety), (needs == 1).any()

    def render_state(self, state: MeadowState) -> canvas.Canvas:
        image = canvas.Canvas(GRID_SIZE, GRID_SIZE, "#d3e4b6")
        image.draw_grid("#dfedc6", 1)
        patch_origins = np.array(self.get_patch_origins(state))
        for origin, colour in zip(patch_origins, ("#b3d28f", "#c3e0d8"), strict=True):
            for offset in np.ndindex(PATCH_SIZE, PATCH_SIZE):
                image.draw_rectangle(origin + offset, colour)
        bushes, pools = np.array(self.get_source_cells(state))
        for pool, portion_count in zip(pools, state.portions[1], strict=True):
            image.draw_ellipse(pool, "#8fcbee", (0.8, 0.98))
            scale = (portion_count / PORTIONS_PER_SOURCE) ** 0.5
            image.draw_ellipse(pool, canvas.BLUE, np.multiply((0.62, 0.8), scale))
        for bush, portion_count in zip(bushes, state.portions[0], strict=True):
            berry_positions = bush + np.array([(-0.17, 0), (0.14, -0.2), (0.14, 0.2)])
            for position in berry_positions:
                image.draw_ellipse(position, "#3f7d44", 0.56)
            for position in berry_positions[:portion_count]:
                image.draw_ellipse(position, canvas.ORANGE, 0.27)
        image.draw_agent(state.cell, canvas.INK if state.needs.max() < 1 else canvas.GREY)
        column_offsets = np.linspace(-0.42, 0.25, 20)
        body_offsets = np.stack([0.17 * np.sin(14 * column_offsets) + 0.03, column_offsets], axis=1)
        for snake in np.array(state.snakes):
            image.draw_line(snake + body_offsets, canvas.RED, 0.15)
            image.draw_agent(snake + body_offsets[-1] + (-0.05, 0.04), canvas.RED, 0.38)
        return image


def _clip_to_grid(cells: Array) -> Array:
    return jnp.clip(cells, 0, GRID_SIZE - 1)
