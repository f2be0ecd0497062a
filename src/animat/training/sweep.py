"""`sweep`: a grid search over settings, with several seeds for each variant."""

import itertools
import math
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from animat.envs import environments
from animat.errors import AnimatError, validate_integer
from animat.pareto.measurement import FrontRecord
from animat.report.summary import Summary, estimate_measures
from animat.serialization import checkpoint, files
from animat.text import escape_text
from animat.training.config import Config, apply_overrides, flatten_table, load_config
from animat.training.workers import Trials, run_locally, run_on_cluster

SWEEP_FILE, SUMMARY_FILE = "sweep.json", "summary.csv"
MAX_TRIALS = 100_000
MAX_DIRECTORY_NAME_LENGTH = 255  # the limit of common file systems
# Config fields that may change when a sweep is rerun, because existing checkpoints remain valid.
MUTABLE_FIELDS = ("steps", "seed", "seeds", "grid", "reference", "checkpoint_seconds")


class SweepFile(msgspec.Struct):
    """The contents of sweep.json."""

    config: Config
    seeds: list[int]
    variants: dict[str, dict[str, Any]]


def sweep(
    env: checkpoint.PathLike,
    *,
    out: checkpoint.PathLike,
    seeds: int | None = None,
    steps: int | None = None,
    grid: Mapping[str, Sequence[Any]] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **changes: Any,
) -> Summary:
    """Train each combination of the values in `grid` on each seed, and summarize the fronts.

    Args:
        env: An environment id, `module:Id`, or the path of a TOML config.
        out: The output directory. Trials that have already finished in it are skipped.
        seeds: The number of seeds for each variant.
        steps: The number of training steps in each trial.
        grid: The values to try, by setting name or dotted config key.
        workers: The number of concurrent local trials. The default is one per CPU core.
        scheduler: The address of a Dask scheduler, to run the trials on its cluster.
        progress: Whether to print a line to stderr when a trial ends.
        **changes: Settings and other config keys, such as `agent="controller"`.
    """
    if not isinstance(env, str | Path):
        raise AnimatError(
            f"env must be a registered id or a TOML path, because each worker creates its own "
            f"environment; got {type(env).__name__}."
        )
    overrides = changes | {f"grid.{key}": values for key, values in (grid or {}).items()}
    overrides |= {key: x for key, x in {"seeds": seeds, "steps": steps}.items() if x is not None}
    config = load_config(env, _convert_to_builtins(overrides))
    return sweep_from_config(config, Path(out), workers, scheduler, progress)


def sweep_from_config(
    config: Config, out: Path, workers: int | None, scheduler: str | None, progress: bool
) -> Summary:
    """Run the sweep in `config`. `out`, `workers`, `scheduler` and `progress` are as in `sweep`."""
    if config.seeds is None:
        raise AnimatError("A sweep requires seeds, the number of seeds for each variant.")
    if workers is not None and scheduler:
        raise AnimatError(
            f"workers={workers!r} and scheduler={scheduler!r} are mutually exclusive: a cluster "
            "has its own workers."
        )
    workers = None if workers is None else validate_integer("workers", workers, 1)
    variants = _expand_grid(config)
    seeds = list(range(config.seed, config.seed + config.seeds))
    trials: Trials = {}
    for name, overrides in variants.items():
        variant = apply_overrides(config, overrides)
        _check_serializable(variant)
        for seed in seeds:
            trial = msgspec.structs.replace(variant, seed=seed, grid={})
            trials[out / name / f"seed-{seed}"] = trial
    _check_output_directory(out, config)
    out.mkdir(parents=True, exist_ok=True)
    with files.lock_directory(out):
        _check_output_directory(out, config)  # another process may have written in the meantime
        files.write_json(out / SWEEP_FILE, SweepFile(config, seeds, variants))
        fronts = {path: _read_final_front(path, trial) for path, trial in trials.items()}
        pending = {path: trial for path, trial in trials.items() if not fronts[path]}
        failures = _run_trials(pending, workers, scheduler, progress) if pending else {}
        fronts |= {path: _read_final_front(path, trial) for path, trial in pending.items()}
        variant_fronts = {
            name: [front for seed in seeds if (front := fronts[out / name / f"seed-{seed}"])]
            for name in variants
        }
        variant_estimates = {
            name: estimate_measures(group, config.reference)
            for name, group in variant_fronts.items()
        }
        summary = Summary(variant_estimates, failures, len(pending), config.reference)
        files.write_csv(out / SUMMARY_FILE, summary.to_rows())
    return summary


