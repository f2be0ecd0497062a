"""Measurements of agents that learn online, through `act` and `observe`."""

import time
from collections import deque

import gymnasium
import numpy as np
from gymnasium.wrappers import DiscretizeAction

from animat.envs.builtin.playground import BORDER
from benchmarks.curiosity.tasks import make_agent
from benchmarks.rollouts import iterate_steps

CART_POLE_TARGET = 400  # the mean return of the last 10 episodes, including exploratory actions
MODEL_ERROR_THRESHOLDS = (0.1, 0.05)  # RMS errors on the playground's signal


def measure_cart_pole(variant, seed):
    """Return the steps that `variant` needs with `seed` to reach CART_POLE_TARGET."""
    env = gymnasium.make("CartPole-v1")
    agent, returns, episode_return = make_agent(env, variant, seed), deque([0] * 10, 10), 0
    for _, reward, done in iterate_steps(agent, env, seed, 60_000):
        episode_return += reward
        if done:
            returns.append(episode_return)
            episode_return = 0
            if np.mean(returns) >= CART_POLE_TARGET:
                break
    score = np.mean(returns)
    return {
        "score": score,
        "solved": bool(score >= CART_POLE_TARGET),
        "steps": agent.steps,
        "seconds": time.process_time(),
    }


def measure_grinder(variant, seed):
    """Return the fraction of steps with a negative reward, for `variant` and `seed`."""
    env = gymnasium.make("meat-grinder-v0")
    steps = iterate_steps(make_agent(env, variant, seed), env, seed, 12_000)
    negative = [reward[0] < 0 for _, reward, _ in steps]
    return {"first 2,000 steps": np.mean(negative[:2000]), "next 10,000": np.mean(negative[2000:])}


def make_test_transitions():
    """Return (observation, action, next signal) for 60 steps in the learnable region."""
    rng, signal, transitions = np.random.default_rng(0), 0.0, []
    for position in rng.choice([0.7, 0.8, 0.9, 1.0], 60):
        next_signal = np.sin(3 * signal + 2 * position)
        transitions.append((np.float32([position, signal]), rng.integers(5), next_signal))
        signal = next_signal
    return transitions


def measure_model_error(agent, transitions):
    """Return the RMS error of `agent`'s prediction of the signal on `transitions`."""
    errors = [
        agent.predict(observation, action).observation[1] - next_signal
        for observation, action, next_signal in transitions
    ]
    return np.sqrt(np.mean(np.square(errors)))


def measure_playground(variant, seed):
    """Return the steps to each model error, and the fraction of steps in each region.

    Curiosity is the only motive. The actions are displacements of -0.2, -0.1, 0, 0.1 and 0.2.
    """
    env = DiscretizeAction(gymnasium.make("playground-v0"), bins=5)
    agent = make_agent(env, variant, seed, use_rewards=False)
    transitions, errors, positions = make_test_transitions(), {}, []
    for (position, _), *_ in iterate_steps(agent, env, seed, 10_000):
        positions.append(position)
        if agent.steps % 200 == 0:
            errors[agent.steps] = measure_model_error(agent, transitions)
    steps_to_threshold = {
        f"steps to {threshold}": min(
            (step for step, error in errors.items() if error < threshold), default=np.inf
        )
        for threshold in MODEL_ERROR_THRESHOLDS
    }
    return steps_to_threshold | {
        "learnable": np.mean(np.array(positions) > BORDER),
        "noise": np.mean(np.array(positions) < -BORDER),
    }


ONLINE_TASKS = {
    "one-stream": measure_cart_pole,
    "grinder": measure_grinder,
    "playground": measure_playground,
}
