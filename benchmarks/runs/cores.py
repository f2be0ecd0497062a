"""A sweep's wall time on one core and on two. Run it on an idle machine."""

import os
import subprocess
import sys
import tempfile
import time

SWEEP_ARGUMENTS = "sweep deep-sea-treasure-concave-v0 --steps 10000 --seeds 4"


def measure_wall_time(cores, arguments):
    """Return the seconds that the command line takes with `arguments`, pinned to `cores`."""
    os.sched_setaffinity(0, cores)
    with tempfile.TemporaryDirectory() as output_directory:
        start = time.perf_counter()
        command = [sys.executable, "-m", "animat", *arguments.split(), "--out", output_directory]
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - start


def main():
    first_core, second_core, *_ = os.sched_getaffinity(0)
    # A short run fills the compilation cache.
    measure_wall_time({first_core}, f"{SWEEP_ARGUMENTS} --seeds 1 --steps 100")
    serial = measure_wall_time({first_core}, SWEEP_ARGUMENTS)
    parallel = measure_wall_time({first_core, second_core}, SWEEP_ARGUMENTS)
    speedup = serial / parallel
    print(f"One core {serial:.1f} s, two cores {parallel:.1f} s: {speedup:.2f} times as fast.")


if __name__ == "__main__":
    main()
