"""Reading run directories for the report. A run may be in progress, and its files untrusted."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from animat.envs.canvas import COLOURS
from animat.errors import AnimatError
from animat.pareto.measurement import FrontRecord
from animat.serialization import checkpoint

Columns = dict[str, np.ndarray]


class ConfigFields(msgspec.Struct):
    """The fields of a config that the report reads. Decoding ignores all others."""

    env: str | None = None
    env_kwargs: dict[str, Any] = {}
    steps: float = 0
    seed: int = 0
    agent: str = "animat"
    settings: dict[str, Any] = {}
    reference: list[float] | None = None


class _SweepFields(msgspec.Struct):
    config: ConfigFields


class _MotiveFields(msgspec.Struct):
    name: str


class _AgentFields(msgspec.Struct):
    motives: list[_MotiveFields] = []
    settings: dict[str, Any] = {}


@dataclass(frozen=True)
class RunData:
    """The contents of one run directory or saved agent."""

    directory: Path
    config: ConfigFields
    steps: int
    motive_names: list[str]  # the rewards first, then the other motives
    front: FrontRecord | None
    metrics: Columns  # metrics.csv
    episode_trace: Columns  # life.csv

    @property
    def is_unfinished(self) -> bool:
        return self.steps < self.config.steps


def assign_colors(motive_names: Iterable[str]) -> dict[str, str]:
    """Map each distinct name in `motive_names` to a color, in order of first occurrence."""
    return dict(zip(dict.fromkeys(motive_names), cycle(COLOURS), strict=False))


def get_column_suffixes(prefix: str, column_names: Iterable[str]) -> list[str]:
    """Return the `column_names` that start with `prefix`, with the prefix removed."""
    return [name.removeprefix(prefix) for name in column_names if name.startswith(prefix)]


def read_runs(directory: Path) -> list[RunData]:
    """Read the run in `directory`, or else those in its `seed-*` and `*/seed-*` subdirectories."""
    candidates = [directory]
    if not _is_run_directory(directory):
        candidates = sorted([*directory.glob("seed-*"), *directory.glob("*/seed-*")])
    if runs := [_read_run(path) for path in candidates if _is_run_directory(path)]:
        return runs
    raise AnimatError(f"{directory} contains no run, saved agent or sweep.")


def read_sweep_reference(directory: Path) -> list[float] | None:
    """Return the hypervolume reference point of the sweep in `directory`, if there is one."""
    if not (path := directory / "sweep.json").is_file():
        return None
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=_SweepFields).config.reference
    except (UnicodeDecodeError, msgspec.DecodeError) as error:
        raise AnimatError(f"{path} is corrupt: {error}.") from None


def group_runs(runs: Sequence[RunData]) -> dict[str, list[RunData]]:
    """Group the `runs` that differ only in their seeds. Each group is named after a directory."""
    groups: dict[Path | bytes, list[RunData]] = {}
    for run in runs:
        unseeded_config = msgspec.structs.replace(run.config, seed=0)
        config_key = msgspec.json.encode([unseeded_config, run.motive_names])
        key = run.directory.parent if run.directory.name.startswith("seed-") else config_key
        groups.setdefault(key, []).append(run)
    paths = [key if isinstance(key, Path) else group[0].directory for key, group in groups.items()]
    names = [path.resolve().name for path in paths]
    if len(set(names)) < len(names):
        names = list(map(str, paths))
    return dict(zip(names, groups.values(), strict=True))


def _is_run_directory(directory: Path) -> bool:
    return any((directory / name).is_file() for name in (checkpoint.MANIFEST, "config.json"))


def _read_run(directory: Path) -> RunData:
    try:
        metrics = _read_columns(directory / "metrics.csv")
        trace = _read_columns(directory / "life.csv")
        config, steps, front, names = ConfigFields(), 0, None, []
        if (config_path := directory / "config.json").is_file():
            config = msgspec.json.decode(config_path.read_text("utf-8-sig"), type=ConfigFields)
        if (directory / checkpoint.MANIFEST).is_file():
            description = checkpoint.read_description(directory)
            details = msgspec.convert(description.details, _AgentFields)
            config = ConfigFields(
                env=description.env_id,
                env_kwargs=description.env_kwargs,
                steps=config.steps,
                seed=description.seed,
                agent=description.kind,
                settings=details.settings,
            )
            steps, front = description.steps, description.front
            names = [*description.reward_names, *(motive.name for motive in details.motives)]
        steps = max(steps, int(metrics.get("step", np.zeros(1)).max()))
    except AnimatError:
        raise
    except (ValueError, OverflowError, csv.Error, msgspec.DecodeError) as error:
        raise AnimatError(f"A file in {directory} is corrupt: {error}.") from None
    names += [*get_column_suffixes("return/", metrics), *get_column_suffixes("urgency/", trace)]
    return RunData(directory, config, steps, list(dict.fromkeys(names)), front, metrics, trace)


def _read_columns(path: Path) -> Columns:
    """Read a CSV file by column, with NaN for empty cells. An unterminated last line is ignored."""
    text = path.read_text("utf-8-sig") if path.is_file() else ""
    complete_lines = io.StringIO(text[: text.rfind("\n") + 1])
    header, *rows = [row for row in csv.reader(complete_lines) if row] or [[]]
    if not rows:
        return {}
    if "step" not in header or any(len(row) != len(header) for row in rows):
        raise ValueError(f"{path.name} requires a 'step' column, and {len(header)} cells per row")
    return {
        name: np.array(cells if name == "in_charge" else [float(cell or "nan") for cell in cells])
        for name, *cells in zip(header, *rows, strict=True)
        if not name.startswith("proposal/")
    }
