"""A timed process: trains animat on a task, and saves it."""

import sys

import animat
from benchmarks.control.tasks import TASKS, VARIANTS


def train_agent(task, variant, seed, output_directory):
    settings = {"gamma": task.gamma} | VARIANTS[variant]
    animat.train(task.env_id, steps=task.steps, seed=seed, out=output_directory, **settings)


if __name__ == "__main__":
    train_agent(TASKS[sys.argv[1]], sys.argv[2], int(sys.argv[3]), sys.argv[4])
