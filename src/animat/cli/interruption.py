"""Printing how to resume when training is interrupted."""

import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from animat.errors import AnimatError
from animat.serialization import checkpoint


def format_command(subcommand: str, run_directory: Path, module_name: str | None) -> str:
    """Return the shell command for `subcommand` on `run_directory`, importing `module_name`."""
    import_option = ["--import", module_name] if module_name else []
    return shlex.join(["animat", subcommand, str(run_directory), *import_option])


@contextmanager
def handle_interruption(resume_hint: str) -> Iterator[None]:
    """Print `resume_hint` on SIGINT or SIGTERM. Both unwind the stack and exit 128 + signal."""
    signal.signal(signal.SIGTERM, lambda signal_number, _: sys.exit(128 + signal_number))
    try:
        yield
    except KeyboardInterrupt, SystemExit:
        typer.echo(f"Stopped. {resume_hint}", err=True)
        raise


@contextmanager
def suggest_resume_on_failure(run_directory: Path, module_name: str | None) -> Iterator[None]:
    """After a signal or an OSError, give the command that resumes the run in `run_directory`.

    `module_name` is the module that registers the run's environment, if any.
    """
    resume_hint = f"To resume: {format_command('resume', run_directory, module_name)}"
    try:
        with handle_interruption(resume_hint):
            yield
    except OSError as error:
        if not checkpoint.list_checkpoints(run_directory):
            raise
        raise AnimatError(f"{error}. The last checkpoint is intact. {resume_hint}") from None
