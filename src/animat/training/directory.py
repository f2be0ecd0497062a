"""The run directory: its file names, config, version record and checkpoint rotation."""

import platform
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from animat.errors import AnimatError
from animat.options import RunOptions
from animat.serialization import checkpoint, files
from animat.serialization.checkpoint import (
    ARRAYS_PATTERN,
    CHECKPOINT_PATTERN,
    MANIFEST,
    Arrays,
    Description,
)

CONFIG = "config.json"
VERSIONS = "versions.json"
METRICS = "metrics.csv"
EPISODE_TRACE = "life.csv"
ACTIONS_PATTERN = re.compile(r"actions-[0-9]+\.bin")
RECORDED_PACKAGES = ("animat", "jax", "jaxlib", "numpy", "optax", "gymnasium", "mo-gymnasium")


class RunConfig(RunOptions):
    """The contents of config.json: the run's arguments, with all defaults resolved."""

    env: str | None
    env_kwargs: dict[str, Any]
    agent: str
    settings: dict[str, Any]
    motives: list[Any] = msgspec.field(default_factory=list)
    first_step: int = 0  # the agent's step count at the start of the run


def is_run_file(name: str) -> bool:
    """Return whether a run can write a file called `name`."""
    name = name.removesuffix(files.PARTIAL)
    return name in (CONFIG, VERSIONS, METRICS, EPISODE_TRACE, MANIFEST) or any(
        pattern.fullmatch(name) for pattern in (ARRAYS_PATTERN, CHECKPOINT_PATTERN, ACTIONS_PATTERN)
    )


def check_available(directory: Path) -> None:
    """Raise `AnimatError` unless a new run can be written to `directory`.

    The files of a run that was killed before its first checkpoint may be overwritten. The lock
    file distinguishes them from user files of the same names.
    """

    def is_stale(name: str) -> bool:
        precedes_checkpoint = name in (CONFIG, VERSIONS) or name.endswith(files.PARTIAL)
        return (
            (precedes_checkpoint and is_run_file(name))
            or name == files.LOCK
            or bool(ARRAYS_PATTERN.fullmatch(name))
        )

    try:
        checkpoint.check_unused(
            directory, lambda name: is_stale(name) and (directory / files.LOCK).exists()
        )
    except AnimatError as error:
        if checkpoint.list_checkpoints(directory):
            raise AnimatError(f"{error} To continue the existing run, resume it.") from None
        raise


def check_no_file_conflicts(directory: Path) -> None:
    """Raise `AnimatError` if a run would overwrite files in `directory` besides its saved agent."""
    names = sorted(file.name for file in directory.iterdir() if is_run_file(file.name))
    if len(names) > 2:  # a saved agent consists of a manifest and one array file
        raise AnimatError(
            f"A run in {directory} would overwrite some of {', '.join(names)}. Move all of them "
            f"except {MANIFEST} and its array file."
        )


@contextmanager
def claim_directory(directory: Path) -> Iterator[None]:
    """Create and lock `directory` for a new run. Clean it up on exit if it has no checkpoint."""
    check_available(directory)
    existed = directory.exists()
    directory.mkdir(parents=True, exist_ok=True)
    with files.lock_directory(directory):
        check_available(directory)  # another process may have written before the lock was acquired
        try:
            yield
        finally:
            if not checkpoint.list_checkpoints(directory):
                remove_run_files(directory)
                with suppress(OSError):  # on Windows, releasing the lock removes the file
                    (directory / files.LOCK).unlink()
                if not existed:
                    with suppress(OSError):
                        directory.rmdir()


def remove_run_files(directory: Path) -> None:
    """Delete every file in `directory` for which `is_run_file` is true."""
    for file in directory.iterdir():
        if is_run_file(file.name):
            file.unlink()


def read_config(directory: Path) -> RunConfig | None:
    """Return the config of the run in `directory`, or None if it has no config.json."""
    if not (path := directory / CONFIG).exists():
        return None
    try:
        fields = msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, Any])
        for name in ("steps", "seed"):  # resuming with their defaults would give a different run
            if name not in fields:
                raise msgspec.ValidationError(f"Object missing required field `{name}`")
        return msgspec.convert(fields, RunConfig)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise AnimatError(f"{path} is corrupt: {error}. Remove it and specify steps.") from None


def record_versions(directory: Path) -> None:
    """Write versions.json to `directory`. If it exists, warn of versions that differ from it."""
    import jax

    current = {name: version(name) for name in RECORDED_PACKAGES} | {
        "python": platform.python_version(),
        "machine": f"{platform.system()} {platform.machine()}",
        "device": jax.devices()[0].device_kind,
    }
    try:
        saved = msgspec.json.decode((directory / VERSIONS).read_bytes(), type=dict[str, str])
    except FileNotFoundError, msgspec.DecodeError:
        files.write_json(directory / VERSIONS, current)
        return
    if changed := {name: saved.get(name) for name in current if saved.get(name) != current[name]}:
        warnings.warn(
            f"This run started with {changed}, so its result may differ from that of an "
            "uninterrupted run.",
            stacklevel=2,
        )


def write_checkpoint(directory: Path, description: Description, arrays: Arrays) -> bytes:
    """Write `description` and `arrays` to `directory` as a checkpoint, and return its manifest.

    The manifests of all other checkpoints except the preceding one are deleted.
    """
    manifest = checkpoint.write_arrays(directory, description, arrays)
    files.write_atomically(directory / f"checkpoint-{description.steps}.json", manifest)
    manifest_paths = checkpoint.list_checkpoints(directory)
    previous_step = max((step for step in manifest_paths if step < description.steps), default=None)
    for step, path in manifest_paths.items():
        if step not in (previous_step, description.steps):
            path.unlink()
    return manifest


def remove_stale_files(directory: Path) -> None:
    """Delete unreferenced array files and partially written files from `directory`."""
    names = [file.name for file in directory.iterdir() if is_run_file(file.name)]
    candidates = [
        name for name in names if ARRAYS_PATTERN.fullmatch(name) or name.endswith(files.PARTIAL)
    ]
    checkpoint.remove_unreferenced(directory, candidates)
