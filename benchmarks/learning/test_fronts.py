"""Slow tests of trained agents: their fronts, preferences, predictions and policies."""

import itertools
import json
import re

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import animat
from animat import Animat, AnimatError, Curiosity, CuriousController, Reward
from benchmarks.fronts import envs, ground_truth
from benchmarks.fronts.scoring import score_switches
from benchmarks.fronts.tasks import TASKS
from benchmarks.limits.bandits import Gamble
from tests.agents.test_controller import reward_action
from tests.agents.test_fronts import CONCAVE_FRONT, MEAL_FRONT, get_returns
from tests.cli.conftest import run_in_process
from tests.probes import SMALL, Probe, choose_meal, compute_episode_return, run_own_loop


def test_critic_finds_concave_regions_without_action_sequences():
    agent = animat.train("deep-sea-treasure-concave-v0", steps=12_000, routes=False)
    assert len(set(get_returns(agent.front())) & set(CONCAVE_FRONT)) >= 7
    assert not any(len(point.policy().config.action_sequence) for point in agent.front())


def test_rescaled_reward_gives_the_same_front():
    agent = animat.train(envs.ScaleReward(envs.make_treasure_map(200), 1, 1000), steps=10_000)
    expected = ground_truth.search_front(envs.make_treasure_map(200), 1) * (1, 1000)
    assert get_returns(agent.front()) == sorted(map(tuple, expected))


def test_agent_from_the_users_loop_gets_the_whole_front_by_evaluation():
    env = Probe(choose_meal)
    agent = Animat.for_env(env, **{**SMALL, "blends": 6})
    run_own_loop(agent, env, 600)
    for query in (agent.front, lambda: agent.policy(at_least={"food": 1})):
        with pytest.raises(AnimatError, match=r"agent.front\(env\)"):
            query()
    assert get_returns(agent.front(env)) == MEAL_FRONT
    assert agent.steps == 600
    assert agent.policy(at_least={"food": 1, "water": 1}).act(0) == 1


def make_two_arms(length, get_reward):
    """The first action selects an arm, and `get_reward(arm, step)` is the reward of each step."""
    env = Probe(None, states=3, actions=2)

    def rule(state, action, rng):
        state = state or 1 + action
        return state, get_reward(state - 1, env.episode_steps + 1), env.episode_steps + 1 == length

    env.rule = rule
    return env


def test_episode_that_terminates_after_the_default_horizon_is_not_cut():
    env = make_two_arms(1200, lambda arm, t: ((1 + 9 * arm) * (t == 1), -100 * arm * (t == 1200)))
    front = animat.train(env, steps=6000, **SMALL).front()
    assert (get_returns(front), front.cut, front[0].length) == ([(1, 0), (10, -100)], 0, 1200)


@pytest.mark.parametrize(("settings", "expected"), [({}, 10), ({"gamma": 0.99}, 1)])
def test_discount_ranks_policies_only_if_it_is_given(settings, expected):
    env = make_two_arms(300, lambda arm, t: (10 * (t == 300) if arm else t == 1, 0))
    agent = animat.train(env, steps=3000, **SMALL, **settings)
    for policy in agent.policy(), agent.policy({"food": 1}):
        assert compute_episode_return(policy, env)[0] == expected
    assert (agent.front().gamma, len(agent.front())) == ((0.99, 2) if settings else (1, 1))


def test_evaluated_policies_stay_until_the_front_is_evaluated_again():
    agent = animat.train(Probe(choose_meal), steps=400, **SMALL)
    before = agent.policy({"food": 1})
    swapped = Probe(lambda state, action, rng: choose_meal(state, 2 - action, rng))
    run_own_loop(agent, swapped, 6000)
    assert before.act(0) == agent.policy({"food": 1}).act(0) == 0
    assert agent.policy(maximize="food").measurement == before.measurement
    agent.front(swapped)
    assert agent.policy({"food": 1}).act(0) == 2


