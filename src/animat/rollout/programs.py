"""The compiled programs that run a policy: one step, or several together with a `JaxEnv`.

Everything that changes between calls is passed as one int32 vector, and one is returned.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from animat.compiling import compile_function
from animat.envs.jax_env import JaxEnv
from animat.envs.jax_state import EnvState, reset_env, step_env, step_or_reset_env
from animat.protocols import Key, Params, Policy
from animat.timestep import TimeStep
from animat.trees import TreePacker

MAX_PACKED_LEAF_SIZE = 4096
ENV_AXIS = "envs"

type Bits = Int[Array, "_"]
type SelectAction = Callable[[ActorState, TimeStep], tuple[ActorState, Array]]


class ActorState(NamedTuple):
    key: Key
    policy_state: Any


class Program(Hashable, Protocol):
    def get_input_size(self, policy: Policy) -> int: ...

    def run_policy(
        self,
        policy: Policy,
        select_action: SelectAction,
        state: ActorState,
        inputs: Bits,
        is_batched: bool,
    ) -> tuple[ActorState, Bits]: ...


@dataclass(frozen=True)
class StepProgram:
    """Its input is a row, and its output is the policy's."""

    def get_input_size(self, policy: Policy) -> int:
        return policy.layout.width

    def run_policy(
        self,
        policy: Policy,
        select_action: SelectAction,
        state: ActorState,
        inputs: Bits,
        is_batched: bool,
    ) -> tuple[ActorState, Bits]:
        state, output = select_action(state, policy.layout.unpack(inputs.view(np.float32)))
        return state, output.view(np.int32)


@dataclass(frozen=True)
class UnrollProgram:
    """Selects actions for up to `length` time steps of `env`.

    Its input is a header (whether to reset, the seed, the most steps to take, and the episode's
    step limit) and the packed `EnvState`. Its output is the number of time steps, the next
    `EnvState`, and then each time step's row and policy output.
    """

    HEADER_SIZE = 4

    env: JaxEnv
    length: int
    is_episodic: bool  # whether it stops at the end of an episode, or resets and continues

    def get_input_size(self, policy: Policy) -> int:
        return self.HEADER_SIZE + get_env_packer(self.env).size

    def run_policy(
        self,
        policy: Policy,
        select_action: SelectAction,
        state: ActorState,
        inputs: Bits,
        is_batched: bool,
    ) -> tuple[ActorState, Bits]:
        packer, (needs_reset, seed, max_steps, step_limit) = get_env_packer(self.env), inputs[:4]
        env_state = jax.lax.cond(
            needs_reset > 0,
            lambda: reset_env(self.env, jnp.stack([0, seed]).astype(jnp.uint32)),
            lambda: packer.unpack_tree(inputs[self.HEADER_SIZE :]),
        )
        step = step_env if self.is_episodic else step_or_reset_env

        def take_step(carry: tuple[ActorState, EnvState, Array, Array]) -> tuple[Any, Array]:
            state, env_state, steps_left, row_count = carry
            last = env_state.timestep.last | (env_state.step_count >= step_limit)
            timestep = env_state.timestep._replace(last=last)
            state, output = select_action(state, timestep)
            env_state = step(
                self.env, env_state._replace(timestep=timestep), output[: policy.layout.action]
            )
            steps_left = jnp.where(last & self.is_episodic, 0, steps_left - ~timestep.first)
            return (state, env_state, steps_left, row_count + 1), jnp.append(
                policy.layout.pack(timestep), output
            )

        def should_continue(loop: tuple) -> Array:
            index, (_, _, steps_left, _), _ = loop
            # A predicate that is equal in all lanes spares `vmap` a select over the whole buffer.
            return (index < self.length) & (
                (jax.lax.pmax(steps_left, ENV_AXIS) if is_batched else steps_left) > 0
            )

        def record_step(loop: tuple) -> tuple:
            index, carry, records = loop
            updated, record = take_step(carry)
            if is_batched:
                updated = jax.tree.map(partial(jnp.where, carry[2] > 0), updated, carry)
            return index + 1, updated, records.at[index].set(record)

        carry = state, env_state, max_steps, jnp.zeros((), jnp.int32)
        take_step = jax.jit(take_step)  # so that the loop reuses the trace that gives this shape
        records = jnp.zeros((self.length, *jax.eval_shape(take_step, carry)[1].shape), jnp.float32)
        _, (state, env_state, _, row_count), records = jax.lax.while_loop(
            should_continue, record_step, (0, carry, records)
        )
        return state, jnp.hstack(
            [row_count, packer.pack_tree(env_state)[0], records.ravel().view(np.int32)]
        )


@lru_cache(maxsize=32)
def get_initial_state(policy: Policy) -> ActorState:
    """Return the state of `policy` before any episode."""
    return ActorState._make([np.zeros(2, np.uint32), policy.init_state()])


@lru_cache(maxsize=32)
def get_state_packer(policy: Policy) -> TreePacker[ActorState]:
    """Return the packer of `policy`'s states. The key is in the first two entries."""
    return TreePacker(get_initial_state(policy), MAX_PACKED_LEAF_SIZE)


@lru_cache(maxsize=32)
def get_env_packer(env: JaxEnv) -> TreePacker[EnvState]:
    """Return the packer of `env`'s states."""
    return TreePacker(jax.eval_shape(partial(reset_env, env), np.zeros(2, np.uint32)))


@lru_cache(maxsize=128)
def compile_program(program: Program, policy: Policy, is_batched: bool) -> Callable:
    """Return `program` for `policy` as a function of (params, message, large leaves of the state).

    `params.inference` is a `FlatTree`. A message is the packed state, the inputs and the
    preference. The function returns the packed state followed by the outputs, and the large leaves.
    If `is_batched`, all but `params` are batches.
    """
    if is_batched:
        return compile_function(_run_batch, program, policy)
    if isinstance(program, UnrollProgram):
        return policy.compile_loop(partial(_run_program, program, policy, False))
    return compile_function(_run_program, program, policy, False)


def _run_program(
    program: Program,
    policy: Policy,
    is_batched: bool,
    params: Params,
    message: Bits,
    large_leaves: list,
) -> tuple[Bits, list]:
    packer = get_state_packer(policy)
    params = params._replace(inference=params.inference.unflatten_tree())
    bits, inputs, preference = jnp.split(
        message, np.cumsum([packer.size, program.get_input_size(policy)])
    )

    def select_action(state: ActorState, timestep: TimeStep) -> tuple[ActorState, Array]:
        key, policy_state = state
        policy_state, output = policy.select_action(
            params, policy_state, timestep, preference.view(np.float32), key
        )
        return ActorState(key + np.uint32([0, 1]), policy_state), output

    state = packer.unpack_tree(bits, large_leaves)
    state, outputs = program.run_policy(policy, select_action, state, inputs, is_batched)
    bits, large_leaves = packer.pack_tree(state)
    return jnp.concatenate([bits, outputs]), large_leaves


def _run_batch(
    program: Program, policy: Policy, params: Params, *batches: Any
) -> tuple[Bits, list]:
    return jax.vmap(partial(_run_program, program, policy, True, params), axis_name=ENV_AXIS)(
        *batches
    )
