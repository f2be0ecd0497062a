"""Environments whose policies have known mean returns."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

ARM_COUNT, COST_COUNT = 6, 3
DISTRIBUTIONS = ("gaussian", "skewed", "rare")


class CostBandit(gymnasium.Env):
    """The first action selects an arm. The last of `length` steps has its gain and costs.

    Arms with more gain have higher mean costs, which `seed` draws. With `has_context`, the
    observation also holds a random number, so that no transition is seen twice.
    """

    reward_names = ("gain", *(f"cost{index}" for index in range(COST_COUNT)))
    observation_space = Box(0, ARM_COUNT, (3,))
    action_space = Discrete(ARM_COUNT)

    def __init__(self, distribution, length, has_context, seed):
        self.distribution, self.length, self.has_context = distribution, length, has_context
        increments = np.random.default_rng(seed).uniform(0.1, 0.9, (ARM_COUNT, COST_COUNT))
        self.means = np.column_stack([np.arange(ARM_COUNT), -0.5 - increments.cumsum(axis=0)])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.step_index, self.arm = 0, -1
        return self.get_observation(), {}

    def step(self, action):
        self.arm = int(action) if self.step_index == 0 else self.arm
        self.step_index += 1
        terminated = self.step_index == self.length
        reward = self.sample_reward() if terminated else np.zeros(1 + COST_COUNT)
        return self.get_observation(), reward, terminated, False, {}

    def get_observation(self):
        context = self.has_context * self.np_random.random()
        return np.float32([self.arm + 1, self.step_index / self.length, context])

    def sample_reward(self):
        gain, *costs = self.means[self.arm]
        noise, costs = self.np_random.normal(size=1 + COST_COUNT), np.array(costs)
        if self.distribution == "gaussian":
            costs += noise[1:]
        elif self.distribution == "skewed":
            costs *= np.exp(noise[1:] - 0.5)  # log-normal, with a skewness of 6.2
        else:
            costs = -50.0 * (self.np_random.random(COST_COUNT) < -costs / 50)  # in 1% to 10%
        return np.append(gain + 0.3 * noise[0], costs)

    def compute_true_means(self, policy):
        arms = []
        for context in np.linspace(0.005, 0.995, 100) if self.has_context else [0]:
            arms.append(policy.act(np.float32([0, 0, context])))
            policy.reset()
        return dict(zip(self.reward_names, self.means[arms].mean(axis=0), strict=True))


class Gamble(gymnasium.Env):
    """The first action decides: 0 gives (1, 0); 1 gives 2, and costs 1,000 with `probability`."""

    reward_names = ("gain", "cost")
    observation_space, action_space = Discrete(3), Discrete(2)

    def __init__(self, probability, length):
        self.probability, self.length = probability, length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.step_index = 0
        return 0, {}

    def step(self, action):
        reward = np.zeros(2)
        if self.step_index == 0:
            self.arm = int(action)
            reward[:] = (
                1 + self.arm,
                -1000 * self.arm * (self.np_random.random() < self.probability),
            )
        self.step_index += 1
        return 1 + self.arm, reward, self.step_index == self.length, False, {}
