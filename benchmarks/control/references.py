"""Prints a random policy's mean discounted returns, which are reference points in `tasks.py`."""

from benchmarks.control.tasks import TASKS
from benchmarks.fronts.envs import make_evaluation_env
from benchmarks.rollouts import measure_mean_return

EPISODE_COUNT = 1000


class RandomPolicy:
    def __init__(self, action_space):
        self.action_space = action_space
        action_space.seed(0)

    def act(self, observation):
        return self.action_space.sample()

    def observe(self, *step_result):
        pass


def main():
    for name in ("reservoir", "hopper", "lander"):
        env = make_evaluation_env(TASKS[name], 0)
        policy = RandomPolicy(env.action_space)
        print(name, measure_mean_return(policy, env, TASKS[name].gamma, EPISODE_COUNT).round(2))


if __name__ == "__main__":
    main()
