"""Two conjectures of the 2019 paper."""

import gymnasium
import numpy as np

import animat
from animat import Reward
from animat.envs.environments import open_env
from benchmarks.rollouts import EVALUATION_SEED, run_episode

RANDOM_STEPS, OFF_POLICY_STEPS = 10_000, 3000
SCRIPTED_FRACTION = 0.7  # of the behaviour policy's actions; the others are uniformly random
HOME_CELL = (4, 2)
# Each resource's cell, and the index of the observation entry that says whether it is carried.
RESOURCES = {"gold": ((0, 2), 2), "gem": ((1, 4), 3)}
MEADOW_REWARD_NAMES = ("food", "water", "safety")


def collect_meadow_rollouts(agent, seed, step_count):
    """Train `agent` online for `step_count` steps from `seed`, and return the rollouts."""
    env, end_step, rollouts = gymnasium.make("meadow-v0"), agent.steps + step_count, []
    while agent.steps < end_step:
        rollouts.append(run_episode(agent, env, seed + agent.steps, end_step - agent.steps))
    return rollouts


def select_scripted_action(resource, observation):
    """Return the move towards `resource`, or towards home once it is carried."""
    cell, carried_index = RESOURCES[resource]
    rows, columns = np.subtract(HOME_CELL if observation[carried_index] else cell, observation[:2])
    return int(rows > 0) if abs(rows) > abs(columns) else 2 + int(columns > 0)


def measure_off_policy_learning(behaviour, seed):
    """Return the gem policy's return after learning from the actions of `behaviour` alone."""
    rng, motives = np.random.default_rng(seed), [Reward("gold"), Reward("gem")]
    with open_env("resource-gathering-v0") as env:
        agent = animat.Animat.for_env(env, motives=motives, seed=seed, gamma=0.9, blends=0)
        observation, _ = env.reset(seed=seed)
        for _ in range(OFF_POLICY_STEPS):
            agent.act(observation)
            if behaviour in RESOURCES and rng.random() < SCRIPTED_FRACTION:
                action = select_scripted_action(behaviour, observation)
            else:
                action = int(rng.integers(4))
            observation, reward, terminated, truncated, _ = env.step(action)
            agent.observe(observation, reward, terminated, truncated, action=action)
            if terminated or truncated:
                observation, _ = env.reset()
        gem_return = agent.evaluate(agent.policy({"gem": 1}), env, episodes=20).discounted["gem"]
    return {"% of the best return in gems": 100 * gem_return / 0.9**9}


def measure_model_error(variant, seed):
    """Return the model's held-out error after random steps with `variant`'s number of rewards."""
    motives = [*map(Reward, MEADOW_REWARD_NAMES[: int(variant[0])])]
    agent = animat.Animat.for_env("meadow-v0", motives=motives, seed=seed, noise=1)
    collect_meadow_rollouts(agent, seed, RANDOM_STEPS)
    policy, errors, changes = agent.policy(), [], []
    random_agent = agent.make_untrained(EVALUATION_SEED)
    for observations, actions, _ in collect_meadow_rollouts(random_agent, EVALUATION_SEED, 1000):
        steps = zip(observations[:-1], actions, strict=True)
        errors.append(observations[1:] - [policy.predict(*step).observation for step in steps])
        changes.append(np.diff(observations, axis=0))
    unexplained_variance = np.vstack(errors).var(axis=0) / np.vstack(changes).var(axis=0)
    return {"% of change unexplained": 100 * np.median(unexplained_variance)}
