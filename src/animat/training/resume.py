"""`resume`: continuing a run that was stopped, or extending one that has finished."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from animat.agents.agent import Parts
from animat.envs import environments
from animat.envs.vectorization import open_pool
from animat.errors import AnimatError, validate_integer
from animat.options import RunOptions
from animat.serialization import checkpoint, files
from animat.serialization.checkpoint import (
    Arrays,
    CorruptCheckpointError,
    Description,
    ModifiedManifestError,
    select_prefixed,
)
from animat.serialization.migrations import migrate_schedule
from animat.training import directory as run_directory
from animat.training.loading import restore_agent
from animat.training.run import METRICS_PREFIX, Run
from animat.training.train import make_run_config
from animat.training.trainer import run_training

SavedState = tuple[Description, Arrays]


def resume(
    path: checkpoint.PathLike,
    steps: int | None = None,
    env: environments.EnvSource | None = None,
    parts: Parts | None = None,
    *,
    reference: Sequence[float] | None = None,
    progress: bool | None = None,
) -> Any:
    """Train the run in `path` to its end, or to a new total of `steps`, and return the agent.

    The result is that of an unbroken run. Only a registered id is recreated: the user's own
    environment comes from `env`, and their own functions from `parts`. `reference` and `progress`
    are those of `train`.
    """
    directory = Path(path)
    with warnings.catch_warnings(action="ignore"):
        checkpoint.read_description(directory)  # no lock is left in a directory that holds no agent
    with files.lock_directory(directory):
        published = _read_published(directory)
        config = run_directory.read_config(directory)
        if steps is not None:
            steps = validate_integer("steps", steps, 1)
        elif config:
            steps = config.steps
        else:
            raise AnimatError(f"The agent in {path} was saved outside a run. Give the total steps.")
        if not config and not checkpoint.list_checkpoints(directory):
            run_directory.check_no_file_conflicts(directory)
        first_step = config.first_step if config else 0
        if published and _is_finished(published[0], first_step, steps):
            return restore_agent(path, *published, parts)
        description, arrays = _read_starting_state(directory, published)
        _is_finished(description, first_step, steps)
        agent = restore_agent(path, description, arrays, parts)
        agent.format_summary(reference)
        config = config or make_run_config(agent, RunOptions(seed=agent.seed), first_step)
        config.steps = steps
        run = Run(agent, config, directory)
        if select_prefixed(METRICS_PREFIX, arrays):
            run.restore_progress(migrate_schedule(arrays))
            run.published_step = published[0].steps if published else -1
        else:
            _adopt_saved_agent(run, directory)
        del published, arrays
        source = environments.resolve_saved_source(agent.env_id, agent.env_kwargs, env, {})
        with open_pool(*source, config.num_envs, config.vectorization) as pool:
            agent.validate_env(pool.env)
            files.write_json(directory / run_directory.CONFIG, config)
            run_directory.record_versions(directory)
            run_training([run], pool, reference, progress)
    return agent


def _read_published(directory: Path) -> SavedState | None:
    try:
        return checkpoint.read_checkpoint(directory / checkpoint.MANIFEST)
    except (CorruptCheckpointError, ModifiedManifestError) as error:
        if not checkpoint.list_checkpoints(directory):
            raise
        if (directory / checkpoint.MANIFEST).exists():
            warnings.warn(f"{error} Falling back to a checkpoint.", stacklevel=3)
        return None


def _is_finished(saved: Description, first_step: int, steps: int) -> bool:
    if (taken := saved.steps - first_step) > steps:
        raise AnimatError(
            f"This run has already taken {taken:,} steps, and was to take {steps:,} in all. To "
            "extend it, give a larger total."
        )
    return taken == steps and saved.front is not None and saved.front.steps == saved.steps


def _read_starting_state(directory: Path, published: SavedState | None) -> SavedState:
    """Return the newest checkpoint, unless the user has saved an agent of their own here since."""
    manifests = checkpoint.list_checkpoints(directory).values()
    if published and not (manifests and select_prefixed(METRICS_PREFIX, published[1])):
        return published
    return checkpoint.read_first_valid(
        manifests, checkpoint.read_checkpoint, (CorruptCheckpointError, ModifiedManifestError)
    )


def _adopt_saved_agent(run: Run, directory: Path) -> None:
    """An agent from `save` continues from its state, with a new episode."""
    run.agent.reset()
    if manifests := list(checkpoint.list_checkpoints(directory).values()):
        warnings.warn("Continuing from the agent that was saved over this run's own.", stacklevel=3)
        with suppress(CorruptCheckpointError, ModifiedManifestError):
            earlier, arrays = checkpoint.read_checkpoint(manifests[0])
            if earlier.steps <= run.agent.steps and earlier.reward_names == run.agent.reward_names:
                run.metrics.restore_arrays(select_prefixed(METRICS_PREFIX, arrays))
