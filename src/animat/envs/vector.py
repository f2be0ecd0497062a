"""A Gymnasium or MO-Gymnasium vector environment as an `EnvPool`, in any autoreset mode."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv, utils

from animat.envs import metadata
from animat.envs.pool import EnvPool, ResetResult, StepResult
from animat.errors import AnimatError
from animat.spaces import Codec


class VectorView(gymnasium.Env):
    """The spaces and declarations of one copy in `vector_env`."""

    def __init__(self, vector_env: VectorEnv, sample: Any) -> None:
        self.vector_env = vector_env
        self.observation_space = vector_env.single_observation_space
        self.action_space = vector_env.single_action_space
        self.reward_space = metadata.get_reward_space(sample)
        names = getattr(vector_env.unwrapped, "reward_names", None)
        self.reward_names = names or metadata.get_reward_names(sample)
        for name in metadata.STEP_LIMIT_ATTRIBUTES:
            setattr(self, name, getattr(sample.unwrapped, name, None))

    def reset(self, **arguments: Any) -> Any:
        raise AnimatError("This needs one environment, and got a vector environment.")


def make_vector_view(vector_env: VectorEnv) -> gymnasium.Env:
    """Return the `VectorView` of `vector_env`, inside its copies' time limit if they have one."""
    sample: Any = vector_env.unwrapped
    with ExitStack() as stack:
        if isinstance(sample, SyncVectorEnv):
            sample = sample.envs[0]
        elif isinstance(sample, AsyncVectorEnv):  # whose constructor also makes one, to read it
            sample = stack.enter_context(sample.env_fns[0]())
        view, time_limit = VectorView(vector_env, sample), metadata.get_time_limit(sample)
    return gymnasium.wrappers.TimeLimit(view, time_limit) if time_limit else view


