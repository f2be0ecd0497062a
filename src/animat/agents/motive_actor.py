"""What an `Animat` and its frozen policies share: introspection and prediction."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from animat.agents.prediction import Prediction, make_prediction
from animat.compiling import compile_function
from animat.envs.encoding import InvalidStepError, TimeStepEncoder
from animat.errors import AnimatError
from animat.policies.action_sequence import ActionSequencePolicy
from animat.policies.diagnostics import Introspection, make_introspection
from animat.protocols import Algorithm, Params
from animat.rollout.actor import Actor
from animat.rollout.programs import get_state_packer


class MotiveActor(Actor):
    def __init__(
        self, algorithm: Algorithm, get_latest_params: Callable[[], Params] | None = None
    ) -> None:
        self.algorithm, self.spec, self._get_latest_params = (
            algorithm,
            algorithm.spec,
            get_latest_params,
        )
        self.base_policy = ActionSequencePolicy(self.spec, algorithm.get_policy())
        encoder = TimeStepEncoder(self.spec.observations, self.spec.actions, self.spec.reward_names)
        super().__init__(encoder, self.base_policy, get_latest_params)

    @property
    def introspection(self) -> Introspection:
        """Each motive's part in the latest `act`."""
        if not self.outputs:
            raise AnimatError("There is no decision to inspect yet. Call act first.")
        return make_introspection(self.spec, self.outputs[-1])

    @property
    def timeline(self) -> list[Introspection]:
        """The decisions of the latest episode, up to its last 2,000."""
        return [make_introspection(self.spec, output) for output in self.outputs]

    def predict(self, observation: Any, action: Any) -> Prediction:
        """Return the world model's prediction for `action` at `observation`. No state changes.

        The memory is used if `observation` is the episode's current one. Any other is treated as
        the first of an episode.
        """
        try:
            (row,), encoded = (
                self.encoder.encode_resets([observation], [None]),
                self.encoder.encode_action(action),
            )
        except InvalidStepError as error:
            raise error.add_location(self.steps + 1) from None
        size = self.layout.observation
        if self.phase != "between episodes" and np.array_equal(row[:size], self.row[:size]):
            row = self.row
        packed = (
            self.previous_state
            if self.phase == "acted"
            else self.compiled_actor.get_packed_state(0)
        )
        state = get_state_packer(self.base_policy).unpack_tree(*packed).policy_state.fallback
        params = (
            self._get_latest_params()
            if self._get_latest_params
            else self.get_bound_policy(False).params
        )
        predict_step = compile_function(type(self.algorithm).predict_step, self.algorithm)
        return make_prediction(
            self.spec, row[:size], jax.device_get(predict_step(params, state, row, encoded))
        )
