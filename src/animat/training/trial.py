"""One trial of a sweep.

`python -m animat.training.trial DIRECTORY` reads a config as one line of JSON from stdin, runs it
in DIRECTORY, and writes the error message, or null on success, as JSON to stdout.
"""

import os
import signal
import sys
import tempfile
import threading
import traceback
from pathlib import Path

import msgspec

from animat.envs import environments
from animat.errors import AnimatError
from animat.serialization import checkpoint, files
from animat.training import directory as run_directory
from animat.training.config import Config, train_from_config

FileContents = dict[str, bytes]  # by file name

# File name prefixes, in the order in which a run writes its files.
WRITE_ORDER = ("config", "versions", "arrays", "checkpoint", "actions", "metrics", "life", "agent")


def run_trial(config: Config, directory: Path) -> str | None:
    """Start or resume the run of `config` in `directory`. Return the error message if it fails."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # workers share a GPU
    try:
        if checkpoint.list_checkpoints(directory):
            from animat.training.resume import resume  # imports JAX

            # `num_envs` and `vectorization` require copies, which an instance cannot provide.
            # Given an id, `resume` would reject saved env_kwargs that resemble paths.
            make_env = environments.make_factory(config.env, config.env_kwargs)
            resume(directory, config.steps, make_env, progress=False)
        else:
            train_from_config(config, directory, progress=False)
    except AnimatError as error:
        return str(error)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        return repr(error)
    return None


def run_remote_trial(config: Config, contents: FileContents) -> tuple[str | None, FileContents]:
    """Run `config` on a worker without a shared file system, starting from the files in `contents`.

    Return the result of `run_trial` and the run's updated files.
    """
    with tempfile.TemporaryDirectory(prefix="animat-") as temporary_directory:
        directory = Path(temporary_directory, "run")
        write_run_files(contents, directory)
        return run_trial(config, directory), read_run_files(directory)


def read_run_files(directory: Path) -> FileContents:
    """Return the files of the run in `directory`, or an empty dict if it has no checkpoint."""
    if not checkpoint.list_checkpoints(directory):
        return {}
    return {
        file.name: file.read_bytes() for file in directory.iterdir() if _is_transferable(file.name)
    }


def write_run_files(contents: FileContents, directory: Path) -> None:
    """Replace the run in `directory` with `contents`, unless that is empty.

    Files are written in `WRITE_ORDER`, so the run remains resumable if the process is killed.
    """
    if not contents:
        return
    names = [
        name
        for prefix in WRITE_ORDER
        for name in contents
        if name.startswith(prefix) and _is_transferable(name)
    ]
    has_run = bool(checkpoint.list_checkpoints(directory))
    with files.lock_directory(directory) if has_run else run_directory.claim_directory(directory):
        for name in names:
            files.write_atomically(directory / name, contents[name])
        for file in directory.iterdir():
            if run_directory.is_run_file(file.name) and file.name not in contents:
                file.unlink()


def _is_transferable(name: str) -> bool:
    return run_directory.is_run_file(name) and not name.endswith(files.PARTIAL)


def _terminate_on_eof() -> None:
    """Send this process SIGTERM when stdin closes, as it does if the parent stops or is killed."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    config = msgspec.json.decode(sys.stdin.buffer.readline(), type=Config)
    threading.Thread(target=_terminate_on_eof, daemon=True).start()
    with os.fdopen(os.dup(1), "wb") as result_stream:
        os.dup2(2, 1)  # redirect stdout to stderr, so that prints cannot corrupt the result
        result_stream.write(msgspec.json.encode(run_trial(config, Path(sys.argv[1]))))
