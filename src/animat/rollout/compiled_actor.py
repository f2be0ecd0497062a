"""Running a bound policy in each of several environments, in as few compiled calls as possible."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from animat.protocols import BoundPolicy, Params, Policy
from animat.rollout.programs import (
    ActorState,
    Program,
    StepProgram,
    compile_program,
    get_initial_state,
    get_state_packer,
)
from animat.timestep import Rows
from animat.trees import FlatTree

# A batched call computes all environments, and costs about as much as one single call for every
# four of them. It is used for groups of at least that size, and of at least this many.
MIN_BATCH_SIZE = 4
STEP_PROGRAM = StepProgram()


class CompiledActor:
    """Holds each environment's policy state. All its policies have the state of `policy`."""

    def __init__(
        self,
        policy: Policy,
        num_envs: int = 1,
        get_latest_params: Callable[[], Params] | None = None,
        min_batch_size: float | None = None,
    ) -> None:
        """`get_latest_params` gives the counts, and the parameters of a policy bound to None."""
        self.num_envs, self._get_latest_params = num_envs, get_latest_params
        self._min_batch_size = min_batch_size or max(
            MIN_BATCH_SIZE, math.ceil(num_envs / MIN_BATCH_SIZE)
        )
        self._packer = get_state_packer(policy)
        bits, large_leaves = self._packer.pack_tree(get_initial_state(policy))
        self._states, self._large_leaves = np.tile(bits, (num_envs, 1)), [large_leaves] * num_envs
        self._preferences = np.zeros((num_envs, 0), np.int32)
        self._bound: list[Any] = [None] * num_envs
        self._group_keys: list[tuple] = [()] * num_envs
        self._policy_numbers: dict[Policy, int] = {}
        self._flat_params: dict[int, tuple[Any, FlatTree]] = {}  # the latest, by environment
        self._functions: dict[tuple, Callable] = {}

    def bind_policy(self, index: int, bound: BoundPolicy) -> None:
        """Let `bound` select the actions of the environment `index` from now on."""
        if bound is self._bound[index]:
            return
        if self._preferences.shape[1] != len(bound.preference):
            self._preferences = np.zeros((self.num_envs, len(bound.preference)), np.int32)
        self._bound[index] = bound
        self.set_preference(index, bound.preference)
        # Hashing a policy is slow, so each gets a number once.
        number = self._policy_numbers.setdefault(bound.policy, len(self._policy_numbers))
        self._group_keys[index] = number, *map(id, bound.params)

    def set_preference(self, index: int, preference: np.ndarray) -> None:
        """Replace the `preference` of the policy in the environment `index`."""
        self._preferences[index] = preference.view(np.int32)

    def seed_episode(self, index: int, seed: int) -> None:
        """Set the `seed` of the random actions in the environment `index`'s new episode."""
        self._states[index, :2] = seed, 0

    def get_state(self, index: int) -> ActorState:
        return self._packer.unpack_tree(*self.get_packed_state(index))

    def set_state(self, index: int, state: ActorState) -> None:
        self.set_packed_state(index, self._packer.pack_tree(state))

    def get_packed_state(self, index: int) -> tuple[np.ndarray, list]:
        return self._states[index].copy(), self._large_leaves[index]

    def set_packed_state(self, index: int, state: tuple[np.ndarray, list]) -> None:
        self._states[index], self._large_leaves[index] = state

    def select_actions(
        self, indices: Sequence[int], rows: Rows
    ) -> Float[np.ndarray, "envs output"]:
        """Return the policies' outputs at `rows`, which are of the environments `indices`."""
        return self.run_program(STEP_PROGRAM, indices, rows.view(np.int32)).view(np.float32)

    def run_program(
        self, program: Program, indices: Sequence[int], inputs: Int[np.ndarray, "envs inputs"]
    ) -> Int[np.ndarray, "envs outputs"]:
        """Run `program` on `inputs` for the environments `indices`, and return its outputs."""
        if len(indices) == 1 < self._min_batch_size:
            return self._run_single(program, indices[0], inputs[0])[None]
        groups: dict[tuple, list[int]] = {}
        for position, index in enumerate(indices):
            groups.setdefault(self._group_keys[index], []).append(position)
        parts = []
        for positions in groups.values():
            if len(positions) >= self._min_batch_size:
                parts.append(
                    self._run_batch(program, [indices[i] for i in positions], inputs[positions])
                )
            else:
                parts += [self._run_single(program, indices[i], inputs[i])[None] for i in positions]
        if len(parts) == 1:
            return parts[0]
        return np.concatenate(parts)[np.argsort([i for group in groups.values() for i in group])]

    def _run_single(self, program: Program, index: int, inputs: np.ndarray) -> np.ndarray:
        message = np.concatenate([self._states[index], inputs, self._preferences[index]])
        function, params = self._prepare_call(program, index, False)
        result, self._large_leaves[index] = function(params, message, self._large_leaves[index])
        result, size = np.asarray(result), self._packer.size
        self._states[index] = result[:size]
        return result[size:].copy()

    def _run_batch(self, program: Program, indices: list[int], inputs: np.ndarray) -> np.ndarray:
        """The other environments' lanes run on zeros, and their results are discarded."""
        padded = np.zeros((self.num_envs, inputs.shape[1]), np.int32)
        padded[indices] = inputs
        messages = np.concatenate([self._states, padded, self._preferences], axis=1)
        function, params = self._prepare_call(program, indices[0], True)
        stacked = [jnp.stack(leaves) for leaves in zip(*self._large_leaves, strict=True)]
        results, stacked = function(params, messages, stacked)
        results, size = np.asarray(results), self._packer.size
        self._states[indices] = results[indices, :size]
        for index in indices if stacked else ():
            self._large_leaves[index] = [leaf[index] for leaf in stacked]
        return results[indices, size:]

    def _prepare_call(
        self, program: Program, index: int, is_batched: bool
    ) -> tuple[Callable, Params]:
        policy, params, _ = self._bound[index]
        if (key := (id(program), self._group_keys[index][0], is_batched)) not in self._functions:
            self._functions[key] = compile_program(program, policy, is_batched)
        inference, counts = params
        if self._get_latest_params:
            latest, counts = self._get_latest_params()
            inference = latest if inference is None else inference
        if (cached := self._flat_params.get(index)) is None or cached[0] is not inference:
            cached = self._flat_params[index] = inference, FlatTree(*jax.tree.flatten(inference))
        return self._functions[key], Params(cached[1], counts)
