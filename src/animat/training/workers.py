"""Running a sweep's trials in local subprocesses or on a Dask cluster."""

import os
import subprocess
import sys
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Lock

import msgspec

from animat.errors import AnimatError
from animat.training import trial
from animat.training.config import Config

MAX_ATTEMPTS = 3  # for a trial whose process exits without a result

Trials = dict[Path, Config]  # by run directory
# Each trial's directory and its error message, or None on success, in order of completion.
TrialResults = Generator[tuple[Path, str | None]]


def run_locally(trials: Trials, worker_count: int | None) -> TrialResults:
    """Run `trials` in up to `worker_count` concurrent subprocesses, by default one per CPU core.

    Each trial starts a new interpreter, which avoids forking JAX and isolates crashes.
    """
    supports_affinity = hasattr(os, "sched_getaffinity")
    cores = sorted(os.sched_getaffinity(0) if supports_affinity else range(os.cpu_count() or 1))
    worker_count = min(worker_count or len(cores), len(trials))
    free_cores: SimpleQueue[int] = SimpleQueue()
    for core in cores:
        free_cores.put(core)
    processes = TrialProcesses()

    def pin_to_core() -> None:
        """Prevent oversubscription: an unpinned process starts one thread per core."""
        has_workers = any(config.vectorization == "async" for config in trials.values())
        if supports_affinity and worker_count == len(cores) and not has_workers:
            os.sched_setaffinity(0, {free_cores.get()})  # this thread's subprocesses inherit it

    with ThreadPoolExecutor(worker_count, initializer=pin_to_core) as pool:
        try:
            futures = {
                pool.submit(processes.run_trial, directory, config): directory
                for directory, config in trials.items()
            }
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            processes.stop_all()


class TrialProcesses:
    """The subprocesses of a sweep's running trials. The methods are thread-safe."""

    def __init__(self) -> None:
        self._running: set[subprocess.Popen] = set()
        self._stopped, self._lock = False, Lock()
        self._environ = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}

    def run_trial(self, directory: Path, config: Config) -> str | None:
        """Run `config` in `directory` in a subprocess. Return the error message if it fails.

        If the subprocess exits without a result, a new one resumes from the last checkpoint.
        """
        for _ in range(MAX_ATTEMPTS):
            with self._lock:
                if self._stopped:
                    return "The sweep was stopped."
                process = self._start_process(directory, config)
            with process:
                result = process.stdout.read()  # type: ignore[union-attr]
                process.wait()
            with self._lock:
                self._running.remove(process)
            if result:
                return msgspec.json.decode(result)
        return (
            f"The trial's process exited without a result in {MAX_ATTEMPTS} attempts; the last "
            f"exit status was {process.returncode}."
        )

    def stop_all(self) -> None:
        """Close the stdin of each subprocess, which makes it write a checkpoint and exit."""
        with self._lock:
            self._stopped = True
            for process in self._running:
                process.stdin.close()  # type: ignore[union-attr]

    def _start_process(self, directory: Path, config: Config) -> subprocess.Popen:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", trial.__name__, directory],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self._environ,
            start_new_session=True,  # so that Ctrl-C signals it only once, through `stop_all`
        )
        self._running.add(process)
        with suppress(BrokenPipeError):
            process.stdin.write(msgspec.json.encode(config) + b"\n")  # type: ignore[union-attr]
        return process


def run_on_cluster(trials: Trials, scheduler: str) -> TrialResults:
    """Run `trials` on the Dask cluster at the address `scheduler`.

    If a worker dies, Dask reschedules its trial on another worker.
    """
    try:
        import distributed
    except ImportError:
        raise AnimatError("scheduler requires Dask: pip install 'animat[cluster]'.") from None
    try:
        client = distributed.Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise AnimatError(f"Cannot connect to a Dask scheduler at {scheduler}: {error}") from None
    with client:
        futures = {
            client.submit(
                trial.run_remote_trial, config, trial.read_run_files(directory), pure=False
            ): directory
            for directory, config in trials.items()
        }
        for future in distributed.as_completed(list(futures), loop=client.loop):
            directory = futures.pop(future)
            try:
                error_message, contents = future.result()
                trial.write_run_files(contents, directory)
            except Exception as error:
                error_message = f"{type(error).__name__}: {error}"
            future.release()
            yield directory, error_message
