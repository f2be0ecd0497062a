"""A policy that takes no decisions, and outputs the intrinsic reward of another agent's steps."""

from dataclasses import dataclass
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from animat.exploration import history, intrinsic_reward
from animat.exploration.intrinsic_reward import Transitions
from animat.motives.signals import ActionCounts
from animat.networks.outcome_model import compute_outcomes, predict_outcomes
from animat.protocols import Key, Params, Policy
from animat.specs.agent import AgentSpec
from animat.timestep import Layout, TimeStep


class CuriosityState(NamedTuple):
    """The state at the start of the next step."""

    recurrent: history.RecurrentState
    recent_history: history.History  # which continues across episodes
    observation: Float[Array, "observation"]
    latents: Float[Array, "2 latent"]  # by the current network and by the past one


@dataclass(frozen=True)
class CuriosityPolicy(Policy):
    """Its output is a zero action, the extras of `QPolicy`, and the reward.

    Its parameters are the `InferenceParams` and the `IntrinsicRewardState`. Its preference is the
    number of time steps that replay has not counted yet.
    """

    spec: AgentSpec

    @property
    def layout(self) -> Layout:
        return self.spec.layout

    def init_state(self) -> CuriosityState:
        spec, recurrent = self.spec, history.init_recurrent_state(self.spec)
        recent = recurrent.history[:, : 1 + spec.architecture.learn_every]
        shapes = spec.observations.size, (2, spec.architecture.state_size)
        return CuriosityState._make([recurrent, recent, *(np.zeros(x, np.float32) for x in shapes)])

    def select_action(
        self, params: Params, state: CuriosityState, timestep: TimeStep, preference: Array, key: Key
    ) -> tuple[CuriosityState, Array]:
        spec, (inference, intrinsic), (signal,) = self.spec, params.inference, self.spec.signals
        recurrent, latent = history.update_recurrent_state(
            spec, inference, state.recurrent, timestep
        )
        past_latent = latent
        if intrinsic.past_network:
            past = inference._replace(network=intrinsic.past_network)
            _, past_latent = history.update_recurrent_state(spec, past, state.recurrent, timestep)
        action = spec.compute_action_weights(timestep, inference.observations.action_scale)
        outcome = compute_outcomes(spec, inference, state.observation, timestep)
        fields = (
            state.observation,
            timestep.observation,
            action,
            outcome,
            history.count_repeats(recurrent.history),
        )
        transitions = Transitions._make(field[None] for field in fields)
        prediction = predict_outcomes(spec, inference.network, state.latents[:1], action[None])
        errors = intrinsic_reward.compute_model_errors(
            spec, intrinsic, prediction, transitions, *state.latents[:, None]
        )
        reward = intrinsic_reward.compute_intrinsic_rewards(spec, intrinsic, transitions, errors)[
            0, 0
        ]

        is_pending = np.arange(state.recent_history.shape[1] - 1) < preference[0]
        pending = (history.find_tried_actions(spec, state.recent_history) & is_pending).sum(axis=1)
        counts = ActionCounts(
            params.counts[state.recurrent.history[0, 0]] + pending,
            history.find_tried_actions(spec, state.recurrent.history).sum(axis=1),
            inference.observations.has_random_starts,
        )
        reward = reward.clip(0, 1) * (signal.compute_count_bonus(counts) @ action).clip(0, 1)
        points = jnp.where(timestep.first, -1, recurrent.history[1:, 0])
        recent = history.extend_history(
            state.recent_history, recurrent.history[0, 0], points, False
        )
        # A count-based signal reads no latent state, so none is computed.
        latents = state.latents if signal.count_based else jnp.stack([latent, past_latent])
        output = jnp.hstack(
            [
                jnp.zeros(spec.actions.size + 1),
                reward,
                history.make_replay_extras(spec, recurrent),
                reward,
            ]
        )
        return CuriosityState(recurrent, recent, timestep.observation, latents), output
