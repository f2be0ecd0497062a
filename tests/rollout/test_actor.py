import gymnasium
import jax
import numpy as np
import pytest
from gymnasium import spaces

import animat
from animat import Animat, AnimatError, Reward
from tests.probes import SMALL, Probe, choose_meal, compute_episode_return, run_own_loop


@pytest.fixture
def agent():
    return Animat.for_env(Probe(choose_meal), **SMALL)


def test_calls_out_of_order_are_errors(agent):
    with pytest.raises(AnimatError, match="Call act first"):
        agent.observe(1, (0, 0), False, False)
    agent.act(0)
    with pytest.raises(AnimatError, match="called twice"):
        agent.act(0)
    agent.observe(1, (0, 0), False, False)
    with pytest.raises(AnimatError, match=r"reset\(\)"):
        agent.act(0)
    agent.reset()
    assert agent.act(0) in range(3)


@pytest.mark.parametrize(
    ("observation", "reward", "message"),
    [
        (1, (0, np.nan), "step 8, reward 'water' is nan"),
        (1, (np.inf, 0), "step 8, reward 'food' is inf"),
        (np.nan, (0, 0), "step 8, observation entry 0 is nan"),
        (1, (0, 0, 0), r"step 8.*\['food', 'water'\]"),
        (1, 0.5, r"step 8.*\['food', 'water'\]"),
        ((1, 2), (0, 0), r"step 8, the observation.*shape \(\)"),
    ],
)
def test_an_invalid_step_is_located_and_can_be_retried(agent, observation, reward, message):
    run_own_loop(agent, Probe(choose_meal), 7)
    agent.act(0)
    with pytest.raises(AnimatError, match=message):
        agent.observe(observation, reward, True, False)
    agent.observe(1, (0, 0), True, False)
    assert agent.steps == 8
    assert agent.learner.row_count == 16  # so one learning iteration has run
    assert np.isfinite(agent.learner.params.inference.network.value_head).all()


@pytest.mark.parametrize("reward", [2, np.float64(2), np.array(2.0), np.array([2.0]), [2]])
def test_a_scalar_reward_is_one_motive_in_any_form(reward):
    agent = Animat(spaces.Discrete(5), spaces.Discrete(3, start=-1), [Reward("pay")], **SMALL)
    agent.act(0)
    agent.observe(0, reward, False, False)
    assert agent.layout.unpack(agent.row).reward.tolist() == [2]


def test_actions_are_offset_by_the_start_of_their_space():
    agent = Animat(spaces.Discrete(5), spaces.Discrete(3, start=-1), [Reward("pay")], **SMALL)
    actions = []
    for _ in range(600):
        actions.append(agent.act(0))
        agent.observe(0, actions[-1], True, False)
    assert set(actions) == {-1, 0, 1}
    assert agent.policy().act(0) == 1


class MaskFirstAction(gymnasium.Wrapper):
    def reset(self, **options):
        return self.env.reset(**options)[0], {"action_mask": np.int8([0, 1, 1])}

    def step(self, action):
        assert action != 0
        return self.env.step(action)


def test_a_masked_action_is_never_selected():
    agent = animat.train(MaskFirstAction(Probe(choose_meal)), steps=500, **SMALL)
    assert [list(point.returns.values()) for point in agent.front()] == [[0, 10], [4, 4]]
    assert agent.front()[0].policy().act(0, mask=[1, 0, 0]) == 0
    with pytest.raises(AnimatError, match="at least one"):
        agent.act(0, mask=[0, 0, 0])


def test_a_frozen_policy_keeps_no_state_between_episodes(deep_sea_agent):
    env = gymnasium.make("deep-sea-treasure-concave-v0", disable_env_checker=True)
    first, second = (deep_sea_agent.policy(arbiter="strongest") for _ in range(2))
    second.act(np.array([0, 0]))
    second.observe(np.array([1, 0]), (1, -1), True, False, action=1)
    compute_episode_return(first, env)
    assert compute_episode_return(first, env) == compute_episode_return(second, env)
    states = [policy.compiled_actor.get_state(0).policy_state for policy in (first, second)]
    jax.tree.map(np.testing.assert_array_equal, *states)
