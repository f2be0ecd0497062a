"""The subcommands `list` and `check`, which inspect environments."""

import sys
from contextlib import redirect_stdout
from typing import Annotated

import msgspec
import typer

from animat import checking
from animat.checking.findings import Report
from animat.cli.env_loading import get_module_name, import_env_module
from animat.cli.options import EnvKwargsOption, JsonOption, app
from animat.cli.output import format_env_ids
from animat.cli.parsing import parse_assignments
from animat.envs import environments
from animat.text import escape_text


@app.command("list", help="List the ids of the registered environments.")
def list_environments(as_json: JsonOption = False) -> None:
    """Print the registered ids by package. `as_json` selects JSON output."""
    ids_by_package = environments.group_ids_by_package()
    typer.echo(msgspec.json.encode(ids_by_package) if as_json else format_env_ids(ids_by_package))


@app.command(
    "check",
    help="Diagnose an environment, and suggest fixes.\n\n"
    "The exit status is 1 if a fault would stop training.",
)
def check_environment(
    env: Annotated[str, typer.Argument(help="A Gymnasium id, or module:Id for a custom one.")],
    env_kwargs: EnvKwargsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check the environment with id `env` and `env_kwargs`. `as_json` selects JSON output."""
    with redirect_stdout(sys.stderr):  # keeps the environment's debug output out of the result
        import_env_module(get_module_name(env))
        report = checking.check(env, parse_assignments("--env-kwarg", env_kwargs))
    fields = {"trains": report.trains} | msgspec.to_builtins(report)
    typer.echo(msgspec.json.encode(fields) if as_json else _format_check_report(report))
    raise typer.Exit(0 if report.trains else 1)


def _format_recommendation(report: Report) -> str:
    finding = {
        True: "Copies are independent.",
        False: "Copies are not independent.",
        None: "Copies were not tested.",
    }
    options = f"--num-envs {report.num_envs}" + " --vectorization async" * (report.num_envs > 1)
    return f"{finding[report.independent_copies]} Recommended: {options}."


def _format_check_report(report: Report) -> str:
    lines = []
    for finding in report.findings:
        lines.append(f"{finding.severity.capitalize()}: {' '.join(finding.problem.split())}")
        lines += [f"  {finding.remedy}"] if finding.remedy else []
    if report.trains:
        lines += [
            f"Rewards: {', '.join(report.reward_names)}.",
            f"Found nothing that would stop training in {report.steps:,} random steps.",
            _format_recommendation(report),
        ]
    else:
        lines.append("A fault stops training, and may hide others. Check again once it is fixed.")
    return "\n".join(map(escape_text, lines))
