"""Shared utilities for running MORL-Baselines. Only the peers' Python can import this module."""

import contextlib
import io
import random
from importlib import import_module

import numpy as np
import torch
from morl_baselines.multi_policy.pcn.pcn import PCN

UNLIMITED_STEPS = 10**9  # for training loops that an environment wrapper stops


def import_algorithm(module_name, class_name):
    """Return the class `class_name` from the multi-policy module `module_name`."""
    return getattr(import_module(f"morl_baselines.multi_policy.{module_name}"), class_name)


def set_seeds(env, seed):
    """Seed `env` and the global generators that the peers use with `seed`. Return `env`."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    env.reset(seed=seed)
    env.action_space.seed(seed)
    return env


def make_pcn(env, seed, settings):
    agent = PCN(
        env,
        np.array(settings["scaling"]),
        learning_rate=settings["learning_rate"],
        gamma=settings.get("gamma", 1.0),
        batch_size=settings["batch_size"],
        log=False,
        seed=seed,
    )
    # PCN saves and evaluates in each iteration, which takes time and does not affect learning.
    agent.save = lambda: None
    agent.evaluate = lambda *_, **__: (None, None, None)
    return agent


def train_pcn(agent, step_count, settings):
    with contextlib.redirect_stdout(io.StringIO()):
        agent.train(
            step_count,
            eval_env=None,
            ref_point=None,
            num_er_episodes=settings["warmup_episodes"],
            num_model_updates=settings["update_count"],
            max_return=np.float32(settings["max_return"]),
            max_buffer_size=settings["buffer_size"],
        )


def list_commands(agent):
    """Return each distinct (*return, episode length) in the replay buffer of the PCN `agent`."""
    episodes = [episode for *_, episode in agent.experience_replay]
    return np.unique([(*episode[0].reward, len(episode)) for episode in episodes], axis=0)


class CommandPolicy:
    """PCN's greedy policy for `command`, which is decremented after each step as in training."""

    def __init__(self, agent, command, max_return):
        self.agent, self.max_return = agent, np.float32(max_return)
        self.command = self.remaining = np.float32(command)

    def act(self, observation):
        return self.agent._act(observation, self.remaining[:-1], self.remaining[-1], eval_mode=True)

    def observe(self, observation, reward, terminated, truncated):
        desired_return = np.minimum(self.remaining[:-1] - reward, self.max_return)
        horizon = max(self.remaining[-1] - 1, 1)
        done = terminated or truncated
        self.remaining = self.command if done else np.float32([*desired_return, horizon])


class WeightedPolicy:
    """The greedy policy of a weight-conditioned `agent` for `weights`."""

    def __init__(self, agent, weights):
        self.agent, self.weights = agent, weights

    def act(self, observation):
        return self.agent.eval(observation, self.weights)

    def observe(self, *step_result):
        pass
