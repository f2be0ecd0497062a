"""A `JaxEnv` as a source of time steps inside compiled code."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, UInt32

from animat.envs.jax_env import JaxEnv
from animat.spaces import Codec
from animat.timestep import TimeStep


class EnvState(NamedTuple):
    state: Any  # the environment's own
    timestep: TimeStep  # for which no action has been selected yet
    step_count: Int[Array, ""]  # in this episode
    key: UInt32[Array, "2"]


def reset_env(env: JaxEnv, key: UInt32[Array, "2"]) -> EnvState:
    """Start an episode of `env` from the raw Threefry `key`."""
    key, reset_key = jax.random.split(key)
    state, actions = env.reset(reset_key), Codec.of(env.action_space)
    timestep = TimeStep(
        observation=_flatten_array(env.observe(state)),
        action=jnp.zeros(actions.size, jnp.float32),
        reward=jnp.zeros(len(env.reward_names), jnp.float32),
        allowed=jnp.ones(actions.choices, bool),
        first=jnp.ones((), bool),
        last=jnp.zeros((), bool),
        terminal=jnp.zeros((), bool),
    )
    return EnvState(state, timestep, jnp.zeros((), jnp.int32), key)


def step_env(env: JaxEnv, env_state: EnvState, action: Float[Array, "action"]) -> EnvState:
    """Take the flattened `action` in `env` at `env_state`."""
    key, step_key = jax.random.split(env_state.key)
    space, step_count = env.action_space, env_state.step_count + 1
    native = action.reshape(space.shape).astype(jax.dtypes.canonicalize_dtype(space.dtype))
    state, reward, terminated = env.step(env_state.state, native, step_key)
    timestep = env_state.timestep._replace(
        observation=_flatten_array(env.observe(state)),
        action=_flatten_array(action),
        reward=_flatten_array(reward),
        first=jnp.zeros((), bool),
        last=terminated | (step_count == env.max_episode_steps if env.max_episode_steps else False),
        terminal=terminated,
    )
    return EnvState(state, timestep, step_count, key)


def step_or_reset_env(env: JaxEnv, env_state: EnvState, action: Array) -> EnvState:
    """Take `action` in `env`, or start a new episode if `env_state` is at the end of one."""
    return jax.lax.cond(
        env_state.timestep.last,
        lambda: reset_env(env, env_state.key),
        lambda: step_env(env, env_state, action),
    )


def _flatten_array(array: Array) -> Array:
    return array.ravel().astype(jnp.float32)
