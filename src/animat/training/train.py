"""`train`: from an environment to an agent with measured returns."""

import warnings
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import gymnasium
import msgspec

from animat.agents.agent import Agent
from animat.agents.animat import Animat
from animat.envs import environments
from animat.envs.vectorization import open_pool
from animat.errors import AnimatError
from animat.options import RunOptions, validate_options
from animat.serialization import checkpoint, files
from animat.training import directory as run_directory
from animat.training.run import Run
from animat.training.trainer import run_training

# A run that fails before this many steps is removed, so that the next attempt can use `out`.
MIN_KEPT_STEPS = 100


def train(
    env: environments.EnvSource,
    *,
    steps: int,
    seed: int | Iterable[int] = 0,
    agent: Agent | None = None,
    out: checkpoint.PathLike | None = None,
    env_kwargs: environments.Kwargs | None = None,
    reference: Sequence[float] | None = None,
    progress: bool | None = None,
    checkpoint_seconds: float | None = None,
    evaluation_steps: int | None = None,
    num_envs: int | None = None,
    vectorization: str = "sync",
    **settings: Any,
) -> Any:
    """Train in `env` for `steps` more steps. Returns the agent, or a list for several `seed`s.

    `agent` continues training; without one, `settings` go to `Animat.for_env`. `env_kwargs` go to
    an id or a factory. `num_envs` copies step together, in worker processes if `vectorization` is
    "async". `out` is a new or empty directory for the run, which gets a checkpoint every
    `checkpoint_seconds`. `progress` shows the progress bar, by default in a terminal, with the
    hypervolume from `reference`. The final evaluation takes up to `evaluation_steps`.
    """
    has_seed_list = isinstance(seed, Iterable) and not isinstance(seed, str)
    options = [
        validate_options(
            steps=steps,
            seed=own_seed,
            checkpoint_seconds=checkpoint_seconds,
            evaluation_steps=evaluation_steps,
            num_envs=num_envs,
            vectorization=vectorization,
        )
        for own_seed in (seed if has_seed_list else [seed])  # type: ignore[union-attr]
    ]
    seeds = [own.seed for own in options]
    if len(set(seeds)) != len(seeds) or not seeds:
        raise AnimatError(f"Give one or more different seeds; got {seeds}.")
    env_id, stored_kwargs = environments.get_storable_source(env, env_kwargs)
    if out is not None:
        run_directory.check_available(Path(out))
        if env_kwargs and not stored_kwargs:
            warnings.warn(
                "JSON cannot hold these env_kwargs as they are, so the run will not store its "
                "environment. Give it again to resume or evaluate.",
                stacklevel=2,
            )
    with (
        open_pool(env, env_kwargs, options[0].num_envs, vectorization) as pool,
        ExitStack() as locks,
    ):
        agents, runs = _make_agents(pool.env, agent, seeds, has_seed_list, settings), []
        for learner, own in zip(agents, options, strict=True):
            learner.validate_env(pool.env)
            learner.format_summary(reference)  # rejects a bad reference point before the first step
            learner.reset()
            learner.env_id, learner.env_kwargs = env_id, stored_kwargs
            directory = (
                None if out is None else Path(out, f"seed-{own.seed}" if has_seed_list else "")
            )
            runs.append(
                Run(learner, config := make_run_config(learner, own, learner.steps), directory)
            )
            if directory:
                locks.enter_context(run_directory.claim_directory(directory))
                files.write_json(directory / run_directory.CONFIG, config)
                run_directory.record_versions(directory)
        run_training(runs, pool, reference, progress, agents[0].steps + MIN_KEPT_STEPS)
    return agents if has_seed_list else agents[0]


def make_run_config(agent: Agent, options: RunOptions, first_step: int) -> run_directory.RunConfig:
    """Return the config of a run of `agent` with `options`, which begins at `first_step`."""
    details = agent.get_saved_state()[0].details
    return run_directory.RunConfig(
        agent.env_id,
        dict(agent.env_kwargs),
        agent.kind,
        details["settings"],
        list(details.get("motives", ())),
        first_step,
        **msgspec.structs.asdict(options),
    )


def _make_agents(
    env: gymnasium.Env, agent: Agent | None, seeds: list[int], has_seed_list: bool, settings: dict
) -> list[Agent]:
    if agent is None:
        return [Animat.for_env(env, seed=seed, **settings) for seed in seeds]
    if not isinstance(agent, Agent):
        raise AnimatError(f"agent must be an Animat or a CuriousController; got {agent!r}.")
    if settings:
        raise AnimatError(f"An agent keeps its own settings. Give {list(settings)} when making it.")
    if has_seed_list and agent.steps:
        raise AnimatError(
            f"seed={seeds} requires an untrained agent, but agent.steps is {agent.steps:,}. Pass "
            "one seed or a new agent."
        )
    return [agent.make_untrained(seed) for seed in seeds] if has_seed_list else [agent]
