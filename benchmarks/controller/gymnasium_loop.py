"""Training of the controller in a Gymnasium environment, from a Python loop."""

from functools import partial

import gymnasium
import jax
import numpy as np

from animat.controller import Settings, init, jit_one, make_design, tick
from animat.spaces import Codec
from animat.timestep import TimeStep


def collect_episode_returns(
    env: gymnasium.Env, settings: Settings, step_count: int, seed: int
) -> np.ndarray:
    """Train in `env` with `settings` and `seed` for `step_count` steps; return episode returns.

    The returns include exploration noise. The last episode is omitted, as it may be incomplete.
    """
    observations, actions = Codec.of(env.observation_space), Codec.of(env.action_space)
    design = make_design(settings, observations, actions, ["reward"])
    agent_step = jit_one(design, partial(tick, design))
    state = jax.jit(partial(init, design))(jax.random.PRNGKey(seed))

    def make_timestep(observation, action, reward, first=False, last=False, terminal=False):
        values = map(np.float32, (observations.encode(observation), action, [reward]))
        flags = map(np.bool_, (first, last, terminal))
        return TimeStep(*values, np.ones(actions.choices, bool), *flags)

    returns, done = [], True
    env.reset(seed=seed)
    for _ in range(step_count):
        if done:
            timestep = make_timestep(env.reset()[0], np.zeros(actions.size), 0, first=True)
            state, action = agent_step(state, timestep)
            returns.append(0.0)
        action = np.asarray(action)
        observation, reward, terminated, truncated, _ = env.step(actions.decode(action))
        done = terminated or truncated
        returns[-1] += reward
        timestep = make_timestep(observation, action, reward, last=done, terminal=terminated)
        state, action = agent_step(state, timestep)
    return np.array(returns[:-1])
