"""A timed process: trains a peer until its policy reaches the target return.

RecurrentPPO has the settings of RL Baselines3 Zoo for CartPole without velocities. Evaluation is
excluded from the time.
"""

import json
import sys
import time
from functools import partial

import numpy as np
import torch
from gymnasium.wrappers import FlattenObservation
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from benchmarks.curiosity import envs
from benchmarks.rollouts import EVALUATION_SEED

NUM_ENVS = 8


class EvaluationCallback(BaseCallback):
    """Evaluates in `env` every `interval` steps, and stops training at `target_return`."""

    def __init__(self, env, target_return, interval, deterministic=True):
        super().__init__()
        self.env, self.target_return, self.interval = env, target_return, interval
        self.deterministic, self.evaluation_seconds, self.score = deterministic, 0.0, -np.inf

    def _on_step(self):
        if self.num_timesteps % self.interval == 0:
            start = time.process_time()
            if isinstance(self.env, VecNormalize):
                self.env.obs_rms = self.training_env.obs_rms
            # Most evaluations fail, so a short one comes first.
            for count in (NUM_ENVS, 6 * NUM_ENVS):
                self.score, _ = evaluate_policy(self.model, self.env, count, self.deterministic)
                if self.score < self.target_return:
                    break
            self.evaluation_seconds += time.process_time() - start
        return self.score < self.target_return


class E3BCallback(BaseCallback):
    """Adds the E3B bonus to each rollout's advantages and returns, as in RLeXplore's example."""

    def _init_callback(self):
        from rllte.xplore.reward import E3B

        self.e3b, self.step_results = E3B(self.training_env, beta=0.05, latent_dim=64), []

    def _on_step(self):
        self.step_results.append((self.locals["new_obs"], self.locals["dones"]))
        return True

    def _on_rollout_end(self):
        buffer = self.model.rollout_buffer
        next_observations, dones = map(np.array, zip(*self.step_results, strict=True))
        samples = {
            "observations": buffer.observations,
            "actions": buffer.actions,
            "rewards": buffer.rewards,
            "terminateds": dones,
            "truncateds": dones,
            "next_observations": next_observations,
        }
        tensors = {name: torch.as_tensor(x, dtype=torch.float32) for name, x in samples.items()}
        bonus = self.e3b.compute(tensors).numpy()
        buffer.advantages += bonus
        buffer.returns += bonus
        self.step_results = []


def make_flat_door_key():
    from minigrid.wrappers import ImgObsWrapper

    return FlattenObservation(ImgObsWrapper(envs.make_door_key()))


def make_ppo(vector_env, seed):
    return PPO(
        "MlpPolicy", vector_env, n_steps=128, batch_size=256, n_epochs=4, learning_rate=1e-3,
        ent_coef=0.01, seed=seed,
    )  # fmt: skip


def configure_recurrent_ppo(make_env, target_return, seed):
    from sb3_contrib import RecurrentPPO

    def make_normalized_env(seed, **options):
        vector_env = make_vec_env(lambda: FlattenObservation(make_env()), NUM_ENVS, seed)
        return VecNormalize(vector_env, gamma=0.98, **options)

    policy_kwargs = {
        "ortho_init": False,
        "activation_fn": torch.nn.ReLU,
        "lstm_hidden_size": 64,
        "net_arch": {"pi": [64], "vf": [64]},
    }
    model = RecurrentPPO(
        "MlpLstmPolicy", make_normalized_env(seed), n_steps=32, batch_size=256, gae_lambda=0.8,
        gamma=0.98, n_epochs=20, learning_rate=lambda remaining: 1e-3 * remaining,
        clip_range=lambda remaining: 0.2 * remaining, policy_kwargs=policy_kwargs, seed=seed,
    )  # fmt: skip
    evaluation_env = make_normalized_env(EVALUATION_SEED, training=False)
    return model, [EvaluationCallback(evaluation_env, target_return, 2048)], 60_000


def configure_ppo_with_e3b(seed):
    model = make_ppo(make_vec_env(make_flat_door_key, NUM_ENVS, seed), seed)
    evaluation_env = make_vec_env(make_flat_door_key, NUM_ENVS, EVALUATION_SEED)
    # The greedy policy gets stuck in cycles, so evaluation samples the actions.
    evaluation = EvaluationCallback(evaluation_env, 0.9, 16_384, deterministic=False)
    return model, [evaluation, E3BCallback()], 300_000


# Each maps a seed to (model, callbacks, max_steps). The first callback evaluates.
PEERS = {
    "cart-pole-no-velocities": partial(
        configure_recurrent_ppo, envs.make_cart_pole_without_velocities, 475
    ),
    "repeat-previous": partial(configure_recurrent_ppo, envs.make_repeat_previous, 0.95),
    "door-key": configure_ppo_with_e3b,
}


def run_trial(task_name, seed):
    torch.set_num_threads(1)
    model, callbacks, max_steps = PEERS[task_name](seed)
    model.learn(max_steps, callback=callbacks)
    seconds = time.process_time() - callbacks[0].evaluation_seconds
    return {"score": float(callbacks[0].score), "steps": model.num_timesteps, "seconds": seconds}


if __name__ == "__main__":
    print(json.dumps(run_trial(sys.argv[1], int(sys.argv[2]))))
