"""The Meadow: episode lengths, switches between motives, and recovery from a layout change."""

import tempfile
from itertools import pairwise, product

import gymnasium
import numpy as np

import animat
from animat import Body, Curiosity, Reward, Tank
from animat.envs.vectorization import open_pool
from animat.rollout.collector import EpisodePlan
from animat.rollout.compiled_actor import CompiledActor
from animat.rollout.runner import EpisodeRunner
from benchmarks.rollouts import EVALUATION_SEED, run_episode

ENV_ID = "meadow-v0"
TRAINING_STEPS, ONLINE_STEPS, MAX_RECOVERY_STEPS = 40_000, 4000, 10_000
EPISODE_COUNT = 9
RECOVERED_LENGTH = 500  # an episode of this length counts as recovery
LOW_NEED, HIGH_NEED = 0.2, 0.4  # thresholds on the larger of hunger and thirst

# The urgencies of food and water, by variant.
URGENCIES = {
    "Body": (Body(0), Body(1)),
    "Tank()": (Tank(), Tank()),
    "fixed weights": (1, 1),
}


def train_agent(variant, seed):
    hunger, thirst = URGENCIES[variant]
    motives = [Reward("food", hunger), Reward("water", thirst), Reward("safety"), Curiosity()]
    return animat.train(ENV_ID, steps=TRAINING_STEPS, seed=seed, motives=motives)


def measure_lengths(policy, first_seed, episode_count):
    """Return the lengths of `episode_count` episodes of the frozen `policy`, from `first_seed`."""
    bound = policy.get_bound_policy()
    plans = [EpisodePlan(bound, first_seed + index) for index in range(episode_count)]
    with open_pool(ENV_ID) as pool:
        runner = EpisodeRunner(pool, CompiledActor(bound.policy), policy.encoder)
        return [episode.length for episode in runner.run_episodes(plans)]


def measure_median_length(policy):
    return np.median(measure_lengths(policy, EVALUATION_SEED, EPISODE_COUNT))


def select_fixed_policy(agent):
    """Return the best of a weight grid and `agent`'s front, in two rounds on separate seeds."""
    grid = product((0.1, 0.25, 0.5, 1, 2, 4, 10), (0, 1, 4))
    policies = [agent.policy({"food": 1, "water": x, "safety": y}) for x, y in grid]
    policies += [point.policy() for point in agent.front()]
    policies.sort(key=lambda policy: -np.mean(measure_lengths(policy, 0, 2)))
    return max(policies[:5], key=lambda policy: np.median(measure_lengths(policy, 100, 5)))


def measure_switch_rate(policy):
    """Return how often, per 100 steps, `policy`'s active motive switches between food and water."""
    env, switch_count, step_count = gymnasium.make(ENV_ID), 0, 0
    for index in range(3):
        step_count += run_episode(policy, env, EVALUATION_SEED + index).length
        active = [x.in_charge for x in policy.timeline if x.in_charge in ("food", "water")]
        switch_count += sum(previous != current for previous, current in pairwise(active))
    return 100 * switch_count / step_count


def copy_agent(agent):
    with tempfile.TemporaryDirectory() as directory:
        agent.save(directory)
        return animat.load(directory)


def measure_exploration(agent, seed):
    """Return the fraction of `agent`'s online steps with curiosity active, by the larger need."""
    env, needs, is_curious = gymnasium.make(ENV_ID), [], []
    while len(needs) < ONLINE_STEPS:
        rollout = run_episode(agent, env, seed + len(needs))
        needs += rollout.observations[:-1, :2].max(axis=1).tolist()
        is_curious += [decision.in_charge == "curiosity" for decision in agent.timeline]
    return {
        "curious at low need": np.compress(np.less(needs, LOW_NEED), is_curious).mean(),
        "curious at high need": np.compress(np.greater(needs, HIGH_NEED), is_curious).mean(),
    }


def measure_recovery_steps(agent, seed, use_curiosity):
    """Return the online steps in a new layout before the first episode of RECOVERED_LENGTH."""
    if not use_curiosity:
        urgencies = agent.config.urgencies * (np.array(agent.spec.motive_names) != "curiosity")
        agent.set_config(agent.config._replace(urgencies=urgencies, repeat_penalty=0.0))
    env, step_count = gymnasium.make(ENV_ID, layout=1), 0
    while step_count < MAX_RECOVERY_STEPS:
        length = run_episode(agent, env, seed + step_count, RECOVERED_LENGTH).length
        if length == RECOVERED_LENGTH:
            break
        step_count += length
    return min(step_count, MAX_RECOVERY_STEPS)


def make_ablated_policy(agent, **settings):
    """Return a policy with `agent`'s learned state and `settings`, which only affect acting."""
    other = animat.Animat.for_env(ENV_ID, motives=agent.motives, **settings)
    # The parameters include the traced settings, such as `persistence`.
    vector = other.learner.state.params.hyperparameter_vector
    params = agent.learner.state.params._replace(hyperparameter_vector=vector)
    other.learner.set_state(agent.learner.state._replace(params=params))
    return other.policy()


def measure_meadow(variant, seed):
    agent = train_agent(variant, seed)
    policy = select_fixed_policy(agent) if variant == "fixed weights" else agent.policy()
    result = {"median length": measure_median_length(policy)}
    if variant != "Body":
        return result
    no_foresight = make_ablated_policy(agent, foresight=0)
    no_persistence = make_ablated_policy(agent, persistence=0)
    return result | {
        "switches": measure_switch_rate(policy),
        "median length, no foresight": measure_median_length(no_foresight),
        "median length, no persistence": measure_median_length(no_persistence),
        "switches, no persistence": measure_switch_rate(no_persistence),
        **measure_exploration(copy_agent(agent), seed),
        "steps to recover": measure_recovery_steps(copy_agent(agent), seed, True),
        "steps to recover, no curiosity": measure_recovery_steps(copy_agent(agent), seed, False),
    }
