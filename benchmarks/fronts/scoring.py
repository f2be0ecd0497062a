"""Scores of frozen policies, which run in the unmodified environment by `act` and `observe`."""

from functools import cache

import moocore
import numpy as np

from benchmarks.fronts import ground_truth
from benchmarks.fronts.envs import make_evaluation_env, make_training_env
from benchmarks.fronts.tasks import REFERENCE_POINTS
from benchmarks.rollouts import compute_return, measure_mean_return, run_episode

# In Resource Gathering at gamma=0.99: the return of collecting both resources with no enemy cell.
SAFE_TOUR_RETURN = (0, 0.99**17, 0.99**17)
SWITCH_COUNT = 100  # of each kind, for each seed
EXACT_TOLERANCE, SAMPLED_TOLERANCE = 1e-4, 0.015  # on each component of a discounted return


class MemoizedPolicy:
    """Caches the actions of `policy`, which is frozen and so a function of the episode history."""

    def __init__(self, policy):
        self.policy, self.actions, self.history, self.history_key = policy, {}, [], b""

    def act(self, observation):
        self.history_key += np.asarray(observation).tobytes()
        if self.history_key not in self.actions:
            for earlier_observation, step_result in self.history:
                self.policy.act(earlier_observation)
                self.policy.observe(*step_result)
            self.actions[self.history_key] = self.policy.act(observation)
            self.policy.reset()
        self.observation = np.copy(observation)
        return self.actions[self.history_key]

    def observe(self, observation, reward, terminated, truncated):
        self.history.append((self.observation, (np.copy(observation), reward, False, False)))
        self.history_key += reward.tobytes()
        if terminated or truncated:
            self.history, self.history_key = [], b""


def score_agent(agent, task, seed):
    """Return the metrics of `agent`, which was trained on `task` with `seed`."""
    env, episode_count = make_evaluation_env(task, seed), task.episode_count
    # A policy must observe its rewards in the units that it was trained in.
    scale = 1 if task.scaled_index is None else make_training_env(task, seed).factors
    if task.env_id not in REFERENCE_POINTS:
        return {"return": measure_mean_return(agent.policy(), env, 1.0, episode_count, scale)}
    policies = [point.policy() for point in agent.front()]
    if episode_count > 1:
        policies = map(MemoizedPolicy, policies)
    returns = [measure_mean_return(x, env, task.gamma, episode_count, scale) for x in policies]
    metrics = score_front(returns, task, seed)
    if task.env_id.startswith("deep-sea") and task.scaled_index is None and task.steps == 20_000:
        metrics |= score_switches(agent, task, seed)
    return metrics


def score_front(returns, task, seed):
    """Compare the discounted `returns` with the true front of `task` for `seed`."""
    env, reference = make_evaluation_env(task, seed), REFERENCE_POINTS[task.env_id]
    if task.episode_count > 1:
        true_front = ground_truth.compute_resource_gathering_front(env, task.gamma)
        tolerance = SAMPLED_TOLERANCE
    else:
        # Users see undiscounted returns, so every point that is non-dominated in those is required.
        paths = ground_truth.find_shortest_paths(env)
        undiscounted = np.array([rewards.sum(axis=0) for rewards in paths])
        discounted = np.array([compute_return(rewards, task.gamma) for rewards in paths])
        true_front = discounted[moocore.is_nondominated(undiscounted, maximise=True)]
        tolerance = EXACT_TOLERANCE
    hypervolume, true_hypervolume = (
        moocore.hypervolume(points, ref=reference, maximise=True)
        for points in (returns, true_front)
    )
    metrics = {
        "found_count": ground_truth.count_found_points(returns, true_front, tolerance),
        "true_count": len(true_front),
        "hypervolume_ratio": hypervolume / true_hypervolume,
    }
    if task.episode_count > 1 and task.gamma == 0.99:
        metrics["has_safe_tour"] = ground_truth.count_found_points(
            returns, np.array([SAFE_TOUR_RETURN]), EXACT_TOLERANCE
        )
    return metrics


def score_switches(agent, task, seed):
    """Return the fraction of preference switches after which the rest of the episode is optimal.

    A random point's policy runs for a random number of steps. It then switches either to random
    weights, or to the most treasure within a random time limit that is still feasible.
    """
    env, rng = make_evaluation_env(task, seed), np.random.default_rng(seed)
    points = [point for point in agent.front() if point.returns["time"] < -1]

    @cache
    def find_paths(prefix):
        return ground_truth.find_shortest_paths(make_evaluation_env(task, seed), prefix)

    def is_switch_optimal(use_weights):
        point = points[rng.integers(len(points))]
        policy, switch_step = point.policy(), rng.integers(1, -point.returns["time"])
        weights, paths, time_limit = rng.dirichlet([1, 1]), [], 0

        def switch_preference(actions):
            nonlocal paths, time_limit
            if len(actions) == switch_step:
                paths = find_paths(tuple(actions))
                time_limit = rng.integers(min(map(len, paths)), max(map(len, paths)) + 1)
                if use_weights:
                    policy.prefer(dict(zip(("treasure", "time"), weights, strict=True)))
                else:
                    policy.prefer(maximize="treasure", at_least={"time": -time_limit})

        def compute_utility(rewards):
            if use_weights:
                return weights @ compute_return(rewards[switch_step:], task.gamma)
            return rewards[-1, 0] if len(rewards) <= time_limit else -np.inf

        rewards = run_episode(policy, env, 0, before_step=switch_preference).rewards
        return compute_utility(rewards) >= max(map(compute_utility, paths)) - 1e-6

    return {
        name: np.mean([is_switch_optimal(use_weights) for _ in range(SWITCH_COUNT)])
        for name, use_weights in (("switch to weights", True), ("switch to a floor", False))
    }
