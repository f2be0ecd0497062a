"""A timed process: trains animat until its frozen policy reaches the target return.

The episodes are those of `train`. The policy is evaluated only if a candidate in the archive has
reached the target. Evaluation is excluded from the time, as it is for the peers.
"""

import json
import sys
import time

import gymnasium

import animat
from animat.envs.vectorization import open_pool
from animat.pareto.results import UNDISCOUNTED
from animat.rollout.evaluator import Budget
from benchmarks.curiosity.online import ONLINE_TASKS
from benchmarks.curiosity.tasks import TASKS, make_agent
from benchmarks.rollouts import iterate_steps
from benchmarks.training import iterate_training_episodes

SCREENING_EPISODES = 8  # most evaluations fail, so a short one comes first


class CountWatchActions(gymnasium.Wrapper):
    """Counts the steps and the `watch` actions in a NoisyTV, up to the first positive reward."""

    watch_count = step_count = 0
    has_positive_reward = False

    def step(self, action):
        step_result = self.env.step(action)
        if not self.has_positive_reward:
            self.watch_count += int(action == self.env.watch)
            self.step_count += 1
            self.has_positive_reward = bool(step_result[1] > 0)
        return step_result


def evaluate_agent(agent, env, task, is_online):
    """Evaluate the front of `agent` in `env`, and return the mean return of its default policy."""
    with open_pool(env) as pool:
        agent.evaluate_front(pool, Budget(agent.steps), after_training=not is_online)
    for seed, episode_count in enumerate((SCREENING_EPISODES, task.episode_count)):
        returns = agent.evaluate(agent.policy(), env, episodes=episode_count, seed=seed).returns
        if (score := sum(returns.values())) < task.target_return:
            break
    return score


def train_to_target(task, variant, seed):
    env, evaluation_env = task.make_env(), task.make_env()
    env = CountWatchActions(env) if isinstance(env, animat.NoisyTV) else env
    agent = make_agent(env, variant, seed, gamma=task.gamma, memory=task.memory)
    evaluation_seconds, next_evaluation_step = 0.0, task.evaluation_interval
    is_online = variant == "own loop"
    iterate_training = iterate_steps if is_online else iterate_training_episodes
    for _ in iterate_training(agent, env, seed, task.max_steps):
        may_pass = is_online or (agent.archive.views[:, UNDISCOUNTED] >= task.target_return).any()
        if agent.steps == task.max_steps or (agent.steps >= next_evaluation_step and may_pass):
            next_evaluation_step = agent.steps + task.evaluation_interval
            start = time.process_time()
            score = evaluate_agent(agent, evaluation_env, task, is_online)
            evaluation_seconds += time.process_time() - start
            if score >= task.target_return:
                break
    result = {"score": score, "solved": score >= task.target_return, "steps": agent.steps}
    if isinstance(env, CountWatchActions):
        result["tv_fraction"] = env.watch_count / env.step_count
    return result | {"seconds": time.process_time() - evaluation_seconds}


def run_trial(task_name, variant, seed):
    if task_name in ONLINE_TASKS:
        return ONLINE_TASKS[task_name](variant, seed)
    return train_to_target(TASKS[task_name], variant, seed)


if __name__ == "__main__":
    print(json.dumps(run_trial(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
