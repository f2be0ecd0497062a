"""Order stock for the least holding cost, with at most 10.4 lost sales in a year.

From this directory, the command line trains it too: animat train inventory:Inventory-v0
"""

from collections import deque

import gymnasium
import numpy as np

import animat

WEEK_COUNT, LEAD_TIME, MEAN_DEMAND = 52, 3, 4
MAX_ORDER, MAX_STOCK = 20, 80


class Inventory(gymnasium.Env):
    """One item with Poisson demand. Demand that exceeds the stock is lost.

    The observation is the stock and the orders in transit. The action is this week's order.
    The rewards are negative costs: units held over the week, units of demand lost, orders placed.
    """

    reward_names = ("holding", "lost", "orders")
    observation_space = gymnasium.spaces.Box(0, np.float32([MAX_STOCK, MAX_ORDER, MAX_ORDER]))
    action_space = gymnasium.spaces.Discrete(MAX_ORDER + 1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        # Sampled in advance, so that one seed gives all policies the same demand.
        self.demands = deque(self.np_random.poisson(MEAN_DEMAND, WEEK_COUNT).tolist())
        self.stock, self.in_transit = MEAN_DEMAND * LEAD_TIME, deque([0] * (LEAD_TIME - 1))
        return np.float32([self.stock, *self.in_transit]), {}

    def step(self, action):
        balance = self.stock - self.demands.popleft()
        held, lost = max(balance, 0), max(-balance, 0)
        self.in_transit.append(int(action))
        self.stock = min(held + self.in_transit.popleft(), MAX_STOCK)
        reward = np.float32([-held, -lost, -int(action > 0)])
        return np.float32([self.stock, *self.in_transit]), reward, False, not self.demands, {}


gymnasium.register("Inventory-v0", Inventory, disable_env_checker=True)

if __name__ == "__main__":
    agent = animat.train(Inventory, steps=20_000)
    policy = agent.policy(maximize="holding", at_least={"lost": -10.4}, env=Inventory)
    result = agent.evaluate(policy, Inventory, episodes=1000)
    for name, mean in result.returns.items():
        low, high = result.interval[name]
        print(f"{name}: {mean:.1f}, between {low:.1f} and {high:.1f}")
