"""True Pareto fronts, by search and dynamic programming. The library has no access to them."""

from collections import deque

import moocore
import numpy as np

from benchmarks.rollouts import compute_return

VALUE_ITERATION_COUNT = 30


def find_shortest_paths(env, prefix=()):
    """Return the rewards of a shortest path to each terminal state of the deterministic `env`.

    Each path starts with the actions `prefix`. If the only non-terminal reward is a time penalty,
    the result includes every Pareto-optimal return.
    """
    visited, paths, queue = set(), [], deque([tuple(prefix)])
    while queue:
        actions = queue.popleft()
        for next_action in range(env.action_space.n):
            env.reset(seed=0)
            steps = [env.step(action) for action in (*actions, next_action)]
            observation, _, terminated, *_ = steps[-1]
            if (key := observation.tobytes()) not in visited:
                visited.add(key)
                if terminated:
                    paths.append(np.array([step[1] for step in steps], float))
                else:
                    queue.append((*actions, next_action))
    return paths


def search_front(env, gamma):
    """Return the non-dominated returns at `gamma` of the shortest paths in `env`."""
    points = np.array([compute_return(rewards, gamma) for rewards in find_shortest_paths(env)])
    return moocore.filter_dominated(points, maximise=True)


def compute_resource_gathering_front(env, gamma):
    """Return the expected returns at `gamma` of `env`'s non-dominated deterministic policies."""
    grid, moves = env.unwrapped.map, env.unwrapped.dir.values()
    states = [
        (*cell, gold, gem) for cell in np.ndindex(grid.shape) for gold in (0, 1) for gem in (0, 1)
    ]
    fronts = {state: np.zeros((1, 3)) for state in states}

    def compute_q_set(state, move):
        row, column = np.clip(np.add(state[:2], move), 0, len(grid) - 1)
        cell_type = grid[row, column]
        gold, gem = state[2] or int(cell_type == "R1"), state[3] or int(cell_type == "R2")
        if cell_type == "H":
            return np.array([[0, gold, gem]])
        next_values = gamma * fronts[row, column, gold, gem]
        if cell_type in ("E1", "E2"):  # an enemy terminates the episode with probability 0.1
            return 0.9 * next_values + np.array([-0.1, 0, 0])
        return next_values

    for _ in range(VALUE_ITERATION_COUNT):
        fronts = {
            state: moocore.filter_dominated(
                np.vstack([compute_q_set(state, move) for move in moves]).round(12), maximise=True
            )
            for state in states
        }
    return fronts[(*env.unwrapped.initial_pos, 0, 0)]


def count_found_points(points, true_front, tolerance):
    """Count the points of `true_front` that are nearest to one of `points`, within `tolerance`."""
    distances = np.abs(np.asarray(points)[:, None] - true_front).max(axis=-1)
    return len(set(distances.argmin(axis=1)[distances.min(axis=1) <= tolerance]))


def find_max_margin_weights(front):
    """For each point of `front`, return the weights that maximize its margin over the others."""
    from scipy.optimize import linprog

    def solve_weights(index):
        # The variables are the weights, which sum to 1, and then the margin.
        differences = np.delete(front, index, axis=0) - front[index]
        is_margin = np.eye(front.shape[1] + 1)[-1]
        solution = linprog(
            -is_margin,
            A_ub=np.column_stack([differences, np.ones(len(differences))]),
            b_ub=np.zeros(len(differences)),
            A_eq=[1 - is_margin],
            b_eq=[1],
            bounds=[(0, 1)] * front.shape[1] + [(None, None)],
        )
        return np.float32(solution.x[:-1])

    return [solve_weights(index) for index in range(len(front))]
