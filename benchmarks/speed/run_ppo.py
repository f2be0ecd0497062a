"""A process in the peers' Python environment: the time per step of SB3's PPO with each bonus."""

import json
import sys
import time
from functools import partial

import gymnasium
import torch
from stable_baselines3.common.env_util import make_vec_env

from benchmarks.curiosity.run_peer import E3BCallback, make_flat_door_key, make_ppo

STEP_COUNT = 8192
ENV_FACTORIES = {
    "ppo-cart-pole": partial(gymnasium.make, "CartPole-v1"),
    "ppo-door-key": make_flat_door_key,
}


def make_curiosity_env(make_env):
    import animat

    return animat.CuriosityWrapper(make_env())


def run_trial(task_name, bonus, seed):
    torch.set_num_threads(1)
    env_name, num_envs = task_name.split(" x")
    make_env = ENV_FACTORIES[env_name]
    if bonus == "wrapper":
        make_env = partial(make_curiosity_env, make_env)
    model = make_ppo(make_vec_env(make_env, int(num_envs), seed), seed)
    callbacks = [E3BCallback()] if bonus == "E3B" else []
    model.learn(1, callbacks)  # one warm-up rollout, which includes compilation
    start = time.process_time()
    model.learn(STEP_COUNT, callbacks)
    return {"microseconds": (time.process_time() - start) / STEP_COUNT * 1e6}


if __name__ == "__main__":
    print(json.dumps(run_trial(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
