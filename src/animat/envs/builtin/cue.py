"""A delayed-recall task: one cue, a sequence of distractors, and a query."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from gymnasium import spaces
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from animat.envs.jax_env import JaxEnv


class CueState(NamedTuple):
    cue: Float[Array, ""]  # the first signal of the episode
    signal: Float[Array, ""]
    age: Int[Array, ""]  # steps since the reset


@dataclass(frozen=True)
class Cue(JaxEnv):
    """The observation is a random signal of -1 or 1, and flags for the first and last steps.

    The last action gives reward 1 if it matches the first signal (action 0 for -1), and else -1.
    """

    distractors: int = 30

    reward_names = ("right",)

    @property
    def observation_space(self) -> spaces.Box:
        return spaces.Box(-1, 1, (3,))

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(2)

    @property
    def reward_space(self) -> spaces.Box:
        return spaces.Box(-1, 1, (1,))

    def reset(self, key: PRNGKeyArray) -> CueState:
        cue = jax.random.rademacher(key, dtype=jnp.float32)
        return CueState(cue, cue, jnp.zeros((), jnp.int32))

    def observe(self, state: CueState) -> Array:
        return jnp.stack([state.signal, state.age == 0, state.age > self.distractors])

    def step(
        self, state: CueState, action: Array, key: PRNGKeyArray
    ) -> tuple[CueState, Float[Array, "1"], Bool[Array, ""]]:
        is_query = state.age > self.distractors
        distractor = jax.random.rademacher(key, dtype=jnp.float32)
        reward = is_query * state.cue * (2 * action - 1)
        return CueState(state.cue, distractor, state.age + 1), reward[None], is_query
