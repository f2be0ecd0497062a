"""Trains briefly with default settings on each MO-Gymnasium id except Mario's."""

import argparse
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import animat
from animat.envs.environments import group_ids_by_package


def train_and_summarize(env_id, step_count):
    warnings.simplefilter("ignore")
    front = animat.train(env_id, steps=step_count).front()
    reward_names = ", ".join(front[0].returns)
    return f"{len(front)} on the front of {reward_names}; {time.process_time():.0f} CPU s"


def main():
    env_ids = [env_id for env_id in group_ids_by_package()["mo_gymnasium"] if "mario" not in env_id]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ids", nargs="*", default=env_ids)
    parser.add_argument("--steps", type=int, default=500)
    args, failure_count = parser.parse_args(), 0
    for env_id in args.ids:
        # A new process isolates each environment from earlier crashes and compiled code.
        with ProcessPoolExecutor(1, get_context("spawn")) as executor:
            future = executor.submit(train_and_summarize, env_id, args.steps)
            error = future.exception()
        failure_count += error is not None
        print(f"{env_id:32}", f"FAILED {error!r}" if error else future.result(), flush=True)
    sys.exit(bool(failure_count))


if __name__ == "__main__":
    main()
