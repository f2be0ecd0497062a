from importlib.util import find_spec

import gymnasium
import numpy as np
import pytest

from animat.envs import environments, metadata

LOCOMOTION_NAMES = "speed energy"
EXPECTED_NAMES = {
    "breakable-bottles": "time delivery potential",
    "deep-sea-treasure": "treasure time",
    "deep-sea-treasure-concave": "treasure time",
    "deep-sea-treasure-mirrored": "treasure time",
    "fishwood": "fish wood",
    "four-room": "square triangle circle",
    "fruit-tree": "protein carbs fats vitamins minerals water",
    "minecart": "ore1 ore2 fuel",
    "minecart-deterministic": "ore1 ore2 fuel",
    "minecart-rgb": "ore1 ore2 fuel",
    "mo-ant": "x_speed y_speed energy",
    "mo-ant-2d": "x_speed y_speed",
    "mo-ant-2obj": "x_speed y_speed",
    "mo-halfcheetah": LOCOMOTION_NAMES,
    "mo-highway": "speed right_lane collision",
    "mo-highway-fast": "speed right_lane collision",
    "mo-hopper": "speed height energy",
    "mo-hopper-2d": "speed height",
    "mo-hopper-2obj": "speed height",
    "mo-humanoid": LOCOMOTION_NAMES,
    "mo-lunar-lander": "landing shaping main_fuel side_fuel",
    "mo-lunar-lander-continuous": "landing shaping main_fuel side_fuel",
    "mo-mountaincar": "time reverse forward",
    "mo-mountaincar-3d": "time move speed",
    "mo-mountaincar-timemove": "time move",
    "mo-mountaincar-timespeed": "time speed",
    "mo-mountaincarcontinuous": "time fuel",
    "mo-reacher": "target1 target2 target3 target4",
    "mo-swimmer": LOCOMOTION_NAMES,
    "mo-walker2d": LOCOMOTION_NAMES,
    "resource-gathering": "enemy gold gem",
    "water-reservoir": "upstream_flooding water_supply",
}
ENV_IDS = [x for x in environments.group_ids_by_package()["mo_gymnasium"] if "mario" not in x]

pytestmark = pytest.mark.filterwarnings("ignore:.*is out of date")


@pytest.fixture(autouse=True)
def change_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes its log in the working directory


def get_first_reward(env_id, action=None, **kwargs):
    with environments.open_env(env_id, kwargs) as env:
        env.reset(seed=0)
        env.action_space.seed(0)
        _, reward, *_ = env.step(env.action_space.sample() if action is None else action)
        return dict(zip(metadata.get_reward_names(env), reward, strict=True))


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_every_id_names_each_component_of_its_reward(env_id):
    if "lander" in env_id and not find_spec("Box2D"):
        pytest.skip("needs box2d-py, which takes SWIG and a C++ compiler to install")
    assert list(get_first_reward(env_id)) == EXPECTED_NAMES[gymnasium.spec(env_id).name].split()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"time": -1, "reverse": -1, "forward": 0}),
        ({"add_speed_objective": True}, {"time": -1, "reverse": -1, "forward": 0, "speed": 0.02}),
        ({"merge_move_penalty": True}, {"time": -1, "move": -1}),
        ({"remove_move_penalty": True, "merge_move_penalty": True}, {"time": -1}),
    ],
)
def test_the_mountain_car_is_named_by_its_options(options, expected):
    assert get_first_reward("mo-mountaincar-v0", 0, **options) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("objective_count", [2, 3, 4])
def test_the_reservoir_is_named_by_its_number_of_objectives(objective_count):
    # Releasing 35 of 100 is 15 below the demand, and 5 above the downstream flooding threshold.
    reward = get_first_reward(
        "water-reservoir-v0", np.float32([35]), nO=objective_count, initial_state=[100]
    )
    assert len(reward) == objective_count
    assert reward["upstream_flooding"] < -20
    assert (reward["water_supply"], reward.get("downstream_flooding", -5)) == (-15, -5)


def test_a_wrapper_that_drops_a_component_gets_no_wrong_names():
    with environments.open_env("mo-hopper-v5") as env:
        without_height = gymnasium.wrappers.TransformReward(env, lambda reward: reward[[0, 2]])
        without_height.reward_space = gymnasium.spaces.Box(-np.inf, np.inf, (2,))
        assert metadata.get_reward_names(without_height) == ("reward0", "reward1")
