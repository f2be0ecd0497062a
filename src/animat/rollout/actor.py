"""`act` and `observe`: the interface of every agent and policy in the user's own loop."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from jaxtyping import Float

from animat.envs.encoding import InvalidStepError, TimeStepEncoder
from animat.errors import AnimatError
from animat.protocols import BoundPolicy, Params, Policy
from animat.rollout.compiled_actor import CompiledActor
from animat.serialization.checkpoint import Phase
from animat.timestep import FIRST, LAST, Row, Rows

MAX_TIMELINE_LENGTH = 2000
ONLY_ENV = (0,)


class Actor(ABC):
    """The policy sees a time step at the next `act`, so that a preference set before it applies."""

    def __init__(
        self,
        encoder: TimeStepEncoder,
        policy: Policy,
        get_latest_params: Callable[[], Params] | None = None,
    ) -> None:
        self.encoder, self.layout, self.reward_names = encoder, encoder.layout, encoder.reward_names
        self.observations, self.actions = encoder.observations, encoder.actions
        self.steps = self.episode_steps = 0
        self.longest_episode = 0  # of those that the environment ended
        self.phase: Phase = "between episodes"
        self.row: Row = np.zeros(self.layout.width, np.float32)  # the latest time step
        self.action = np.zeros(self.layout.action, np.float32)  # selected at it
        self.reward = np.zeros(self.layout.rewards)  # its reward, in float64
        self.outputs: deque[np.ndarray] = deque(maxlen=MAX_TIMELINE_LENGTH)  # of the latest episode
        self.compiled_actor = CompiledActor(policy, 1, get_latest_params)
        self.previous_state = self.compiled_actor.get_packed_state(0)  # before the latest time step

    def act(self, observation: Any, *, mask: Any = None) -> Any:
        """Return the action for `observation`. `mask` is 1 for each allowed discrete action."""
        if self.phase == "acted":
            raise AnimatError("act was called twice. Call observe with the step's outcome first.")
        encoder = self.encoder
        try:
            if self.phase == "between episodes":
                self.row = encoder.encode_resets([observation], [mask])[0]
            elif np.count_nonzero(
                encoder.encode_observation(observation) != self.row[: self.layout.observation]
            ):
                raise AnimatError(
                    f"At step {self.steps + 1}, act got another observation than observe did. Pass "
                    "the same one to both, or call reset() to abandon the episode."
                )
            elif mask is not None:
                self.row[encoder.mask_columns] = encoder.encode_mask(mask)
        except InvalidStepError as error:
            raise error.add_location(self.steps + 1) from None
        self._select_action()
        self.phase = "acted"
        return self.actions.decode(self.action)

    def observe(
        self,
        observation: Any,
        reward: Any,
        terminated: bool,
        truncated: bool,
        *,
        mask: Any = None,
        action: Any = None,
    ) -> None:
        """Report a step's `observation`, `reward`, `terminated` and `truncated`.

        `mask` belongs to that observation. `action` is the one taken, if it was not `act`'s.
        """
        if self.phase != "acted":
            raise AnimatError("observe was called with no action to report on. Call act first.")
        result = observation, reward, terminated, truncated, {"action_mask": mask}
        try:
            taken = self.action if action is None else self.encoder.encode_action(action)
            (self.row,), (self.reward,) = self.encoder.encode_steps(taken, [result])
        except InvalidStepError as error:
            raise error.add_location(self.steps + 1) from None
        self.steps, self.episode_steps, self.phase = (
            self.steps + 1,
            self.episode_steps + 1,
            "observed",
        )
        if terminated or truncated:
            self.longest_episode = max(self.longest_episode, self.episode_steps)
            self.reset()
        self._update_learner()

    def reset(self) -> None:
        """Abandon the episode, as if a time limit had truncated it."""
        if self.phase == "observed":
            self.row[LAST] = 1
            self._select_action()
        self.phase, self.episode_steps = "between episodes", 0

    def validate_env(self, env: gymnasium.Env) -> None:
        """Raise an error if `env` has other spaces or reward names."""
        self.encoder.validate_env(env)

    @abstractmethod
    def get_bound_policy(self, at_episode_start: bool = True) -> BoundPolicy:
        """Return the policy for a new episode if `at_episode_start`, and else for the open one."""

    def _start_episode(self) -> None:
        self.outputs.clear()

    def _add_steps(self, rows: Rows, outputs: Float[np.ndarray, "1 output"]) -> None:  # noqa: B027
        """Receive the latest row and the policy's output at it."""

    def _update_learner(self) -> None:  # noqa: B027
        """Learn from the rows received."""

    def _select_action(self) -> None:
        actor, rows = self.compiled_actor, self.row[None]
        if is_first := bool(self.row[FIRST]):
            self._start_episode()
        actor.bind_policy(0, self.get_bound_policy(is_first))
        self.previous_state = actor.get_packed_state(0)
        outputs = actor.select_actions(ONLY_ENV, rows)
        try:
            self.encoder.check_actions(actions := outputs[:, : self.layout.action])
        except InvalidStepError as error:
            actor.set_packed_state(0, self.previous_state)
            raise error.add_location(self.steps + 1) from None
        self.action = actions[0]
        if not self.row[LAST]:
            self.outputs.append(outputs[0])
        self._add_steps(rows, outputs)
