"""`algorithm="q"`: store a trajectory, and then update on replayed sequences."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int

from animat.algorithms.q_learning.actors import make_actor_configs
from animat.algorithms.q_learning.array_keys import ARRAY_KEYS
from animat.algorithms.q_learning.batch import make_training_batch
from animat.algorithms.q_learning.critic import CriticOutputs, get_value_head_size
from animat.algorithms.q_learning.policy import QPolicy, QPolicyState
from animat.algorithms.q_learning.update import OnlineState, SecondMoments, update_parameters
from animat.arbiters import Arbiter
from animat.data import replay
from animat.data.observation_statistics import (
    STATE_HASH_BITS,
    init_observation_statistics,
    update_observation_statistics,
)
from animat.data.return_statistics import (
    RunningSums,
    init_return_statistics,
    update_return_statistics,
)
from animat.exploration.history import update_recurrent_state
from animat.exploration.intrinsic_reward import MISMATCH, init_intrinsic_state
from animat.exploration.noise_detection import NoiseStatistics, detect_noise, init_noise_statistics
from animat.hashing import sample_uniform
from animat.networks import outcome_model
from animat.networks.linear_head import apply_head, invert_moment
from animat.networks.world_model import InferenceParams, Network, init_encoder
from animat.policies.config import PolicyConfig
from animat.protocols import Algorithm, Key, LearnerState, Params, Trajectory
from animat.serialization.array_keys import StateKeys
from animat.specs.agent import AgentSpec
from animat.timestep import Rows

INVERSION_INTERVAL = 8  # iterations between inversions of the second moments
METRIC_WINDOW = 200  # steps
METRIC_EXTRAS = 2  # the policy's extras that precede replay's


class TrainingState(NamedTuple):
    online: OnlineState
    inverse_moments: SecondMoments
    replay: replay.ReplayBuffer
    noise: NoiseStatistics
    running_sums: RunningSums
    curiosity_metrics: Float[Array, "2"]  # moving averages of its value and its expected reward
    iteration: Int[Array, ""]


@dataclass(frozen=True)
class QLearning(Algorithm):
    """The policy's parameters are a Polyak average of the online ones, and give the targets."""

    agent_spec: AgentSpec
    decay_updates: bool = (
        False  # whether iteration i has `updates` / (i + 1) updates, or at least 1
    )

    @property
    def spec(self) -> AgentSpec:
        return self.agent_spec

    @property
    def trajectory_length(self) -> int:
        return self.spec.architecture.learn_every

    @property
    def extras_size(self) -> int:
        return METRIC_EXTRAS + 1 + self.spec.memory_size

    @property
    def array_keys(self) -> StateKeys:
        return ARRAY_KEYS

    def estimate_bytes(self) -> int:
        spec = self.spec
        outputs = spec.grid.size * get_value_head_size(spec)
        outputs += outcome_model.get_outcome_head_size(spec) // 2
        weights = spec.architecture.state_size * (spec.features.size + outputs)
        stored = spec.replay_capacity * (spec.layout.width + spec.memory_size)
        return 4 * (stored + 6 * weights + 2**STATE_HASH_BITS * spec.grid.size)

    def init_state(self, hyperparameters: np.ndarray, rng: np.random.Generator) -> LearnerState:
        spec, encoder = self.spec, init_encoder(self.spec, rng)
        next_size, size = encoder.transition.latent.weight.shape
        network = Network._make(
            [
                encoder,
                np.zeros((spec.grid.size, size, get_value_head_size(spec)), np.float32),
                np.zeros((1, next_size, outcome_model.get_outcome_head_size(spec)), np.float32),
            ]
        )
        moments = SecondMoments._make(np.eye(n, dtype=np.float32) for n in (size, next_size))
        optimizer_state = optax.ScaleByRmsState(jax.tree.map(np.zeros_like, encoder))
        online = OnlineState(
            network, optimizer_state, moments, init_intrinsic_state(spec, network, rng)
        )
        returns, sums = init_return_statistics(spec)
        storage = replay.init_replay(spec), init_noise_statistics(spec), sums
        counters = np.zeros(METRIC_EXTRAS, np.float32), np.zeros((), np.int32)
        return LearnerState(
            InferenceParams._make(
                [network, init_observation_statistics(spec), returns, hyperparameters]
            ),
            TrainingState._make([online, moments, *storage, *counters]),
        )

    def update_state(self, state: LearnerState, trajectory: Trajectory, key: Key) -> LearnerState:
        spec, max_updates = self.spec, self.spec.architecture.updates
        params, training = self._store_trajectory(state.params, state.training, trajectory)
        inverse_moments = jax.lax.cond(
            training.iteration % INVERSION_INTERVAL == 0,
            lambda: jax.tree.map(invert_moment, training.online.moments),
            lambda: training.inverse_moments,
        )
        buffer, samples = training.replay, sample_uniform(key[0], 2 * key[1] + np.uint32([0, 1]))
        starts = replay.sample_starts(buffer, samples, spec.architecture.sequences * max_updates)
        # The starts are sorted by age, so each batch takes them with a stride.
        indices = replay.find_sequences(spec, buffer, starts.reshape(-1, max_updates))
        count: Any = max_updates
        if self.decay_updates:
            count = jnp.maximum(max_updates // (1 + training.iteration), 1)

        def update_once(
            index: Array, carry: tuple[Network, OnlineState]
        ) -> tuple[Any, OnlineState]:
            average, online = carry
            batch_index = (training.iteration * count + index) % max_updates
            sequences = replay.gather_sequences(spec, buffer, indices[..., batch_index])
            batch = make_training_batch(
                spec, params._replace(network=average), buffer.counts, sequences
            )
            online = update_parameters(spec, params, online, inverse_moments, batch)
            rate = params.hyperparameters.average_rate
            return optax.incremental_update(online.network, average, rate), online

        average, online = jax.lax.fori_loop(
            0, count, update_once, (params.network, training.online)
        )
        training = training._replace(
            online=online, inverse_moments=inverse_moments, iteration=training.iteration + 1
        )
        return LearnerState(params._replace(network=average), training)

    def get_policy(self, arbiter: Arbiter | None = None) -> QPolicy:
        return QPolicy(self.spec, arbiter)

    def get_params(self, state: LearnerState) -> Params:
        return Params(state.params, state.training.replay.counts)

    def get_metrics(self, state: LearnerState) -> dict[str, float]:
        error_scales = np.asarray(state.training.online.intrinsic.error_scales)
        metrics = {"model_error": float(error_scales[MISMATCH])}
        if self.spec.curiosities:
            value, reward = np.asarray(state.training.curiosity_metrics).tolist()
            metrics |= {"curiosity": value, "boredom": 1 - reward}
        return metrics

    def get_episode_rows(self, state: LearnerState, pending: Trajectory) -> Rows:
        return replay.get_episode_rows(state.training.replay, pending.env_indices, pending.rows)

    def make_candidate_configs(self, params: InferenceParams) -> list[PolicyConfig]:
        return make_actor_configs(self.spec, jax.device_get(params))

    def resize_storage(self, state: LearnerState, trim: bool) -> LearnerState:
        buffer = state.training.replay
        buffer = replay.resize_replay(
            buffer, int(buffer.size) if trim else self.spec.replay_capacity
        )
        return state._replace(training=state.training._replace(replay=buffer))

    def predict_step(
        self, params: Params, state: QPolicyState, row: Array, action: Array
    ) -> outcome_model.StepPrediction:
        spec, inference, timestep = self.spec, params.inference, self.spec.layout.unpack(row)
        _, latent = update_recurrent_state(spec, inference, state.recurrent, timestep)
        scale = inference.observations.action_scale
        weights = spec.compute_action_weights(timestep._replace(action=action), scale)
        distribution = outcome_model.predict_outcomes(spec, inference.network, latent, weights)
        outputs = CriticOutputs.from_vector(spec, apply_head(inference.network.value_head, latent))
        error = weights @ outputs.expected_error[:, 0]
        return outcome_model.denormalize_prediction(
            spec, inference, distribution, timestep.observation, error
        )

    def _store_trajectory(
        self, params: InferenceParams, training: TrainingState, trajectory: Trajectory
    ) -> tuple[InferenceParams, TrainingState]:
        """Add `trajectory` to the replay buffer and to every running statistic."""
        spec, (env_indices, rows, extras) = self.spec, trajectory
        timesteps = spec.layout.unpack(rows)
        buffer, indices = replay.append_rows(
            training.replay, env_indices, rows, extras[:, METRIC_EXTRAS:]
        )
        previous = spec.layout.unpack(buffer.rows[buffer.find_previous(indices)]).observation
        observations = update_observation_statistics(
            spec, params.observations, previous, timesteps, training.iteration
        )
        returns, sums = update_return_statistics(
            spec,
            params.hyperparameters,
            params.returns,
            training.running_sums,
            env_indices,
            timesteps,
        )
        params = params._replace(observations=observations, returns=returns)
        noise, is_noise = detect_noise(spec, params, training.noise, buffer, indices)
        observations = observations._replace(is_noise=is_noise)
        rate = jnp.maximum(1 / (1 + training.iteration), min(len(rows) / METRIC_WINDOW, 1))
        metrics = extras[:, :METRIC_EXTRAS].mean(axis=0)
        return params._replace(observations=observations), training._replace(
            replay=replay.update_counts(spec, observations, buffer, indices),
            noise=noise,
            running_sums=sums,
            curiosity_metrics=optax.incremental_update(metrics, training.curiosity_metrics, rate),
        )
