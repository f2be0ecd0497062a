from functools import partial

import pytest

import animat
from tests.probes import SMALL, Probe, take_gamble


@pytest.mark.parametrize("num_envs", [None, 2])
def test_the_search_validates_the_only_policy_that_meets_both_limits(num_envs):
    env = partial(Probe, take_gamble)
    agent = animat.train(env, steps=800, **SMALL)
    limits = {"food": 0.4, "water": 0.4}
    policy = agent.policy(at_least=limits, env=env, evaluation_steps=1500, num_envs=num_envs)
    assert policy.act(0) == 2
    assert policy.measurement.returns == pytest.approx({"food": 0.6, "water": 0.6}, abs=0.12)
