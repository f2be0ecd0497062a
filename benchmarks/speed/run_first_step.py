"""A process that prints its CPU time once `train` has completed the first learning iteration."""

import json
import os
import sys
import time

import gymnasium

import animat
from animat.envs.environments import open_env


class ExitAfterFirstIteration(gymnasium.Wrapper):
    def __init__(self, env, agent):
        super().__init__(env)
        self.learner = agent.learner

    def step(self, action):
        if self.learner.state.training.iteration.item():  # blocks until the update has finished
            print(json.dumps({"seconds": time.process_time()}), flush=True)
            os._exit(0)
        return self.env.step(action)


def main():
    with open_env(sys.argv[1]) as env:
        agent = animat.Animat.for_env(env)
        animat.train(ExitAfterFirstIteration(env, agent), steps=1000, agent=agent)


if __name__ == "__main__":
    main()
