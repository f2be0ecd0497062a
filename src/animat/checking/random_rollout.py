"""Random actions, with the validation that training applies to every time step."""

import copy
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count, islice
from typing import Any, Self

import gymnasium
import numpy as np

from animat.checking.findings import Report
from animat.envs import metadata
from animat.envs.encoding import InvalidStepError, TimeStepEncoder


class RandomRollout:
    """Runs `env` from the episode seed `first_seed` on, and adds its findings to `report`."""

    def __init__(
        self, env: gymnasium.Env, encoder: TimeStepEncoder, report: Report, first_seed: int = 1
    ) -> None:
        self.env, self.encoder, self.report = env, encoder, report
        self.horizon = metadata.get_horizon(env, None)
        self.step_count = self.ended_count = self.cut_count = 0
        self.location = "At the start"
        self.outcome_hashes: dict[str, int] = {}  # by location
        self.step_seconds: list[tuple[float, float]] = []  # each step's wall time and CPU time
        self._space = copy.deepcopy(env.action_space)  # the environment may sample from its own
        self._space.seed(first_seed - 1)
        self._steps = self._iterate_steps(first_seed)

    def take_steps(self, step_count: int, timeout: float = float("inf")) -> Self:
        """Take `step_count` more steps, but stop at a fault or after `timeout` seconds.

        The first step is not timed, because it may compile or load.
        """
        deadline = None
        try:
            for _ in islice(self._steps, step_count):
                deadline = deadline or time.monotonic() + timeout
                if time.monotonic() > deadline:
                    break
        except Exception as error:
            self.report.add_exception(self.location, error)
        return self

    def find_difference(self, reference: RandomRollout) -> str | None:
        """Return the first location at which the outcome is not that of `reference`."""
        hashes = self.outcome_hashes.items()
        return next((key for key, x in hashes if x != reference.outcome_hashes.get(key)), None)

    def _iterate_steps(self, first_seed: int) -> Iterator[None]:
        for episode in count(first_seed):
            self.location = f"At the reset of episode {episode}"
            observation, info = self.env.reset(seed=episode)
            mask = self._check_step(
                observation, np.zeros(self.encoder.layout.rewards), False, False, info
            )
            for step in range(1, self.horizon + 1):
                if not self.report.trains:
                    return
                self.location, action = (
                    f"At step {step} of episode {episode}",
                    self._sample_action(mask),
                )
                wall, cpu = time.perf_counter(), time.process_time()
                observation, reward, terminated, truncated, info = self.env.step(action)
                self.step_seconds.append((time.perf_counter() - wall, time.process_time() - cpu))
                has_ended = bool(terminated or truncated)
                mask = self._check_step(observation, reward, bool(terminated), has_ended, info)
                self.step_count += 1
                self.ended_count += has_ended
                self.cut_count += not has_ended and step == self.horizon
                yield
                if has_ended:
                    break

    def _sample_action(self, mask: np.ndarray | None) -> Any:
        codec = self.encoder.actions
        action = codec.encode(self._space.sample())
        for entry, values in codec.list_allowed_values(mask).items() if mask is not None else ():
            action[entry] = self._space.np_random.choice(values)
        return codec.decode(action)

    def _check_step(
        self, observation: Any, reward: Any, terminated: bool, has_ended: bool, info: Any
    ) -> np.ndarray | None:
        """Check each part of a step's result on its own, and return its encoded mask, if any."""
        encoder, row, mask = self.encoder, np.zeros(self.encoder.layout.width, np.float32), None
        with self._report_errors():
            row[: encoder.layout.observation] = encoded = encoder.encode_observation(observation)
            self._check_bounds(encoded)
        with self._report_errors():
            row[encoder.reward_columns] = encoder.encode_rewards([reward])
        with self._report_errors():
            encoder.check_finite(row[None])
        with self._report_errors():
            if not isinstance(info, Mapping):
                self.report.add_finding("info", f"{self.location}, info is {info!r:.200}.")
            elif not terminated and info.get("action_mask") is not None:
                mask = encoder.encode_mask(info["action_mask"])
        self.outcome_hashes[self.location] = hash((row.tobytes(), terminated, has_ended))
        return mask

    def _check_bounds(self, observation: np.ndarray) -> None:
        codec = self.encoder.observations
        low, high = codec.low.astype(np.float32), codec.high.astype(np.float32)
        is_fractional = codec.is_integer & (observation != observation.round())
        is_outside = (observation < low) | (observation > high) | is_fractional
        if is_outside.any() and np.isfinite(observation).all():
            entry = int(is_outside.argmax())
            self.report.add_finding(
                "outside_space",
                f"{self.location}, observation entry {entry}"
                f"{self.encoder.format_observation_path(entry)} is {observation[entry]!s}, but the "
                f"space holds {'integers' if codec.is_integer[entry] else 'numbers'} from "
                f"{low[entry]:g} to {high[entry]:g}.",
            )

    @contextmanager
    def _report_errors(self) -> Iterator[None]:
        try:
            with np.errstate(over="ignore"):
                yield
        except InvalidStepError as error:
            self.report.add_finding(error.kind, f"{self.location}, {error.problem}.")
