"""Gymnasium's cart pole, with a continuous force and three objectives."""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from animat.envs import canvas
from animat.envs.jax_env import JaxEnv

GRAVITY = 9.8
POLE_MASS = 0.1
TOTAL_MASS = 1.1
HALF_LENGTH = 0.5
MAX_FORCE = 10.0
SECONDS_PER_STEP = 0.02
# An episode terminates when |position| or |angle| exceeds its threshold.
THRESHOLDS = np.array([2.4, math.radians(12)], np.float32)


@dataclass(frozen=True)
class CartPole(JaxEnv):
    """Keep the pole upright and the cart centred, with minimal force. The action is in newtons.

    The state is (position, velocity, angle, angular velocity). `upright` and `centred` decrease
    linearly from 1 to 0 at the termination thresholds; `effort` is -(force / 10 N)^2.
    """

    velocities: bool = True  # whether the observation includes the two velocities

    reward_names = ("upright", "centred", "effort")
    max_episode_steps = 1000

    @property
    def observation_space(self) -> spaces.Box:
        high = np.array([2 * THRESHOLDS[0], np.inf, 2 * THRESHOLDS[1], np.inf], np.float32)
        high = high[self._observed_slice]
        return spaces.Box(-high, high)

    @property
    def action_space(self) -> spaces.Box:
        return spaces.Box(-MAX_FORCE, MAX_FORCE, (1,))

    @property
    def reward_space(self) -> spaces.Box:
        return spaces.Box(np.array([0, 0, -1], np.float32), np.array([1, 1, 0], np.float32))

    @property
    def _observed_slice(self) -> slice:
        return slice(None, None, 1 if self.velocities else 2)

    def reset(self, key: PRNGKeyArray) -> Float[Array, "4"]:
        return jax.random.uniform(key, (4,), jnp.float32, -0.05, 0.05)

    def observe(self, state: Float[Array, "4"]) -> Array:
        return state[self._observed_slice]

    def step(
        self, state: Float[Array, "4"], action: Array, key: PRNGKeyArray
    ) -> tuple[Float[Array, "4"], Float[Array, "3"], Bool[Array, ""]]:
        _, velocity, angle, angular_velocity = state
        force = jnp.clip(action[0], -MAX_FORCE, MAX_FORCE)
        sine, cosine = jnp.sin(angle), jnp.cos(angle)
        force_per_mass = (force + POLE_MASS * HALF_LENGTH * angular_velocity**2 * sine) / TOTAL_MASS
        effective_length = HALF_LENGTH * (4 / 3 - POLE_MASS * cosine**2 / TOTAL_MASS)
        angular_acceleration = (GRAVITY * sine - cosine * force_per_mass) / effective_length
        pole_reaction = POLE_MASS * HALF_LENGTH * angular_acceleration * cosine / TOTAL_MASS
        acceleration = force_per_mass - pole_reaction
        derivative = jnp.stack([velocity, acceleration, angular_velocity, angular_acceleration])
        state = state + SECONDS_PER_STEP * derivative
        margins = 1 - jnp.abs(state[::2]) / THRESHOLDS
        centred, upright = jnp.maximum(margins, 0)
        reward = jnp.stack([upright, centred, -((force / MAX_FORCE) ** 2)])
        return state, reward, (margins < 0).any()

    def render_state(self, state: Float[Array, "4"]) -> canvas.Canvas:
        image = canvas.Canvas(3, 6)
        cart = np.array([2, 2.5 + state[0]])
        pole = 2 * HALF_LENGTH * np.array([-np.cos(state[2]), np.sin(state[2])])
        image.draw_rectangle((2.18, 2.5), canvas.GREY, (0.05, 2 * THRESHOLDS[0]))
        image.draw_line([cart, cart + pole], canvas.ORANGE)
        image.draw_rectangle(cart, canvas.INK, (0.3, 0.6))
        return image


@dataclass(frozen=True)
class CartPoleWithoutVelocities(CartPole):
    """Partially observable: the observation is only the position and the angle."""

    velocities: bool = False
