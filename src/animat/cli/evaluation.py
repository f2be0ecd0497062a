"""The subcommands `front` and `eval`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import animat
from animat.cli.env_loading import open_saved_env
from animat.cli.evaluation_output import format_evaluation
from animat.cli.options import (
    EnvKwargsOption,
    EnvOption,
    ImportOption,
    JsonOption,
    ReferenceOption,
    RunArgument,
    SeedOption,
    app,
)
from animat.cli.output import format_front
from animat.cli.parsing import parse_float_assignments, parse_reference_point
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
from animat.cli.training_options import NumEnvsOption, VectorizationOption
from animat.errors import AnimatError
from animat.pareto.measurement import FrontRecord
from animat.serialization import checkpoint


def read_front(run_directory: Path) -> FrontRecord:
    """Return the front saved in `run_directory`. Raise AnimatError if it has none."""
    front = checkpoint.read_description(run_directory).front
    if front is None:
        raise AnimatError(
            f"The agent in {run_directory} has no evaluated front. Finish its run with animat "
            "resume, or call agent.front(env)."
        )
    return front


@app.command("front", help="Print the Pareto front of a trained agent.")
def print_front(
    run_directory: RunArgument, reference: ReferenceOption = None, as_json: JsonOption = False
) -> None:
    """Print the front in `run_directory` and its hypervolume from `reference`.

    `as_json` selects JSON output.
    """
    typer.echo(format_front(read_front(run_directory), parse_reference_point(reference), as_json))


@app.command("eval", help="Evaluate the policy for a preference, and check its limits.")
def evaluate_policy(
    run_directory: RunArgument,
    weights: WeightsOption = None,
    maximize: MaximizeOption = None,
    limits: LimitsOption = None,
    arbiter: ArbiterOption = None,
    tiers: TiersOption = None,
    point_index: PointOption = None,
    confidence: ConfidenceOption = None,
    tighten: Annotated[
        bool,
        typer.Option("--tighten", help="First search near the front, and validate the limits."),
    ] = False,
    evaluation_steps: Annotated[
        float | None, typer.Option(metavar="N", help="The step budget of --tighten.")
    ] = None,
    episode_count: Annotated[
        int | None,
        typer.Option(
            "--episodes", metavar="N", help="By default 5, or up to 1,000 if returns can vary."
        ),
    ] = None,
    seed: SeedOption = 0,
    num_envs: NumEnvsOption = None,
    vectorization: VectorizationOption = None,
    env_id: EnvOption = None,
    module_name: ImportOption = None,
    env_kwargs: EnvKwargsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Evaluate a policy of the agent in `run_directory` on `episode_count` episodes from `seed`.

    `weights`, `maximize`, `limits`, `arbiter`, `tiers`, `point_index` and `confidence` go to
    `select_policy`. With `tighten`, it first searches for up to `evaluation_steps` steps.
    `num_envs` and `vectorization` select the copies of the environment.
    `env_id`, `module_name` and `env_kwargs` go to `open_saved_env`. `as_json` selects JSON output.
    """
    if evaluation_steps is not None and not tighten:
        raise AnimatError("--evaluation-steps is the step budget of --tighten. Pass both.")
    agent: Any = animat.load(run_directory)
    copies = {
        "num_envs": num_envs,
        "vectorization": vectorization.value if vectorization else "sync",
    }
    with open_saved_env(run_directory, env_id, module_name, env_kwargs) as env:
        policy = select_policy(
            agent,
            weights=weights,
            maximize=maximize,
            limits=limits,
            arbiter=arbiter,
            tiers=tiers,
            point_index=point_index,
            confidence=confidence,
            env=env if tighten else None,
            evaluation_steps=evaluation_steps,
            **(copies if tighten else {}),
        )
        measurement = agent.evaluate(policy, env, episodes=episode_count, seed=seed, **copies)
        limit_values = parse_float_assignments("--at-least", limits) or {}
        horizon = agent.get_horizon(env)
        typer.echo(format_evaluation(measurement, limit_values, agent.gamma, horizon, as_json))
