"""One seed of one row: trains in a subprocess, scores the result, and prints JSON."""

import json
import sys
import tempfile

import animat
from benchmarks.fronts import scoring
from benchmarks.fronts.tasks import TASKS
from benchmarks.harness import measure_process


def run_trial(task_name, variant, seed, peer_python):
    task = TASKS[task_name]
    if variant == "PCN":
        result = measure_process(peer_python, "benchmarks.fronts.run_pcn", task_name, seed)
        returns = result.pop("returns")
        return result | scoring.score_front(returns, task, int(seed))
    with tempfile.TemporaryDirectory() as output_directory:
        arguments = task_name, variant, seed, output_directory
        result = measure_process(sys.executable, "benchmarks.fronts.run_animat", *arguments)
        return result | scoring.score_agent(animat.load(output_directory), task, int(seed))


if __name__ == "__main__":
    print(json.dumps(run_trial(*sys.argv[1:])))
