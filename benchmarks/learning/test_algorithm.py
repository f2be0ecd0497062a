"""Slow tests of the Q-learning algorithm: values, replay, memory, images and action spaces."""

import gymnasium
import mo_gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import animat
from animat import Animat, AnimatError, Reward
from tests.algorithms.shared import (
    NESTED_ACTIONS,
    NESTED_MASK,
    SMALL_MEMORY,
    Bandit,
    CueCorridor,
    learn_initial_values,
)
from tests.algorithms.test_learner import ReusedArrays, get_stored_transitions
from tests.probes import SMALL, Probe, count_to_three


def test_each_motives_actor_has_the_values_of_its_own_policy():
    def choose_after_one_step(state, action, rng):
        return (1, (0, 0), False) if state == 0 else (2, [(10, 0), (4, 4), (0, 10)][action], True)

    values = learn_initial_values(Probe(choose_after_one_step), 4000).values
    np.testing.assert_allclose(values[0, :2, :2], [(9, 0), (0, 9)], atol=0.1)


def test_rare_loss_is_valued_at_its_mean():
    def lose_rarely(state, action, rng):
        return 1, (-float(action == 0 and rng.random() < 0.1), 1), True

    values = learn_initial_values(Probe(lose_rarely), 4000, noise=1).values
    assert values[0, 0, 0] == pytest.approx(-0.1, abs=0.05)


def test_auxiliary_discount_finds_long_routes():
    """Without it, the hypervolume is about 65. The true front's is 109."""
    front = animat.train(mo_gymnasium.make("four-room-v0"), steps=50_000, gamma=0.99).front()
    assert front.hypervolume((-1, -1, -1)) > 80


@pytest.mark.parametrize("wrapper", [gymnasium.Wrapper, ReusedArrays])
def test_replay_holds_the_steps_taken_after_wrapping_around(wrapper):
    agent = animat.train(wrapper(Probe(count_to_three)), steps=3600, **SMALL)
    assert get_stored_transitions(agent) == {(0, 1, 0), (1, 2, 1), (2, 3, 2)}
    assert agent.learner.params.inference.observations.values.mean == pytest.approx(1.5)
    assert agent.learner.params.counts.sum() == 3 * 4096 // 4


@pytest.mark.parametrize("memory", ["reservoir", False])
def test_cue_is_recalled_with_a_reservoir_and_not_without_memory(memory):
    front = animat.train(CueCorridor(), steps=3000, memory=memory, **SMALL_MEMORY).front()
    assert front[0].returns == {"food": 0, "water": 1}
    if memory:
        assert front[-1].returns == {"food": 1, "water": 0}
    else:
        assert front[-1].returns["food"] < 0.3


def test_cue_is_recalled_in_a_jax_environment():
    env = gymnasium.make("cue-v0", distractors=5)
    agent = animat.train(env, steps=6000, memory=True, **SMALL_MEMORY)
    assert agent.front()[0].returns["right"] > 0.9


def test_bar_orientation_is_learned_from_an_image_beside_another_input():
    rng = np.random.default_rng(0)
    space = spaces.Tuple([spaces.Box(0, 255, (1, 12, 12), np.uint8), spaces.Discrete(2)])
    agent = Animat(space, spaces.Discrete(2), [Reward("pay")], **SMALL)

    def sample_example():
        image = rng.integers(30, size=(12, 12))
        (row, column), is_vertical = rng.integers(8, size=2), rng.integers(2)
        image[row, column : column + 5] = 255
        return ((image.T if is_vertical else image)[None], rng.integers(2)), is_vertical

    for _ in range(4000):
        observation, label = sample_example()
        agent.observe(observation, agent.act(observation) == label, True, False)
    examples = [sample_example() for _ in range(100)]
    assert np.mean([agent.policy().act(inputs) == label for inputs, label in examples]) > 0.9


def test_minigrid_is_learned_unwrapped_with_a_warning_about_its_mission():
    with pytest.warns(UserWarning, match="ignores the text in 'mission'"):
        env = gymnasium.make("minigrid:MiniGrid-Empty-5x5-v0", disable_env_checker=True)
        agent = animat.train(env, steps=2000, gamma=0.9, **SMALL)
    assert agent.front()[0].returns["reward"] > 0.9


def test_each_part_of_a_nested_action_is_learned_within_its_mask():
    def compute_reward(action):
        (push, _), (_, switch) = action["parts"]
        return action["gear"] + action["grid"][1, 0] + switch - (push - 7) ** 2 / 10

    env = Bandit(NESTED_ACTIONS, compute_reward, mask=NESTED_MASK)
    # Ten action dimensions share each error, so learning is slow, and on some seeds slower still.
    best = animat.train(env, steps=12_000, seed=1, **SMALL).policy().act(0, mask=NESTED_MASK)
    assert (best["gear"], best["grid"][1, 0], best["parts"][1].tolist()) == (0, 2, [0, 1])
    assert best["parts"][0][0] == pytest.approx(7, abs=1)
    assert not any(
        action["gear"] == 1 or action["grid"][1, 0] == 3 or action["parts"][1][0]
        for action in env.actions_taken
    )


def test_small_product_space_is_valued_jointly():
    def compute_reward(action):
        return 2 if action.tolist() == [1, 0, 1] else -action.sum() / 3

    agent = animat.train(Bandit(spaces.MultiBinary(3), compute_reward), steps=600, **SMALL)
    assert agent.policy().act(0).tolist() == [1, 0, 1]
    assert agent.policy().act(0, mask=[1, 0, 1, 1, 1, 1]).tolist()[0] == 0
    with pytest.raises(AnimatError, match="each part"):
        agent.policy().act(0, mask=[0, 0, 1, 1, 1, 1])


@pytest.mark.parametrize(("low", "best"), [(0, 50), (-np.inf, -7)])
def test_unbounded_action_is_learned_precisely(low, best):
    env = Bandit(spaces.Box(low, np.inf, (1,)), lambda action: -min(abs(action[0] - best), 100))
    assert animat.train(env, steps=5000, **SMALL).policy().act(0) == pytest.approx([best], rel=0.05)


def test_pendulum_is_swung_up():
    assert animat.train("Pendulum-v1", steps=10_000).front()[0].returns["reward"] > -400
