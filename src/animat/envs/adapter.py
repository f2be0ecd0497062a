"""The Gymnasium interface of a JaxEnv."""

from dataclasses import fields
from typing import Any

import gymnasium
import jax
import numpy as np
from gymnasium.envs.registration import load_env_creator

from animat.compiling import compile_function
from animat.envs.jax_env import JaxEnv
from animat.errors import make_unknown_name_error


def make_env(jax_env: str, render_mode: str | None = None, **options: Any) -> JaxEnvAdapter:
    """Construct the class at `jax_env` ("module:Class") with `options`, and adapt it.

    `render_mode` is None or "rgb_array".
    """
    env_class: Any = load_env_creator(jax_env)
    option_names = [field.name for field in fields(env_class)]
    for name in options.keys() - option_names:
        raise make_unknown_name_error("option", name, [*option_names, "render_mode"])
    return JaxEnvAdapter(env_class(**options), render_mode)


class JaxEnvAdapter(gymnasium.Env):
    """Runs `jax_env` with one compiled call per step. `render_mode` is None or "rgb_array"."""

    def __init__(self, jax_env: JaxEnv, render_mode: str | None = None) -> None:
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": 10}
        if render_mode not in (None, "rgb_array"):
            raise make_unknown_name_error(
                "render mode", str(render_mode), self.metadata["render_modes"]
            )
        self.jax_env, self.render_mode = jax_env, render_mode
        self.observation_space = jax_env.observation_space
        self.action_space = jax_env.action_space
        self.reward_space = jax_env.reward_space
        self.reward_names = jax_env.reward_names
        self.reward_dim = len(jax_env.reward_names)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        """Start an episode, after reseeding if `seed` is given. `options` is ignored."""
        super().reset(seed=seed)
        self._step_count = 0
        reset = compile_function(_reset_and_observe, self.jax_env)
        self._state, observation = reset(self._sample_seed())
        return np.array(observation, self.observation_space.dtype), {}

    def step(self, action: Any) -> tuple[np.ndarray, Any, bool, bool, dict]:
        """Apply `action`. The reward is a vector in the order of `reward_names`."""
        action = np.asarray(action, self.action_space.dtype)
        step = compile_function(_step_and_observe, self.jax_env)
        self._state, observation, reward, terminated = step(
            self._state, action, self._sample_seed()
        )
        self._step_count += 1
        observation = np.array(observation, self.observation_space.dtype)
        truncated = self._step_count == self.jax_env.max_episode_steps
        return observation, np.array(reward), bool(terminated), truncated, {}

    def render(self) -> Any:
        """Return an RGB array of the current state, or None without a `render_mode`."""
        if not self.render_mode:
            return None
        return self.jax_env.render_state(jax.device_get(self._state)).to_array()

    def _sample_seed(self) -> np.uint32:
        return self.np_random.integers(2**32, dtype=np.uint32)


def _reset_and_observe(env: JaxEnv, seed: jax.Array) -> tuple[Any, jax.Array]:
    state = env.reset(jax.random.key(seed))
    return state, env.observe(state)


def _step_and_observe(
    env: JaxEnv, state: Any, action: jax.Array, seed: jax.Array
) -> tuple[Any, ...]:
    state, reward, terminated = env.step(state, action, jax.random.key(seed))
    return state, env.observe(state), reward, terminated