class VectorPool(EnvPool):
    """Seeds each episode by a partial reset if it can, and else uses the automatic resets.

    A vector environment always steps all its copies, so an idle one gets an allowed action and its
    results are discarded.
    """

    is_parallel = True

    def __init__(self, env: gymnasium.Env, vector_env: VectorEnv) -> None:
        super().__init__(env, vector_env.num_envs)
        self._vector_env, self._codec = vector_env, Codec.of_actions(env.action_space)
        core = vector_env.unwrapped
        self._takes_seed_list = isinstance(core, SyncVectorEnv | AsyncVectorEnv)
        # The `metadata` dict can be shared between instances, so the attribute goes first.
        declared = vector_env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self._mode = AutoresetMode(getattr(core, "autoreset_mode", declared))
        # Without shared memory, Gymnasium's worker resets an ended copy again after a `reset`.
        has_shared_memory = getattr(core, "shared_memory", True)
        self._autoresets_after_reset = (
            not has_shared_memory and self._mode is AutoresetMode.NEXT_STEP
        )
        self._has_partial_reset = self._probe_partial_reset()
        self._ended: set[int] = set()  # copies whose next episode has not begun
        self._fresh: dict[int, ResetResult] = {}  # copies at the start of an automatic episode
        self._masks: list[Any] = [None] * self.num_envs
        self._actions: Any = None

    def reset_envs(self, seeds: Mapping[int, int], may_reset_all: bool) -> dict[int, ResetResult]:
        if self._has_partial_reset or may_reset_all:
            self._reset_copies(seeds, self._has_partial_reset)
        if may_reset_all and not self._fresh.keys() & seeds.keys():
            self.step_async([], [])
            self.step_wait()
        return {index: self._fresh.pop(index) for index in seeds if index in self._fresh}

    def step_async(self, indices: Sequence[int], actions: Sequence[Any]) -> None:
        super().step_async(indices, actions)
        if self._mode is AutoresetMode.DISABLED and self._ended:
            self._reset_copies(dict.fromkeys(self._ended, 0), is_partial=True)
        space: Any = self.env.action_space
        requested = dict(zip(indices, actions, strict=True))
        actions = [
            requested[i] if i in requested else self._make_idle_action(i)
            for i in range(self.num_envs)
        ]
        batch: Any = utils.create_empty_array(space, self.num_envs)
        self._actions = utils.concatenate(space, actions, batch)
        if isinstance(self._vector_env, AsyncVectorEnv):
            self._call_env("step_async", self._actions)

    def step_wait(self) -> list[StepResult]:
        call = (
            ["step_wait"]
            if isinstance(self._vector_env, AsyncVectorEnv)
            else ["step", self._actions]
        )
        batch, rewards, terminated, truncated, infos = self._call_env(*call)
        results, was_ended = [], self._ended
        self._ended, self._fresh = set(), {}
        for index, (observation, info) in enumerate(self._split_batch(batch, infos)):
            if index in was_ended:  # the step was this copy's automatic reset
                self._fresh[index] = observation, info
            elif terminated[index] or truncated[index]:
                if self._mode is AutoresetMode.SAME_STEP:
                    self._fresh[index] = observation, info
                    observation = _select_entry(infos, "final_obs", index)
                    info = _select_entry(infos, "final_info", index) or {}
                else:
                    self._ended.add(index)
            results.append((observation, rewards[index], terminated[index], truncated[index], info))
            self._masks[index] = None if index in self._ended else self._masks[index]
        return [results[index] for index in self._requests[0]]

    def _probe_partial_reset(self) -> bool:
        is_supported = self._takes_seed_list and not self._autoresets_after_reset
        if self._mode is AutoresetMode.DISABLED or is_supported:
            self._vector_env.reset(seed=0)
            with suppress(ValueError):  # which is how NormalizeObservation refuses
                self._vector_env.reset(options={"reset_mask": np.arange(self.num_envs) == 0})
                return True
        return False

    def _reset_copies(self, seeds: Mapping[int, int], is_partial: bool) -> None:
        indices = range(self.num_envs)
        seed: Any = (
            [seeds.get(i, 0) for i in indices] if self._takes_seed_list else min(seeds.values())
        )
        mask = np.array([not is_partial or index in seeds for index in indices])
        options = {"reset_mask": mask.copy()} if is_partial else None
        batch, infos = self._call_env("reset", seed=seed, options=options)
        results = self._split_batch(batch, infos, mask)
        for index in np.flatnonzero(mask).tolist():
            if not (self._autoresets_after_reset and index in self._ended):
                self._fresh[index] = results[index]
                self._ended.discard(index)

    def _split_batch(self, batch: Any, infos: Any, updated: Any = None) -> list[ResetResult]:
        """Return each copy's observation and info, and record the masks of the `updated` copies."""
        for index in range(self.num_envs) if updated is None else np.flatnonzero(updated).tolist():
            self._masks[index] = _select_entry(infos, "action_mask", index)
        observations = utils.iterate(self._vector_env.observation_space, batch)
        return [
            (x, {"action_mask": mask}) for x, mask in zip(observations, self._masks, strict=True)
        ]

    def _make_idle_action(self, index: int) -> Any:
        codec, mask = self._codec, self._masks[index]
        action = np.zeros(codec.size).clip(codec.low, codec.high)
        if mask is not None:
            for entry, values in codec.list_allowed_values(codec.encode_mask(mask)).items():
                action[entry] = values[0]
        return codec.decode(action)

    def _call_env(self, method: str, *arguments: Any, **keywords: Any) -> Any:
        try:
            return getattr(self._vector_env, method)(*arguments, **keywords)
        except (EOFError, ConnectionError) as error:
            if not isinstance(self._vector_env.unwrapped, AsyncVectorEnv):
                raise
            raise AnimatError(
                f"A worker process of the vector environment died: {error!r}."
            ) from None


def _select_entry(infos: Any, key: str, index: int) -> Any:
    """Return the value of `key` in one copy's info, from a list or Gymnasium's dict of arrays."""
    if isinstance(infos, list):
        return infos[index].get(key)
    if key not in infos or (f"_{key}" in infos and not infos[f"_{key}"][index]):
        return None
    if isinstance(values := infos[key], dict):
        return {own: _select_entry(values, own, index) for own in values if not own.startswith("_")}
    return values[index]
