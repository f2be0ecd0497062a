"""Long learning runs of `train`: pytest benchmarks/learning/test_training.py"""

import gymnasium
import numpy as np

import animat
from tests.probes import compute_episode_return


def test_cart_pole_is_learned():
    env = gymnasium.make("CartPole-v1")
    untrained = animat.Animat.for_env(env).policy()
    trained = animat.train("CartPole-v1", steps=8000).policy()
    assert np.mean([compute_episode_return(untrained, env, seed) for seed in range(5)]) < 30
    assert np.mean([compute_episode_return(trained, env, seed) for seed in range(5)]) > 150


def test_a_builtin_environment_is_learned_in_compiled_rollouts():
    front = animat.train("bonus-world-v0", steps=25_000).front()
    assert {"row": 18, "column": 18, "time": -18} in [point.returns for point in front]
