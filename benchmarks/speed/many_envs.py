"""Times training on a slow environment's copies, and the evaluation of a front on 32 copies.

The first measure is wall time, so it needs an idle machine.
"""

import time

import gymnasium
import numpy as np

import animat
from benchmarks import applications, harness

STEP_SECONDS = 0.01
TRAINING_STEPS = {1: 1000, 16: 16_000}
EVALUATION_ENVS, EVALUATION_STEPS, REPORT_EPISODES = 32, 20_000, 321


class SlowCorridor(gymnasium.Env):
    """A random walk of 50 steps, each of which sleeps. Moving right gains distance, at a cost."""

    observation_space = gymnasium.spaces.Box(-100, 100, (2,))
    action_space = gymnasium.spaces.Discrete(3)
    reward_names = ("distance", "effort")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.zeros(2, np.float32)
        return self.state, {}

    def step(self, action):
        time.sleep(STEP_SECONDS)
        move = action + self.np_random.normal()
        self.state = self.state + np.float32([move, 1])
        return self.state, np.float32([move, -(action**2)]), False, self.state[1] == 50, {}


class TimedEnv(gymnasium.Wrapper):
    """Sums the steps and the time of all its instances."""

    step_count, seconds = 0, 0.0

    def reset(self, **arguments):
        start, result = time.perf_counter(), self.env.reset(**arguments)
        TimedEnv.seconds += time.perf_counter() - start
        return result

    def step(self, action):
        start, result = time.perf_counter(), self.env.step(action)
        TimedEnv.seconds += time.perf_counter() - start
        TimedEnv.step_count += 1
        return result


def measure_training_rate(num_envs):
    """Return the steps per second of a warm `train`, with the workers' start and the evaluation."""
    arguments = {"num_envs": num_envs, "vectorization": "async" if num_envs > 1 else "sync"}
    animat.train(SlowCorridor, steps=20 * num_envs, **arguments)
    start = time.perf_counter()
    animat.train(SlowCorridor, steps=TRAINING_STEPS[num_envs], **arguments)
    return TRAINING_STEPS[num_envs] / (time.perf_counter() - start)


def measure_evaluation_overhead(make_env):
    """Return the microseconds for each step of a warm `front(env)`, beyond the environment's."""
    agent = animat.train(make_env, steps=3000)
    for episodes in 40, REPORT_EPISODES:
        TimedEnv.step_count, TimedEnv.seconds, start = 0, 0.0, time.perf_counter()
        agent.front(
            lambda: TimedEnv(make_env()),
            num_envs=EVALUATION_ENVS,
            evaluation_steps=EVALUATION_STEPS,
            episodes=episodes,
        )
    return 1e6 * (time.perf_counter() - start - TimedEnv.seconds) / TimedEnv.step_count


def make_resource_gathering():
    return gymnasium.make("mo_gymnasium:resource-gathering-v0", disable_env_checker=True)


def main():
    one, many = map(measure_training_rate, TRAINING_STEPS)
    rows = [
        ["Steps a second, 1 and 16 copies", f"{one:.0f} and {many:.0f}: {many / one:.1f} times"]
    ]
    for name, make_env in (
        ("Resource Gathering", make_resource_gathering),
        ("Hvac", applications.Hvac),
    ):
        rows.append([f"Evaluation of {name}", f"{measure_evaluation_overhead(make_env):.0f} µs"])
    print(harness.table(["Measure", "Result"], rows))


if __name__ == "__main__":
    main()
