"""Creating environments from ids, factories and saved descriptions."""

import os
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import gymnasium
import msgspec
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import VectorEnv

from animat.envs.vector import make_vector_view
from animat.errors import AnimatError, make_unknown_name_error

type EnvSource = (
    str | gymnasium.Env | VectorEnv | EnvFactory | Callable[..., gymnasium.Env | VectorEnv]
)
type Kwargs = Mapping[str, Any]

# The user's own environment may hold a device or a licence, so it is copied only on request.
SAFELY_COPIED_PACKAGES = ("gymnasium.", "mo_gymnasium.")


class EnvFactory(NamedTuple):
    make_env: Callable[[], gymnasium.Env]
    is_safe: bool  # whether copies may be made without the user's request


class SourceRequiredError(AnimatError):
    """Recreating an environment needs a module or a path that only the user may name."""

    def __init__(self, reason: str, *options: str) -> None:
        super().__init__(f"{reason} Pass the environment as env=.")
        self.reason, self.options = reason, options  # the command line's remedy


_factories: dict[int, EnvFactory] = {}  # by the id() of each environment that `open_env` holds


@contextmanager
def open_env(source: EnvSource, kwargs: Kwargs | None = None) -> Iterator[gymnasium.Env]:
    """Create an environment from `source` and `kwargs`, and close it. An instance is left open.

    `source` is an id, `module:Id`, a factory or an instance. A vector environment is represented
    by a view with the spaces of one copy, which only an `EnvPool` can step.
    """
    kwargs = kwargs or {}
    factory = make_factory(source, kwargs)
    try:
        env: Any = factory.make_env() if factory else source
    except (TypeError, ValueError, KeyError, AssertionError) as error:
        if not kwargs or isinstance(error, AnimatError):
            raise
        raise AnimatError(f"The environment cannot be made with {kwargs}: {error!r}") from error
    if not isinstance(env, gymnasium.Env | VectorEnv):
        raise AnimatError(
            "Expected an id, a gymnasium.Env, a vector environment, or a function that makes one; "
            f"got {env!r:.200}."
        )
    try:
        if factory:
            _factories[id(env)] = factory
        yield make_vector_view(env) if isinstance(env, VectorEnv) else env
    finally:
        if factory:
            _factories.pop(id(env), None)
            env.close()


def get_factory(env: gymnasium.Env) -> EnvFactory | None:
    """Return the factory from which `open_env` created `env`, if it did."""
    return _factories.get(id(env))


def list_registered_ids() -> list[str]:
    """Return every id that Gymnasium, MO-Gymnasium, animat or an imported module registers."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # its banner would corrupt --json
    import_module("mo_gymnasium")
    return list(gymnasium.registry)


def group_ids_by_package() -> dict[str, list[str]]:
    """Return the registered ids by package, with the built-in ones first."""
    packages: dict[str, list[str]] = {"animat": [], "mo_gymnasium": []}
    for name in sorted(list_registered_ids()):
        entry_point = gymnasium.spec(name).entry_point
        if isinstance(entry_point, str):  # Gymnasium's removed ids are functions that raise
            packages.setdefault(re.split("[.:]", entry_point)[0], []).append(name)
    return packages


def get_storable_source(
    source: EnvSource, kwargs: Kwargs | None
) -> tuple[str | None, dict[str, Any]]:
    """Return the id of `source` and the `kwargs` to save, or neither if JSON would alter those."""
    kwargs = dict(kwargs or {})
    with suppress(TypeError, ValueError):
        if msgspec.json.decode(msgspec.json.encode(kwargs)) == kwargs:
            return source if isinstance(source, str) else None, kwargs
    return None, {}


def resolve_saved_source(
    saved_id: str | None, saved_kwargs: Kwargs, source: EnvSource | None, kwargs: Kwargs
) -> tuple[EnvSource, Kwargs]:
    """Return the arguments of `open_env` for a saved agent, unless `source` or `kwargs` differ.

    Saved files may be untrusted, so no module in `saved_id` or path in `saved_kwargs` is used.
    """
    module, _, name = (saved_id or "").rpartition(":")
    if source is None:
        if name not in list_registered_ids():
            raise SourceRequiredError(
                "This agent was trained on your own environment, and animat imports only what "
                "you name.",
                *(["--import", module or "MODULE"] if saved_id else ["--env", "module:Id"]),
            )
        source = name
    is_same_id = isinstance(source, str) and source.rpartition(":")[2] == name
    if isinstance(source, gymnasium.Env | VectorEnv) or (saved_id and not is_same_id):
        return source, kwargs
    if unsafe := [k for k, x in saved_kwargs.items() if k not in kwargs and _may_be_path(x)]:
        assignments = [f"{k}={msgspec.json.encode(saved_kwargs[k]).decode()}" for k in unsafe]
        raise SourceRequiredError(
            f"The saved keywords {unsafe} may name a module or a file, and animat opens only "
            "what you name.",
            *(argument for text in assignments for argument in ("--env-kwarg", text)),
        )
    return source, {**saved_kwargs, **kwargs}


def import_user_module(name: str) -> None:
    """Import the module `name`, which may register environments."""
    try:
        import_module(name)
    except (ImportError, TypeError, ValueError) as error:
        raise AnimatError(f"Cannot import {name!r}: {error}.") from error


def _may_be_path(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_may_be_path, [*value, *value.values()] if type(value) is dict else value))
    return isinstance(value, str) and bool(re.search(r"[^\w -]", value))


def make_factory(source: Any, kwargs: Kwargs) -> EnvFactory | None:
    """Return the factory of `source` with `kwargs`, or None if `source` is an instance."""
    if isinstance(source, EnvFactory):  # it has its keywords
        return source
    if isinstance(source, gymnasium.Env | VectorEnv) and kwargs:
        raise AnimatError("An environment instance is already made, so it takes no env_kwargs.")
    if not isinstance(source, str):
        is_factory = callable(source) and not isinstance(source, gymnasium.Env | VectorEnv)
        return EnvFactory(partial(source, **kwargs), False) if is_factory else None
    module, _, name = source.rpartition(":")
    if module:
        import_user_module(module)
    if name not in gymnasium.registry and name not in (ids := list_registered_ids()):
        raise make_unknown_name_error("environment", name, ids)
    spec = gymnasium.spec(name)
    if "jax_env" in kwargs and str(spec.entry_point).startswith("animat."):
        raise AnimatError(f"'jax_env' is no option of {name}: the id chooses the environment.")
    is_safe = str(spec.entry_point).startswith(SAFELY_COPIED_PACKAGES)
    return EnvFactory(
        partial(_make_from_spec, spec, kwargs), is_safe and not kwargs.get("render_mode")
    )


def _make_from_spec(spec: EnvSpec, kwargs: Kwargs) -> gymnasium.Env:
    """A worker process may lack the registration, so the factory holds the whole `spec`."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*precision lowered by casting")
            # Gymnasium's checker requires scalar rewards.
            return gymnasium.make(spec, **{"disable_env_checker": True, **kwargs})
    except (gymnasium.error.DependencyNotInstalled, ImportError) as error:
        raise AnimatError(f"{spec.id} needs a package that is not installed: {error}") from error
