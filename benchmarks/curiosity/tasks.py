"""The rows of the benchmark's tables."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import gymnasium

import animat
from animat.envs.metadata import get_reward_names
from animat.motives.signals import SIGNALS
from benchmarks.curiosity import envs


class Task(NamedTuple):
    make_env: Callable[[], gymnasium.Env]
    target_return: float  # the mean over `episode_count` episodes
    max_steps: int
    evaluation_interval: int  # in steps
    gamma: float = 0.99
    memory: bool = False
    episode_count: int = 48


make_chain = partial(gymnasium.make, "deep-sea-chain-v0")
make_cue = partial(gymnasium.make, "cue-v0")
make_key_corridor = partial(envs.make_minigrid, "KeyCorridorS3R3-v0")
make_multi_room = partial(envs.make_minigrid, "MultiRoom-N4-S5-v1")

TASKS = {
    "door-key": Task(envs.make_door_key, 0.9, 60_000, 5000, gamma=0.9),
    "door-key-tv": Task(lambda: animat.NoisyTV(envs.make_door_key()), 0.9, 60_000, 5000, gamma=0.9),
    "key-corridor": Task(make_key_corridor, 0.7, 500_000, 20_000, gamma=0.9),
    "multi-room": Task(make_multi_room, 0.5, 500_000, 20_000, gamma=0.9),
    "chain": Task(make_chain, 0.98, 90_000, 1500, episode_count=8),
    "chain-tv": Task(lambda: animat.NoisyTV(make_chain()), 0.98, 90_000, 1500, episode_count=8),
    "cart-pole-no-velocities": Task(
        envs.make_cart_pole_without_velocities, 475, 20_000, 1000, memory=True
    ),
    "repeat-previous": Task(envs.make_repeat_previous, 0.95, 20_000, 2000, gamma=0.5, memory=True),
    "cue": Task(make_cue, 0.9, 40_000, 2000, memory=True, episode_count=400),
}

# Overrides of animat's default settings. `signal=None` omits the Curiosity motive.
VARIANTS = {
    "animat": {},
    "own loop": {},
    "no curiosity": {"signal": None},
    "no convolution": {"convolve": False},
    "no routes": {"routes": False},
    "no memory": {"memory": False},
    "reservoir": {"memory": "reservoir"},
    "random actions": {"noise": 1},
    **{name: {"signal": name} for name in SIGNALS},
}

_MEMORY_VARIANTS = ("animat", "reservoir", "no memory")
_AGENTS_BY_TASK = {
    "door-key": ("animat", "own loop", "no curiosity", "no convolution", "peer"),
    "door-key-tv": ("animat",),
    "key-corridor": ("animat",),
    "multi-room": ("animat",),
    "chain": ("animat", "own loop", "no routes", "no curiosity"),
    "chain-tv": ("animat", "mismatch"),
    "cart-pole-no-velocities": (*_MEMORY_VARIANTS, "peer"),
    "repeat-previous": (*_MEMORY_VARIANTS, "peer"),
    "cue": _MEMORY_VARIANTS,
    # The tasks of `online.py`.
    "one-stream": ("animat",),
    "grinder": ("animat", "random actions"),
    "playground": (*SIGNALS, "random actions"),
}
ROWS = {(task, agent): 5 for task, agents in _AGENTS_BY_TASK.items() for agent in agents}


def make_agent(env, variant, seed, use_rewards=True, **settings):
    """Create an agent for `env` from `seed`. The overrides of `variant` replace `settings`."""
    settings |= VARIANTS[variant]
    motives = [animat.Reward(name) for name in get_reward_names(env) if use_rewards]
    if signal := settings.pop("signal", "novelty"):
        motives.append(animat.Curiosity(signal))
    return animat.Animat.for_env(env, motives=motives, seed=seed, **settings)
