"""Curiosity for another library's agent. It requires `pip install stable-baselines3`."""

import gymnasium
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.monitor import Monitor

import animat

torch.set_num_threads(1)  # more threads would contend with JAX's

for strength in (0, 1):
    # The treasure requires 12 correct actions in a row: 1 random episode in 4,096.
    chain = gymnasium.make("deep-sea-chain-v0", size=12)
    monitor = Monitor(gymnasium.wrappers.TransformReward(chain, lambda reward: reward.item()))
    env = animat.CuriosityWrapper(monitor, strength=strength)
    PPO("MlpPolicy", env, 2e-3, n_steps=128, n_epochs=4, gamma=0.9, seed=0).learn(4000)
    success_count = sum(episode_return > 0.5 for episode_return in monitor.get_episode_rewards())
    print(f"curiosity {strength}: {success_count} episodes reached the treasure")
