"""Sends SIGKILL to runs at random times, resumes them, and compares with uninterrupted runs."""

import argparse
import json
import math
import random
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import psutil

from animat.serialization import checkpoint, files
from animat.training.directory import CONFIG, METRICS
from benchmarks.harness import format_table

SMALL_AGENT = "--set state_size=32 --set blends=4 --set replay_size=2048"
RUNS = {
    "Animat, Deep Sea Treasure": f"deep-sea-treasure-concave-v0 --steps 3000 {SMALL_AGENT}",
    "Animat, bonus world (compiled)": f"bonus-world-v0 --steps 4000 {SMALL_AGENT}",
    "Controller, Pendulum": "Pendulum-v1 --agent controller --steps 3000 --set head_start=100",
    "Controller, flip-flop (compiled, endless)": "flip-flop-v0 --agent controller --steps 3e5",
}
# At this interval, many signals arrive while a checkpoint is being written.
FREQUENT_CHECKPOINTS = "--set checkpoint_seconds=0.05"
COUNTERS = "kills", "after progress", "in a write", "lost", "runs", "equal"


def get_config_mtime(run_directory):
    path = run_directory / CONFIG
    return path.stat().st_mtime_ns if path.exists() else 0


def run_process(arguments, run_directory, timeout=math.inf):
    """Resume the run in `run_directory`, or start it with the `train` `arguments`.

    The process is killed `timeout` CPU seconds after it writes its config. Return whether it was
    killed, and the CPU seconds since that write.
    """
    subcommand = f"train {arguments} {FREQUENT_CHECKPOINTS} --out".split()
    if checkpoint.list_checkpoints(run_directory):
        subcommand = ["resume"]
    initial_mtime, start, elapsed = get_config_mtime(run_directory), None, 0
    command = [sys.executable, "-m", "animat", *subcommand, run_directory]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.status() != psutil.STATUS_ZOMBIE:
        cpu_seconds = sum(process.cpu_times()[:2])
        if start is None and get_config_mtime(run_directory) != initial_mtime:
            start = cpu_seconds
        elapsed = 0 if start is None else cpu_seconds - start
        if elapsed > timeout:
            process.kill()
            break
        time.sleep(0.01)
    if (status := process.wait()) not in (0, -signal.SIGKILL):
        raise RuntimeError(f"animat {' '.join(subcommand)} exited with status {status}.")
    return status != 0, elapsed


def read_result(run_directory):
    """Return the hash of the agent's arrays in `run_directory`, and the text of its metrics."""
    digest = json.loads((run_directory / checkpoint.MANIFEST).read_text())["sha256"]
    return digest, (run_directory / METRICS).read_text()


def read_saved_steps(run_directory):
    """Return the step count of the agent in `run_directory`, or -1 if there is no checkpoint."""
    if not checkpoint.list_checkpoints(run_directory):
        return -1
    with warnings.catch_warnings(action="ignore"):
        return checkpoint.read_agent(run_directory)[0].steps


def measure_recovery(arguments, kill_count, directory, rng):
    """Return the COUNTERS for `kill_count` kills of runs with `arguments` under `directory`."""
    run_process(arguments, directory / "warmup")
    _, duration = run_process(arguments, directory / "uninterrupted")
    expected, counts = read_result(directory / "uninterrupted"), Counter()
    while counts["kills"] < kill_count:
        run_directory, previous_steps, killed = directory / str(counts["runs"]), -1, True
        while killed:
            timeout = rng.uniform(0, 0.8 * duration) if counts["kills"] < kill_count else math.inf
            killed, _ = run_process(arguments, run_directory, timeout)
            saved_steps = read_saved_steps(run_directory)
            counts["kills"] += killed
            counts["in a write"] += killed and any(run_directory.glob(f"*{files.PARTIAL}"))
            counts["after progress"] += killed and saved_steps > max(previous_steps, 0)
            counts["lost"] += saved_steps < previous_steps
            previous_steps = saved_steps
        counts["runs"] += 1
        counts["equal"] += read_result(run_directory) == expected
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=25, help="the kill count for each row")
    kill_count, rows = parser.parse_args().kills, []
    for name, arguments in RUNS.items():
        with tempfile.TemporaryDirectory() as directory:
            counts = measure_recovery(arguments, kill_count, Path(directory), random.Random(name))
        rows.append([name, *(counts[counter] for counter in COUNTERS)])
        print(rows[-1], file=sys.stderr)
    print(format_table(["", *COUNTERS], rows))


if __name__ == "__main__":
    main()
