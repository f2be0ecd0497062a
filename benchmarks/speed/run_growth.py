"""A timed process: trains in a synthetic environment of a given size, and queries the front."""

import json
import sys
import time

import gymnasium
import numpy as np
from gymnasium import spaces

import animat
from benchmarks.speed.tasks import PROBLEM_SIZES, TREE_OBJECTIVE_COUNTS

TREE_DEPTH = 8
TREE_STEPS = 20_000


class PointMass(gymnasium.Env):
    """Actions displace a point in 4 dimensions. Each reward is minus its distance to a target."""

    def __init__(self, observation_size, reward_count, action_count, continuous):
        rng = np.random.default_rng(0)
        self.displacements = rng.normal(size=(action_count, 4)) / 4
        self.projection = rng.normal(size=(4, observation_size))
        self.targets = rng.normal(size=(reward_count, 4))
        self.observation_space = spaces.Box(-1, 1, (observation_size,))
        self.action_space = (
            spaces.Box(-1, 1, (action_count,)) if continuous else spaces.Discrete(action_count)
        )
        self.reward_space = spaces.Box(-np.inf, 0, (reward_count,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.step_count = self.np_random.normal(size=4), 0
        return np.tanh(self.position @ self.projection), {}

    def step(self, action):
        offset = action @ self.displacements if np.ndim(action) else self.displacements[action]
        self.position, self.step_count = 0.9 * self.position + offset, self.step_count + 1
        reward = -np.abs(self.targets - self.position).sum(axis=1)
        return np.tanh(self.position @ self.projection), reward, False, self.step_count == 50, {}


class Tree(gymnasium.Env):
    """A binary tree whose 256 leaf rewards lie on a sphere, so that all are non-dominated."""

    def __init__(self, objective_count, seed):
        leaves = abs(np.random.default_rng(seed).normal(size=(2**TREE_DEPTH, objective_count)))
        self.leaves = leaves / np.linalg.norm(leaves, axis=1, keepdims=True)
        self.observation_space = spaces.MultiDiscrete([TREE_DEPTH + 1, 2**TREE_DEPTH])
        self.action_space = spaces.Discrete(2)
        self.reward_space = spaces.Box(0, 1, (objective_count,))

    def reset(self, *, seed=None, options=None):
        self.node = np.zeros(2, int)
        return self.node, {}

    def step(self, action):
        self.node = np.array([self.node[0] + 1, 2 * self.node[1] + action])
        terminated = bool(self.node[0] == TREE_DEPTH)
        return self.node, terminated * self.leaves[self.node[1]], terminated, False, {}


def measure_milliseconds(function):
    start = time.process_time()
    function()
    return 1000 * (time.process_time() - start)


def measure_point_mass(size, seed):
    env = PointMass(size["observations"], size["rewards"], size["actions"], size.get("continuous"))
    return {"points": len(animat.train(env, steps=size["steps"], seed=seed).front())}


def measure_tree(objective_count, seed):
    agent = animat.train(Tree(objective_count, seed), steps=TREE_STEPS, seed=seed)
    result = {"seconds": time.process_time(), "points": len(agent.front())}
    queries = {
        "selection_ms": lambda: agent.policy(maximize="reward0", at_least={"reward1": 0.3}),
        "hypervolume_ms": lambda: agent.front().hypervolume([0] * objective_count),
    }
    return result | {name: measure_milliseconds(query) for name, query in queries.items()}


def run_trial(name, seed):
    if name in PROBLEM_SIZES:
        return measure_point_mass(PROBLEM_SIZES[name], seed)
    return measure_tree(TREE_OBJECTIVE_COUNTS[name], seed)


if __name__ == "__main__":
    print(json.dumps(run_trial(sys.argv[1], int(sys.argv[2]))))
