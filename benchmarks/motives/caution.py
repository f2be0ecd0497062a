"""Caution, in environments whose best 5th percentile and best mean are known exactly."""

from itertools import product

import numpy as np

import animat
from animat import Caution, Curiosity, Reward
from animat.envs.builtin.risky_path import LOSS, RiskyPath
from benchmarks.builtin_envs import compute_risky_path_statistics

GOLD_GAMMA = 0.9
# The gold is 4 steps from home through an enemy cell, which terminates with probability 0.1, and 6
# steps around it. The 5th percentile requires avoiding it. The best mean crosses it 0 to 2 times.
BEST_GOLD_PERCENTILE = GOLD_GAMMA**11
BEST_GOLD_MEAN = max(BEST_GOLD_PERCENTILE, 0.9 * GOLD_GAMMA**9, 0.81 * GOLD_GAMMA**7)


def compute_policy_statistics(policy, env):
    """Return the exact mean and 5th percentile of `policy`'s return in the RiskyPath `env`."""
    actions = []
    for stage in range(env.stages):
        actions.append(policy.act([stage]))
        policy.observe([stage + 1], 1 + actions[-1], stage + 1 == env.stages, False)
    return compute_risky_path_statistics(env, actions)


def measure_risky_path(variant, seed):
    env, motives = RiskyPath(), [Reward("reward"), Caution("reward"), Curiosity()]
    agent = animat.train("risky-path-v0", steps=15_000, seed=seed, gamma=1, motives=motives)
    sequences = product((0, 1), repeat=env.stages)
    statistics = [compute_risky_path_statistics(env, actions) for actions in sequences]
    best_mean, best_percentile = np.max(statistics, axis=0)
    _, percentile = compute_policy_statistics(agent.policy(maximize="caution"), env)
    mean, _ = compute_policy_statistics(agent.policy(maximize="reward"), env)
    return _normalize_regrets(best_percentile - percentile, best_mean - mean, 2 * env.stages - LOSS)


def measure_resource_gathering(variant, seed):
    env_id, motives = "resource-gathering-v0", [Reward("gold"), Caution("gold"), Curiosity()]
    agent = animat.train(env_id, steps=30_000, seed=seed, gamma=GOLD_GAMMA, motives=motives)
    risk_averse, risk_neutral = (
        agent.evaluate(agent.policy({motive: 1}), env_id, episodes=1000, seed=seed)
        for motive in ("caution", "gold")
    )
    return _normalize_regrets(
        BEST_GOLD_PERCENTILE - risk_averse.cautions["caution"],
        BEST_GOLD_MEAN - risk_neutral.discounted["gold"],
        return_range=GOLD_GAMMA**7,
    )


def _normalize_regrets(percentile_regret, mean_regret, return_range):
    return {
        "risk-averse percentile's regret, % of range": 100 * percentile_regret / return_range,
        "risk-neutral mean's regret, % of range": 100 * mean_regret / return_range,
    }
