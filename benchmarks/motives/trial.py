"""One seed of one row, printed as JSON."""

import json
import sys
import time
from functools import partial

from benchmarks.motives import caution, conjectures, meadow, needs

# Each task's function of (variant, seed), and its variants.
TASKS = {
    "meadow": (meadow.measure_meadow, meadow.URGENCIES),
    "4 needs": (partial(needs.measure_many_needs, 4), needs.LEARNERS),
    "8 needs": (partial(needs.measure_many_needs, 8), needs.LEARNERS),
    "risky path": (caution.measure_risky_path, ["animat"]),
    "resources": (caution.measure_resource_gathering, ["animat"]),
    "who chooses": (conjectures.measure_off_policy_learning, ["gold", "random actions", "gem"]),
    "reward signals": (conjectures.measure_model_error, ["1 reward", "3 rewards"]),
}


def run_trial(task_name, variant, seed):
    measure, _ = TASKS[task_name]
    result = measure(variant, seed) | {"CPU s": time.process_time()}
    return {name: float(value) for name, value in result.items()}


if __name__ == "__main__":
    print(json.dumps(run_trial(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
