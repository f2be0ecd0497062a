"""One trial of the quick suite, as a process. Prints its score as JSON."""

import json
import sys

from benchmarks.quick.tasks import run_trial
from benchmarks.quick.variants import VARIANTS

name, variant, seed = sys.argv[1:4]
print(json.dumps({"score": run_trial(name, int(seed), **VARIANTS[variant]())}))
