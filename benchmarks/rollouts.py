"""Environment loops over `act` and `observe`. The peers' Python 3.11 imports this module too."""

from itertools import count
from typing import NamedTuple

import numpy as np

EVALUATION_SEED = 10**6  # the first seed of the episodes that score a policy


class Rollout(NamedTuple):
    observations: np.ndarray  # includes the final one, so it has `length` + 1 rows
    actions: list
    rewards: np.ndarray

    @property
    def length(self):
        return len(self.actions)


def run_episode(actor, env, seed, max_steps=None, before_step=None, reward_scale=1):
    """Run `actor` in `env` from `seed` for one episode, which is truncated after `max_steps`.

    `before_step` is called with the list of earlier actions. `actor` observes the rewards times
    `reward_scale`, and the result has the unscaled ones.
    """
    observation, _ = env.reset(seed=seed)
    observations, actions, rewards = [np.copy(observation)], [], []
    for step_count in count(1):
        if before_step:
            before_step(actions)
        actions.append(actor.act(observation))
        observation, reward, terminated, truncated, _ = env.step(actions[-1])
        truncated = truncated or step_count == max_steps
        actor.observe(observation, reward * reward_scale, terminated, truncated)
        observations.append(np.copy(observation))
        rewards.append(reward)
        if terminated or truncated:
            return Rollout(np.array(observations), actions, np.array(rewards, float))


def iterate_steps(actor, env, seed, step_count):
    """Run `actor` in `env` from `seed` for `step_count` steps, across episodes.

    Yield (observation, reward, done) after each step.
    """
    observation, _ = env.reset(seed=seed)
    for _ in range(step_count):
        observation, reward, terminated, truncated, _ = env.step(actor.act(observation))
        actor.observe(observation, reward, terminated, truncated)
        yield observation, reward, terminated or truncated
        if terminated or truncated:
            observation, _ = env.reset()


def run_evaluation_episodes(policy, env, episode_count, reward_scale=1):
    """Return `episode_count` rollouts of `policy` in `env`, on the same seeds at each call."""
    seeds = range(EVALUATION_SEED, EVALUATION_SEED + episode_count)
    return [run_episode(policy, env, seed, reward_scale=reward_scale) for seed in seeds]


def compute_return(rewards, gamma):
    """Return the sum of `rewards` over the first axis, discounted by `gamma`."""
    return gamma ** np.arange(len(rewards)) @ rewards


def measure_mean_return(policy, env, gamma, episode_count, reward_scale=1):
    """Return the mean return at `gamma` of `policy` on `episode_count` evaluation episodes."""
    rollouts = run_evaluation_episodes(policy, env, episode_count, reward_scale)
    return np.mean([compute_return(rollout.rewards, gamma) for rollout in rollouts], axis=0)
