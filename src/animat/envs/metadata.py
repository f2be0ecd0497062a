"""What an environment declares: its rewards and its time limit."""

from numbers import Integral
from typing import TYPE_CHECKING, Any

import gymnasium

from animat.envs.mo_names import get_mo_gymnasium_names
from animat.errors import AnimatError

if TYPE_CHECKING:
    from animat.envs.jax_env import JaxEnv

# The step at which an episode is cut if neither the settings nor the environment give one.
DEFAULT_HORIZON = 1000
STEP_LIMIT_ATTRIBUTES = ("max_steps", "max_episode_steps")


def get_reward_space(env: gymnasium.Env) -> Any:
    """Return the `reward_space` of `env`, or None."""
    return _get_reward_attribute(env, "reward_space")


def get_reward_names(env: gymnasium.Env) -> tuple[str, ...]:
    """Return a name for each component of `env`'s reward."""
    space = get_reward_space(env)
    size = None if space is None else gymnasium.spaces.flatdim(space)
    if (declared := _get_reward_attribute(env, "reward_names")) is not None:
        names = tuple(map(str, declared))
        if len(set(names)) != len(names) or size not in (None, len(names)):
            raise AnimatError(
                f"reward_names needs a different name for each reward component; got {names}"
                + (f" for a reward_space of {size}." if size else ".")
            )
        return names
    if known := get_mo_gymnasium_names(env.unwrapped, size):
        return known
    return ("reward",) if size in (None, 1) else tuple(f"reward{i}" for i in range(size or 0))


def has_reward_names(env: gymnasium.Env) -> bool:
    """Whether the rewards of `env` have names other than the default ones."""
    return get_reward_names(env)[0] not in ("reward", "reward0")


def get_time_limit(env: gymnasium.Env) -> int | None:
    """Return the limit of a `TimeLimit` wrapper in `env`, or of a built-in environment."""
    wrappers = [x for x in get_layers(env) if isinstance(x, gymnasium.wrappers.TimeLimit)]
    if not wrappers and hasattr(env.unwrapped, "jax_env"):
        return env.unwrapped.jax_env.max_episode_steps or DEFAULT_HORIZON
    return min((wrapper._max_episode_steps for wrapper in wrappers), default=None)


def get_horizon(env: gymnasium.Env, setting: int | None, longest_episode: int = 0) -> int:
    """Return the step at which an episode of `env` that has not ended is cut.

    Without a `setting` or a time limit, DEFAULT_HORIZON doubles until it covers `longest_episode`
    and any limit that the environment keeps in an attribute.
    """
    if horizon := setting or get_time_limit(env):
        return horizon
    declared = [getattr(env.unwrapped, name, None) for name in STEP_LIMIT_ATTRIBUTES]
    longest = max([longest_episode, *(int(x) for x in declared if isinstance(x, Integral))])
    return DEFAULT_HORIZON << (max(longest - 1, 0) // DEFAULT_HORIZON).bit_length()


def get_jax_env(env: gymnasium.Env) -> JaxEnv | None:
    """Return the `JaxEnv` that `env` adapts, unless a wrapper or subclass may change its steps."""
    *wrappers, core = get_layers(env)
    is_bare = all(type(wrapper) is gymnasium.wrappers.OrderEnforcing for wrapper in wrappers)
    is_adapter = type(core).__module__ == "animat.envs.adapter"  # importing it would import JAX
    return getattr(core, "jax_env", None) if is_bare and is_adapter else None


def get_layers(env: gymnasium.Env) -> list[gymnasium.Env]:
    """Return the wrappers of `env` from the outermost, and then the environment itself."""
    return [env, *get_layers(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def _get_reward_attribute(env: gymnasium.Env, name: str) -> Any:
    """Return the attribute `name` of the outermost layer that has it."""
    for layer in get_layers(env):
        # MO-Gymnasium's wrapper sums the vector, but keeps its declarations.
        if type(layer).__name__ == "LinearReward":
            break
        if hasattr(layer, name):
            return getattr(layer, name)
    return None
