"""Operate a reservoir for the least flooding, subject to a lower limit on the water supply."""

import gymnasium
import mo_gymnasium

import animat

# The environment's action space is unbounded above. A bounded one is faster to learn.
release_space = gymnasium.spaces.Box(20, 80, (1,))
env = gymnasium.wrappers.TransformAction(
    mo_gymnasium.make("water-reservoir-v0"), lambda x: x, release_space
)

# Both rewards are costs over a 100-step episode: water above the flood level, and unmet demand.
agent = animat.train(env, steps=10_000, gamma=1)
for point in agent.front():
    print("flooding {upstream_flooding:.0f}, supply {water_supply:.0f}".format(**point.returns))

limit = max(point.interval["water_supply"][0] for point in agent.front())
policy = agent.policy(
    maximize="upstream_flooding", at_least={"water_supply": limit}, env=env, evaluation_steps=20_000
)
result = agent.evaluate(policy, env, episodes=100)
flooding, supply = result.returns.values()
print(f"With the limit {limit:.0f}, new episodes give flooding {flooding:.0f}, supply {supply:.0f}")
low_supply = result.percentiles["water_supply"][1]
print(f"The limit is on the mean. One episode in 20 has a supply of {low_supply:.0f} or less")
