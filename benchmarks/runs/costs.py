"""The memory use of long runs, and the fraction of their time that checkpoints take."""

import argparse
import json
import sys
import tempfile
import threading
import time
from pathlib import Path

import gymnasium
import numpy as np
import psutil

import animat
from animat.training.run import Run
from benchmarks.harness import format_table, measure_process

FAST_SETTINGS = {"state_size": 16, "learn_every": 512, "updates": 1}
HEADERS = "", "saves", "of the time", "MB on disk", "MB in the 2nd, 5th and last tenth"


class LargeObservationEnv(gymnasium.Env):
    """Its observations fill the default replay buffer of 256 MB in about 32,000 steps."""

    observation_space = gymnasium.spaces.Box(0, 1, (2000,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.random(2000, np.float32), {}

    def step(self, action):
        return self.np_random.random(2000, np.float32), action, False, False, {}


# The agent class, the environment, the step count and the settings.
RUNS = {
    "short": (animat.Animat, "deep-sea-treasure-concave-v0", 20_000, {}),
    "wide": (animat.Animat, LargeObservationEnv, 100_000, FAST_SETTINGS | {"horizon": 100}),
    "animat": (animat.Animat, "meat-grinder-v0", 10_000_000, FAST_SETTINGS),
    "controller": (animat.CuriousController, "flip-flop-v0", 10_000_000, {}),
}


def measure_run(name):
    """Train the run `name` in this process, whose `Run` class stays instrumented afterwards."""
    agent_class, env, step_count, settings = RUNS[name]
    agent, memory_samples, write_durations = agent_class.for_env(env, **settings), [], []

    def add_timer(write):
        def write_and_time(*arguments):
            start = time.perf_counter()
            write(*arguments)
            write_durations.append(time.perf_counter() - start)

        return write_and_time

    def sample_memory():
        while True:
            resident_mb = psutil.Process().memory_info().rss / 2**20
            memory_samples.append((agent.steps / step_count, resident_mb))
            time.sleep(0.05)

    Run.write_checkpoint = add_timer(Run.write_checkpoint)
    Run.write_final_state = add_timer(Run.write_final_state)
    threading.Thread(target=sample_memory, daemon=True).start()
    with tempfile.TemporaryDirectory() as output_directory:
        start = time.perf_counter()
        animat.train(env, steps=step_count, agent=agent, out=output_directory)
        write_fraction = sum(write_durations) / (time.perf_counter() - start)
        disk_mb = sum(file.stat().st_size for file in Path(output_directory).iterdir()) / 2**20
    progress, resident_mb = np.array(memory_samples).T
    deciles = (progress * 10).astype(int)
    return {
        "write_count": len(write_durations),
        "write_fraction": write_fraction,
        "disk_mb": disk_mb,
        "resident_mb": [np.median(resident_mb[deciles == decile]) for decile in (1, 4, 9)],
    }


def format_cells(result):
    memory = ", ".join(f"{megabytes:.0f}" for megabytes in result["resident_mb"])
    fraction = f"{result['write_fraction']:.1%}"
    return result["write_count"], fraction, round(result["disk_mb"]), memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=list(RUNS), help=", ".join(RUNS))
    parser.add_argument("--in-process", action="store_true", help="measure one run; print JSON")
    args = parser.parse_args()
    if args.in_process:
        print(json.dumps(measure_run(*args.runs)))
        return
    rows = [
        (name, *format_cells(measure_process(sys.executable, __spec__.name, name, "--in-process")))
        for name in args.runs
    ]
    print(format_table(HEADERS, rows))


if __name__ == "__main__":
    main()
