"""The scoring of animat and its peers: frozen policies, on the same evaluation episodes."""

import moocore
import numpy as np

from benchmarks.rollouts import EVALUATION_SEED, measure_mean_return, run_evaluation_episodes


def measure_success_rate(policy, env, episode_count):
    """Return the fraction of `episode_count` mountain car episodes that reach the goal."""
    # Only the step that reaches the goal has no time penalty.
    rollouts = run_evaluation_episodes(policy, env, episode_count)
    return np.mean([rollout.rewards[-1, 0] == 0 for rollout in rollouts])


def score_policies(policies, env, task):
    """Return the metrics of `policies` in `env`. "score" is the value of `task.metric`."""
    np.random.seed(EVALUATION_SEED)  # noqa: NPY002  Minecart samples ore from the global generator
    episode_count = task.episode_count
    if task.metric == "return":
        (policy,) = policies
        return {"score": measure_mean_return(policy, env, 1.0, episode_count)}
    if task.metric == "success rate":
        return {"score": max(measure_success_rate(x, env, episode_count) for x in policies)}
    returns = np.array([measure_mean_return(x, env, task.gamma, episode_count) for x in policies])
    front = moocore.filter_dominated(returns, maximise=True)
    hypervolume = moocore.hypervolume(front, ref=task.reference_point, maximise=True)
    return {"score": hypervolume, "points": len(front), "front": front.round(3).tolist()}
