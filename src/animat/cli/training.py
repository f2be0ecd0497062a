"""The subcommands `train`, `resume` and `sweep`."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

import animat
from animat.cli.env_loading import get_module_name, open_saved_env
from animat.cli.evaluation import read_front
from animat.cli.interruption import format_command, handle_interruption, suggest_resume_on_failure
from animat.cli.options import (
    EnvKwargsOption,
    EnvOption,
    ImportOption,
    JsonOption,
    ReferenceOption,
    RunArgument,
    app,
    make_repeatable_option,
)
from animat.cli.output import format_front, format_sweep_summary
from animat.cli.parsing import parse_reference_point, parse_value_list, split_assignments
from animat.cli.training_options import (
    AgentTypeOption,
    NumEnvsOption,
    OverridesOption,
    SourceArgument,
    StepsOption,
    VectorizationOption,
    build_config,
)
from animat.errors import AnimatError
from animat.text import escape_text, format_count


@app.command("train", help="Train an agent, with checkpoints, and print its front.")
def train_agent(
    source: SourceArgument,
    steps: StepsOption = None,
    seed: Annotated[
        int | None, typer.Option(metavar="S", help="The random seed; by default 0.")
    ] = None,
    gamma: Annotated[float | None, typer.Option(metavar="G", help="The discount factor.")] = None,
    evaluation_steps: Annotated[
        float | None,
        typer.Option(metavar="N", help="The step budget of front evaluation; by default --steps."),
    ] = None,
    num_envs: NumEnvsOption = None,
    vectorization: VectorizationOption = None,
    output_directory: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="The run directory; by default runs/ENV-N."),
    ] = None,
    overrides: OverridesOption = None,
    env_kwargs: EnvKwargsOption = None,
    agent_type: AgentTypeOption = None,
    reference: ReferenceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train one agent in `output_directory`, and print its front. `as_json` selects JSON output.

    `source`, `overrides`, `env_kwargs` and `reference` go to `build_config`, with the config values
    `steps`, `seed`, `gamma`, `evaluation_steps`, `num_envs`, `vectorization` and `agent_type`.
    """
    from animat.training.config import train_from_config

    config = build_config(
        source,
        overrides,
        env_kwargs,
        reference,
        steps=steps,
        seed=seed,
        gamma=gamma,
        evaluation_steps=evaluation_steps,
        num_envs=num_envs,
        vectorization=vectorization,
        agent=agent_type,
    )
    if config.grid or config.seeds:
        raise AnimatError("grid and seeds require animat sweep; animat train trains one agent.")
    module_name = get_module_name(config.env)
    with (
        _reserve_run_directory(output_directory, config.env) as run_directory,
        suggest_resume_on_failure(run_directory, module_name),
    ):
        train_from_config(config, run_directory)
    _report_results(run_directory, config.reference, module_name, as_json)


