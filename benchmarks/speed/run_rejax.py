"""A timed process in Rejax's Python environment: trains PQN until it balances the pole.

The settings are those of Rejax's CartPole config. Evaluation is excluded from the time.
"""

import json
import sys
import time

import jax
from rejax import PQN

from benchmarks.speed.tasks import CART_POLE_TARGET

EVALUATION_INTERVAL = 8  # in training iterations


def run_trial(seed):
    algorithm = PQN.create(
        env="CartPole-v1", num_envs=16, num_steps=128, num_minibatches=16, num_epochs=5,
        learning_rate=3e-4, max_grad_norm=10, total_timesteps=524_288, exploration_fraction=0.5,
    )  # fmt: skip

    @jax.jit
    def run_iterations(state):
        return jax.lax.fori_loop(
            0, EVALUATION_INTERVAL, lambda _, state: algorithm.train_iteration(state), state
        )

    @jax.jit
    def measure_mean_length(state):
        return algorithm.eval_callback(algorithm, state, state.rng)[0].mean()

    state = jax.jit(algorithm.init_state)(jax.random.PRNGKey(seed))
    evaluation_seconds, reached = 0.0, False
    while not reached and int(state.global_step) < algorithm.total_timesteps:
        state = jax.block_until_ready(run_iterations(state))
        start = time.process_time()
        reached = float(measure_mean_length(state)) >= CART_POLE_TARGET
        evaluation_seconds += time.process_time() - start
    seconds = time.process_time() - evaluation_seconds
    return {"seconds": seconds, "steps": int(state.global_step), "reached": reached}


if __name__ == "__main__":
    print(json.dumps(run_trial(int(sys.argv[1]))))
