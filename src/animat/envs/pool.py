"""Copies of an environment that are reset and stepped individually."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import gymnasium

from animat.errors import AnimatError

if TYPE_CHECKING:
    from animat.envs.jax_env import JaxEnv

type ResetResult = tuple[Any, Mapping[str, Any]]
type StepResult = tuple[Any, Any, bool, bool, Mapping[str, Any]]


class EnvPool(ExitStack):
    """Copies in this process, created on first use. Leaving the context closes them.

    Training uses `num_envs` of them, and evaluation up to `capacity`. `env` has their spaces.
    """

    is_parallel = False  # whether stepping all copies takes about as long as stepping one

    def __init__(
        self,
        env: gymnasium.Env,
        num_envs: int = 1,
        capacity: int = 1,
        make_env: Callable[[], gymnasium.Env] | None = None,
    ) -> None:
        super().__init__()
        self.env, self.num_envs, self.capacity = env, num_envs, max(capacity, num_envs)
        self._copies, self._make_env = [env], make_env
        self._requests: tuple[Sequence[int], Sequence[Any]] = (), ()

    def reset_envs(self, seeds: Mapping[int, int], may_reset_all: bool) -> dict[int, ResetResult]:
        """Start an episode in each copy that has an entry in `seeds`.

        A pool may omit copies that cannot be reset yet, unless `may_reset_all`, which means that no
        other copy is in an episode.
        """
        while self._make_env and len(self._copies) <= max(seeds):
            copy = self._make_env()
            if any(copy.unwrapped is other.unwrapped for other in self._copies):
                raise AnimatError(
                    f"num_envs={self.num_envs} needs a function that makes a new environment at "
                    "each call, but it returned the same one twice."
                )
            self._copies.append(self.enter_context(copy))
        return {index: self._copies[index].reset(seed=seed) for index, seed in seeds.items()}

    def step_async(self, indices: Sequence[int], actions: Sequence[Any]) -> None:
        """Request a step of the copies at `indices` with `actions`."""
        self._requests = indices, actions

    def step_wait(self) -> list[StepResult]:
        """Return the results of the requested steps, in their order."""
        copies: Any = self._copies
        return [copies[index].step(action) for index, action in zip(*self._requests, strict=True)]


class JaxPool(EnvPool):
    """Copies of a `JaxEnv`, which the collector steps inside compiled code."""

    def __init__(self, env: gymnasium.Env, jax_env: JaxEnv, num_envs: int, capacity: int) -> None:
        super().__init__(env, num_envs, capacity)
        self.jax_env = jax_env
