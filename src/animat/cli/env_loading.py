"""Importing the user's environment modules, and opening the environment of a saved agent."""

import shlex
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import gymnasium

from animat.cli.parsing import parse_assignments
from animat.envs import environments
from animat.errors import AnimatError
from animat.serialization import checkpoint
from animat.text import escape_text


def get_module_name(env_id: str) -> str:
    """Return the module of an `env_id` of the form `module:Id`, or "" if it has none."""
    return env_id.rpartition(":")[0]


def import_env_module(module_name: str) -> None:
    """Import `module_name`, unless it is empty, with the working directory added to `sys.path`."""
    if module_name:
        sys.path.append(str(Path.cwd()))
        environments.import_user_module(module_name)


def open_saved_env(
    run_directory: Path,
    env_id: str | None,
    module_name: str | None,
    env_kwargs: list[str] | None,
    **extra_kwargs: Any,
) -> AbstractContextManager[gymnasium.Env]:
    """Open the environment of the agent saved in `run_directory`.

    `env_id`, `module_name` and `env_kwargs` are the values of --env, --import and --env-kwarg.
    `extra_kwargs` are also passed to the environment, and take precedence over `env_kwargs`.
    """
    description = checkpoint.read_description(run_directory)
    import_env_module(module_name or get_module_name(env_id or ""))
    overrides = parse_assignments("--env-kwarg", env_kwargs) | extra_kwargs
    try:
        source, kwargs = environments.resolve_saved_source(
            description.env_id, description.env_kwargs, env_id, overrides
        )
        return environments.open_env(source, kwargs)
    except environments.SourceRequiredError as error:
        command = shlex.join(["animat", *sys.argv[1:], *error.options])
        raise AnimatError(f"{error.reason} Run: {escape_text(command)}") from None
