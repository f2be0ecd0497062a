"""The flip-flop: a continuing memory task with unbounded time lags."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from animat.envs.jax_env import JaxEnv

A, B, C = EVENTS = range(3)


class FlipFlopState(NamedTuple):
    event: Int[Array, ""]
    armed: Bool[Array, ""]  # whether an A precedes this event with no B in between


@dataclass(frozen=True)
class FlipFlop(JaxEnv):
    """Events A, B and C are uniformly random. The target is 1 at the first B after an A, else 0.

    The reward is -|action - target|.
    """

    reward_names = ("accuracy",)

    @property
    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (len(EVENTS),), np.int32)

    @property
    def action_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (1,))

    @property
    def reward_space(self) -> spaces.Box:
        return spaces.Box(-1, 0, (1,))

    def reset(self, key: PRNGKeyArray) -> FlipFlopState:
        return FlipFlopState(_sample_event(key), jnp.zeros((), bool))

    def observe(self, state: FlipFlopState) -> Array:
        return jax.nn.one_hot(state.event, len(EVENTS), dtype=jnp.int32)

    def step(
        self, state: FlipFlopState, action: Array, key: PRNGKeyArray
    ) -> tuple[FlipFlopState, Float[Array, "1"], Bool[Array, ""]]:
        target = state.armed & (state.event == B)
        armed = (state.event == A) | (state.armed & (state.event == C))
        reward = -jnp.abs(jnp.clip(action, 0, 1) - target)
        return FlipFlopState(_sample_event(key), armed), reward, jnp.zeros((), bool)


def _sample_event(key: PRNGKeyArray) -> Int[Array, ""]:
    # `randint` hashes three times as much, which costs about as much as a small agent's step.
    return (jax.random.bits(key, dtype=jnp.uint32) % len(EVENTS)).astype(jnp.int32)
