"""The tasks of the quick suite. A score of 0 is a trivial policy's, and 1 the best known."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import gymnasium
import moocore
import numpy as np
from gymnasium.wrappers import TransformObservation

import animat
from animat import Body, Curiosity, Reward
from benchmarks import applications

SCORING_SEEDS = applications.TEST_SEEDS[:20]


class Task(NamedTuple):
    category: str
    env: Any  # an id or a factory
    steps: int
    compute_score: Callable[[Any, Any], float]  # of the trained agent and `env`
    settings: dict[str, Any] = {}  # noqa: RUF012


def score_hypervolume(reference, worst, best, agent, env):
    return (agent.front().hypervolume(reference) - worst) / (best - worst)


def score_return(worst, best, episode_count, agent, env):
    returns = agent.evaluate(agent.policy(), env, episodes=episode_count, seed=1).returns
    return (sum(returns.values()) - worst) / (best - worst)


def score_lifetime(worst, best, agent, env):
    return (agent.evaluate(agent.policy(), env, episodes=5, seed=1).length - worst) / (best - worst)


def score_application(agent, env_class):
    policies = [point.policy() for point in agent.front()]
    return compute_hypervolume(env_class(), policies) / compute_rule_hypervolume(env_class)


def compute_hypervolume(env, policies):
    means = [applications.run_episodes(env, policy, SCORING_SEEDS).mean(0) for policy in policies]
    return moocore.hypervolume(means, ref=env.reference_point, maximise=True)


@cache
def compute_rule_hypervolume(env_class):
    env = env_class()
    return compute_hypervolume(env, env.make_baselines())


def make_noisy_chain():
    return animat.NoisyTV(gymnasium.make("deep-sea-chain-v0", size=14))


def make_door_key():
    return gymnasium.make("minigrid:MiniGrid-DoorKey-5x5-v0", disable_env_checker=True)


def make_cart_pole_without_velocities():
    space = gymnasium.spaces.Box(-np.float32([4.8, 0.42]), np.float32([4.8, 0.42]))
    return TransformObservation(gymnasium.make("CartPole-v1"), lambda x: x[::2], space)


def make_front_task(category, env, steps, reference, worst, best, gamma=0.99):
    score = partial(score_hypervolume, reference, worst, best)
    return Task(category, env, steps, score, {"gamma": gamma})


NEEDS = [Reward("food", Body(0)), Reward("water", Body(1)), Reward("safety"), Curiosity()]

TASKS = {
    "concave": make_front_task("grids", "deep-sea-treasure-concave-v0", 3000, (0, -50), 0, 3688.38),
    "four-room": make_front_task("grids", "four-room-v0", 15_000, (-1, -1, -1), 1, 109.37),
    "minecart": make_front_task(
        "grids", "minecart-deterministic-v0", 15_000, (-1, -1, -200), 199, 762.66, gamma=0.98
    ),
    "resources": make_front_task(
        "grids", "resource-gathering-v0", 8000, (-1, -1, -2), 2, 3.2101, gamma=0.9
    ),
    "inventory": Task("applications", applications.Inventory, 4000, score_application),
    "battery": Task("applications", applications.Battery, 5000, score_application),
    "hvac": Task("applications", applications.Hvac, 6000, score_application),
    "pendulum": Task("control", "Pendulum-v1", 8000, partial(score_return, -1200, -150, 10)),
    "hopper": make_front_task("control", "mo-hopper-2obj-v5", 10_000, (15.54, 13.85), 0, 32_901),
    "noisy-chain": Task("curiosity", make_noisy_chain, 6000, partial(score_return, 0, 0.99, 5)),
    "door-key": Task(
        "curiosity", make_door_key, 8000, partial(score_return, 0, 0.96, 10), {"gamma": 0.9}
    ),
    "cart-pole": Task(
        "memory",
        make_cart_pole_without_velocities,
        8000,
        partial(score_return, 22, 500, 10),
        {"memory": True},
    ),
    "meadow": Task(
        "needs", "meadow-v0", 15_000, partial(score_lifetime, 136, 2000), {"motives": NEEDS}
    ),
}


def run_trial(name, seed, **overrides):
    """Train on the task `name`, and return its score. `overrides` are arguments of `train`."""
    task = TASKS[name]
    agent = animat.train(task.env, steps=task.steps, seed=seed, **(task.settings | overrides))
    return float(task.compute_score(agent, task.env))
