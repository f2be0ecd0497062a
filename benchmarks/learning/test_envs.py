"""Slow tests of spaces and environments: training runs and long scripted rollouts."""

import numpy as np
import pytest
from gymnasium import spaces

from animat import Animat, Reward
from animat.envs.builtin.meadow import Meadow
from animat.envs.builtin.needs import ManyNeeds
from benchmarks.builtin_envs import (
    act_randomly,
    forage_by_need,
    measure_set_point_error,
    plan_greedily,
    run_episodes,
)
from tests.probes import SMALL


@pytest.mark.parametrize(("mean", "scale"), [(0, 1), (1000, 1), (0, 1e-4)])
def test_agent_learns_from_continuous_observations_of_any_mean_and_scale(mean, scale):
    rng = np.random.default_rng(0)
    agent = Animat(spaces.Box(-np.inf, np.inf, (1,)), spaces.Discrete(2), [Reward("pay")], **SMALL)
    for signal in rng.normal(size=1500):
        observation = [mean + scale * signal]
        agent.observe(observation, agent.act(observation) == (signal > 0), True, False)
    actions = [agent.policy().act([mean + scale * signal]) for signal in (-1, -0.4, 0.4, 1)]
    assert actions == [0, 0, 1, 1]


def test_foraging_policy_survives_and_random_policy_does_not():
    assert np.median(run_episodes(Meadow(), act_randomly, 20, 400)[0]) < 200
    assert np.median(run_episodes(Meadow(), forage_by_need, 20)[0]) == 2000


def test_greedy_planner_keeps_levels_near_the_set_point():
    assert measure_set_point_error(ManyNeeds(), plan_greedily, 1, 10_000) < 0.4
