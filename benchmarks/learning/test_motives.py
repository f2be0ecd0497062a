"""Slow tests of the motives: curiosity, caution, constraints, and the examples of custom parts."""

import re
import runpy
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import animat
from animat import Animat, AnimatError, Caution, Curiosity, Reward
from tests.algorithms.shared import (
    PatternOrNoise,
    advance_lock,
    eat_or_drink,
    iterate_steps,
    keep_first_reward,
)
from tests.probes import SMALL, Probe, count_to_three, run_own_loop

CAUTIOUS_MOTIVES = [Reward("food"), Caution("food")]


@pytest.mark.parametrize(
    ("motives", "reaches_end"), [([Curiosity()], True), ([Reward("food")], False)]
)
def test_curiosity_reaches_the_end_of_the_lock_and_random_actions_do_not(motives, reaches_end):
    env = Probe(advance_lock, states=12)
    agent = Animat.for_env(env, motives=motives, **SMALL, noise=0.05 if reaches_end else 1)
    visited = {(run_own_loop(agent, env, 1), env.state)[1] for _ in range(6000)}
    assert (11 in visited) == reaches_end


def test_small_costs_do_not_prevent_reaching_the_end_of_the_chain():
    agent = animat.train(gymnasium.make("deep-sea-chain-v0", size=14), steps=400 * 14)
    assert agent.front()[0].returns["reward"] == pytest.approx(0.99)


def test_penalty_outweighs_the_novelty_of_the_meat_grinder():
    env = gymnasium.make("meat-grinder-v0")
    steps = iterate_steps(Animat.for_env(env), env, 5000)
    observations, rewards = map(np.array, zip(*steps, strict=True))
    assert rewards[:1000].any()
    assert -rewards[1000:].mean() < 0.01
    assert len(np.unique(observations[:, :2], axis=0)) >= 35


def move_on_ring(state, action, rng):
    return (state + action - 1) % 20, (0, 0), False


def train_on_noisy_tv(signal):
    """Return the agent, and the fraction of its last 2,000 actions that resample the screen."""
    env = animat.NoisyTV(Probe(move_on_ring, 20), limit=50)
    agent = Animat.for_env(env, motives=[Curiosity(signal)], **SMALL)
    watched = [agent.action[0] == env.watch for _ in iterate_steps(agent, env, 4000)]
    return agent, np.mean(watched[2000:])


@pytest.mark.parametrize("signal", ["mismatch", "surprise"])
def test_prediction_error_signals_are_attracted_to_a_noisy_tv(signal):
    assert train_on_noisy_tv(signal)[1] > 0.5


def test_default_signal_detects_the_screen_as_noise():
    agent, watch_fraction = train_on_noisy_tv("novelty")
    inference, counts = agent.learner.params
    assert inference.observations.is_noise.tolist() == [False] + [True] * 4
    assert counts.any(axis=1).sum() == 20
    assert watch_fraction < 0.25


def measure_signal(signal, step_count=3000):
    """Return `signal`'s rewards on the deterministic steps, and on the random ones."""
    env = animat.CuriosityWrapper(PatternOrNoise(), signal, 1, updates=4, **SMALL)
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(2, size=step_count)
    rewards = np.array([env.step(action)[1] for action in actions])
    assert ((rewards >= 0) & (rewards <= 1)).all()
    return rewards[actions == 0], rewards[actions == 1]


@pytest.mark.parametrize("signal", ["mismatch", "surprise"])
def test_prediction_error_decays_on_a_pattern_and_not_on_noise(signal):
    pattern, noise = measure_signal(signal)
    assert pattern[-300:].mean() < pattern[:50].mean() / 2
    assert pattern[-300:].mean() < noise[-300:].mean() / 3


@pytest.mark.parametrize("signal", ["novelty", "episodic", "progress"])
def test_signal_decays_on_a_pattern_and_on_noise(signal):
    for rewards in measure_signal(signal):
        assert rewards[-300:].mean() < 0.1
    assert measure_signal(signal, 400)[0].max() > 0.2


def test_disagreement_decays_even_on_noise():
    for rewards in measure_signal("disagreement"):
        assert rewards[-300:].mean() < 0.75 * rewards[:20].mean()


def test_near_miss_is_low_on_noise():
    _, noise = measure_signal("near-miss")
    assert noise[-300:].mean() < 0.25


def test_wrapper_counts_each_visit_once_with_decaying_updates():
    env = animat.CuriosityWrapper(keep_first_reward(Probe(count_to_three)), strength=1, **SMALL)
    for visit_count in range(100):
        env.reset()
        bonuses = [env.step(0)[4]["curiosity"] for _ in range(3)]
        assert bonuses == pytest.approx([(1 + visit_count) ** -2] * 3, rel=1e-4)


