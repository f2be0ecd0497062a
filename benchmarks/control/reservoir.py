"""The water reservoir's true front, by dynamic programming. The library has no access to it.

Flooding and deficit are both convex in the release, so weighted sums cover the front. The optimal
policies depend on the day, which is not observed, so their returns are an upper bound for agents.
"""

import moocore
import numpy as np
from mo_gymnasium.envs.water_reservoir.dam_env import DamEnv

from benchmarks.control.tasks import TASKS
from benchmarks.fronts.envs import make_evaluation_env
from benchmarks.rollouts import measure_mean_return

TASK = TASKS["reservoir"]
DAY_COUNT = 100
FLOOD_WEIGHTS = np.geomspace(1e-3, 30, 24)  # the deficit has weight 1


class OptimalPolicy:
    """Minimizes `flood_weight` * flooding + deficit, on a grid of levels `spacing` apart."""

    def __init__(self, flood_weight, spacing=0.25):
        self.levels = levels = np.arange(0, 200, spacing)
        retained = levels[levels <= DamEnv.S_MIN_REL]  # the level after the release; more spills
        inflows = levels - retained[:, None]
        z_scores = (inflows - DamEnv.DAM_INFLOW_MEAN) / DamEnv.DAM_INFLOW_STD
        probabilities = np.exp(-0.5 * z_scores**2)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        releases = levels[:, None] - retained
        deficits = np.where(releases < 0, np.inf, np.maximum(DamEnv.W_IRR - releases, 0))
        flooding = np.maximum(levels - DamEnv.H_FLO_U, 0)

        costs, self.target_levels, self.day = np.zeros((len(levels), 2)), [], 0
        for _ in range(DAY_COUNT):
            next_costs = probabilities @ (costs + np.outer(flooding, (1, 0)))
            best = (deficits + next_costs @ (flood_weight, 1)).argmin(axis=1)
            costs = next_costs[best] + np.outer(deficits[np.arange(len(levels)), best], (0, 1))
            self.target_levels.insert(0, retained[best])
        self.expected_return = [-np.interp(DamEnv.s_init, levels, cost).mean() for cost in costs.T]

    def act(self, level):
        return level - np.interp(level, self.levels, self.target_levels[self.day])

    def observe(self, *step_result):
        self.day = (self.day + 1) % DAY_COUNT


def compute_mixture_hypervolume(points):
    """Return the hypervolume of the polyline through `points`, which policy mixtures attain."""
    polyline = np.linspace(points[:-1], points[1:], 100).reshape(-1, 2)
    return moocore.hypervolume(polyline, ref=TASK.reference_point, maximise=True)


def compute_true_hypervolumes():
    """Return the hypervolume in expectation, and on the episodes that agents are scored on.

    The inflows of those episodes shift all scores by more than the agents differ, so scores are
    reported as a fraction of the second value.
    """
    policies, env = [*map(OptimalPolicy, FLOOD_WEIGHTS)], make_evaluation_env(TASK, 0)
    expected = [policy.expected_return for policy in policies]
    sampled = [measure_mean_return(x, env, TASK.gamma, TASK.episode_count) for x in policies]
    return compute_mixture_hypervolume(expected), compute_mixture_hypervolume(sampled)


if __name__ == "__main__":
    print(*compute_true_hypervolumes())
