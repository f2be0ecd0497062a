"""The saved-agent format: a JSON manifest and one safetensors file. Loading executes no code.

A run directory also contains the manifests of its latest checkpoints. Array files are named by
their content hash, so several manifests can reference the same file.
"""

import hashlib
import os
import re
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import safetensors.numpy

from animat.errors import AnimatError
from animat.pareto.measurement import FrontRecord
from animat.serialization import files
from animat.spaces import Codec

FORMAT = 5
MANIFEST = "agent.json"
ARRAYS_PATTERN = re.compile(r"arrays-[0-9a-f]{16}\.safetensors")
CHECKPOINT_PATTERN = re.compile(r"checkpoint-([0-9]+)\.json")
# The key of the array that stores the hash of the manifest's `agent` field.
DESCRIPTION_HASH_KEY = "seal"

PathLike = str | os.PathLike[str]
Arrays = dict[str, np.ndarray]
Phase = Literal["between episodes", "acted", "observed"]


class Description(msgspec.Struct):
    """The metadata of a saved agent: all of its state except the arrays."""

    kind: str
    observations: Codec
    actions: Codec
    reward_names: tuple[str, ...]
    seed: int
    steps: int
    phase: Phase
    env_id: str | None
    front: FrontRecord | None
    details: dict[str, Any]  # fields specific to the agent type
    env_kwargs: dict[str, Any] = {}
    episode_steps: int = 0
    longest_episode: int = 0


class Manifest(msgspec.Struct):
    """The contents of agent.json or checkpoint-N.json."""

    format: int
    sha256: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$")]  # the hash of the array file
    agent: dict[str, Any]  # a serialized `Description`


class CorruptCheckpointError(AnimatError):
    """A file is missing or unreadable. The caller may fall back to an older checkpoint."""


class ModifiedManifestError(AnimatError):
    """The manifest is valid, but does not match the hash that is stored with the arrays."""


def select_prefixed(prefix: str, arrays: Arrays) -> Arrays:
    """Return the entries of `arrays` whose names start with `prefix`, with the prefix removed."""
    return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}


def check_unused(path: PathLike, is_ignored: Callable[[str], bool] = lambda name: False) -> None:
    """Raise `AnimatError` unless `path` is a writable directory that is new or empty.

    Files whose names satisfy `is_ignored` are not counted.
    """
    directory = Path(path)
    if directory.exists() and not (
        directory.is_dir() and all(is_ignored(file.name) for file in directory.iterdir())
    ):
        raise AnimatError(f"{directory} already exists. Choose a new or empty directory.")
    ancestor = next(x for x in (directory, *directory.absolute().parents) if x.exists())
    if not ancestor.is_dir() or not os.access(ancestor, os.W_OK):
        raise AnimatError(f"Cannot write {directory}: {ancestor} is not a writable directory.")


def write_agent(path: PathLike, description: Description, arrays: Arrays) -> None:
    """Save `description` and `arrays` in the directory `path`, under its lock.

    The manifest is replaced last, so a failed write leaves the previous save intact.
    """
    directory = Path(path)
    _read_previous_manifest(directory)  # reject an unrelated directory before creating a lock file
    directory.mkdir(parents=True, exist_ok=True)
    with files.lock_directory(directory):
        previous_manifest = _read_previous_manifest(directory)
        files.write_atomically(directory / MANIFEST, write_arrays(directory, description, arrays))
        if previous_manifest:
            remove_unreferenced(directory, [_get_arrays_filename(previous_manifest)])
        if not list_checkpoints(directory):
            # filelock rejects a lock on an unlinked file, so no second writer can hold this one.
            with suppress(OSError):  # on Windows, releasing the lock removes the file
                (directory / files.LOCK).unlink()


def _read_previous_manifest(directory: Path) -> Manifest | None:
    """Return the manifest to replace. Without one, only an incomplete save's files may exist."""

    def is_save_file(name: str) -> bool:
        name = name.removesuffix(files.PARTIAL)
        return name in (files.LOCK, MANIFEST) or bool(ARRAYS_PATTERN.fullmatch(name))

    if (directory / MANIFEST).exists():
        return _read_manifest(directory / MANIFEST)
    check_unused(directory, is_save_file)
    return None


def write_arrays(directory: Path, description: Description, arrays: Arrays) -> bytes:
    """Write `arrays` to `directory`, and return the encoded manifest for them and `description`.

    The caller commits the save by writing that manifest.
    """
    agent_fields = msgspec.json.decode(msgspec.json.encode(description))
    # safetensors ignores strides, so it would reorder the elements of a transposed array.
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    data = safetensors.numpy.save(contiguous | {DESCRIPTION_HASH_KEY: _hash_fields(agent_fields)})
    manifest = Manifest(FORMAT, hashlib.sha256(data).hexdigest(), agent_fields)
    files.write_atomically(directory / _get_arrays_filename(manifest), data)
    return msgspec.json.format(msgspec.json.encode(manifest))


