from functools import cache

import gymnasium
import jax
import numpy as np
import pytest

import animat
from animat import AnimatError, Curiosity, Reward
from animat.protocols import Trajectory
from animat.settings import Settings
from animat.specs.agent import Hyperparameters
from tests.probes import SMALL, Probe, choose_meal, count_to_three, take_gamble


@pytest.mark.parametrize("steps", [1, 100, 1e2 + 1])
def test_steps_include_trials_but_not_the_final_evaluation(steps):
    env = Probe(count_to_three)
    agent = animat.train(env, steps=steps, **SMALL)
    assert agent.steps == steps < env.steps
    assert agent.schedule_state.trial_steps == pytest.approx(steps / 4, abs=3)


def test_equal_seeds_give_equal_runs_and_different_seeds_differ(tmp_path):
    agents = animat.train(lambda: Probe(take_gamble), steps=200, seed=[1, 2], out=tmp_path, **SMALL)
    agents.append(animat.train(Probe(take_gamble), steps=200, seed=np.int64(2), **SMALL))
    first, second, repeated = (agent.learner.get_episode_rows() for agent in agents)
    assert np.array_equal(second, repeated)
    assert not np.array_equal(second, first)
    assert animat.load(tmp_path / "seed-2").seed == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"gama": 0.9}, "nearest is 'gamma'"),
        ({"gamma": 1.5}, "<= 1.0.*gamma"),
        ({"gamma": np.nan}, "gamma"),
        ({"arbiter": "sum"}, "Unknown arbiter"),
        ({"steps": 0}, "1 or more"),
        ({"steps": 2.5}, "whole number|an integer"),
        ({"seed": -1}, "0 or more"),
        ({"motives": [Reward("foood")]}, "nearest is 'food'"),
        ({"motives": [Reward("food"), Curiosity(name="food")]}, "must be unique"),
        ({"motives": ["food"]}, r"Reward\(name\)"),
        ({"reference": [0, 0, 0]}, "needs 2 finite numbers"),
        ({"out": __file__}, "already exists"),
        ({"out": f"{__file__}/run"}, "Cannot write"),
    ],
)
def test_invalid_arguments_are_rejected_before_the_first_step(arguments, message):
    env = Probe(choose_meal)
    with pytest.raises(AnimatError, match=message):
        animat.train(env, **{"steps": 10, **arguments})
    assert env.steps == 0


def test_the_agent_is_saved_when_a_reward_is_invalid(tmp_path):
    env = Probe(lambda *step: choose_meal(*step) if env.steps < 300 else (1, (np.nan, 0), True))
    with pytest.raises(AnimatError, match=r"step 301, reward 'food' is nan.*saved in"):
        animat.train(env, steps=1000, out=tmp_path, **SMALL)
    assert animat.load(tmp_path).policy({"water": 1}).act(0) == 2


# A value other than the default for each setting. Compiling for each would take minutes, so the
# first two groups are only traced.
UPDATE_SETTINGS = {
    "memory": "reservoir", "memory_size": 8, "memory_span": 2, "convolve": False, "blends": 2,
    "state_size": 16, "sequences": 8, "sequence_length": 2, "learn_every": 8, "updates": 1,
    "replay_size": 2048,
}  # fmt: skip
POLICY_SETTINGS = {"foresight": 0, "persistence": 0, "tier_slack": 0.5}
RUNTIME_SETTINGS = {
    "gamma": 0.5, "model_loss": 0, "state_rate": 1e-5, "readout_rate": 0.1, "average_rate": 0.5,
    "trace": 0, "curiosity_gamma": 0.5, "hasty_gamma": 0.5, "horizon": 2, "arbiter": "chebyshev",
    "noise": 0.5, "trial_share": 0.5, "routes": False, "front_size": 1, "tiers": ("water", "food"),
}  # fmt: skip
KEY = np.zeros(2, np.uint32)


def test_every_setting_with_a_choice_of_values_is_tested():
    tested = {*UPDATE_SETTINGS, *POLICY_SETTINGS, *RUNTIME_SETTINGS}
    assert {*Settings.__struct_fields__} - tested == {"algorithm"}


def make_update_arguments(**overrides):
    """Return an algorithm with `overrides`, and the arguments of its `update_state`."""
    images, motives = gymnasium.spaces.Box(0, 1, (5, 5, 1)), [Reward("a"), Reward("b"), Curiosity()]
    settings = SMALL | {"memory": True} | overrides
    agent = animat.Animat(images, gymnasium.spaces.Discrete(2), motives, **settings)
    algorithm, length = agent.algorithm, agent.algorithm.trajectory_length
    trajectory = Trajectory(
        np.zeros(length, np.int32),
        np.zeros((length, agent.layout.width), np.float32),
        np.zeros((length, algorithm.extras_size), np.float32),
    )
    return algorithm, (agent.learner.state, trajectory, KEY)


def get_update_shapes(**overrides):
    return [np.shape(leaf) for leaf in jax.tree.leaves(make_update_arguments(**overrides)[1])]


@cache
def trace_update(**overrides):
    algorithm, arguments = make_update_arguments(**overrides)
    return jax.jit(algorithm.update_state).lower(*arguments).as_text()


@pytest.mark.parametrize(("name", "value"), UPDATE_SETTINGS.items())
def test_an_architecture_setting_changes_the_update(name, value):
    overrides = {name: value}
    has_other_shapes = get_update_shapes() != get_update_shapes(**overrides)
    assert has_other_shapes or trace_update() != trace_update(**overrides)


def test_runtime_settings_do_not_change_the_update_program():
    overrides = RUNTIME_SETTINGS | {"tiers": ("b", "a")}
    assert trace_update() == trace_update(**overrides)


@cache
def trace_policy(**overrides):
    """Return the policy's program, with the hyperparameters as constants in it."""
    motives = [Reward("food", animat.Tank()), Reward("water")]
    agent = animat.Animat.for_env(Probe(choose_meal), motives=motives, **SMALL | overrides)
    policy, _, preference = agent.get_bound_policy()
    constants = tuple(map(np.float32, Hyperparameters.from_settings(agent.settings)))

    def select_action(params, state, row, preference, key):
        inference = params.inference._replace(hyperparameter_vector=constants)
        params, timestep = params._replace(inference=inference), agent.layout.unpack(row)
        return policy.select_action(params, state, timestep, preference, key)

    arguments = agent.learner.params, policy.init_state(), agent.row, preference, KEY
    return jax.jit(select_action).lower(*arguments).as_text()


@pytest.mark.parametrize(("name", "value"), POLICY_SETTINGS.items())
def test_a_policy_setting_changes_the_policy_program(name, value):
    assert trace_policy() != trace_policy(**{name: value})


@cache
def train_to_bytes(**overrides):
    """Return the saved arrays of a run with `overrides`, which do not include the settings."""
    env = Probe(lambda state, action, _: (state + 1, (action, 2 - action), state == 2))
    agent = animat.train(env, steps=150, **SMALL | overrides)
    return [array.tobytes() for array in agent.get_saved_state()[1].values()]


@pytest.mark.parametrize(("name", "value"), RUNTIME_SETTINGS.items())
def test_a_runtime_setting_changes_the_trained_agent(name, value):
    assert train_to_bytes() != train_to_bytes(**{name: value})


def test_the_progress_bar_shows_speed_remaining_time_and_the_front(capsys):
    animat.train(Probe(choose_meal), steps=300, progress=True, **SMALL)
    output = capsys.readouterr().err
    assert all(text in output for text in ("300/300", "steps/s", "00:00", "3 points"))
