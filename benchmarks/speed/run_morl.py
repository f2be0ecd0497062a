"""A timed process in the peers' Python environment: trains until the front is complete.

Evaluation is excluded from the time. Weight-conditioned peers are evaluated at the maximum-margin
weights of each true point, which a user could not know.
"""

import contextlib
import io
import json
import sys
import time

import gymnasium
import numpy as np

from benchmarks.fronts import ground_truth, morl, run_pcn, scoring
from benchmarks.fronts.envs import make_evaluation_env
from benchmarks.fronts.tasks import REFERENCE_POINTS, TASKS
from benchmarks.rollouts import compute_return, run_episode
from benchmarks.speed.tasks import PEER_TIMEOUT

EVALUATION_INTERVAL = 500  # in steps
# Small networks and batches: the 4x256 of the peers' examples takes few steps within the timeout.
WEIGHT_CONDITIONED_SETTINGS = {
    "net_arch": [64, 64],
    "learning_rate": 1e-3,
    "gradient_updates": 1,
    "per": True,
    "initial_epsilon": 1.0,
    "final_epsilon": 0.05,
    "epsilon_decay_steps": 10_000,
    "batch_size": 64,
    "target_net_update_freq": 200,
    "log": False,
}
# The module and the class.
WEIGHT_CONDITIONED_CLASSES = {
    "Envelope": ("envelope.envelope", "Envelope"),
    "GPI-LS": ("gpi_pd.gpi_pd", "GPILS"),
    "GPI-LS (JAX)": ("gpi_ls_jax.gpi_ls_jax", "GPILS"),
}


class StopTraining(Exception):
    pass


class PeriodicEvaluation(gymnasium.Wrapper):
    """Raises StopTraining in `step` once `measure_returns()` is the true front, or on timeout."""

    def __init__(self, task, seed):
        super().__init__(make_evaluation_env(task, seed))
        self.task, self.task_seed = task, seed
        self.measure_returns = None  # set once the agent exists
        self.step_count, self.evaluation_seconds = 0, 0.0
        self.hypervolume_ratio, self.reached = 0.0, False

    @property
    def training_seconds(self):
        return time.process_time() - self.evaluation_seconds

    def step(self, action):
        self.step_count += 1
        if self.step_count % EVALUATION_INTERVAL == 0 or self.training_seconds > PEER_TIMEOUT:
            start = time.process_time()
            if len(returns := self.measure_returns()):
                metrics = scoring.score_front(returns, self.task, self.task_seed)
                self.hypervolume_ratio = metrics["hypervolume_ratio"]
                self.reached = metrics["found_count"] == metrics["true_count"]
            self.evaluation_seconds += time.process_time() - start
            if self.reached or self.training_seconds > PEER_TIMEOUT:
                raise StopTraining
        return self.env.step(action)


def train_pcn(env, task, seed):
    settings = run_pcn.get_settings(task)
    agent = morl.make_pcn(env, seed, settings)
    env.measure_returns = lambda: run_pcn.measure_greedy_returns(agent, task, seed)
    morl.train_pcn(agent, morl.UNLIMITED_STEPS, settings)


def train_pareto_q_learning(env, task, seed):
    evaluation_env = make_evaluation_env(task, seed)
    reference = np.array(REFERENCE_POINTS[task.env_id])
    agent = morl.import_algorithm("pareto_q_learning.pql", "PQL")(
        env, reference, task.gamma, epsilon_decay_steps=50_000, seed=seed, log=False
    )
    env.measure_returns = lambda: [
        agent.track_policy(point, evaluation_env) for point in agent.get_local_pcs()
    ]
    agent.train(morl.UNLIMITED_STEPS, evaluation_env, action_eval="pareto_cardinality")


def train_weight_conditioned(peer_name, env, task, seed):
    def measure_returns():
        policies = (morl.WeightedPolicy(agent, weights) for weights in weight_vectors)
        rollouts = (run_episode(policy, evaluation_env, 0) for policy in policies)
        return [compute_return(rollout.rewards, task.gamma) for rollout in rollouts]

    agent_class = morl.import_algorithm(*WEIGHT_CONDITIONED_CLASSES[peer_name])
    evaluation_env = make_evaluation_env(task, seed)
    start = time.process_time()
    true_front = ground_truth.search_front(evaluation_env, task.gamma)
    weight_vectors = ground_truth.find_max_margin_weights(true_front)
    env.evaluation_seconds, env.measure_returns = time.process_time() - start, measure_returns
    agent = agent_class(env, gamma=task.gamma, seed=seed, **WEIGHT_CONDITIONED_SETTINGS)
    if peer_name == "Envelope":
        agent.train(morl.UNLIMITED_STEPS)
    else:
        selection_env = make_evaluation_env(task, seed)
        agent.train(
            morl.UNLIMITED_STEPS, selection_env, None, timesteps_per_iter=2000, checkpoints=False
        )


def run_trial(task, peer_name, seed):
    env = morl.set_seeds(PeriodicEvaluation(task, seed), seed)
    with contextlib.suppress(StopTraining), contextlib.redirect_stdout(io.StringIO()):
        if peer_name == "PCN":
            train_pcn(env, task, seed)
        elif peer_name == "Pareto Q-learning":
            train_pareto_q_learning(env, task, seed)
        else:
            train_weight_conditioned(peer_name, env, task, seed)
    return {
        "seconds": env.training_seconds,
        "steps": env.step_count,
        "reached": bool(env.reached),
        "hypervolume_ratio": env.hypervolume_ratio,
    }


if __name__ == "__main__":
    print(json.dumps(run_trial(TASKS[sys.argv[1]], sys.argv[2], int(sys.argv[3]))))
