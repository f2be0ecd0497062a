import sys

import numpy as np
import pytest

import animat
from animat import AnimatError
from animat.envs.environments import (
    SourceRequiredError,
    get_storable_source,
    open_env,
    resolve_saved_source,
)
from animat.envs.metadata import get_reward_names
from animat.serialization import checkpoint
from tests.probes import SMALL, Probe, choose_meal


def test_kwargs_are_passed_to_ids_and_classes():
    with open_env("FrozenLake-v1", {"map_name": "8x8"}) as env:
        assert env.observation_space.n == 64
    with open_env(Probe, {"rule": choose_meal, "states": 7}) as env:
        assert env.observation_space.n == 7


@pytest.mark.parametrize(
    ("source", "kwargs", "message"),
    [
        ("FrozenLake-v1", {"map": "8x8"}, "unexpected keyword argument 'map'"),
        (Probe(choose_meal), {"states": 7}, "already made"),
        ("cue-v0", {"jax_env": "this:s"}, "'jax_env' is no option"),
    ],
)
def test_invalid_kwargs_are_named(source, kwargs, message):
    with pytest.raises(AnimatError, match=message), open_env(source, kwargs):
        pass
    assert "this" not in sys.modules


@pytest.mark.parametrize("value", [np.zeros(2), (1, 2), np.inf, choose_meal, {1: 2}])
def test_an_id_is_not_stored_without_kwargs_that_json_would_change(value):
    assert get_storable_source("Well-v0", {"depth": value}) == (None, {})


def test_saved_kwargs_apply_only_to_the_same_environment():
    saved = "FrozenLake-v1", {"map_name": "8x8", "is_slippery": False}
    assert resolve_saved_source(*saved, None, {}) == saved
    assert resolve_saved_source(*saved, None, {"map_name": "4x4"})[1] == saved[1] | {
        "map_name": "4x4"
    }
    assert resolve_saved_source(*saved, "Taxi-v3", {}) == ("Taxi-v3", {})
    assert resolve_saved_source(None, {"states": 7}, Probe, {}) == (Probe, {"states": 7})


@pytest.mark.parametrize("value", ["this:s", "this.s", "../model", [{"a": "os:system"}]])
def test_saved_text_that_may_name_a_module_or_file_must_be_given_again(value):
    with pytest.raises(SourceRequiredError) as error_info:
        resolve_saved_source("CartPole-v1", {"x": value}, None, {})
    assert error_info.value.options[0] == "--env-kwarg"
    assert resolve_saved_source("CartPole-v1", {"x": value}, None, {"x": value})[1] == {"x": value}


@pytest.mark.parametrize(
    ("env_id", "kwargs"), [("this:Zen-v0", {}), ("cue-v0", {"jax_env": "this:s"})]
)
def test_resuming_imports_nothing_that_the_files_name(tmp_path, env_id, kwargs):
    agent = animat.Animat.for_env(Probe(choose_meal), **SMALL)
    agent.env_id, agent.env_kwargs = env_id, kwargs
    agent.save(tmp_path)
    assert checkpoint.read_description(tmp_path).env_kwargs == kwargs
    with pytest.raises(SourceRequiredError):
        animat.resume(tmp_path, 100)
    assert "this" not in sys.modules


def test_a_run_warns_if_it_cannot_store_its_environment(tmp_path):
    with pytest.warns(UserWarning, match="will not store its environment"):
        animat.train(Probe, steps=10, env_kwargs={"rule": choose_meal}, out=tmp_path, **SMALL)
    assert animat.resume(tmp_path, 20, Probe(choose_meal)).steps == 20


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("CartPole-v1", ("reward",)),
        ("resource-gathering-v0", ("enemy", "gold", "gem")),
        ("mo-mountaincar-timemove-v0", ("time", "move")),
        ("animat.envs.builtin:bonus-world-v0", ("row", "column", "time")),
    ],
)
def test_reward_names(source, expected):
    with open_env(source) as env:
        assert get_reward_names(env) == expected
