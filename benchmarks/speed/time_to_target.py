"""animat's time to a target: separate processes with growing step budgets, until one reaches it."""

import json
import sys
import tempfile

import msgspec
import numpy as np

import animat
from animat.envs.environments import open_env
from benchmarks.controller.tasks import BALANCING
from benchmarks.fronts import scoring
from benchmarks.fronts.tasks import TASKS
from benchmarks.harness import is_cold, measure_process
from benchmarks.rollouts import run_evaluation_episodes
from benchmarks.speed.tasks import CART_POLE_MAX_STEPS, CART_POLE_TARGET

FRONT_BUDGETS = (1000, 2000, 3000, 4000, 6000, 10_000)
CART_POLE_BUDGETS = {
    "animat": (2000, 4000, 6000, 10_000, 20_000),
    "controller": (25_000, 50_000, 100_000, 200_000),
}
CART_POLE_SETTINGS = {
    "animat": {"rewards": ["upright"], "horizon": CART_POLE_MAX_STEPS},
    "controller": msgspec.structs.asdict(BALANCING),
}


def measure_time_to_target(env_id, agent_kind, seed, budgets, settings, has_reached_target):
    """Return the cost of the first of `budgets` whose agent satisfies `has_reached_target`.

    A cold trial repeats that budget with an empty compilation cache.
    """

    def measure_training(step_count, **env_vars):
        arguments = env_id, step_count, seed, output_directory, agent_kind, json.dumps(settings)
        module = "benchmarks.speed.run_animat"
        return measure_process(sys.executable, module, *arguments, **env_vars)

    with (
        tempfile.TemporaryDirectory() as output_directory,
        tempfile.TemporaryDirectory() as empty_cache_directory,
    ):
        for step_count in budgets:
            cost = measure_training(step_count)
            if reached := bool(has_reached_target(animat.load(output_directory))):
                break
        if is_cold() and step_count != budgets[0]:
            cost = measure_training(step_count, XDG_CACHE_HOME=empty_cache_directory)
    return cost | {"steps": step_count, "reached": reached}


def measure_front(task_name, seed):
    """Return the cost of finding every point of the true front of `task_name` with `seed`."""
    task = TASKS[task_name]

    def has_complete_front(agent):
        metrics = scoring.score_agent(agent, task._replace(steps=agent.steps), seed)
        return metrics["found_count"] == metrics["true_count"]

    return measure_time_to_target(
        task.env_id, "animat", seed, FRONT_BUDGETS, {}, has_complete_front
    )


def measure_cart_pole(agent_kind, seed):
    """Return the cost for `agent_kind` of reaching CART_POLE_TARGET with `seed`."""

    def balances_pole(agent):
        with open_env("cart-pole-v0") as env:
            lengths = [x.length for x in run_evaluation_episodes(agent.policy(), env, 32)]
        return np.minimum(lengths, CART_POLE_MAX_STEPS).mean() >= CART_POLE_TARGET

    budgets, settings = CART_POLE_BUDGETS[agent_kind], CART_POLE_SETTINGS[agent_kind]
    return measure_time_to_target(
        "cart-pole-v0", agent_kind, seed, budgets, settings, balances_pole
    )
