"""Tiny environments whose right answers are known."""

import gymnasium
import numpy as np
from gymnasium import spaces

# Few compilations, small saves.
SMALL = {"state_size": 32, "blends": 4, "replay_size": 4096}


class Probe(gymnasium.Env):
    """`rule(state, action, rng)` gives the next state, the reward and whether it terminates."""

    reward_names = ("food", "water")

    def __init__(self, rule, states=5, actions=3, limit=None):
        self.rule, self.limit = rule, limit
        self.observation_space = spaces.Discrete(states)
        self.action_space = spaces.Discrete(actions)
        self.steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.episode_steps = 0
        return self.state, {}

    def step(self, action):
        self.state, reward, terminated = self.rule(self.state, action, self.np_random)
        self.episode_steps, self.steps = self.episode_steps + 1, self.steps + 1
        return self.state, np.float32(reward), terminated, self.episode_steps == self.limit, {}


def choose_meal(state, action, rng):
    """One choice among three meals. The middle one lies in a concave region, which weighted sums
    miss.
    """
    return 1, [(10, 0), (4, 4), (0, 10)][action], True


def count_to_three(state, action, rng):
    return state + 1, (state, 0), state == 2


def take_gamble(state, action, rng):
    """Sure food, sure water, or a bet on both that looks better than either when it is won."""
    won = rng.random() < 0.6
    return 1, [(1, 0), (0, 1), (won, won)][action], True


def run_own_loop(actor, env, steps):
    """Call act and observe from `env`'s current state, and return the actions taken."""
    actions = []
    for _ in range(steps):
        if actor.phase == "between episodes":
            env.reset(seed=actor.steps)
        actions.append(actor.act(env.state))
        actor.observe(*env.step(actions[-1])[:4])
    return actions


def compute_episode_return(policy, env, seed=0):
    """The undiscounted return of one episode."""
    observation, _ = env.reset(seed=seed)
    total, done = 0, False
    while not done:
        observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
        policy.observe(observation, reward, terminated, truncated)
        total, done = total + reward, terminated or truncated
    return np.asarray(total).tolist()
