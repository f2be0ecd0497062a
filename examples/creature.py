"""An agent in the Meadow, with built-in urgencies for food and water, and a custom one."""

from collections import Counter

import gymnasium
import jax.numpy as jnp

import animat
from animat.report.replay import write_gif


class Fear(animat.Urgency):
    """Rises to the squared scent of a snake, and then decays by 20% per step."""

    def start(self, observation):
        return 0.0

    def step(self, state, moment):
        scent = moment.observation[-1]  # of snakes, in the agent's cell
        return jnp.maximum(0.8 * state, scent**2)


motives = [
    animat.Reward("food", urgency=animat.Body(0)),  # the observation starts with hunger and thirst
    animat.Reward("water", urgency=animat.Body(1)),
    animat.Reward("safety", urgency=Fear()),
    animat.Curiosity(),
]
agent = animat.train("meadow-v0", steps=30_000, motives=motives)
policy = agent.policy()
mean_length = agent.evaluate(policy, "meadow-v0", episodes=10).length
print(f"The mean episode length is {mean_length:.0f} steps. A random policy's is about 140.")

write_gif(policy, gymnasium.make("meadow-v0", render_mode="rgb_array"), "creature.gif", steps=150)
for motive, step_count in Counter(step.in_charge for step in policy.timeline).most_common():
    print(f"In creature.gif, {motive} is in charge for {step_count} steps.")
