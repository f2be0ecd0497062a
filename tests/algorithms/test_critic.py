"""The critic's values in environments where they are known."""

import jax
import numpy as np
import pytest

from animat import Animat, Reward, Tank
from animat.agents.policy import Policy
from tests.algorithms.shared import learn_initial_values
from tests.probes import SMALL, Probe, compute_episode_return, count_to_three, run_own_loop


def test_critic_learns_discounted_and_undiscounted_values():
    outputs = learn_initial_values(Probe(count_to_three), 1500)
    np.testing.assert_allclose(outputs.values[:, 0, 0], 0.9 * 1 + 0.81 * 2, rtol=0.01)
    np.testing.assert_allclose(outputs.undiscounted_values[:, 0, 0], 3, rtol=0.01)


def choose_delay(state, action, rng):
    """Action 0 gives a reward of 1 at once, and any other gives 2 after two more steps."""
    if state == 0 and action == 0:
        return 4, (1, 0), True
    return state + 1, (2 * (state == 2), 0), state == 2


def get_candidate_configs(agent):
    return agent.algorithm.make_candidate_configs(jax.device_get(agent.learner.params.inference))


def test_auxiliary_policy_takes_the_early_reward_and_reports_values_at_gamma():
    env = Probe(choose_delay)
    agent = Animat.for_env(env, gamma=0.9, hasty_gamma=0.5, noise=0.5, **SMALL)
    run_own_loop(agent, env, 2000)
    configs = get_candidate_configs(agent)
    auxiliary_config = next(config for config in configs if config.use_auxiliary_values)
    primary, auxiliary = (Policy(agent.get_policy_set(), c) for c in (configs[0], auxiliary_config))
    assert compute_episode_return(primary, env) == [2, 0]
    assert compute_episode_return(auxiliary, env) == [1, 0]
    auxiliary.act(0)
    auxiliary.observe(1, (0, 0), False, False, action=1)
    auxiliary.act(1)
    assert auxiliary.introspection.values["food"] == pytest.approx(0.9 * 2, abs=0.05)
    assert [point.returns for point in agent.front(env)] == [{"food": 2, "water": 0}]


@pytest.mark.parametrize(
    "settings",
    [{"hasty_gamma": None}, {"gamma": 0.9}, {"motives": [Reward("food", urgency=Tank())]}],
)
def test_auxiliary_values_require_a_lower_discount_and_constant_urgencies(settings):
    agent = Animat.for_env(Probe(choose_delay), **SMALL, **settings)
    assert not any(config.use_auxiliary_values for config in get_candidate_configs(agent))
