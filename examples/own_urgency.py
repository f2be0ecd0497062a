"""A custom urgency that increases with its motive's reward, and otherwise decays."""

import jax.numpy as jnp

import animat


class Appetite(animat.Urgency):
    def start(self, observation):
        return 0.5

    def step(self, state, moment):
        return jnp.clip(0.99 * state + 0.1 * moment.reward, 0.5, 3)


motives = [animat.Reward("wood", Appetite()), animat.Reward("fish"), animat.Curiosity()]
agent = animat.train("fishwood-v0", steps=2000, motives=motives)
policy = agent.policy()
agent.evaluate(policy, "fishwood-v0", episodes=1)
urgencies = [step.urgencies["wood"] for step in policy.timeline]
print(f"appetite from {urgencies[0]:.2f} up to {max(urgencies):.2f}")
