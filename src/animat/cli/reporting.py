"""The subcommands `report` and `watch`, which write an HTML page and a GIF."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

import animat
from animat.cli.env_loading import open_saved_env
from animat.cli.options import (
    EnvKwargsOption,
    EnvOption,
    ImportOption,
    JsonOption,
    RunArgument,
    SeedOption,
    app,
)
from animat.cli.preferences import (
    ArbiterOption,
    ConfidenceOption,
    LimitsOption,
    MaximizeOption,
    PointOption,
    TiersOption,
    WeightsOption,
    select_policy,
)
from animat.text import escape_text


@app.command("report", help="Write an HTML report on one run, or a comparison of several.")
def generate_report(
    directories: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Runs, saved agents or sweeps.")
    ],
    output_path: Annotated[
        Path | None,
        typer.Option(
            "--out",
            metavar="FILE",
            help="By default report.html in DIR, or in the working directory for several DIRs.",
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write the report on `directories` to `output_path`. `as_json` prints the path as JSON."""
    from animat.report import write_report

    _print_path(write_report(directories, output_path), as_json)


@app.command("watch", help="Write a GIF of one episode, with the urgencies beside each frame.")
def record_replay(
    run_directory: RunArgument,
    output_path: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="By default life.gif in DIR.")
    ] = None,
    max_steps: Annotated[
        int, typer.Option("--steps", metavar="N", help="The maximum number of steps.")
    ] = 300,
    weights: WeightsOption = None,
    maximize: MaximizeOption = None,
    limits: LimitsOption = None,
    arbiter: ArbiterOption = None,
    point_index: PointOption = None,
    tiers: TiersOption = None,
    confidence: ConfidenceOption = None,
    seed: SeedOption = 0,
    env_id: EnvOption = None,
    module_name: ImportOption = None,
    env_kwargs: EnvKwargsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Record up to `max_steps` steps of the agent in `run_directory` to `output_path`.

    `weights`, `maximize`, `limits`, `arbiter`, `point_index`, `tiers` and `confidence` go to
    `select_policy`, and `env_id`, `module_name` and `env_kwargs` to `open_saved_env`. `seed` seeds
    the episode. `as_json` prints the path as JSON.
    """
    from animat.report.replay import write_gif

    agent = animat.load(run_directory)
    policy = select_policy(
        agent,
        weights=weights,
        maximize=maximize,
        limits=limits,
        arbiter=arbiter,
        tiers=tiers,
        point_index=point_index,
        confidence=confidence,
    )
    output_path = output_path or run_directory / "life.gif"
    with open_saved_env(
        run_directory, env_id, module_name, env_kwargs, render_mode="rgb_array"
    ) as env:
        max_steps = min(max_steps, agent.get_horizon(env))
        gif_path = write_gif(policy, env, output_path, steps=max_steps, seed=seed)
    _print_path(gif_path, as_json)


def _print_path(path: Path, as_json: bool) -> None:
    typer.echo(msgspec.json.encode({"path": str(path)}) if as_json else escape_text(str(path)))