def _run_trials(
    trials: Trials, workers: int | None, scheduler: str | None, progress: bool
) -> dict[str, str]:
    """Run `trials`, and return the error message of each failed trial by its relative path."""
    failures = {}
    results = run_on_cluster(trials, scheduler) if scheduler else run_locally(trials, workers)
    with closing(results):
        for completed_count, (directory, error_message) in enumerate(results, 1):
            name = f"{directory.parent.name}/{directory.name}"
            if error_message:
                failures[name] = error_message
            if progress:
                status = f"failed: {escape_text(error_message)}" if error_message else "done"
                print(f"{completed_count}/{len(trials)} {name} {status}", file=sys.stderr)
    return dict(sorted(failures.items()))


def _expand_grid(config: Config) -> dict[str, dict[str, Any]]:
    """Return each combination of the values in `config.grid`, by its directory name."""
    grid = dict(sorted((key.removeprefix("settings."), x) for key, x in flatten_table(config.grid)))
    for key, values in grid.items():
        if key in ("seed", "seeds", "reference"):
            raise AnimatError(f"{key!r} cannot be in the grid: all variants share it.")
        if not isinstance(values, list) or not values:
            raise AnimatError(f"grid[{key!r}] must be a non-empty list; got {values!r}.")
    if (trial_count := math.prod(map(len, grid.values())) * (config.seeds or 1)) > MAX_TRIALS:
        raise AnimatError(f"This sweep has {trial_count:,} trials; the maximum is {MAX_TRIALS:,}.")
    combinations = [dict(zip(grid, row, strict=True)) for row in itertools.product(*grid.values())]
    return {_format_variant_name(overrides): overrides for overrides in combinations}


def _format_variant_name(overrides: dict[str, Any]) -> str:
    """Return the directory name for `overrides`, such as "gamma=0.9,noise=0.1"."""
    strings = {
        key: value if isinstance(value, str) else msgspec.json.encode(value).decode()
        for key, value in overrides.items()
    }
    name = ",".join(f"{quote(key, '')}={quote(text, '[]')}" for key, text in strings.items())
    if len(name) > MAX_DIRECTORY_NAME_LENGTH:
        raise AnimatError(
            f"The directory name {name[:60]}... has {len(name)} characters; the maximum is "
            f"{MAX_DIRECTORY_NAME_LENGTH}. Use shorter grid values."
        )
    return name or "default"


def _convert_to_builtins(overrides: dict[str, Any]) -> dict[str, Any]:
    """Convert `overrides` to JSON types, except env_kwargs, which must be passed on unchanged."""
    try:
        encoded = msgspec.json.encode(overrides, enc_hook=lambda array: array.tolist())
    except AttributeError, TypeError:
        raise AnimatError(
            "Sweep arguments must be JSON-serializable values or built-in motives, not functions "
            "or custom objects."
        ) from None
    return msgspec.json.decode(encoded) | {
        key: overrides[key] for key in overrides.keys() & {"env_kwargs"}
    }


def _check_serializable(config: Config) -> None:
    if environments.get_storable_source(config.env, config.env_kwargs)[0] is None:
        raise AnimatError(
            f"A sweep requires env_kwargs that a JSON round trip preserves; got "
            f"{config.env_kwargs}."
        )


def _check_output_directory(out: Path, config: Config) -> None:
    """Raise `AnimatError` unless `out` is unused or contains a sweep compatible with `config`."""
    if not (path := out / SWEEP_FILE).is_file():
        checkpoint.check_unused(out, lambda name: name in (files.LOCK, SWEEP_FILE + files.PARTIAL))
        return
    try:
        saved_config = msgspec.json.decode(path.read_text("utf-8-sig"), type=SweepFile).config
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise AnimatError(f"{path} is not a valid sweep file: {error}.") from None
    changed_fields = [
        name
        for name in Config.__struct_fields__
        if name not in MUTABLE_FIELDS and getattr(saved_config, name) != getattr(config, name)
    ]
    if changed_fields and any(out.glob("*/seed-*/checkpoint-*.json")):
        raise AnimatError(
            f"{out} contains a sweep with different {' and '.join(changed_fields)}. Choose a new "
            "directory."
        )


def _read_final_front(directory: Path, config: Config) -> FrontRecord | None:
    """Return the front of the trial in `directory`, or None if it is unfinished or corrupt."""
    with suppress(AnimatError):
        description, _ = checkpoint.read_checkpoint(directory / checkpoint.MANIFEST)
        if description.front and description.front.steps == description.steps == config.steps:
            return description.front
    return None
