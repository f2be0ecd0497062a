"""One virtual environment for each family of peer libraries, created on first use."""

import subprocess
import sys
from functools import cache

# The arguments of each `pip install` command, by family.
PIP_ARGUMENTS = {
    "morl": [("torch==2.13.0", "morl-baselines[jax]==1.3.0", "moocore", "box2d", "mujoco")],
    "rejax": [("rejax==0.1.3", "gymnax==0.0.9")],
    "sb3": [
        ("stable-baselines3", "sb3-contrib", "minigrid", "popgym", "-e", "."),
        ("--no-deps", "rllte-core", "termcolor", "pynvml==11.5.0"),
    ],
}
# These families require pygame and dm-tree, which have no builds for Python 3.15.
OLD_PYTHON_FAMILIES = ("morl", "rejax")
# With Python 3.11's NumPy version, ml-dtypes 0.7.0 adds almost a second to importing JAX.
ML_DTYPES_CONSTRAINT = "ml-dtypes!=0.7.0"


@cache
def _install_family(family, directory, old_python):
    """Install `family` in a virtual environment in `directory`, and return its interpreter."""
    uses_old_python = family in OLD_PYTHON_FAMILIES
    executable = directory / family / "bin" / "python"
    if not executable.exists():
        base_python = old_python if uses_old_python else sys.executable
        subprocess.run([base_python, "-m", "venv", directory / family], check=True)
    constraints = [ML_DTYPES_CONSTRAINT] if uses_old_python else []
    for packages in PIP_ARGUMENTS[family]:
        command = executable, "-m", "pip", "install", "-q", *packages, *constraints
        subprocess.run(command, check=True)
    return executable


def get_python(family, args):
    """Return the Python executable of `family`, given the parsed command line `args`."""
    return _install_family(family, args.peer_environment, args.old_python)
