"""The CPU time of each subcommand's process, on a Deep Sea Treasure run of 2,000 steps."""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import measure_process

ENV_ID = "deep-sea-treasure-v0"
OPTIONS = {"eval": ("--maximize", "treasure"), "resume": ("--steps", 2100)}


def run_trial(command, seed):
    if command == "first learning step":
        return measure_process(sys.executable, "benchmarks.speed.run_first_step", ENV_ID)
    if command == "--help":
        return measure_process(sys.executable, "animat", command)
    with tempfile.TemporaryDirectory() as run_directory:
        # Training has a separate compilation cache, so that the row's first seed stays cold.
        cache_directory = str(Path(os.environ["XDG_CACHE_HOME"], "training"))
        arguments = "train", ENV_ID, "--steps", 2000, "--seed", seed, "--out", run_directory
        measure_process(sys.executable, "animat", *arguments, XDG_CACHE_HOME=cache_directory)
        options = OPTIONS.get(command, ())
        return measure_process(sys.executable, "animat", command, run_directory, *options)
