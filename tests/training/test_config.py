import re
import subprocess
import sys
from pathlib import Path

import msgspec
import numpy as np
import pytest

from animat import AnimatError, Body, Caution, Curiosity, Reward, Threshold
from animat.options import RunOptions, validate_options
from animat.training.config import _parse_motives, load_config, train_from_config

CONFIG_TOML = """
env = "meadow-v0"
steps = 100_000

[settings]
gamma = 0.9
"""


@pytest.fixture
def load_toml(tmp_path):
    def load_toml(text, overrides=None, encoding="utf-8", newline="\n"):
        (tmp_path / "run.toml").write_text(text, encoding, newline=newline)
        return load_config(str(tmp_path / "run.toml"), overrides or {})

    return load_toml


def test_bom_line_endings_and_number_notation_do_not_change_the_config(load_toml):
    config = load_toml(CONFIG_TOML)
    assert (config.env, config.steps, config.settings) == ("meadow-v0", 100_000, {"gamma": 0.9})
    assert load_toml(CONFIG_TOML, encoding="utf-8-sig", newline="\r\n") == config
    assert load_toml(CONFIG_TOML.replace("100_000", "1e5")) == config


def test_overrides_apply_to_settings_env_kwargs_and_top_level_keys(load_toml):
    overrides = {"gamma": 0.5, "settings.noise": 0, "env_kwargs.layout": 2, "steps": 7}
    config = load_toml(CONFIG_TOML, overrides)
    assert config.settings == {"gamma": 0.5, "noise": 0}
    assert (config.env_kwargs, config.steps) == ({"layout": 2}, 7)
    config = load_config("flip-flop-v0", {"agent": "controller", "desired.p.m.": 1})
    assert config.settings == {"desired": {"p.m.": 1}}


def test_motives_are_parsed_with_their_urgencies(load_toml):
    motives = """
    motives = [
        { type = "reward", name = "food", urgency = 2 },
        { type = "reward", name = "water", urgency = { type = "threshold", of.type = "body", of.entry = 1 } },
        { type = "caution", of = "food", percentile = 10 },
        { type = "curiosity" },
    ]
    """  # noqa: E501
    assert _parse_motives(load_toml(motives + CONFIG_TOML)) == [
        Reward("food", 2), Reward("water", Threshold(Body(1))), Caution("food", 10), Curiosity(),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CONFIG_TOML.replace("steps", "step"), "'step'. The nearest is 'steps'"),
        (CONFIG_TOML.replace("gamma", "gama"), "'gama'. The nearest is 'gamma'"),
        (
            CONFIG_TOML.replace("[settings]", ""),
            r"'gamma' is a setting, and belongs under \[settings\]",
        ),
        (CONFIG_TOML + "seed = 1", r"'seed' .*above \[settings\]"),
        (CONFIG_TOML.replace("0.9", "9"), "<= 1.0.*gamma"),
        (CONFIG_TOML.replace("100_000", "2.5"), "steps"),
        (CONFIG_TOML.replace("100_000", "100,000"), "not valid TOML.*line 3"),
        ("num_envs = 1025" + CONFIG_TOML, "<= 1024.*num_envs"),
        ('vectorization = "threads"' + CONFIG_TOML, "'threads'.*vectorization"),
        ("steps = 5", "missing required field `env`"),
        ('agent = "controler"' + CONFIG_TOML, "nearest is 'controller'"),
        ('agent = "controller"' + CONFIG_TOML, "Unknown setting 'gamma'"),
        ('motives = [{type = "rewad"}]' + CONFIG_TOML, "nearest is 'reward'"),
        ('motives = [{name = "food"}]' + CONFIG_TOML, "requires a type"),
        (
            'motives = [{type = "reward", urgency = {type = "tank", tua = 1}}]' + CONFIG_TOML,
            "is 'tau'",
        ),
        (
            'motives = [{type = "reward", name = "a", urgency = -1}]' + CONFIG_TOML,
            r"0 or more.*motives",
        ),
        ("x = " + "[" * 10_000, "not valid TOML"),
        (CONFIG_TOML + "#" * 2**20, "maximum size of a config is 1,048,576"),
    ],
    ids=lambda text: text[-20:].strip(),
)
def test_invalid_config_error_identifies_the_cause(load_toml, text, message):
    with pytest.raises(AnimatError, match=message):
        load_toml(text)


def test_wrong_encoding_and_missing_file_are_reported(load_toml):
    with pytest.raises(AnimatError, match="Save it as UTF-8"):
        load_toml(CONFIG_TOML, encoding="utf-16")
    with pytest.raises(AnimatError, match=r"Cannot read missing\.toml"):
        load_config("missing.toml", {})


@pytest.mark.parametrize("page", ["command-line.md", "runs.md"])
def test_documented_configs_are_valid(load_toml, page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    (example,) = re.findall("```toml(.*?)```", text, re.DOTALL)
    assert load_toml(example).env.endswith("-v0")


def test_train_from_config_passes_every_run_option(tmp_path, monkeypatch):
    options = {
        "steps": 7,
        "seed": 3,
        "checkpoint_seconds": 2.5,
        "evaluation_steps": 9,
        "num_envs": 4,
        "vectorization": "async",
    }
    monkeypatch.setattr("animat.training.train.train", lambda env, **kwargs: kwargs)
    kwargs = train_from_config(load_config("meadow-v0", options), tmp_path)
    assert {name: kwargs[name] for name in RunOptions.__struct_fields__} == options


def test_validate_options_converts_integral_floats_and_numpy_scalars():
    options = validate_options(
        steps=1e5,
        seed=np.uint8(0),
        checkpoint_seconds=np.int64(2),
        evaluation_steps=None,
        num_envs=np.float32(1024),
        vectorization=np.str_("async"),
    )
    values = msgspec.structs.astuple(options)
    assert values == (100_000, 0, 2.0, None, 1024, "async")
    assert list(map(type, values)) == [int, int, float, type(None), int, str]
    defaults = validate_options()
    assert (defaults.num_envs, defaults.vectorization) == (None, "sync")


@pytest.mark.parametrize(
    ("name", "valid_range", "invalid_values"),
    [
        ("steps", "an integer, 1 or more", [0, 2.5, None]),
        ("seed", "an integer, 0 or more", [-1, False, None]),
        ("checkpoint_seconds", "a finite number greater than 0", [0, 10**400]),
        ("evaluation_steps", "an integer, 1 or more", [0]),
        ("num_envs", "an integer from 1 to 1024", [0, 1025]),
        ("vectorization", "'async' or 'sync'", ["threads", None]),
    ],
)
def test_validate_options_reports_the_name_range_and_value(name, valid_range, invalid_values):
    for value in [*invalid_values, True, np.True_, np.nan, np.float32("nan"), np.inf, "5", [1]]:
        with pytest.raises(AnimatError) as raised:
            validate_options(**{name: value})
        assert str(raised.value) == f"{name} must be {valid_range}; got {value!r}."


def test_validate_options_rejects_an_unknown_name():
    with pytest.raises(AnimatError, match="nearest is 'num_envs'"):
        validate_options(num_env=2)


def test_config_modules_do_not_import_jax():
    modules = [
        "training.config",
        "training.directory",
        "training.sweep",
        "serialization.checkpoint",
    ]
    imports = ", ".join(f"animat.{module}" for module in modules)
    code = f"import sys, {imports}; assert 'jax' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
