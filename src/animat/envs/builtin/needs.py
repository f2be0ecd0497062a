"""Many needs, after Dulberg et al. (2023): a continuing homeostatic regulation task."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from animat.envs import canvas
from animat.envs.jax_env import MOVES, JaxEnv, validate_option

GRID_SIZE = 8
COORDINATES = np.linspace(-3, 3, GRID_SIZE, dtype=np.float32)
RADIUS = 3.5  # of the circle on which the patches are centred
INITIAL_LEVEL = 0.5
SET_POINT = 5.0
LEVEL_DECAY = 0.01  # per step
ROTATION_INTERVAL = 50  # in steps


class ManyNeedsState(NamedTuple):
    cell: Int[Array, "2"]
    levels: Float[Array, "needs"]
    maps: Float[Array, "needs 8 8"]  # each resource's density
    meals: Float[Array, "needs 8 8"]  # `maps` where above its 95th percentile, and 0 elsewhere
    steps_to_turn: Int[Array, ""]  # until the next rotation


@dataclass(frozen=True)
class ManyNeeds(JaxEnv):
    """Each need has a Gaussian patch on a circle, which is rotated randomly every 50 steps.

    The observation is the levels, followed by a 3x3 window of each need's map. Each reward is the
    decrease in |level - SET_POINT|, so an excess is penalised like a deficit.
    """

    needs: int = 4

    def __post_init__(self) -> None:
        validate_option("needs", self.needs, 4, 8)

    @property
    def reward_names(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(f"need{i}" for i in range(self.needs))

    @property
    def observation_space(self) -> spaces.Box:
        low, high = np.repeat([(-np.inf, 0), (np.inf, 1)], [self.needs, 9 * self.needs], axis=1)
        return spaces.Box(low.astype(np.float32), high.astype(np.float32))

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(len(MOVES))

    @property
    def reward_space(self) -> spaces.Box:
        return spaces.Box(-1, 1, (self.needs,))

    def compute_resource_maps(self, angle: Float[Array, ""]) -> tuple[Array, Array]:
        """Return the density and intake maps, with the first patch at `angle` radians."""
        angles = angle + 2 * np.pi * jnp.arange(self.needs) / self.needs
        centres = RADIUS * jnp.stack([jnp.sin(angles), jnp.cos(angles)])
        rows, columns = jnp.exp(-((COORDINATES[None, None] - centres[..., None]) ** 2) / 2)
        maps = rows[:, :, None] * columns[:, None, :]
        maps /= maps.sum((1, 2), keepdims=True)
        return maps, maps * (maps > jnp.percentile(maps, 95, (1, 2), keepdims=True))

    def reset(self, key: PRNGKeyArray) -> ManyNeedsState:
        levels = jnp.full(self.needs, INITIAL_LEVEL, jnp.float32)
        cell = jnp.full(2, GRID_SIZE // 2, jnp.int32)
        steps_to_rotation = jnp.array(ROTATION_INTERVAL, jnp.int32)
        return ManyNeedsState(cell, levels, *self._sample_resource_maps(key), steps_to_rotation)

    def observe(self, state: ManyNeedsState) -> Array:
        padded = jnp.pad(state.maps, ((0, 0), (1, 1), (1, 1)))
        window = jax.lax.dynamic_slice(padded, (0, *state.cell), (self.needs, 3, 3))
        return jnp.append(state.levels, window)

    def step(
        self, state: ManyNeedsState, action: Array, key: PRNGKeyArray
    ) -> tuple[ManyNeedsState, Float[Array, "needs"], Bool[Array, ""]]:
        cell = jnp.clip(state.cell + jnp.asarray(MOVES)[action], 0, GRID_SIZE - 1)
        levels = state.levels + (state.meals[:, cell[0], cell[1]] - LEVEL_DECAY)
        reward = jnp.abs(state.levels - SET_POINT) - jnp.abs(levels - SET_POINT)
        rotates = state.steps_to_turn == 1
        maps, intake_maps = jax.lax.cond(
            rotates, lambda: self._sample_resource_maps(key), lambda: (state.maps, state.meals)
        )
        steps_to_rotation = jnp.where(rotates, ROTATION_INTERVAL, state.steps_to_turn - 1)
        state = ManyNeedsState(cell, levels, maps, intake_maps, steps_to_rotation)
        return state, reward, jnp.zeros((), bool)

    def render_state(self, state: ManyNeedsState) -> canvas.Canvas:
        image = canvas.Canvas(GRID_SIZE, GRID_SIZE)
        image.draw_grid()
        for need, *cell in np.argwhere(state.meals):
            fraction = float(state.meals[need, *cell] / state.meals[need].max())
            image.draw_ellipse(cell, canvas.COLOURS[need], 0.9 * fraction**0.5)
        image.draw_agent(state.cell, size=0.6)
        return image

    def _sample_resource_maps(self, key: PRNGKeyArray) -> tuple[Array, Array]:
        return self.compute_resource_maps(jax.random.uniform(key, (), jnp.float32, 0, 2 * np.pi))
