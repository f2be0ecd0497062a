"""A control loop with no environment or episodes. The agent adapts when its motor is rewired."""

import numpy as np
from gymnasium.spaces import Box

import animat

agent = animat.Animat(
    observation_space=Box(-1, 1, (1,)),  # the rover's offset from the centre of its lane
    action_space=Box(-1, 1, (1,)),  # the steering command
    motives=[animat.Reward("lane"), animat.Reward("battery", urgency=0.1)],
    gamma=0.8,
    replay_size=1024,  # a small replay buffer soon drops steps with the old dynamics
)
rng, offset = np.random.default_rng(0), np.zeros(1)

for motor, polarity in [("new", 1), ("rewired", -1)]:
    errors = []
    for _ in range(4000):
        steering = agent.act(offset).clip(-0.8, 0.8)  # the actuator saturates
        offset = (offset + 0.3 * polarity * steering + rng.normal(0, 0.05)).clip(-1, 1)
        reward = [-abs(offset[0]), -(steering[0] ** 2)]
        agent.observe(offset, reward, terminated=False, truncated=False, action=steering)
        errors.append(abs(offset[0]))
    initial_error, final_error = np.mean(errors[:200]), np.mean(errors[-1000:])
    print(f"{motor} motor: mean offset {initial_error:.2f} at first, {final_error:.2f} at the end")
