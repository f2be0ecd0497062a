"""Helpers for the tests of runs, with environments that other processes can import."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import gymnasium

from animat.serialization import checkpoint
from tests.probes import Probe, take_gamble

ROOT = Path(__file__).parents[2]
FAULTY_ENV_ID = "tests.training.shared:Faulty-v0"


class SimulatedKill(BaseException):
    """Like SIGKILL, it bypasses every `except Exception` handler."""


def take_random_walk(state, action, rng):
    """A `Probe` rule with episodes of any length, which depend on the seed and on every action."""
    state = (state + action + rng.integers(2)) % 5
    return state, (state, action), rng.random() < 0.1


def take_endless_walk(state, action, rng):
    return (*take_random_walk(state, action, rng)[:2], False)


def make_crashing_env(rule, step_count):
    """Return a `Probe` with `rule` that raises `SimulatedKill` after `step_count` steps."""

    def apply_rule(*arguments):
        if env.steps == step_count:
            raise SimulatedKill
        return rule(*arguments)

    return (env := Probe(apply_rule))


def make_faulty_env(name="", marker=None):
    """After 150 steps it raises if `name` is "raise", or sends its process the signal `name`.

    With the path `marker`, the signal is sent only if that file is missing, and it is then created.
    """

    def apply_rule(*arguments):
        if env.steps == 150 and name == "raise":
            raise RuntimeError("the pump broke")
        if env.steps == 150 and name and not (marker and Path(marker).exists()):
            if marker:
                Path(marker).touch()
            os.kill(os.getpid(), getattr(signal, name))
        return take_gamble(*arguments)

    return (env := Probe(apply_rule))


gymnasium.register("Faulty-v0", make_faulty_env)


def read_run_result(directory):
    """Return the hash of all saved arrays and the text of metrics.csv in `directory`."""
    manifest = json.loads((directory / "agent.json").read_text())
    return manifest["sha256"], (directory / "metrics.csv").read_text()


def read_saved_arrays(directory):
    """Return the arrays in `directory` without the manifest's checksum, which covers env_kwargs."""
    return checkpoint.read_agent(directory)[1]


def run_command(working_directory, *arguments):
    """Run `animat` with `arguments` in a subprocess, and return a CompletedProcess."""
    return subprocess.run(
        [sys.executable, "-P", "-m", "animat", *map(str, arguments)],
        cwd=working_directory,
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path])},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
