"""The latency of `act` and `observe` in a user's own loop, excluding the environment's step."""

import sys
import time

import numpy as np

import animat
from animat.envs.environments import open_env
from benchmarks.harness import measure_process

MEASURED_STEPS, WARMUP_STEPS = 10_000, 100


def measure_latencies(actor, env, seed):
    """Return the microseconds that `actor` takes for each step in `env`, starting from `seed`."""
    (observation, _), latencies = env.reset(seed=seed), []
    for _ in range(WARMUP_STEPS + MEASURED_STEPS):
        act_start = time.perf_counter()
        action = actor.act(observation)
        act_end = time.perf_counter()
        observation, reward, terminated, truncated, _ = env.step(action)
        observe_start = time.perf_counter()
        actor.observe(observation, reward, terminated, truncated)
        latencies.append(time.perf_counter() - observe_start + act_end - act_start)
        if terminated or truncated:
            observation, _ = env.reset()
    return 1e6 * np.array(latencies[WARMUP_STEPS:])


def run_trial(env_id, seed):
    with open_env(env_id) as env:
        agent = animat.Animat.for_env(env, seed=seed)
        controller = animat.CuriousController.for_env(env, seed=seed)
        learning_latencies = measure_latencies(agent, env, seed)
        baseline = measure_process(sys.executable, "benchmarks.speed.run_bare")
        return {
            "Bare call": baseline["microseconds"],
            "Frozen": measure_latencies(agent.policy(), env, seed).mean(),
            "Learning": learning_latencies.mean(),
            "99th percentile": np.percentile(learning_latencies, 99),
            "Controller": measure_latencies(controller, env, seed).mean(),
            "Frozen controller": measure_latencies(controller.policy(), env, seed).mean(),
        }