def remove_unreferenced(directory: Path, names: Iterable[str]) -> None:
    """Delete the files in `names` that no manifest in `directory` references."""
    unreferenced = set(names)
    for manifest_path in _list_manifests(directory):
        with suppress(CorruptCheckpointError):
            unreferenced.discard(_get_arrays_filename(_read_manifest(manifest_path)))
    for name in unreferenced:
        (directory / name).unlink(missing_ok=True)


def list_checkpoints(directory: Path) -> dict[int, Path]:
    """Return the paths of the checkpoint manifests in `directory` by step count, newest first."""
    paths = {
        int(match[1]): path
        for path in directory.glob("checkpoint-*.json")
        if (match := CHECKPOINT_PATTERN.fullmatch(path.name))
    }
    return dict(sorted(paths.items(), reverse=True))


def read_description(path: PathLike) -> Description:
    """Return the description of the agent in the directory `path`, without loading its arrays."""
    return read_first_valid(
        _list_manifests(Path(path)), lambda file: _parse_description(file, _read_manifest(file))
    )


def read_agent(path: PathLike) -> tuple[Description, Arrays]:
    """Read the agent in the directory `path`. If it is corrupt, fall back to a checkpoint."""
    return read_first_valid(_list_manifests(Path(path)), read_checkpoint)


def read_checkpoint(manifest_path: Path) -> tuple[Description, Arrays]:
    """Read the manifest at `manifest_path` and its arrays, and verify the hashes of both."""
    manifest, data = _read_manifest(manifest_path), b""
    arrays_path = manifest_path.with_name(_get_arrays_filename(manifest))
    with suppress(FileNotFoundError, IsADirectoryError):
        data = arrays_path.read_bytes()
    if hashlib.sha256(data).hexdigest() != manifest.sha256:
        if _read_manifest(manifest_path).sha256 != manifest.sha256:  # replaced by a concurrent save
            return read_checkpoint(manifest_path)
        raise CorruptCheckpointError(f"{arrays_path} is missing or corrupt.")
    arrays = safetensors.numpy.load(data)
    if not np.array_equal(arrays.pop(DESCRIPTION_HASH_KEY, ()), _hash_fields(manifest.agent)):
        raise ModifiedManifestError(
            f"{manifest_path} was changed after saving, so its motives and settings may not match "
            "the weights. Restore the original file."
        )
    return _parse_description(manifest_path, manifest), arrays


def read_first_valid[Result](
    manifest_paths: Iterable[Path],
    reader: Callable[[Path], Result],
    recoverable_errors: tuple[type[AnimatError], ...] = (CorruptCheckpointError,),
) -> Result:
    """Return the result of `reader` for the first of `manifest_paths` that it can read.

    Paths that raise one of `recoverable_errors` are skipped with a warning. If all of them do, the
    first error is raised.
    """
    errors: list[AnimatError] = []
    for path in manifest_paths:
        try:
            result = reader(path)
        except recoverable_errors as error:
            errors.append(error)
            continue
        if errors:
            warnings.warn(f"{errors[0]} Falling back to {path}.", stacklevel=2)
        return result
    raise errors[0]


def _list_manifests(directory: Path) -> list[Path]:
    """Return the path of agent.json, followed by those of the checkpoints, newest first."""
    return [directory / MANIFEST, *list_checkpoints(directory).values()]


def _read_manifest(path: Path) -> Manifest:
    if not path.is_file():
        raise CorruptCheckpointError(
            f"{path.parent} contains no saved agent: {path.name} is missing."
        )
    try:
        fields = msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, Any])
        if isinstance(version := fields.get("format"), int) and version > FORMAT:
            raise AnimatError(
                f"{path} has format {version}; the newest supported format is {FORMAT}. Upgrade "
                "animat to load it."
            )
        return msgspec.convert(fields, Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise CorruptCheckpointError(f"{path} is not an animat manifest: {error}.") from None


def _parse_description(path: Path, manifest: Manifest) -> Description:
    """Return the description in `manifest`, read from `path`, migrated to the current format."""
    try:
        description = msgspec.convert(manifest.agent, Description)
    except msgspec.ValidationError as error:
        raise CorruptCheckpointError(f"{path} is corrupt: {error}.") from None
    if manifest.format < 4 and description.front:
        from animat.serialization.migrations import migrate_front  # slow to import

        arrays_path = path.with_name(_get_arrays_filename(manifest))
        description.front = migrate_front(description.front, arrays_path)
    return description


def _hash_fields(fields: dict[str, Any]) -> np.ndarray:
    """Return a SHA-256 digest of `fields` that is independent of key order and JSON whitespace."""
    digest = hashlib.sha256(msgspec.json.encode(fields, order="sorted")).digest()
    return np.frombuffer(digest, np.uint8)


def _get_arrays_filename(manifest: Manifest) -> str:
    return f"arrays-{manifest.sha256[:16]}.safetensors"
