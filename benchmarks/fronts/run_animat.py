"""A timed process: trains animat on a task, and saves it."""

import sys

import animat
from animat.envs.metadata import get_reward_names
from benchmarks.fronts.envs import make_training_env
from benchmarks.fronts.tasks import TASKS, VARIANTS


def train_agent(task, variant, seed, output_directory):
    env, settings = make_training_env(task, seed), dict(VARIANTS[variant])
    if not settings.pop("use_curiosity", True):
        settings["motives"] = [animat.Reward(name) for name in get_reward_names(env)]
    animat.train(
        env, steps=task.steps, seed=seed, gamma=task.gamma, out=output_directory, **settings
    )


if __name__ == "__main__":
    train_agent(TASKS[sys.argv[1]], sys.argv[2], int(sys.argv[3]), sys.argv[4])
