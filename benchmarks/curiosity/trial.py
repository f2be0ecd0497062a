"""One seed of one row: runs it in a subprocess, and prints JSON."""

import json
import sys

from benchmarks.harness import measure_process


def run_trial(task_name, variant, seed, peer_python):
    if variant == "peer":
        return measure_process(peer_python, "benchmarks.curiosity.run_peer", task_name, seed)
    arguments = task_name, variant, seed
    return measure_process(sys.executable, "benchmarks.curiosity.run_animat", *arguments)


if __name__ == "__main__":
    print(json.dumps(run_trial(*sys.argv[1:])))