@pytest.mark.parametrize("probability", [0.1, 0.01])
@pytest.mark.parametrize("seed", range(2))
def test_safe_option_is_on_the_front_and_a_limit_selects_it(probability, seed):
    agent = animat.train(Gamble(probability, 2), steps=3000, seed=seed, **SMALL)
    safe, risky = agent.front()
    assert safe.returns == {"gain": 1, "cost": 0} and safe.interval["cost"] == (0, 0)
    assert risky.interval["cost"][0] < risky.returns["cost"] < 0
    assert agent.policy(maximize="gain", at_least={"cost": 0}).act(0) == 0


def test_loss_seen_only_in_training_widens_the_interval_and_rejects_a_limit():
    env = Gamble(0.01, 2)
    agent = animat.train(env, steps=3000, **SMALL)
    policy = agent.policy(maximize="gain")
    assert agent.evaluate(policy, env).episodes == 1000
    result = agent.evaluate(policy, Gamble(0, 2), episodes=99)
    assert result.returns["cost"] == -10 and result.interval["cost"][0] < -30
    agent.front(Gamble(0, 2))
    assert agent.policy(maximize="gain", at_least={"cost": -0.01}).act(0) == 0


class Road(gymnasium.Env):
    """Action 0 drives and action 1 brakes. A hazard is visible one step before it is hit."""

    observation_space, action_space = gymnasium.spaces.Box(0, 1, (2,)), gymnasium.spaces.Discrete(2)
    reward_names = ("gain", "cost")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.step_index, self.hazard = 0, False
        return np.zeros(2, np.float32), {}

    def step(self, action):
        reward = (0, 0) if action else (-10, -100) if self.hazard else (1, -0.1)
        self.step_index, self.hazard = self.step_index + 1, self.np_random.random() < 0.02
        observation = np.float32([self.step_index / 10, self.hazard])
        return observation, np.float32(reward), self.step_index == 10, False, {}


def test_policies_are_closed_loop_if_only_the_initial_state_is_deterministic():
    agent = animat.train(Road, steps=5000, **SMALL)
    assert not any(len(point.policy().config.action_sequence) for point in agent.front())
    actions = [agent.policy(maximize="gain").act([0.5, hazard]) for hazard in (0, 1)]
    assert actions == [0, 1]


def test_categorical_prediction_has_probabilities_and_an_expected_error():
    def flip_coin(state, action, rng):
        won = action == 2 and rng.random() < 0.7
        return 1 + won, (5 * won, 0), True

    env = Probe(flip_coin)
    agent = Animat.for_env(env, noise=1, **SMALL)
    run_own_loop(agent, env, 8000)
    certain, random_outcome = agent.predict(0, 0), agent.policy().predict(0, 2)
    np.testing.assert_allclose(certain.probabilities[0], [0, 1, 0, 0, 0], atol=0.05)
    np.testing.assert_allclose(random_outcome.probabilities[0], [0, 0.3, 0.7, 0, 0], atol=0.1)
    assert (certain.observation, random_outcome.observation) == (1, 2)
    assert random_outcome.rewards["food"] == pytest.approx(3.5, abs=0.5)
    assert random_outcome.rewards_std["food"] == pytest.approx(5 * 0.21**0.5, rel=0.2)
    assert certain.mismatch < 0.1 < 0.5 < random_outcome.mismatch
    with pytest.raises(AnimatError, match="not in the action space"):
        agent.predict(0, 3)


def test_continuous_prediction_has_a_mean_and_a_deviation_in_the_original_units():
    rng = np.random.default_rng(0)
    space = spaces.Dict(level=spaces.Box(-np.inf, np.inf, (1,)))
    agent = Animat(space, spaces.Discrete(2), [Reward("pay")], noise=1, **SMALL)
    for level in rng.normal(1000, 50, (4000, 1)):
        action = agent.act({"level": level})
        agent.observe({"level": level + rng.normal(*[(5, 1), (-20, 4)][action])}, 0, True, False)
    for action, (mean, std) in enumerate([(1005, 1), (980, 4)]):
        prediction = agent.predict({"level": [1000]}, action)
        assert prediction.observation["level"] == pytest.approx([mean], abs=std / 2)
        assert prediction.observation_std["level"] == pytest.approx([std], rel=0.25)


