"""The options that `train` and `sweep` share, and the config that they specify."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from animat.cli.env_loading import get_module_name, import_env_module
from animat.cli.options import make_repeatable_option
from animat.cli.parsing import parse_assignments, parse_reference_point

if TYPE_CHECKING:
    from animat.training.config import Config


class AgentType(StrEnum):
    ANIMAT = "animat"
    CONTROLLER = "controller"


class Vectorization(StrEnum):
    SYNC = "sync"
    ASYNC = "async"


# Each option defaults to None, so that only options that were passed override a TOML file.
SourceArgument = Annotated[
    str,
    typer.Argument(
        metavar="ENV|FILE.toml", help="An id, module:Id for a custom environment, or a config file."
    ),
]
StepsOption = Annotated[
    float | None,
    typer.Option("--steps", metavar="N", help="The number of training steps; by default 20,000."),
]
NumEnvsOption = Annotated[
    int | None,
    typer.Option(
        "--num-envs",
        metavar="N",
        help="The number of environment copies that step together; by default 1.",
    ),
]
VectorizationOption = Annotated[
    Vectorization | None,
    typer.Option(
        "--vectorization",
        help="Step the copies in the training process (sync) or in worker processes (async).",
    ),
]
OverridesOption = Annotated[
    list[str] | None, make_repeatable_option("--set", "KEY=VALUE", "A setting, or any config key.")
]
AgentTypeOption = Annotated[
    AgentType | None,
    typer.Option("--agent", help="The multi-motive agent, or the 1991 controller."),
]


def build_config(
    source: str,
    overrides: list[str] | None,
    env_kwargs: list[str] | None,
    reference: str | None,
    **config_values: Any,
) -> Config:
    """Return the config for `source`, an id or a TOML file, and import its environment's module.

    `overrides`, `env_kwargs` and `reference` are the values of --set, --env-kwarg and --reference.
    `config_values` are by config key. They take precedence over `overrides` unless they are None.
    """
    from animat.training.config import load_config

    changes = parse_assignments("--set", overrides)
    for key, value in parse_assignments("--env-kwarg", env_kwargs).items():
        changes[f"env_kwargs.{key}"] = value
    for key, value in (config_values | {"reference": parse_reference_point(reference)}).items():
        if value is not None:
            changes[key] = value.value if isinstance(value, StrEnum) else value
    config = load_config(source, changes)
    import_env_module(get_module_name(config.env))
    return config
