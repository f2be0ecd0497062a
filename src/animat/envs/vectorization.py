"""Choosing the pool of copies for an environment."""

from collections.abc import Iterator
from contextlib import contextmanager

import gymnasium

from animat.envs import environments, metadata
from animat.envs.pool import EnvPool, JaxPool
from animat.envs.vector import VectorPool, VectorView
from animat.envs.workers import WorkerPool
from animat.errors import AnimatError
from animat.options import validate_options
from animat.settings import MAX_ENVS

# The copies that evaluation uses if training uses one, where copying is known to be safe.
DEFAULT_EVALUATION_ENVS = 16


@contextmanager
def open_pool(
    source: environments.EnvSource,
    kwargs: environments.Kwargs | None = None,
    num_envs: int | None = None,
    vectorization: str = "sync",
) -> Iterator[EnvPool]:
    """Open `num_envs` copies of `source` with `kwargs`, and step them by `vectorization`."""
    options = validate_options(num_envs=num_envs, vectorization=vectorization)
    num_envs = options.num_envs
    with (
        environments.open_env(source, kwargs) as env,
        _make_pool(env, num_envs, vectorization) as pool,
    ):
        yield pool


def _make_pool(env: gymnasium.Env, num_envs: int | None, vectorization: str) -> EnvPool:
    factory, count = environments.get_factory(env), num_envs or 1
    safe_capacity = count if count > 1 else DEFAULT_EVALUATION_ENVS
    if isinstance(view := env.unwrapped, VectorView):
        size = view.vector_env.num_envs
        if num_envs not in (None, size) or vectorization != "sync" or size > MAX_ENVS:
            raise AnimatError(
                f"This vector environment has {size:,} copies, and runs them itself. Leave out "
                f"num_envs and vectorization, and give it at most {MAX_ENVS:,}."
            )
        return VectorPool(env, view.vector_env)
    if vectorization == "sync" and (jax_env := metadata.get_jax_env(env)):
        return JaxPool(env, jax_env, count, safe_capacity)
    if factory is None:
        if vectorization == "sync" and count == 1:
            return EnvPool(env)
        raise AnimatError(
            f"num_envs={count} with vectorization={vectorization!r} needs copies, and an "
            "environment instance cannot be copied. Pass its id, its class, a function that makes "
            "it, or a vector environment."
        )
    if vectorization == "async":
        return WorkerPool(env, count, factory.make_env)
    capacity = safe_capacity if factory.is_safe else count
    return EnvPool(env, count, capacity, factory.make_env)