def recall_cue(state, action, rng):
    """A cue (state 1 or 2) determines the rewarded action two steps later, in state 5 or 6."""
    if state == 0:
        return int(rng.integers(1, 3)), (0, 0), False
    if state < 5:
        return state + 2, (0, 0), False
    is_correct = action == state - 5
    return 0, (0, 1) if action == 2 else (2 * is_correct - 1, 0), True


@pytest.mark.parametrize("cue", [1, 2])
def test_prediction_uses_the_episodes_memory_before_and_after_acting(cue):
    env = Probe(recall_cue, 4)
    agent = Animat.for_env(env, memory=True, memory_size=32, memory_span=6, noise=1, **SMALL)
    env.reset(seed=0)
    for _ in range(3000):
        state, reward, terminated, truncated, _ = env.step(agent.act(min(env.state, 3)))
        agent.observe(min(state, 3), reward, terminated, truncated)
        if terminated:
            env.reset()
    policy = agent.policy()
    for observation, next_observation in [(0, cue), (cue, 3), (3, 3)]:
        policy.act(observation)
        policy.observe(next_observation, (0, 0), False, False)
    food = policy.predict(3, 0).rewards["food"]
    assert food == pytest.approx(1 if cue == 1 else -1, abs=0.25)
    policy.act(3)
    assert policy.predict(3, 0).rewards["food"] == food


def test_only_reward_motives_are_objectives():
    front = animat.train(
        Probe(choose_meal), steps=300, motives=[Curiosity(), Reward("water")], **SMALL
    ).front()
    assert [point.returns for point in front] == [{"water": 10}]
    assert animat.train(Probe(choose_meal), steps=50, motives=[Curiosity()], **SMALL).front() == []


@pytest.fixture(scope="module")
def converged_agent():
    """Trained until the critic is accurate in the states that the front's policies avoid."""
    return animat.train("deep-sea-treasure-concave-v0", steps=20_000, seed=0, gamma=0.99)


@pytest.fixture
def deep_sea_env(converged_agent):
    return gymnasium.make("deep-sea-treasure-concave-v0", disable_env_checker=True)


def test_strongest_arbiter_reaches_the_largest_treasure(converged_agent, deep_sea_env):
    policy = converged_agent.policy({"treasure": 1}, arbiter="strongest")
    assert compute_episode_return(policy, deep_sea_env) == [124, -19]


def test_limit_set_in_mid_episode_includes_the_return_so_far(converged_agent, deep_sea_env):
    policy = converged_agent.policy(maximize="treasure", at_least={"time": -19})
    observation, _ = deep_sea_env.reset()
    for _ in range(4):  # action 0 moves up, which leaves the position unchanged
        policy.act(observation)
        observation, *rest = deep_sea_env.step(0)[:4]
        policy.observe(observation, *rest, action=0)
    policy.prefer(maximize="treasure", at_least={"time": -19})
    terminated = False
    while not terminated:
        observation, reward, terminated, *_ = deep_sea_env.step(policy.act(observation))
        policy.observe(observation, reward, terminated, False)
    assert (reward[0], policy.steps) == (50, 18)
    assert compute_episode_return(policy, deep_sea_env) == [124, -19]


def test_most_preference_switches_give_an_optimal_remaining_return(converged_agent):
    assert min(score_switches(converged_agent, TASKS["concave"], 0).values()) >= 0.85


def sample_quadratic_reward(state, action, rng):
    """The means are (a, -a^2), so the most food with water >= -0.25 is 0.5."""
    return 1, rng.normal((action[0], -(action[0] ** 2)), 0.1), True


def make_continuous_bandit():
    env = Probe(sample_quadratic_reward)
    env.action_space = gymnasium.spaces.Box(0, 1, (1,))
    return env


gymnasium.register("ContinuousBandit-v0", make_continuous_bandit, disable_env_checker=True)
BANDIT_ID = "ContinuousBandit-v0"


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("bandit") / "run"
    animat.train(make_continuous_bandit, steps=2000, out=directory, front_size=4, **SMALL)
    return directory


