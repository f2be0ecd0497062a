import gc
import io
import shlex
import signal
import sys
import warnings
from contextlib import chdir, redirect_stderr, redirect_stdout
from subprocess import CompletedProcess

import pytest

from animat.cli import main


def write_warning(message, *_):
    sys.stderr.write(f"{message}\n")


def run_in_process(working_directory, command_line):
    """Run `animat` with `command_line` in `working_directory`, and return a CompletedProcess.

    The process-wide state that the command modifies is restored afterwards.
    """
    argv = ["animat", *shlex.split(command_line)]
    # JSON is written as bytes, so stdout needs a binary buffer.
    stdout, stderr = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    sigterm_handler, gc_threshold = signal.getsignal(signal.SIGTERM), gc.get_threshold()
    with (
        pytest.MonkeyPatch.context() as monkeypatch,
        warnings.catch_warnings(),
        chdir(working_directory),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
    ):
        monkeypatch.setattr(sys, "argv", argv)
        monkeypatch.setattr(sys, "path", sys.path.copy())
        monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)
        # As outside pytest, warnings go to stderr, except those that Python ignores by default.
        warnings.showwarning = write_warning
        for category in (DeprecationWarning, PendingDeprecationWarning, ResourceWarning):
            warnings.simplefilter("ignore", category)
        try:
            with pytest.raises(SystemExit) as exit_info:
                main()
        finally:
            signal.signal(signal.SIGTERM, sigterm_handler)
            gc.set_threshold(*gc_threshold)
    exit_status = exit_info.value.code or 0
    if isinstance(exit_status, str):  # sys.exit(message) prints the message and exits with 1
        print(exit_status, file=stderr)
        exit_status = 1
    stdout.seek(0)
    return CompletedProcess(argv, exit_status, stdout.read(), stderr.getvalue())


@pytest.fixture(scope="session")
def run_cli():
    return run_in_process
