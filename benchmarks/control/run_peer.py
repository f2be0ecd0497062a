"""A timed process in the peers' Python environment: trains until a timeout, and then scores.

Settings are those of MORL-Baselines' examples, with one update per step for GPI-LS. It prints JSON
with the CPU seconds before scoring.
"""

import contextlib
import io
import json
import sys
import time
from functools import partial

import gymnasium
import numpy as np
from gymnasium.wrappers import TransformAction, TransformObservation
from morl_baselines.common.weights import equally_spaced_weights
from morl_baselines.multi_policy.capql.capql import CAPQL

from benchmarks.control.scoring import score_policies
from benchmarks.control.tasks import DISCRETE_TASKS, TASKS
from benchmarks.fronts import morl
from benchmarks.fronts.envs import make_evaluation_env

WEIGHT_COUNT = 32  # evenly spaced weight vectors, at which a weight-conditioned agent is scored

# PCN has an example for Minecart only. Elsewhere, `scaling` normalizes returns and lengths to about
# 1. PCN also receives an upper bound on the returns.
PCN_DEFAULTS = {
    "learning_rate": 1e-3,
    "batch_size": 256,
    "warmup_episodes": 20,
    "buffer_size": 50,
    "update_count": 50,
}
PCN_MINECART = {"max_return": [1.5, 1.5, 0], "scaling": [1, 1, 0.1, 0.1]}
PCN_SETTINGS = {
    "minecart-deterministic": PCN_MINECART,
    "minecart": PCN_MINECART,
    "four-room": {"max_return": [4, 4, 4], "scaling": [1, 1, 1, 0.01]},
    "reservoir": {"max_return": [0, 0], "scaling": [0.001, 0.001, 0.01]},
    "hopper": {"max_return": [5000, 5000], "scaling": [0.01] * 3},
    "lander": {"max_return": [100, 400, 0, 0], "scaling": [0.01] * 5},
    "mountain-car": {"max_return": [0, 0], "scaling": [0.01] * 3},
}

# The module and the class, by (is_discrete, use_jax).
GPI_LS_CLASSES = {
    (True, False): ("gpi_pd.gpi_pd", "GPILS"),
    (False, False): ("gpi_pd.gpi_pd_continuous_action", "GPILSContinuousAction"),
    (True, True): ("gpi_ls_jax.gpi_ls_jax", "GPILS"),
    (False, True): ("gpi_ls_jax.gpi_ls_continuous_action_jax", "GPILSContinuousAction"),
}
GPI_LS_MINECART = {
    "initial_epsilon": 1.0,
    "final_epsilon": 0.05,
    "epsilon_decay_steps": 50_000,
    "target_net_update_freq": 200,
}


class CpuTimeoutError(Exception):
    pass


class CpuTimeout(gymnasium.Wrapper):
    """Raises CpuTimeoutError in `step` once the process has used `timeout` CPU seconds."""

    def __init__(self, env, timeout):
        super().__init__(env)
        self.timeout = timeout

    def step(self, action):
        if time.process_time() > self.timeout:
            raise CpuTimeoutError
        return self.env.step(action)


def make_peer_env(task_name):
    env = make_evaluation_env(TASKS[task_name], 0)
    if task_name == "reservoir":
        # The peers require bounded actions. These are equivalent, as in GPI-LS's example.
        env = gymnasium.make(env.spec, normalized_action=True)
        env = TransformObservation(env, lambda level: level / 100, env.observation_space)
    if task_name in DISCRETE_TASKS:
        return env
    space = env.action_space  # PCN's actions can be out of bounds
    return TransformAction(env, lambda action: np.clip(action, space.low, space.high), space)


def make_timed_env(task_name, seed):
    return morl.set_seeds(CpuTimeout(make_peer_env(task_name), TASKS[task_name].peer_timeout), seed)


def train_pcn(task_name, seed, env):
    settings = PCN_DEFAULTS | PCN_SETTINGS[task_name]
    agent = morl.make_pcn(env, seed, settings)
    with contextlib.suppress(CpuTimeoutError):
        morl.train_pcn(agent, morl.UNLIMITED_STEPS, settings)
    commands = morl.list_commands(agent)
    return agent, [morl.CommandPolicy(agent, x, settings["max_return"]) for x in commands]


def train_gpi_ls(task_name, seed, env, use_jax=False):
    is_discrete = task_name in DISCRETE_TASKS
    agent = morl.import_algorithm(*GPI_LS_CLASSES[is_discrete, use_jax])(
        env,
        gamma=TASKS[task_name].gamma,
        gradient_updates=1,
        per=True,
        log=False,
        seed=seed,
        **(GPI_LS_MINECART if is_discrete else {}),
    )
    # GPI-LS selects its next weights from episodes in this environment, which count as training.
    selection_env = make_timed_env(task_name, seed + 1)
    with contextlib.suppress(CpuTimeoutError):
        agent.train(morl.UNLIMITED_STEPS, selection_env, ref_point=None, checkpoints=False)
    agent.use_gpi = is_discrete  # restores the default, which weight selection changes
    return agent, iterate_weighted_policies(agent)


def train_capql(task_name, seed, env):
    agent = CAPQL(env, gamma=TASKS[task_name].gamma, log=False, seed=seed)
    with contextlib.suppress(CpuTimeoutError):
        agent.train(morl.UNLIMITED_STEPS, eval_env=None, ref_point=None)
    return agent, iterate_weighted_policies(agent)


def iterate_weighted_policies(agent):
    """Yield the policies of `agent` lazily, so that computing the weights is not training time."""
    for weights in equally_spaced_weights(agent.reward_dim, WEIGHT_COUNT):
        yield morl.WeightedPolicy(agent, weights)


TRAINERS = {
    "PCN": train_pcn,
    "GPI-LS": train_gpi_ls,
    "GPI-LS (JAX)": partial(train_gpi_ls, use_jax=True),
    "CAPQL": train_capql,
}


def run_trial(task_name, peer_name, seed):
    env = make_timed_env(task_name, seed)
    with contextlib.redirect_stdout(io.StringIO()):
        agent, policies = TRAINERS[peer_name](task_name, seed, env)
    cost = {"seconds": time.process_time(), "steps": agent.global_step}
    return cost | score_policies(policies, make_peer_env(task_name), TASKS[task_name])


if __name__ == "__main__":
    print(json.dumps(run_trial(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