def make_risky_chain():
    """Four steps. In each, action 0 gives 1, and action 1 gives 2 but fails one time in 25."""

    def take_step(state, action, rng):
        failed = action == 1 and rng.random() < 0.04
        return state + 1, (-4 if failed else 1 + action, 0), failed or state == 3

    return Probe(take_step, actions=2)


@pytest.fixture(scope="module")
def cautious_agent():
    return animat.train(make_risky_chain(), steps=8000, gamma=1, motives=CAUTIOUS_MOTIVES, **SMALL)


def count_risky_actions(policy):
    actions = []
    for state in range(4):
        actions.append(policy.act(state))
        policy.observe(state + 1, (1 + actions[-1], 0), state == 3, False)
    return sum(actions)


def test_caution_accounts_for_the_sum_of_small_risks(cautious_agent):
    assert count_risky_actions(cautious_agent.policy(maximize="caution")) <= 1
    assert count_risky_actions(cautious_agent.policy(maximize="food")) >= 3


def test_front_keeps_the_cautious_policy_although_its_mean_is_lower(cautious_agent):
    cautious, risky = cautious_agent.front()[0], cautious_agent.front()[-1]
    assert cautious.cautions["caution"] in (4, 5) and risky.cautions["caution"] < 4
    assert cautious.returns["food"] < risky.returns["food"]
    assert risky.percentiles["food"][1] == risky.cautions["caution"]
    assert risky.spread["food"] == pytest.approx(3.2, abs=0.7)


def test_percentile_can_have_a_lower_bound(cautious_agent):
    assert count_risky_actions(cautious_agent.policy(maximize="food", at_least={"caution": 4})) <= 1
    with pytest.raises(AnimatError, match=r"nearest gets food=.*, caution=[45]"):
        cautious_agent.policy(at_least={"caution": 8})


def test_critic_avoids_risks_without_the_front(cautious_agent, tmp_path):
    """The estimate of a rare loss fluctuates, so this takes the median over nine checkpoints.

    Without evaluation episodes, the 4% risk of one risky action is not told from the 8% of two.
    """
    cautious_agent.save(tmp_path)
    agent, counts = animat.load(tmp_path), []
    for _ in range(9):
        animat.train(make_risky_chain(), steps=600, agent=agent)
        policies = (agent.policy({name: 1}, arbiter="strongest") for name in ("caution", "food"))
        counts.append([*map(count_risky_actions, policies)])
    cautious, risky = np.median(counts, axis=0)
    assert cautious <= 2 < risky


def test_caution_persists_in_a_continuing_task():
    def take_bet(state, action, rng):
        return 0, ((10 if rng.random() < 0.7 else -10) if action else 1, 0), False

    env = Probe(take_bet, actions=2)
    agent = Animat.for_env(env, motives=CAUTIOUS_MOTIVES, gamma=0.5, horizon=3, **SMALL)
    run_own_loop(agent, env, 4000)
    cautious, risky = (
        run_own_loop(agent.policy({name: 1}), Probe(take_bet, actions=2), 2000)[-500:]
        for name in ("caution", "food")
    )
    assert np.mean(cautious) < 0.1 and np.mean(risky) == 1


def test_lower_bound_holds_in_each_horizon_of_a_continuing_task():
    agent = animat.train(Probe(eat_or_drink), steps=3000, gamma=0.5, horizon=10, **SMALL)
    policy = agent.policy(maximize="food", at_least={"water": 4})
    actions = np.reshape(run_own_loop(policy, Probe(eat_or_drink), 100_000), (-1, 10))
    assert (actions[-1] == 1).sum() == (actions[0] == 1).sum() >= 4 and 0 in actions[-1]


def run_example(name, capsys):
    """Run examples/own_`name`.py, and return the numbers that it prints."""
    path = Path(__file__).parents[2] / "examples" / f"own_{name}.py"
    assert len(path.read_text().splitlines()) < 30
    runpy.run_path(str(path))
    return [float(number) for number in re.findall(r"-?\d+\.?\d*", capsys.readouterr().out)]


def test_custom_urgency_example(capsys):
    initial, maximum = run_example("urgency", capsys)
    assert initial == 0.5 < maximum <= 3


def test_custom_signal_example(capsys):
    (percentage,) = run_example("signal", capsys)
    assert percentage > 70


def test_custom_arbiter_example(capsys):
    treasure, time = run_example("arbiter", capsys)
    assert treasure / (10 - time) > 0.75  # the best is 16.1 / 19, and the nearest gives 0.7 / 11
