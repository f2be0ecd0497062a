"""A custom curiosity signal: the intrinsic reward is 1 when the cart moves right."""

import gymnasium
import numpy as np

import animat


def is_moving_right(evidence):
    return evidence.after[0] > evidence.before[0]


env = gymnasium.make("CartPole-v1")
agent = animat.Animat.for_env(env, motives=[animat.Curiosity(is_moving_right)])
observation, velocities = env.reset(seed=0)[0], []
for _ in range(3000):
    observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
    agent.observe(observation, reward, terminated, truncated)
    velocities.append(observation[1])
    if terminated or truncated:
        observation, _ = env.reset()
print(f"moves right in {np.mean(np.array(velocities[-1000:]) > 0):.0%} of steps")
