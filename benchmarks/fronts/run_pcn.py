"""A timed process in the peers' Python environment: trains PCN, and then evaluates it.

It prints JSON with the CPU seconds before evaluation, and the greedy policies' discounted returns.
"""

import json
import sys
import time

import moocore
import numpy as np

from benchmarks.fronts import morl
from benchmarks.fronts.envs import make_training_env
from benchmarks.fronts.tasks import TASKS
from benchmarks.rollouts import EVALUATION_SEED, compute_return, run_episode

SCREENING_EPISODES = 50  # per command, in a stochastic environment
# The best of a small search on seeds from 100. PCN also receives the largest possible return.
DEFAULT_SETTINGS = {
    "learning_rate": 1e-2,
    "batch_size": 256,
    "warmup_episodes": 50,
    "buffer_size": 200,
    "update_count": 10,
}
SETTINGS_BY_ENV = {
    "deep-sea-treasure-v0": {"max_return": [24, -1], "scaling": [0.1, 0.1, 0.01]},
    "deep-sea-treasure-concave-v0": {"max_return": [124, -1], "scaling": [0.1, 0.1, 0.01]},
    "fruit-tree-v0": {
        "max_return": [10] * 6,
        "scaling": [1] * 6 + [0.1],
        "warmup_episodes": 400,
        "buffer_size": 1000,
        "update_count": 5,
    },
    "resource-gathering-v0": {
        "max_return": [0, 1, 1],
        "scaling": [1, 1, 1, 0.1],
        "gamma": 0.9,
        "warmup_episodes": 300,
        "buffer_size": 500,
        "update_count": 2,
    },
}


def get_settings(task):
    return DEFAULT_SETTINGS | SETTINGS_BY_ENV[task.env_id]


def measure_greedy_returns(agent, task, seed):
    """Return the mean discounted return on `task` of each command in `agent`'s replay buffer."""
    env, max_return = make_training_env(task, seed), get_settings(task)["max_return"]
    env.reset(seed=EVALUATION_SEED + seed)

    def measure_command(command, episode_count):
        policy = morl.CommandPolicy(agent, command, max_return)
        rollouts = (run_episode(policy, env, None) for _ in range(episode_count))
        return np.mean([compute_return(x.rewards, task.gamma) for x in rollouts], axis=0)

    commands = morl.list_commands(agent)
    if task.episode_count > 1:  # evaluating all is too slow, so dominated ones are removed first
        estimates = np.array([measure_command(x, SCREENING_EPISODES) for x in commands])
        commands = commands[moocore.is_nondominated(estimates, maximise=True)]
    return [measure_command(command, task.episode_count).tolist() for command in commands]


def run_trial(task, seed):
    settings = get_settings(task)
    agent = morl.make_pcn(morl.set_seeds(make_training_env(task, seed), seed), seed, settings)
    morl.train_pcn(agent, task.steps, settings)
    seconds = time.process_time()
    return {"seconds": seconds, "returns": measure_greedy_returns(agent, task, seed)}


if __name__ == "__main__":
    print(json.dumps(run_trial(TASKS[sys.argv[1]], int(sys.argv[2]))))