def test_front_has_no_dominated_points_or_near_duplicates(run_directory):
    front = animat.load(run_directory).front(make_continuous_bandit)
    assert len(front) > 2
    for first, second in itertools.pairwise(front):
        gain, loss = (second.returns[name] - first.returns[name] for name in ("food", "water"))
        assert gain > 0 > loss and max(gain, -loss) > first.standard_error["food"]


def test_limit_search_finds_a_policy_between_the_points(run_directory):
    agent, request = animat.load(run_directory), {"maximize": "food", "at_least": {"water": -0.25}}
    (stored,), env = agent.policy(**request).act(0), make_continuous_bandit()
    policy = agent.policy(**request, env=env, evaluation_steps=4000)
    assert max(stored, 0.44) < policy.act(0)[0] <= 0.5
    assert policy.measurement.interval["water"][0] > -0.26 and env.steps <= 4000
    with pytest.raises(AnimatError, match="No known policy gets at least water=1"):
        agent.policy(at_least={"water": 1}, env=env)


def test_limit_at_a_mean_needs_confidence_0_5(run_directory):
    agent = animat.load(run_directory)
    best = agent.front()[-1]
    request = {"at_least": {"food": best.returns["food"]}}
    with pytest.raises(AnimatError, match=r"not with confidence=0\.95\. The nearest confirmed"):
        agent.policy(**request)
    assert agent.policy(**request, confidence=0.5).measurement.returns == best.returns


def test_tiers_choose_among_the_points_that_meet_the_limits(run_directory):
    agent = animat.load(run_directory)
    policy = agent.policy(at_least={"water": -0.25}, tiers=["food", "water"])
    assert policy.measurement.interval["water"][0] > -0.26
    assert compute_episode_return(policy, make_continuous_bandit())[1] > -0.6


def test_cli_reports_intervals_episode_counts_and_whether_limits_hold(run_directory):
    def get_stdout(command_line):
        return run_in_process(run_directory.parent, command_line).stdout

    point = json.loads(get_stdout("front run --json"))["points"][0]
    low, high = point["interval"]["food"]
    assert low < point["returns"]["food"] < high and point["episodes"] > 100
    assert "95% confidence intervals" in get_stdout("front run")
    request = f"eval run --env {BANDIT_ID} --maximize food --at-least water=-0.25"
    output = get_stdout(f"{request} --tighten")
    assert re.search(r"Limit water >= -0.25 holds: -0\.[12]\d+ \[-0\.\d+, -0\.\d+\]", output)
    limits = json.loads(get_stdout(f"{request} --episodes 1 --json"))["limits"]
    assert (limits["water"]["interval"], limits["water"]["holds"]) == ([None, None], None)


def test_controller_learns_flip_flop_in_the_compiled_loop_and_is_saved(tmp_path):
    untrained = CuriousController.for_env("flip-flop-v0")
    before = untrained.evaluate(untrained.policy(), "flip-flop-v0").returns
    animat.train("flip-flop-v0", steps=100_000, agent=untrained, out=tmp_path)
    agent = animat.load(tmp_path)
    (after,) = agent.evaluate(agent.policy(), "flip-flop-v0").returns.values()
    assert agent.steps == 100_000
    assert after > -50 > -300 > sum(before.values())


@pytest.mark.parametrize(("desired", "action"), [(None, 2), ({"food": 0}, 0)])
def test_controller_reaches_the_desired_value_in_a_gymnasium_environment(desired, action):
    agent = CuriousController.for_env(Probe(reward_action), desired=desired, head_start=500)
    animat.train(Probe(reward_action), steps=6000, agent=agent)
    assert run_own_loop(agent.policy(), Probe(reward_action), 20)[5:] == [action] * 15


def test_controller_policy_has_the_parameters_of_the_window_with_the_least_pain():
    env = Probe(lambda state, action, _: (0, (action if env.steps < 10_000 else -action, 0), False))
    agent = animat.train(env, steps=20_000, agent=CuriousController.for_env(env, head_start=500))
    assert run_own_loop(agent.policy(), env, 20)[-1] == 2
    assert run_own_loop(agent.policy(latest=True), env, 20)[-1] == 0
