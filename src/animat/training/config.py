"""Training configs: reading TOML files, applying overrides and validating the result."""

import copy
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from animat.envs import environments
from animat.errors import AnimatError, make_unknown_name_error
from animat.options import RunOptions
from animat.serialization.checkpoint import PathLike
from animat.settings import Count, Settings, parse_settings

MAX_CONFIG_BYTES = 2**20
AGENT_TYPES = ("animat", "controller")

Table = dict[str, Any]


# msgspec, unlike dataclasses, allows a frozen subclass of a mutable class.
class Config(RunOptions, frozen=True, forbid_unknown_fields=True):  # type: ignore[misc]
    """The configuration of a run or a sweep, from TOML, the command line or `sweep`."""

    env: str
    env_kwargs: Table = msgspec.field(default_factory=dict)
    agent: str = "animat"
    settings: Table = msgspec.field(default_factory=dict)
    motives: list[Table] | None = None
    reference: list[float] | None = None
    # `seeds` and `grid` apply to sweeps only.
    seeds: Count | None = None
    grid: Table = msgspec.field(default_factory=dict)


def load_config(source: PathLike, overrides: Mapping[str, Any]) -> Config:
    """Return the config for `source`, a TOML path or an environment id, with `overrides` applied.

    The keys of `overrides` are setting names or dotted config keys, such as "env_kwargs.size".
    """
    is_file = not isinstance(source, str) or source.lower().endswith(".toml")
    table = _read_toml(Path(source)) if is_file else {"env": source}
    return _build_config(table, overrides)


def apply_overrides(config: Config, overrides: Mapping[str, Any]) -> Config:
    """Return a validated copy of `config` with `overrides` applied."""
    return _build_config(copy.deepcopy(msgspec.structs.asdict(config)), overrides)


def flatten_table(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each leaf of the nested `table` with its dotted key, preceded by `prefix`."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from flatten_table(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def train_from_config(config: Config, out: Path, progress: bool | None = None) -> Any:
    """Train and return the agent that `config` specifies. `out` and `progress` go to `train`."""
    from animat.agents.controller import CuriousController  # these modules import JAX
    from animat.training.train import train

    agent_kwargs = config.settings | {"motives": _parse_motives(config)}
    if config.agent == "controller":
        with environments.open_env(config.env, config.env_kwargs) as env:
            agent = CuriousController.for_env(env, seed=config.seed, **config.settings)
        agent_kwargs = {"agent": agent}
    options = {name: getattr(config, name) for name in RunOptions.__struct_fields__}
    return train(
        config.env,
        out=out,
        env_kwargs=config.env_kwargs,
        reference=config.reference,
        progress=progress,
        **options,
        **agent_kwargs,
    )


def _read_toml(path: Path) -> Table:
    """Parse the file at `path`, and check its size and top-level keys."""
    try:
        with path.open("rb") as stream:
            if len(data := stream.read(MAX_CONFIG_BYTES + 1)) > MAX_CONFIG_BYTES:
                raise AnimatError(
                    f"{path} has {path.stat().st_size:,} bytes; the maximum size of a config is "
                    f"{MAX_CONFIG_BYTES:,} bytes."
                )
        table = tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise AnimatError(f"{path} is not UTF-8: {error}. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise AnimatError(f"{path} is not valid TOML: {error}.") from None
    except OSError as error:
        raise AnimatError(f"Cannot read {path}: {error.strerror}.") from None
    for key in table:
        if key in Settings.__struct_fields__:
            raise AnimatError(f"In {path}, {key!r} is a setting, and belongs under [settings].")
        if key not in Config.__struct_fields__:
            raise make_unknown_name_error(
                "key", key, (*Config.__struct_fields__, *Settings.__struct_fields__)
            )
    return table


def _build_config(table: Table, overrides: Mapping[str, Any]) -> Config:
    """Apply `overrides` to `table` in place, and validate the result as a `Config`."""
    for key, value in overrides.items():
        _set_dotted_key(table, key, value)
    config = _convert_table(table, Config)
    if config.agent not in AGENT_TYPES:
        raise make_unknown_name_error("agent", config.agent, AGENT_TYPES)
    for key in config.settings.keys() & Config.__struct_fields__:
        raise AnimatError(
            f"{key!r} is a top-level key, not a setting. In a TOML file, put it above [settings]."
        )
    if config.agent == "animat":
        parse_settings(Settings, config.settings)
        _parse_motives(config)
    elif config.motives is not None:
        raise AnimatError(
            'agent="controller" does not accept motives. Set its target values in settings.desired.'
        )
    else:
        from animat import controller  # imports JAX

        parse_settings(controller.Settings, config.settings)
    return config


def _set_dotted_key(table: Table, key: str, value: Any) -> None:
    """Set `key` in `table` to `value`. A key that is not a `Config` field is a setting's name."""
    if key.partition(".")[0] not in Config.__struct_fields__:
        key = f"settings.{key}"
    # The split is limited because grid keys and reward names may contain dots.
    *parent_keys, leaf_key = key.split(".", 1 if key.startswith("grid.") else 2)
    for parent_key in parent_keys:
        if not isinstance(table := table.setdefault(parent_key, {}), dict):
            raise AnimatError(f"Cannot set {key!r}: {parent_key!r} is not a table.")
    table[leaf_key] = value


def _parse_motives(config: Config) -> Any:
    """Convert the tables in `config.motives` to motives. Return None if it is None."""
    if config.motives is None:
        return None
    from animat.motives.kinds import Motive  # imports JAX

    fields_by_type = {
        schema["properties"]["type"]["enum"][0]: list(schema["properties"])
        for schema in msgspec.json.schema(list[Motive])["$defs"].values()
    }
    for motive in config.motives:
        _check_motive_keys(motive, fields_by_type)
    return _convert_table({"motives": config.motives}, dict[str, list[Motive]])["motives"]


def _check_motive_keys(table: Table, fields_by_type: dict[str, list[str]]) -> None:
    """Reject unknown types and keys in `table`. msgspec does too, but suggests no nearest name."""
    if not isinstance(type_name := table.get("type"), str):
        raise AnimatError(f"{table} requires a type key, one of: {', '.join(fields_by_type)}.")
    if type_name not in fields_by_type:
        raise make_unknown_name_error("type", type_name, fields_by_type)
    for key, value in table.items():
        if key not in fields_by_type[type_name]:
            raise make_unknown_name_error(f"key of a {type_name}", key, fields_by_type[type_name])
        if isinstance(value, dict):
            _check_motive_keys(value, fields_by_type)


def _convert_table(table: Table, target_type: Any) -> Any:
    try:
        return msgspec.convert(table, target_type, strict=False)
    except msgspec.ValidationError as error:
        message = str(error).replace("$.", "").replace("$[...]", "motives").rstrip(".")
        raise AnimatError(f"Invalid config: {message}.") from None
