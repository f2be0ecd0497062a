"""The benchmark's environments and wrappers."""

from importlib import import_module

import gymnasium
import numpy as np
from gymnasium import spaces

MOVES = [(-1, 0), (1, 0), (0, -1), (0, 1)]
OBSTACLE = -1  # in the grid, where 0 is an empty cell and a positive value is a treasure


class TreasureMap(gymnasium.Env):
    """Deep Sea Treasure with depths, treasures and four obstacles that `map_seed` generates."""

    reward_names = ("treasure", "time")

    def __init__(self, map_seed):
        rng = np.random.default_rng([2027, map_seed])
        row_count, column_count = rng.integers(9, 14), rng.integers(8, 13)
        depths = np.sort(rng.integers(1, row_count, column_count))
        values = np.sort(rng.choice(np.arange(1, 150), column_count, replace=False))
        self.grid = np.zeros((row_count, column_count))
        for column, (depth, value) in enumerate(zip(depths, values, strict=True)):
            self.grid[depth, column], self.grid[depth + 1 :, column] = value, OBSTACLE
        empty_cells = np.argwhere(self.grid[1:] == 0) + (1, 0)  # noqa: RUF005
        for row, column in rng.permutation(empty_cells)[:4]:
            self.grid[row, column] = OBSTACLE
        self.observation_space = spaces.Box(0, max(row_count, column_count), (2,), np.int32)
        self.action_space = spaces.Discrete(4)
        self.reward_space = spaces.Box(np.float32([0, -1]), np.float32([values[-1], -1]))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = np.zeros(2, np.int32)
        return self.cell, {}

    def step(self, action):
        cell = self.cell + np.int32(MOVES[action])
        is_inside = (cell >= 0).all() and (cell < self.grid.shape).all()
        if is_inside and self.grid[tuple(cell)] != OBSTACLE:
            self.cell = cell
        treasure = self.grid[tuple(self.cell)]
        return self.cell, np.float32([treasure, -1]), bool(treasure), False, {}


def make_treasure_map(map_seed):
    return gymnasium.wrappers.TimeLimit(TreasureMap(map_seed), 100)


class ScaleReward(gymnasium.RewardWrapper):
    """Multiplies the reward component `index` by `factor`."""

    def __init__(self, env, index, factor):
        super().__init__(env)
        self.factors = np.ones(env.unwrapped.reward_space.shape, np.float32)
        self.factors[index] = factor

    def reward(self, reward):
        return reward * self.factors


def make_evaluation_env(task, seed):
    """Return the unmodified environment of `task`. `seed` selects a random map."""
    if task.env_id == "random-map":
        return make_treasure_map(seed)
    if task.env_id not in gymnasium.registry:
        import_module("mo_gymnasium")
    return gymnasium.make(task.env_id, disable_env_checker=True)


def make_training_env(task, seed):
    env = make_evaluation_env(task, seed)
    return env if task.scaled_index is None else ScaleReward(env, task.scaled_index, 1000)
