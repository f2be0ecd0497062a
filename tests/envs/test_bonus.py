import gymnasium
import numpy as np
import pytest

import animat  # noqa: F401
from benchmarks.fronts.ground_truth import search_front

UP, DOWN, LEFT, RIGHT = range(4)
PATH_TO_BONUS = [DOWN] * 4 + [RIGHT] * 3 + [UP]


def apply_actions(actions):
    """Apply `actions` from the initial state, and return the result of the last step."""
    env = gymnasium.make("bonus-world-v0")
    env.reset(seed=0)
    return [env.step(action) for action in actions][-1]


def test_search_finds_the_published_front():
    half_front = {(1, 9, -8), (3, 9, -10), (5, 9, -12), (10, 18, -14), (14, 18, -16), (18, 18, -18)}
    front = search_front(gymnasium.make("bonus-world-v0"), 1)
    assert set(map(tuple, front.tolist())) == half_front | {
        (b, a, time) for a, b, time in half_front
    }


@pytest.mark.parametrize(
    ("actions", "expected"),
    [
        ([UP, LEFT], [0, 0, 0]),
        ([DOWN, DOWN, RIGHT, RIGHT], [2, 1, 0]),
        (PATH_TO_BONUS, [3, 3, 1]),
        (PATH_TO_BONUS + [DOWN] * 4, [0, 0, 0]),
    ],
    ids=["edge", "wall", "bonus", "pit"],
)
def test_actions_reach_the_expected_cell(actions, expected):
    observation, reward, terminated, truncated, _ = apply_actions(actions)
    assert (observation.tolist(), reward.tolist()) == (expected, [0, 0, -1])
    assert not (terminated or truncated)


def test_episode_is_truncated_after_100_steps():
    assert apply_actions([UP] * 100)[2:4] == (False, True)


def test_random_policy_rarely_reaches_the_distant_exits():
    env, rng, exit_rewards = gymnasium.make("bonus-world-v0"), np.random.default_rng(0), []
    for _ in range(100):
        env.reset(seed=0)
        while not any((step := env.step(rng.integers(4)))[2:4]):
            pass
        exit_rewards.append(step[1][:2].sum())
    assert 1 < np.mean(exit_rewards) < 8
