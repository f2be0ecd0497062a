"""The vector critic: a value for each motive, grid point and actor, linear in the latent state."""

import math
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from animat.algorithms.q_learning.actors import make_preference_set
from animat.algorithms.q_learning.caution import ATOM_COUNT
from animat.motives.signals import ActionCounts
from animat.networks.world_model import InferenceParams
from animat.specs.agent import AgentSpec

# Scale c in Q = c*r + (1 - c*r) * Q_next. With c = 1, one step with r = 1 saturates Q.
INTRINSIC_REWARD_SCALE = 0.3
MIN_INTRINSIC_REWARD = 1e-3


class CriticOutputs(NamedTuple):
    """The sections of the value head's last axis."""

    values: Float[Array, "... motives actors"]  # a curiosity's excludes the current step
    undiscounted_values: Float[Array, "... objectives actors"]  # for constraints
    expected_error: Float[Array, "... 1"]  # of the world model
    boredom: Float[Array, "... curiosities"]  # 1 - intrinsic reward, so zero weights are optimistic
    risks: Float[Array, "... cautions atoms"]
    auxiliary_values: Float[Array, "... objectives linear_actors"]  # at `hasty_gamma`

    @classmethod
    def from_vector(cls, spec: AgentSpec, outputs: Float[Array, "... outputs"]) -> CriticOutputs:
        """Split the value head's `outputs`."""
        shapes = _get_output_shapes(spec)
        parts = jnp.split(outputs, np.cumsum([*map(math.prod, shapes)])[:-1], axis=-1)
        return cls._make(x.reshape(*x.shape[:-1], *s) for x, s in zip(parts, shapes, strict=True))

    def to_vector(self) -> Float[Array, "batch outputs"]:
        return jnp.concatenate([part.reshape(len(part), part[0].size) for part in self], axis=1)


def get_value_head_size(spec: AgentSpec) -> int:
    """Return the number of outputs for each of `spec`'s grid points."""
    return sum(map(math.prod, _get_output_shapes(spec)))


def predict_intrinsic_rewards(
    spec: AgentSpec, outputs: CriticOutputs, counts: ActionCounts
) -> Float[Array, "curiosities points"]:
    """Return the expected reward of each action in one state, times its bonus for `counts`."""
    bonuses = [signal.compute_count_bonus(counts) for signal in spec.signals]
    expected = (1 - outputs.boredom.T).clip(MIN_INTRINSIC_REWARD, 1)
    return jnp.stack(bonuses) * expected if bonuses else expected


def compute_q_values(
    spec: AgentSpec, outputs: CriticOutputs, counts: ActionCounts
) -> tuple[Float[Array, "motives points actors"], Float[Array, "objectives points actors"]]:
    """Return the discounted and the undiscounted values in one state, from `outputs` and `counts`.

    A curiosity's value is the discounted probability of a novel step. The current step's term is
    computed from the current counts, so it is never stale and is largest for untried actions.
    """
    rewards = predict_intrinsic_rewards(spec, outputs, counts)
    current = (
        INTRINSIC_REWARD_SCALE * jnp.pad(rewards, ((len(spec.objectives), 0), (0, 0)))[..., None]
    )
    values = current + (1 - current) * outputs.values.swapaxes(0, 1)
    return values, outputs.undiscounted_values.swapaxes(0, 1)


def compute_auxiliary_q_values(
    spec: AgentSpec, params: InferenceParams, outputs: CriticOutputs, values: Array
) -> Float[Array, "motives points linear_actors"]:
    """Return `values` with the objectives' replaced by the auxiliary ones, in the same unit."""
    objectives, actor_count = outputs.auxiliary_values.shape[1:]
    auxiliary_scale = params.returns.compute_auxiliary_scale(params.hyperparameters.hasty_gamma)
    ratio = params.returns.compute_scale(spec)[:objectives] / auxiliary_scale
    rescaled = ratio[:, None, None] * outputs.auxiliary_values.swapaxes(0, 1)
    return jnp.concatenate([rescaled, values[objectives:, :, :actor_count]])


def _get_output_shapes(spec: AgentSpec) -> list[tuple[int, ...]]:
    preferences, objectives = make_preference_set(spec), len(spec.objectives)
    return [
        (spec.value_count, preferences.actor_count),
        (objectives, preferences.actor_count),
        (1,),
        (len(spec.curiosities),),
        (len(spec.cautions), ATOM_COUNT),
        (objectives, preferences.linear_count * spec.has_auxiliary_values),
    ]
