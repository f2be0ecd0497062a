"""A custom arbiter that maximizes the treasure per step."""

import animat


def compute_reward_rate(choice):
    treasure, time = choice.undiscounted[:, None, None] + choice.totals
    return treasure / (10 - time)  # 10 steps of overhead per episode


env_id = "deep-sea-treasure-v0"
agent = animat.train(env_id, steps=20_000)
print(agent.evaluate(agent.policy(arbiter=compute_reward_rate), env_id).returns)
