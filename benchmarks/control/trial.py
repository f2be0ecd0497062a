"""One seed of one row: trains in a subprocess, scores the result, and prints JSON."""

import json
import sys
import tempfile

import animat
from benchmarks.control.scoring import score_policies
from benchmarks.control.tasks import TASKS, VARIANTS
from benchmarks.fronts.envs import make_evaluation_env
from benchmarks.harness import measure_process


def run_trial(task_name, variant, seed, peer_python):
    if variant not in VARIANTS:
        return measure_process(peer_python, "benchmarks.control.run_peer", task_name, variant, seed)
    with tempfile.TemporaryDirectory() as output_directory:
        arguments = task_name, variant, seed, output_directory
        result = measure_process(sys.executable, "benchmarks.control.run_animat", *arguments)
        agent = animat.load(output_directory)
    task = TASKS[task_name]
    policies = [agent.policy()] if task.metric == "return" else (x.policy() for x in agent.front())
    env = make_evaluation_env(task, int(seed))
    return result | {"steps": task.steps} | score_policies(policies, env, task)


if __name__ == "__main__":
    print(json.dumps(run_trial(*sys.argv[1:])))
