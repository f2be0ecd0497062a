import gymnasium
import numpy as np
import pytest

import animat
from animat import Animat, AnimatError
from tests.probes import (
    SMALL,
    Probe,
    choose_meal,
    compute_episode_return,
    run_own_loop,
    take_gamble,
)

CONCAVE_FRONT = [
    (1, -1),
    (2, -3),
    (3, -5),
    (5, -7),
    (8, -8),
    (16, -9),
    (24, -13),
    (50, -14),
    (74, -17),
    (124, -19),
]
MEAL_FRONT = [(0, 10), (4, 4), (10, 0)]


def get_returns(front):
    return [tuple(point.returns.values()) for point in front]


def test_concave_front_is_complete_and_each_policy_gives_its_return(deep_sea_agent):
    env = gymnasium.make("deep-sea-treasure-concave-v0", disable_env_checker=True)
    front = deep_sea_agent.front()
    assert get_returns(front) == CONCAVE_FRONT
    assert [tuple(compute_episode_return(point.policy(), env)) for point in front] == CONCAVE_FRONT
    assert front.hypervolume((0, -50)) == pytest.approx(3688.38, abs=0.01)


def test_stochastic_policy_is_reported_at_its_mean_beside_the_deterministic_ones():
    front = animat.train(Probe(take_gamble), steps=3000, **SMALL).front()
    water, bet, food = front
    assert get_returns([water, food]) == [(0, 1), (1, 0)]
    error = (0.6 * 0.4 / bet.episodes) ** 0.5
    assert bet.episodes >= 200 and bet.standard_error["food"] == pytest.approx(error, rel=0.1)
    assert bet.returns["food"] == pytest.approx(0.6, abs=3 * error)


def test_agent_from_the_users_loop_has_a_front_only_after_evaluation():
    env = Probe(choose_meal)
    agent = Animat.for_env(env, **SMALL)
    run_own_loop(agent, env, 600)
    for query in (agent.front, lambda: agent.policy(at_least={"food": 1})):
        with pytest.raises(AnimatError, match=r"agent.front\(env\)"):
            query()
    assert {(0, 10), (10, 0)} <= set(get_returns(agent.front(env))) <= set(MEAL_FRONT)
    assert agent.steps == 600


def test_stochasticity_seen_only_in_evaluation_removes_the_action_sequences():
    agent = animat.train(Probe(choose_meal), steps=300, **SMALL)
    assert agent.front().deterministic
    front = agent.front(Probe(lambda *step: (1, step[2].normal(choose_meal(*step)[1]), True)))
    assert not front.deterministic and all(point.standard_error["food"] for point in front)
    assert not any(len(point.policy().config.action_sequence) for point in front)


def test_run_shorter_than_an_episode_evaluates_three_complete_episodes():
    env = Probe(lambda state, action, rng: (0, (action, -action), False), limit=200)
    front = animat.train(env, steps=20, **SMALL).front()
    assert env.steps == 20 + 3 * 200
    assert {point.length for point in front} == {200}
    assert front[0].interval["food"] == (-np.inf, np.inf)


@pytest.mark.parametrize("evaluation_steps", [None, 1, 30, 333, 3000])
@pytest.mark.parametrize("noise", [0, 1])
def test_evaluation_stays_within_its_budget(tmp_path, noise, evaluation_steps):
    def rule(state, action, rng):
        return (state + 1) % 5, (action + noise * rng.random(), -action), False

    env = Probe(rule, limit=50)
    agent = animat.train(env, steps=600, evaluation_steps=evaluation_steps, out=tmp_path, **SMALL)
    assert 600 < env.steps <= 600 + (evaluation_steps or 600)
    assert bool(agent.front().cut) == (evaluation_steps in (1, 30))


def test_discount_breaks_a_tie_of_undiscounted_returns():
    def rule(state, action, rng):
        state, step = state or 1 + action, env.episode_steps + 1
        return state, (step == (2 if state == 2 else 5), 0), step == 5

    env = Probe(rule)
    (point,) = animat.train(env, steps=300, **SMALL).front()
    assert point.policy().act(0) == 1


class RepeatedBandit(gymnasium.Env):
    """The first action selects a row of `rewards`, which each of `length` steps returns as is."""

    observation_space, action_space = gymnasium.spaces.Discrete(5), gymnasium.spaces.Discrete(3)
    reward_names = ("food", "water")

    def __init__(self, rewards, length):
        self.rewards, self.length = np.array(rewards), length

    def reset(self, *, seed=None, options=None):
        self.actions = []
        return 0, {}

    def step(self, action):
        self.actions.append(action)
        return 1, self.rewards[self.actions[0]], len(self.actions) == self.length, False, {}


@pytest.mark.filterwarnings("ignore:overflow encountered")
@pytest.mark.parametrize(
    ("offset", "unit", "length"), [(1e9, 5, 1), (0, 2e37, 3)], ids=["near 1e9", "past float32"]
)
def test_returns_are_summed_and_compared_in_float64(offset, unit, length):
    rewards = offset + unit * np.array(MEAL_FRONT, float)
    agent = animat.train(RepeatedBandit(rewards, length), steps=300, **SMALL)
    np.testing.assert_allclose(get_returns(agent.front()), length * rewards, rtol=1e-14)
    assert agent.policy(maximize="water", at_least={"food": length * rewards[1, 0]}).act(0) == 1
    assert agent.policy({"food": 1}).act(0) == 2


@pytest.mark.parametrize("limit", [23.7, float(np.float32(23.7))])
def test_limit_equal_to_an_exact_return_is_accepted(limit):
    agent = animat.train(
        RepeatedBandit(np.float32([(0, 30), (23.7, 4), (40, 0)]), 1), steps=100, **SMALL
    )
    assert agent.policy(maximize="water", at_least={"food": limit}).measurement.returns == {
        "food": 23.7,
        "water": 4,
    }


def test_front_size_limit_keeps_the_extremes():
    agent = animat.train(Probe(choose_meal), steps=300, front_size=2, **SMALL)
    assert get_returns(agent.front()) == [(0, 10), (10, 0)]
