import gymnasium
import numpy as np
import pytest

from animat import AnimatError, CuriosityWrapper, NoisyTV
from tests.algorithms.shared import advance_lock, keep_first_reward
from tests.probes import SMALL, Probe, count_to_three


def test_bonus_is_added_to_the_reward_and_reported_separately():
    env = CuriosityWrapper(keep_first_reward(Probe(count_to_three)), strength=2, **SMALL)
    env.reset()
    assert [env.step(0)[1] for _ in range(3)] == [0 + 2, 1 + 2, 2 + 2]
    with pytest.raises(AnimatError, match="Call reset"):
        env.step(0)
    env.reset()
    env.step(1)
    _, reward, _, _, info = env.step(0)
    assert info == pytest.approx({"extrinsic_reward": 1, "curiosity": 2 / (1 + 1) ** 2})
    assert reward == info["extrinsic_reward"] + info["curiosity"]


def test_each_visit_counts_once_when_updates_fall_within_episodes():
    probe = keep_first_reward(Probe(count_to_three))
    env = CuriosityWrapper(probe, strength=1, learn_every=5, **SMALL)
    for visit_count in range(100):
        env.reset()
        bonuses = [env.step(0)[4]["curiosity"] for _ in range(3)]
        assert bonuses == pytest.approx([(1 + visit_count) ** -2] * 3, rel=1e-4)


def test_noise_is_detected_and_gets_no_bonus():
    env = CuriosityWrapper(NoisyTV(keep_first_reward(Probe(count_to_three))), strength=1)
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(600):
        if any(env.step(env.action_space.sample())[2:4]):
            env.reset()
    env.reset()
    assert max(env.step(env.env.watch)[4]["curiosity"] for _ in range(10)) < 0.01
    assert env.learner.params.inference.observations.is_noise.tolist() == [False] + [True] * 4


def test_model_based_bonus_is_zero_only_where_the_prediction_is_exact():
    """The untrained model predicts no change."""
    probe = keep_first_reward(Probe(lambda state, action, rng: (state + action, (0, 0), False)))
    env = CuriosityWrapper(probe, "mismatch", 1, **SMALL)
    env.reset()
    # A change of state is an error of 1 in two one-hot features.
    expected = 2**0.5 / (2**0.5 + 4)
    assert [env.step(action)[1] for action in (0, 1, 0)] == pytest.approx([0, expected, 0])


def test_vector_reward_is_rejected_with_a_suggestion():
    with pytest.raises(AnimatError, match="LinearReward"):
        CuriosityWrapper(Probe(count_to_three))


def test_continuous_actions_reach_the_environment_unchanged():
    plain, wrapped = gymnasium.make("Pendulum-v1"), CuriosityWrapper(gymnasium.make("Pendulum-v1"))
    plain.reset(seed=0)
    wrapped.reset(seed=0)
    for action in np.float32(np.linspace(-2, 2, 40)[:, None]):
        expected_observation, extrinsic_reward, *_ = plain.step(action)
        observation, reward, *_ = wrapped.step(action)
        assert np.array_equal(observation, expected_observation)
        assert extrinsic_reward < reward <= extrinsic_reward + 0.1 + 1e-6


@pytest.mark.sb3
@pytest.mark.parametrize(("strength", "reaches_end"), [(1, True), (0, False)])
def test_ppo_reaches_the_end_of_the_lock_only_with_the_bonus(strength, reaches_end):
    from stable_baselines3 import PPO

    visited = set()

    def record_and_advance(state, action, rng):
        visited.add(state)
        return advance_lock(state, action, rng)

    probe = keep_first_reward(Probe(record_and_advance, 12, limit=14))
    env = CuriosityWrapper(probe, strength=strength, **SMALL)
    PPO("MlpPolicy", env, 2e-3, n_steps=128, n_epochs=4, gamma=0.9, seed=0).learn(6000)
    assert (11 in visited) == reaches_end
