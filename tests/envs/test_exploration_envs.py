"""Returns of random and scripted policies in the exploration and memory environments."""

import gymnasium
import numpy as np
import pytest

import animat  # noqa: F401
from animat.envs.noisy_tv import NoisyTV


def run_episode(env, policy, seed, max_steps=2000):
    """Return the episode's return and length. `policy` maps the observations to an action."""
    history, rewards = [env.reset(seed=seed)[0]], []
    for _ in range(max_steps):
        observation, reward, terminated, truncated, _ = env.step(policy(history))
        history.append(observation)
        rewards.append(reward)
        if terminated or truncated:
            break
    return np.sum(rewards), len(rewards)


def make_random_policy(env):
    env.action_space.seed(0)
    return lambda _: env.action_space.sample()


def test_chain_rewards_only_moving_right_at_every_step():
    env = gymnasium.make("deep-sea-chain-v0")
    right_actions = env.unwrapped.jax_env.right_actions
    assert 0.4 < right_actions.mean() < 0.6
    assert run_episode(env, lambda history: right_actions[history[-1] > 0][0], 0) == pytest.approx(
        (0.99, 30)
    )
    assert run_episode(env, lambda history: 1 - right_actions[history[-1] > 0][0], 0) == (0, 30)
    policy = make_random_policy(env)
    random_return = np.mean([run_episode(env, policy, seed)[0] for seed in range(30)])
    assert random_return == pytest.approx(-0.005, abs=0.001)


def test_cue_rewards_only_recalling_the_first_signal():
    env = gymnasium.make("cue-v0")
    assert {
        run_episode(env, lambda history: int(history[0][0] > 0), seed) for seed in range(10)
    } == {(1, 32)}
    memoryless_returns = [
        run_episode(env, lambda history: int(history[-1][0] > 0), seed)[0] for seed in range(100)
    ]
    assert abs(np.mean(memoryless_returns)) < 0.3


def test_random_policy_spends_two_sevenths_of_steps_in_the_grinder():
    env = gymnasium.make("meat-grinder-v0")
    assert run_episode(env, make_random_policy(env), 0, 5000)[0] / 5000 == pytest.approx(
        -2 / 7, abs=0.07
    )
    assert run_episode(env, lambda _: 2, 0, 10) == (0, 10)
    assert run_episode(env, lambda _: 3, 0, 10) == (-9, 10)


def test_noisy_tv_extends_the_action_mask():
    env = NoisyTV(gymnasium.make("Taxi-v4"))
    mask = env.reset(seed=0)[1]["action_mask"]
    assert mask.tolist() == [*env.unwrapped.action_mask(env.unwrapped.s), 1]
    assert env.step(6)[4]["action_mask"].tolist() == mask.tolist()


def test_noisy_tv_watch_action_changes_only_the_screen():
    env = NoisyTV(gymnasium.make("bonus-world-v0"), limit=3)
    (cell, screen), _ = env.reset(seed=0)
    (same_cell, new_screen), reward, *_ = env.step(4)
    assert same_cell.tolist() == cell.tolist() and reward.tolist() == [0, 0, 0]
    assert (new_screen != screen).all()
    (new_cell, same_screen), reward, *_ = env.step(1)
    assert new_cell.tolist() == [1, 0, 0] and reward.tolist() == [0, 0, -1]
    assert same_screen.tolist() == new_screen.tolist()
    assert env.step(4)[3]
