"""One seed of one row, printed as JSON."""

import json
import os
import sys

from benchmarks.harness import measure_process
from benchmarks.speed import own_loop, startup, time_to_target
from benchmarks.speed.tasks import FRONT_TASKS, PPO_TASKS


def run_trial(task, agent, seed, peer_python):
    # Peers that use JAX get a compilation cache too.
    cache_vars = {
        "JAX_COMPILATION_CACHE_DIR": os.environ["XDG_CACHE_HOME"],
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    if task in FRONT_TASKS and agent == "animat":
        return time_to_target.measure_front(task, seed)
    if task in FRONT_TASKS:
        arguments = task, agent, seed
        return measure_process(peer_python, "benchmarks.speed.run_morl", *arguments, **cache_vars)
    if agent == "PQN":
        return measure_process(peer_python, "benchmarks.speed.run_rejax", seed, **cache_vars)
    if task == "cart-pole":
        return time_to_target.measure_cart_pole(agent, seed)
    if task == "start-up":
        return startup.run_trial(agent, seed)
    if task == "own-loop":
        return own_loop.run_trial(agent, seed)
    if task in PPO_TASKS:
        return measure_process(peer_python, "benchmarks.speed.run_ppo", task, agent, seed)
    return measure_process(sys.executable, "benchmarks.speed.run_growth", agent, seed)


if __name__ == "__main__":
    print(json.dumps(run_trial(sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4])))
