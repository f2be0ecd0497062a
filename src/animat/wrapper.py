"""Curiosity for other people's agents, as Schmidhuber (1991) proposes."""

import dataclasses
from typing import Any

import gymnasium
import numpy as np

from animat.algorithms.factory import make_algorithm
from animat.algorithms.learner import Learner
from animat.envs import metadata
from animat.envs.encoding import InvalidStepError, TimeStepEncoder
from animat.errors import AnimatError, validate_integer, validate_number
from animat.exploration.curiosity_policy import CuriosityPolicy
from animat.motives.kinds import Curiosity
from animat.motives.signals import get_signal
from animat.protocols import BoundPolicy, Params
from animat.rollout.compiled_actor import CompiledActor
from animat.spaces import Codec
from animat.timestep import Rows

# Only the world model is used, and it needs fewer updates than a critic.
MODEL_BASED_DEFAULTS = {"updates": 1}
# A count-based signal needs the model only to detect noise, which it learns in its first updates.
COUNT_BASED_DEFAULTS = {"updates": 8, "learn_every": 128, "state_size": 64}
ENV_INDICES = np.zeros(1, int)


class CuriosityWrapper(gymnasium.Wrapper):
    """Adds `strength` times a curiosity signal, which lies between 0 and 1, to the reward.

    `info["curiosity"]` is what was added, and `info["extrinsic_reward"]` the environment's own.
    """

    def __init__(
        self,
        env: gymnasium.Env,
        signal: str = "novelty",
        strength: float = 0.1,
        *,
        seed: int = 0,
        **settings: Any,
    ) -> None:
        """Learn the `signal` of `env` with a world model from `seed` and `settings`."""
        super().__init__(env)
        if len(names := metadata.get_reward_names(env)) > 1:
            raise AnimatError(
                f"Curiosity is added to a single reward, but this one has {list(names)}. Sum them "
                "first, for example with mo_gymnasium.wrappers.LinearReward."
            )
        self.strength = validate_number("strength", strength)
        motives = [Curiosity(signal)]
        decay = get_signal(signal).count_based and not settings.keys() & {"learn_every", "updates"}
        settings = (COUNT_BASED_DEFAULTS if decay else MODEL_BASED_DEFAULTS) | settings
        codecs = Codec.of(env.observation_space), Codec.of_actions(env.action_space)
        algorithm: Any
        algorithm, parsed = make_algorithm(*codecs, motives, None, settings)
        algorithm = dataclasses.replace(algorithm, decay_updates=decay)
        self.learner = Learner(algorithm, parsed, validate_integer("seed", seed, 0))
        self._encoder = TimeStepEncoder(*codecs, algorithm.spec.reward_names)
        self._policy = CuriosityPolicy(algorithm.spec)
        self._params: Params | None = None
        self._actor = CompiledActor(self._policy, 1, self._get_params)
        self._actor.bind_policy(
            0, BoundPolicy(self._policy, Params(None, None), np.zeros(1, np.float32))
        )
        self._step_count, self._in_episode = 0, False

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        observation, info = self.env.reset(seed=seed, options=options)
        try:
            self._compute_bonus(self._encoder.encode_resets([observation], [None]))
        except InvalidStepError as error:
            raise error.add_location(self._step_count + 1) from None
        self._in_episode = True
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        if not self._in_episode:
            raise AnimatError("No episode is under way. Call reset before step.")
        try:
            encoded = self._encoder.encode_action(action)  # first, as `step` may change it in place
            observation, reward, terminated, truncated, info = self.env.step(action)
            result: Any = observation, reward, terminated, truncated, {}
            rows, rewards = self._encoder.encode_steps(encoded, [result])
        except InvalidStepError as error:
            raise error.add_location(self._step_count + 1) from None
        self._step_count, self._in_episode = self._step_count + 1, not (terminated or truncated)
        bonus, extrinsic = self._compute_bonus(rows), rewards.item()
        info = info | {"curiosity": bonus, "extrinsic_reward": extrinsic}
        return observation, extrinsic + bonus, terminated, truncated, info

    def _compute_bonus(self, rows: Rows) -> float:
        self._actor.set_preference(0, np.array([len(self.learner.pending)], np.float32))
        outputs = self._actor.select_actions([0], rows)
        self.learner.add_steps(ENV_INDICES, rows, outputs)
        self.learner.run_updates()
        return self.strength * outputs.item(-1)

    def _get_params(self) -> Params:
        state = self.learner.state
        if self._params is None or self._params.inference[0] is not state.params:
            inference = state.params, state.training.online.intrinsic
            self._params = Params(inference, self.learner.params.counts)
        return self._params