@app.command("resume", help="Resume an interrupted run, or extend a finished one.")
def resume_run(
    run_directory: RunArgument,
    steps: Annotated[
        float | None, typer.Option(metavar="N", help="A new total step count, to extend the run.")
    ] = None,
    env_id: EnvOption = None,
    module_name: ImportOption = None,
    env_kwargs: EnvKwargsOption = None,
    reference: ReferenceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train the run in `run_directory` to `steps` steps in total, and print its front.

    `env_id`, `module_name` and `env_kwargs` go to `open_saved_env`. `reference` is the
    hypervolume's reference point. `as_json` selects JSON output.
    """
    reference_point = parse_reference_point(reference)
    with (
        open_saved_env(run_directory, env_id, module_name, env_kwargs) as env,
        suggest_resume_on_failure(run_directory, module_name),
    ):
        animat.resume(run_directory, steps, env, reference=reference_point)  # type: ignore[arg-type]
    _report_results(run_directory, reference_point, module_name, as_json)


@app.command("sweep", help="Train a grid of settings on several seeds. Skips finished trials.")
def run_sweep(
    source: SourceArgument,
    seed_count: Annotated[
        int | None, typer.Option("--seeds", metavar="N", help="The number of seeds per variant.")
    ] = None,
    grid: Annotated[
        list[str] | None,
        make_repeatable_option("--grid", "KEY=A,B,...", "The values to try for a setting."),
    ] = None,
    steps: StepsOption = None,
    num_envs: NumEnvsOption = None,
    vectorization: VectorizationOption = None,
    output_directory: Annotated[
        Path | None,
        typer.Option(
            "--out", metavar="DIR", help="The sweep directory; by default runs/NAME-sweep."
        ),
    ] = None,
    overrides: OverridesOption = None,
    env_kwargs: EnvKwargsOption = None,
    agent_type: AgentTypeOption = None,
    reference: ReferenceOption = None,
    worker_count: Annotated[
        int | None,
        typer.Option("--workers", metavar="N", help="Concurrent trials; by default one per core."),
    ] = None,
    scheduler_address: Annotated[
        str | None,
        typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Train each variant of `grid` on `seed_count` seeds, in `output_directory`.

    `source`, `overrides`, `env_kwargs` and `reference` go to `build_config`, with the config values
    `steps`, `num_envs`, `vectorization` and `agent_type`. Trials run in `worker_count` processes,
    or on the Dask cluster at `scheduler_address`. `as_json` prints the summary as JSON.
    """
    from animat.report import write_report
    from animat.training.sweep import sweep_from_config

    grid_values = {
        f"grid.{key}": parse_value_list(text)
        for key, text in split_assignments("--grid", grid).items()
    }
    config = build_config(
        source,
        overrides,
        env_kwargs,
        reference,
        steps=steps,
        seeds=seed_count,
        num_envs=num_envs,
        vectorization=vectorization,
        agent=agent_type,
        **grid_values,
    )
    source_name = Path(source.removesuffix(".toml").rpartition(":")[2]).name
    output_directory = output_directory or Path("runs", f"{source_name}-sweep")
    with handle_interruption("To resume, run the same command again."):
        summary = sweep_from_config(
            config, output_directory, worker_count, scheduler_address, progress=True
        )
    typer.echo(format_sweep_summary(summary, as_json))
    if any(summary.variants.values()):
        report_path = write_report(output_directory)
        typer.echo(f"Saved in {output_directory}. Report: {report_path}", err=True)
    if summary.failures:
        failed_trials = format_count(len(summary.failures), "trial")
        raise AnimatError(f"{failed_trials} failed. To retry, run the same command again.")


@contextmanager
def _reserve_run_directory(output_directory: Path | None, env_id: str) -> Iterator[Path]:
    """Yield `output_directory`, or else create and yield the first unused `runs/ENV-N`."""
    if output_directory:
        yield output_directory
        return
    Path("runs").mkdir(exist_ok=True)
    env_name = env_id.rpartition(":")[2].replace("/", "-")
    for run_number in count(1):
        run_directory = Path("runs", f"{env_name}-{run_number}")
        with suppress(FileExistsError):
            run_directory.mkdir()  # atomic, so concurrent runs get different numbers
            break
    try:
        yield run_directory
    finally:
        with suppress(OSError):  # rmdir removes the directory only if it is still empty
            run_directory.rmdir()


def _report_results(
    run_directory: Path, reference: list[float] | None, module_name: str | None, as_json: bool
) -> None:
    """Print the run's front, write its report, and suggest an `animat eval` command."""
    from animat.report import write_report

    front = read_front(run_directory)
    typer.echo(format_front(front, reference or None, as_json))
    command = format_command("eval", run_directory, module_name)
    if len(front.points) > 1:
        command += f" --maximize {shlex.quote(front.objectives[0])}"
    report_path = write_report(run_directory)
    typer.echo(
        f"Saved in {run_directory}. Report: {report_path}\nNext: {escape_text(command)}", err=True
    )
