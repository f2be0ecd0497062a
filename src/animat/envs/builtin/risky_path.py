"""A risk-sensitive task in which small failure probabilities accumulate over an episode."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from animat.envs import canvas
from animat.envs.jax_env import JaxEnv, validate_option

SAFE_ACTION, RISKY_ACTION = range(2)
SAFE_REWARD, RISKY_REWARD, LOSS = 1.0, 2.0, -10.0


class RiskyPathState(NamedTuple):
    stage: Int[Array, ""]
    fell: Bool[Array, ""]  # whether the last action failed


@dataclass(frozen=True)
class RiskyPath(JaxEnv):
    """At each stage, action 0 gives reward 1 and action 1 gives reward 2.

    With probability `risk`, action 1 instead gives -10 and terminates the episode. The observation
    is the number of completed stages.
    """

    stages: int = 6
    risk: float = 0.04  # the failure probability of RISKY_ACTION

    reward_names = ("reward",)

    def __post_init__(self) -> None:
        validate_option("stages", self.stages, 1, 100)
        validate_option("risk", self.risk, 0.0, 1.0)

    @property
    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, self.stages, (1,), np.int32)

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(2)

    @property
    def reward_space(self) -> spaces.Box:
        return spaces.Box(LOSS, RISKY_REWARD, (1,))

    def reset(self, key: PRNGKeyArray) -> RiskyPathState:
        return RiskyPathState(jnp.zeros((), jnp.int32), jnp.zeros((), bool))

    def observe(self, state: RiskyPathState) -> Array:
        return state.stage[None]

    def step(
        self, state: RiskyPathState, action: Array, key: PRNGKeyArray
    ) -> tuple[RiskyPathState, Float[Array, "1"], Bool[Array, ""]]:
        failed = (action == RISKY_ACTION) & (jax.random.uniform(key, (), jnp.float32) < self.risk)
        success_reward = jnp.array([SAFE_REWARD, RISKY_REWARD], jnp.float32)[action]
        reward = jnp.where(failed, LOSS, success_reward)
        stage = state.stage + 1
        return RiskyPathState(stage, failed), reward[None], failed | (stage == self.stages)

    def render_state(self, state: RiskyPathState) -> canvas.Canvas:
        image = canvas.Canvas(3, self.stages + 1)
        for stage in range(self.stages + 1):
            image.draw_rectangle((1, stage), canvas.GREY, (0.25, 0.8))
        image.draw_agent((2 if state.fell else 0.55, state.stage), size=0.65)
        return image
