import jax
import msgspec
import numpy as np
import pytest
from gymnasium import spaces

from animat.controller import Settings, check_size, estimate_bytes, init, make_design
from animat.controller.scaling import (
    MAX_SAMPLE_COUNT,
    compute_goal_errors,
    init_statistics,
    scale_observation,
    update_statistics,
)
from animat.errors import AnimatError
from animat.spaces import Codec
from animat.timestep import TimeStep

BOX = spaces.Box(-1, 1, (2,))


def make_test_design(observations=BOX, actions=BOX, **settings):
    codecs = Codec.of(observations), Codec.of(actions)
    return make_design(Settings(**settings), *codecs, ["warmth", "food"], [0, -np.inf], [40, 8])


def test_settings_are_hashable_and_round_trip_through_json():
    settings = Settings(desired={"warmth": 20.0}, noise=0.1)
    decoded = msgspec.json.decode(msgspec.json.encode(settings), type=Settings)
    assert len({settings, decoded, Settings()}) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model_rate": -1.0}, "model_rate"),
        ({"noise": float("nan")}, "noise"),
        ({"model_iterations": 0}, "model_iterations"),
        ({"step_rule": "adam"}, "step_rule"),
        ({"mapping": "linaer"}, "nearest is 'linear'"),
        ({"desired": {"warmht": 1.0}}, "nearest is 'warmth'"),
        ({"desired": {"warmth": 41.0}}, "outside its range"),
        ({"actions": spaces.Box(0, np.inf, (1,))}, "TransformAction"),
    ],
)
def test_invalid_design_raises(options, message):
    with pytest.raises(AnimatError, match=message):
        make_test_design(**options)


def test_exceeding_the_memory_limit_raises_with_the_estimate():
    design = make_test_design(spaces.Box(0, 255, (84, 84, 3), np.uint8))
    with pytest.raises(AnimatError, match=f"{estimate_bytes(design) / 2**30:,.1f} GiB"):
        init(design, jax.random.PRNGKey(0))
    with pytest.raises(AnimatError, match="2 seed"):
        check_size(make_test_design(), seeds=2, limit=estimate_bytes(make_test_design()))


def test_memory_estimate_is_two_to_four_times_the_state_size():
    design = make_test_design(model_hidden=100, controller_hidden=50)
    state = jax.eval_shape(lambda key: init(design, key), jax.random.PRNGKey(0))
    state_bytes = sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(state))
    assert 2 * state_bytes < estimate_bytes(design) < 4 * state_bytes


def test_desired_reward_defaults_to_the_maximum():
    design = make_test_design(desired={"warmth": 30.0}, curiosity=0.5)
    errors = compute_goal_errors(
        design, init_statistics(design), np.float32([1, 1, 0.5, 0.125, 0.5]), 0.5
    )
    np.testing.assert_allclose(errors, [0, 0, 0.25, 0.125, -0.25])


def test_discrete_observation_is_one_hot_encoded():
    design = make_test_design(spaces.Discrete(3, start=5))
    assert scale_observation(design, init_statistics(design), np.float32([6])).tolist() == [0, 1, 0]


def test_mean_near_1000_still_updates_at_the_maximum_sample_count():
    origin = np.float32([1000, 1000])
    statistics = init_statistics(make_test_design())._replace(
        sample_count=np.float32(MAX_SAMPLE_COUNT), origin=origin
    )
    timestep = TimeStep(origin + 1, None, np.zeros(2), None, False, False, False)
    updated = update_statistics(statistics, timestep, origin, True)
    np.testing.assert_allclose(updated.mean, 1 / MAX_SAMPLE_COUNT, rtol=1e-5)
