"""The command-line interface.

Subcommands import slow libraries inside their functions, so that `animat --help` and
`animat front` import neither JAX nor Plotly.
"""

import gc
import sys
import warnings

# Importing each of these modules registers its subcommands with `app`.
from animat.cli import evaluation, inspection, reporting, training  # noqa: F401
from animat.cli.options import app
from animat.errors import AnimatError


def main() -> None:
    """Run the subcommand in `sys.argv`. Invalid input prints one line and exits with status 1."""
    # With the default threshold, garbage collection takes a quarter of JAX's import time.
    gc.set_threshold(50_000)
    warnings.formatwarning = lambda message, *_, **__: f"animat: {message}\n"
    try:
        app(prog_name="animat")
    except (AnimatError, OSError) as error:
        sys.exit(f"animat: {error}")
