"""Third-party environments for both animat and its peers. This module does not import animat."""

from importlib import import_module

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation


def make_cart_pole_without_velocities():
    space = spaces.Box(-np.float32([4.8, 0.42]), np.float32([4.8, 0.42]))
    return TransformObservation(gymnasium.make("CartPole-v1"), lambda state: state[::2], space)


def make_repeat_previous():
    return import_module("popgym.envs.repeat_previous").RepeatPreviousEasy()


def make_minigrid(name):
    return gymnasium.make(f"minigrid:MiniGrid-{name}", disable_env_checker=True)


def make_door_key():
    return make_minigrid("DoorKey-8x8-v0")
