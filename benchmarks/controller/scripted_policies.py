"""Scripted policies, as baselines for environments and agents."""

from collections.abc import Callable

import jax

from animat.envs.jax_env import JaxEnv
from animat.envs.jax_state import EnvState, reset_env, step_or_reset_env
from animat.timestep import TimeStep

# Maps the environment's full state and a PRNG key to an action.
ScriptedPolicy = Callable[[EnvState, jax.Array], jax.Array]


def make_random_policy(env: JaxEnv) -> ScriptedPolicy:
    """Return a policy that samples uniformly from the Box action space of `env`."""
    space = env.action_space
    return lambda _, key: jax.random.uniform(key, space.shape, minval=space.low, maxval=space.high)


def run_policy(env: JaxEnv, policy: ScriptedPolicy, step_count: int, seed: int = 0) -> TimeStep:
    """Return the first `step_count` timesteps of `policy` in `env`, seeded by `seed`."""

    def run_step(env_state: EnvState, key: jax.Array) -> tuple[EnvState, TimeStep]:
        return step_or_reset_env(env, env_state, policy(env_state, key)), env_state.timestep

    @jax.jit
    def collect_timesteps(key: jax.Array) -> TimeStep:
        keys = jax.random.split(key, step_count + 1)
        return jax.lax.scan(run_step, reset_env(env, keys[0]), keys[1:])[1]

    return jax.device_get(collect_timesteps(jax.random.PRNGKey(seed)))
