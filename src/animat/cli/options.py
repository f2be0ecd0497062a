"""The Typer application, and the arguments and options that several subcommands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer(
    help="Multi-objective reinforcement learning: train once, then select the trade-off.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def make_repeatable_option(flag: str, metavar: str, help_text: str) -> Any:
    """Return a Typer option named `flag`, with `metavar` and `help_text` for its help entry."""
    return typer.Option(flag, metavar=metavar, help=f"{help_text} May be repeated.")


RunArgument = Annotated[
    Path, typer.Argument(metavar="DIR", help="A run directory or a saved agent.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
SeedOption = Annotated[int, typer.Option("--seed", metavar="S", help="The random seed.")]
ReferenceOption = Annotated[
    str | None,
    typer.Option("--reference", metavar="X,Y,...", help="The hypervolume's reference point."),
]
EnvOption = Annotated[
    str | None,
    typer.Option("--env", metavar="ID", help="The environment; by default the training one."),
]
ImportOption = Annotated[
    str | None,
    typer.Option("--import", metavar="MODULE", help="A module that registers the environment."),
]
EnvKwargsOption = Annotated[
    list[str] | None,
    make_repeatable_option("--env-kwarg", "KEY=VALUE", "A keyword argument for the environment."),
]
