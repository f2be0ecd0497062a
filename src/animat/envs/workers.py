"""Copies of an environment in worker processes. Run as a program, this module is one worker.

A worker is a new interpreter. Forking is unsafe once JAX has threads, and `multiprocessing`'s other
start methods would run the user's script again.
"""

import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import cloudpickle
import gymnasium

from animat.envs.pool import EnvPool, ResetResult, StepResult
from animat.errors import AnimatError

EXIT_TIMEOUT = 5.0  # seconds


class WorkerPool(EnvPool):
    is_parallel = True

    def __init__(
        self, env: gymnasium.Env, num_envs: int, make_env: Callable[[], gymnasium.Env]
    ) -> None:
        super().__init__(env, num_envs)
        try:
            self._factory = cloudpickle.dumps(make_env)
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise AnimatError(
                f'vectorization="async" sends the environment\'s factory to worker processes, but '
                f"it cannot be pickled: {error}."
            ) from None
        self._workers: list[Any] = []

    def __enter__(self) -> WorkerPool:
        self.callback(self._stop_workers)
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        for _ in range(self.num_envs):
            self._workers.append(
                subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=variables,
                    start_new_session=True,  # so that Ctrl-C leaves time for a checkpoint
                )
            )
        return self

    def reset_envs(self, seeds: Mapping[int, int], may_reset_all: bool) -> dict[int, ResetResult]:
        if self._factory:
            for index in range(self.num_envs):
                self._send_request(index, "make", self._factory)
            self._factory = b""
        for index, seed in seeds.items():
            self._send_request(index, "reset", seed)
        return {index: self._receive_result(index) for index in seeds}

    def step_async(self, indices: Sequence[int], actions: Sequence[Any]) -> None:
        super().step_async(indices, actions)
        for index, action in zip(indices, actions, strict=True):
            self._send_request(index, "step", action)

    def step_wait(self) -> list[StepResult]:
        return [self._receive_result(index) for index in self._requests[0]]

    def _send_request(self, index: int, method: str, argument: Any) -> None:
        with suppress(OSError):  # `_receive_result` reports a worker that has exited
            self._workers[index].stdin.write(pickle.dumps((method, argument)))
            self._workers[index].stdin.flush()

    def _receive_result(self, index: int) -> Any:
        worker = self._workers[index]
        try:
            failure, result = pickle.load(worker.stdout)
        except EOFError, pickle.UnpicklingError:
            raise AnimatError(
                f"The worker process of environment {index} died with exit status {worker.wait()}."
            ) from None
        if failure:
            raise AnimatError(f"Environment {index} failed in its worker process:\n{failure}")
        return result

    def _stop_workers(self) -> None:
        for worker in self._workers:
            with suppress(OSError):
                worker.stdin.close()
            worker.stdout.close()
        for worker in self._workers:
            try:
                worker.wait(EXIT_TIMEOUT)
            except subprocess.TimeoutExpired:
                worker.kill()
                worker.wait()


def _serve_requests() -> None:
    """Answer the requests on standard input until it closes, as it does if the parent dies."""
    requests, responses = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what the environment prints is no part of a response
    env: Any = None
    try:
        while requests.peek(1):
            method, argument = pickle.load(requests)
            if method == "make":
                env = pickle.loads(argument)()
                continue
            *result, info = env.reset(seed=argument) if method == "reset" else env.step(argument)
            # The other entries of `info` are not read, and may not be picklable.
            result.append({"action_mask": info.get("action_mask")})
            responses.write(pickle.dumps((None, result)))
            responses.flush()
    except Exception:
        with suppress(OSError), responses:
            responses.write(pickle.dumps((traceback.format_exc(), None)))
    finally:
        if env is not None:
            env.close()


if __name__ == "__main__":
    _serve_requests()
