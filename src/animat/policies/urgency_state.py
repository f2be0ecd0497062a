"""The state of the urgencies that change within an episode."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from animat.motives.urgencies import Moment, to_float32
from animat.specs.agent import AgentSpec
from animat.timestep import TimeStep

# With this floor, a satisfied motive still breaks ties.
URGENCY_RANGE = (1e-3, 1e6)


class UrgencyState(NamedTuple):
    states: dict[int, Any]  # by the index of the motive
    active_motive: Int[Array, ""]  # the one in charge of the last action
    intrinsic_rewards: Float[Array, "curiosities"]  # expected of the last action


def init_urgency_state(spec: AgentSpec) -> UrgencyState | None:
    """Return a state of zeros, or None if all of `spec`'s urgencies are constant."""
    if not spec.dynamic_urgencies:
        return None
    observation = jax.ShapeDtypeStruct((spec.observations.size,), np.float32)
    shapes = jax.eval_shape(lambda x: _start_urgencies(spec, x), observation)
    states = jax.tree.map(lambda leaf: np.zeros(leaf.shape, np.float32), shapes)
    rewards = np.zeros(len(spec.curiosities), np.float32)
    return UrgencyState._make([states, np.zeros((), np.int32), rewards])


def update_urgency_state(
    spec: AgentSpec, state: UrgencyState, timestep: TimeStep, reward_scale: Array
) -> UrgencyState:
    """Return `state` after the step into `timestep`, whose rewards `reward_scale` normalizes."""
    reward = timestep.reward[spec.reward_indices]
    reward /= jnp.maximum(reward_scale, abs(reward))
    rewards = jnp.concatenate([reward, state.intrinsic_rewards, reward[spec.caution_objectives]])
    stepped = {
        i: to_float32(urgency.step(state.states[i], Moment(rewards[i], timestep.observation)))
        for i, urgency in spec.dynamic_urgencies.items()
    }
    initial = _start_urgencies(spec, timestep.observation)
    states = jax.tree.map(lambda new, old: jnp.where(timestep.first, new, old), initial, stepped)
    active_motive = jnp.where(timestep.first, -1, state.active_motive)
    return state._replace(states=states, active_motive=active_motive)


def compute_urgency_factors(
    spec: AgentSpec, state: UrgencyState, observation: Array, persistence: Array
) -> Float[Array, "2 motives"]:
    """Return the factors of the motives' urgencies: the current ones, and the arbiter's.

    Values sum future rewards, so the arbiter's are `foresight` steps ahead. The active motive's is
    raised by `persistence`, a hysteresis that keeps two similar urgencies from alternating.
    """
    current, projected = [1.0] * len(spec.motives), [1.0] * len(spec.motives)
    for index, urgency in spec.dynamic_urgencies.items():
        future = urgency.neglected(state.states[index], observation, spec.architecture.foresight)
        current[index], projected[index] = map(urgency.strength, (state.states[index], future))
    bonus = 1 + persistence * (np.arange(len(spec.motives)) == state.active_motive)
    weights = bonus * jnp.nan_to_num(jnp.hstack(projected)).clip(*URGENCY_RANGE)
    return jnp.stack([jnp.hstack(current), weights])


def _start_urgencies(spec: AgentSpec, observation: Array) -> dict[int, Any]:
    return {i: to_float32(u.start(observation)) for i, u in spec.dynamic_urgencies.items()}
