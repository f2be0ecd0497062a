"""Shared benchmark utilities: command-line options, and running trials on pinned CPU cores."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import Queue

import numpy as np


def parse_options(description, rows):
    """Parse the command line of a benchmark with `description` and (task, agent) pairs `rows`."""
    tasks, agents = (list(dict.fromkeys(names)) for names in zip(*rows, strict=True))
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seeds", type=int, help="override each row's seed count")
    parser.add_argument("--first-seed", type=int, default=0, help="tuning uses 100 and up")
    parser.add_argument("--tasks", nargs="+", choices=tasks, default=tasks)
    parser.add_argument("--agents", nargs="+", choices=agents, default=agents)
    parser.add_argument("--peer-environment", type=Path, default=Path(".venv-peers"))
    parser.add_argument("--old-python", default="python3.11", help="for peers that require it")
    parser.add_argument("--keep", type=Path, help="a directory that caches trial results")
    return parser.parse_args()


def measure_process(python, module, *arguments, **env_vars):
    """Run `python -m module` with `arguments` and the environment variables `env_vars`.

    Return its CPU seconds and peak memory, merged with the JSON object on its last line, if any.
    """
    command = [python, "-W", "ignore", "-m", module, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | env_vars) as process:
        last_line = b"".join(process.stdout.read().splitlines()[-1:])
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    resource_usage = {"seconds": usage.ru_utime + usage.ru_stime, "MB": usage.ru_maxrss / 1024}
    return resource_usage | (json.loads(last_line) if last_line.startswith(b"{") else {})


def is_cold():
    """Return whether this trial started with an empty compilation cache."""
    return os.environ["BENCHMARK_COLD"] == "True"


def run_rows(module, rows, args, peer=None):
    """Run `module` for each selected row and seed. Return each row's metrics as arrays over seeds.

    `rows` maps (task, agent) to a seed count, and `args` is the parsed command line. `peer` is the
    peers' Python executable, or a function from a row to it. The seeds of a row share a
    compilation cache, which is initially empty.
    """
    cores = Queue()
    for core in os.sched_getaffinity(0):
        cores.put(core)

    def run_row(row):
        core = cores.get()
        os.sched_setaffinity(0, {core})  # this thread's subprocesses inherit it
        seeds = range(args.first_seed, args.first_seed + (args.seeds or rows[row]))
        with tempfile.TemporaryDirectory() as cache_directory:
            results = [
                _run_trial(module, (*row, seed), peer_pythons[row], cache_directory, args.keep)
                for seed in seeds
            ]
        cores.put(core)
        keys = results[0].keys() - {"front"}  # its size varies by seed, so it is only saved
        return {key: np.array([result[key] for result in results]) for key in keys}

    selected_rows = [row for row in rows if row[0] in args.tasks and row[1] in args.agents]
    peer_pythons = {row: peer(row) if callable(peer) else peer for row in selected_rows}
    with ThreadPoolExecutor(cores.qsize()) as pool:
        return dict(zip(selected_rows, pool.map(run_row, selected_rows), strict=True))


def format_table(header, rows):
    """Format `header` and `rows` as a Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def _run_trial(module, trial, peer_python, cache_directory, results_directory):
    """Return the result of `trial`, running it only if `results_directory` does not contain it."""
    result_path = Path(results_directory or cache_directory, " ".join(map(str, trial)) + ".json")
    if not result_path.exists():
        cold = not any(Path(cache_directory).iterdir())
        process = subprocess.run(
            [sys.executable, "-W", "ignore", "-m", module, *map(str, trial), str(peer_python)],
            env=os.environ | {"XDG_CACHE_HOME": cache_directory, "BENCHMARK_COLD": str(cold)},
            check=True,
            stdout=subprocess.PIPE,
            text=True,
        )
        result_path.parent.mkdir(parents=True, exist_ok=True)
        result_path.write_text(process.stdout.splitlines()[-1])
    print(*trial, result_path.read_text(), file=sys.stderr)
    return json.loads(result_path.read_text())
