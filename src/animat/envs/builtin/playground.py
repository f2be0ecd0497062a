"""A curiosity task with a noisy region, a constant region and a learnable region."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from gymnasium import spaces
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from animat.envs.jax_env import JaxEnv

STEP_SIZE = 0.25  # the displacement for an action of 1
BORDER = 0.6  # the constant region is |position| <= BORDER
NOISY, CONSTANT, LEARNABLE = range(3)


class PlaygroundState(NamedTuple):
    position: Float[Array, ""]
    signal: Float[Array, ""]
    steps_to_change: Int[Array, ""]  # saturates at 0 to avoid overflow


def region(position: Float[Array, "*batch"]) -> Int[Array, "*batch"]:
    """Return the region that contains `position`: NOISY, CONSTANT or LEARNABLE."""
    return jnp.where(position < -BORDER, NOISY, jnp.where(position > BORDER, LEARNABLE, CONSTANT))


@dataclass(frozen=True)
class Playground(JaxEnv):
    """A continuing task on the interval [-1, 1]. The observation is the position and a signal.

    The position determines the next signal: randomly -1 or 1 in the left fifth, 0 in the middle,
    and sin(3 signal + 2 position) in the right fifth. The only reward is -action^2.
    """

    change_at: int | None = None  # the step after which the learnable signal is negated

    reward_names = ("effort",)

    @property
    def observation_space(self) -> spaces.Box:
        return spaces.Box(-1, 1, (2,))

    @property
    def action_space(self) -> spaces.Box:
        return spaces.Box(-1, 1, (1,))

    @property
    def reward_space(self) -> spaces.Box:
        return spaces.Box(-1, 0, (1,))

    def reset(self, key: PRNGKeyArray) -> PlaygroundState:
        zero = jnp.zeros((), jnp.float32)
        return PlaygroundState(zero, zero, jnp.array(self.change_at or 0, jnp.int32))

    def observe(self, state: PlaygroundState) -> Array:
        return jnp.stack([state.position, state.signal])

    def step(
        self, state: PlaygroundState, action: Array, key: PRNGKeyArray
    ) -> tuple[PlaygroundState, Float[Array, "1"], Bool[Array, ""]]:
        action = jnp.clip(action, -1, 1)
        has_changed = (self.change_at is not None) & (state.steps_to_change == 0)
        sign = jnp.where(has_changed, -1, 1)
        learnable_signal = sign * jnp.sin(3 * state.signal + 2 * state.position)
        random_signal = jax.random.rademacher(key, dtype=jnp.float32)
        state = PlaygroundState(
            position=jnp.clip(state.position + STEP_SIZE * action[0], -1, 1),
            signal=jnp.stack([random_signal, 0, learnable_signal])[region(state.position)],
            steps_to_change=jnp.maximum(state.steps_to_change - 1, 0),
        )
        return state, -(action**2), jnp.zeros((), bool)
