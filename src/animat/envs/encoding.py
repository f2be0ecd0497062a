"""Validating what an environment returns, and encoding it as rows. This module imports no JAX."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np

from animat.envs import metadata
from animat.envs.pool import StepResult
from animat.errors import AnimatError
from animat.spaces import Codec
from animat.timestep import FIRST, LAST, TERMINAL, Layout, Row, Rows

REMEDIES = {
    "observation": "Return what observation_space describes, or correct the space.",
    "reward": "Return one number for each name at every step. An environment declares its "
    "components with reward_names or reward_space.",
    "not_finite": "Every number must be finite as a float32. Look for a division by zero or an "
    "overflow.",
    "action_mask": "Give 1 or 0 for each discrete action, and allow at least one in each part of "
    "an action. Continuous actions take no mask.",
    "action": "Give a member of action_space.",
    "overflow": "Lower the learning rates: model_rate and controller_rate for a controller, and "
    "state_rate and readout_rate for an Animat.",
}


class InvalidStepError(AnimatError):
    """One time step is invalid. `index` is its position in a batch."""

    def __init__(self, kind: str, problem: str, index: int = 0) -> None:
        super().__init__(f"{problem}. {REMEDIES[kind]}")
        self.kind, self.problem, self.index = kind, problem, index

    def add_location(self, step: int, env_index: int | None = None) -> AnimatError:
        """Return the error to raise for the number `step`, in the environment `env_index`."""
        location = "" if env_index is None else f" in environment {env_index}"
        return AnimatError(f"At step {step}{location}, {self}")


class TimeStepEncoder:
    def __init__(
        self,
        observations: Codec,
        actions: Codec,
        reward_names: tuple[str, ...],
        mask_size: int | None = None,
    ) -> None:
        """`mask_size` defaults to one flag for each value of each discrete entry of `actions`."""
        self.observations, self.actions, self.reward_names = observations, actions, reward_names
        mask_size = int(actions.category_counts.sum()) if mask_size is None else mask_size
        self.layout = Layout(observations.size, actions.size, len(reward_names), mask_size)
        self.action_columns = slice(observations.size, end := observations.size + actions.size)
        self.reward_columns = slice(end, end + len(reward_names))
        self.mask_columns = slice(FIRST - mask_size, FIRST)
        self._blank = np.zeros((1, self.layout.width), np.float32)
        self._blank[:, self.mask_columns] = 1

    def validate_env(self, env: gymnasium.Env) -> None:
        """Raise an error if the spaces or the reward names of `env` are not this encoder's."""
        pairs = (self.observations, env.observation_space), (self.actions, env.action_space)
        for kind, (codec, space) in zip(("observation", "action"), pairs, strict=True):
            if not codec.matches(Codec.of(space)):
                raise AnimatError(f"The agent was made for another {kind} space than {space}.")
        names = metadata.get_reward_names(env)
        is_unnamed = self.reward_names == tuple(f"reward{i}" for i in range(len(names)))
        if names != self.reward_names and metadata.has_reward_names(env) and not is_unnamed:
            raise AnimatError(
                f"The agent's rewards are {list(self.reward_names)}, "
                f"but this environment's are {list(names)}."
            )

    def encode_resets(self, observations: Sequence[Any], masks: Sequence[Any]) -> Rows:
        """Return the first rows of episodes, with their `observations` and `masks`."""
        rows = self._make_rows(observations, masks)
        rows[:, FIRST] = 1
        self.check_finite(rows)
        return rows

    def encode_steps(
        self, actions: np.ndarray, results: Sequence[StepResult]
    ) -> tuple[Rows, np.ndarray]:
        """Return the rows of the `results` of the encoded `actions`, and the rewards in float64."""
        observations, rewards, terminated, truncated, infos = zip(*results, strict=True)
        masks = [
            None if end else x.get("action_mask") for x, end in zip(infos, terminated, strict=True)
        ]
        rows, exact_rewards = self._make_rows(observations, masks), self.encode_rewards(rewards)
        rows[:, self.action_columns], rows[:, self.reward_columns] = actions, exact_rewards
        rows[:, TERMINAL] = terminal = [*map(bool, terminated)]
        rows[:, LAST] = [end or bool(cut) for end, cut in zip(terminal, truncated, strict=True)]
        self.check_finite(rows)
        return rows, exact_rewards

    def encode_observation(self, observation: Any, index: int = 0) -> Row:
        """Return the flattened `observation`, which is at `index` in its batch."""
        try:
            return self.observations.encode(observation)
        except AnimatError as error:
            raise InvalidStepError(
                "observation", f"the observation is wrong: {error}", index
            ) from None

    def encode_action(self, action: Any) -> np.ndarray:
        """Return the flattened `action`, which the user chose."""
        codec = self.actions
        with suppress(AnimatError):
            vector = codec.encode(action)
            offsets = (vector - codec.low)[is_discrete := codec.category_counts > 0]
            if (
                (offsets % 1 == 0) & (offsets >= 0) & (offsets < codec.category_counts[is_discrete])
            ).all():
                return vector
        raise InvalidStepError("action", f"{action!r:.200} is not in the action space")

    def encode_mask(self, mask: Any, index: int = 0) -> np.ndarray:
        """Return the flags of `mask`, which is at `index` in its batch."""
        with suppress(LookupError, TypeError, ValueError):
            if len(flags := self.actions.encode_mask(mask)) == self.layout.choices:
                return flags
        problem = f"the mask is {mask!r:.200}, for {self.layout.choices} discrete values"
        raise InvalidStepError("action_mask", problem, index)

    def decode_actions(self, actions: np.ndarray) -> Sequence[Any]:
        """Return the member of the action space for each row of `actions`."""
        codec = self.actions
        if codec.choices:
            return actions[:, 0].astype(int).tolist()
        if (part := codec.parts[0]).path or not part.shape:
            return [*map(codec.decode, actions)]
        return [*actions.clip(codec.low, codec.high).astype(part.dtype).reshape(-1, *part.shape)]

    def check_finite(self, rows: Rows) -> None:
        """Raise an error for the first entry of `rows` that is NaN or infinite."""
        if np.count_nonzero(is_finite := np.isfinite(rows)) == rows.size:  # faster than `all`
            return
        index, column = np.argwhere(~is_finite)[0].tolist()
        names = [
            f"observation entry {column}{self.format_observation_path(column)}",
            *["the action"] * self.layout.action,
            *(f"reward {name!r}" for name in self.reward_names),
        ]
        name = names[max(column + 1 - self.layout.observation, 0)]
        raise InvalidStepError("not_finite", f"{name} is {rows[index, column]}", index)

    def check_actions(self, actions: np.ndarray) -> None:
        """Raise an error if a row of `actions`, which a policy selected, is not finite."""
        if np.count_nonzero(is_finite := np.isfinite(actions)) != actions.size:
            index = int(is_finite.all(axis=1).argmin())
            raise InvalidStepError("overflow", "the agent's weights overflowed", index)

    def format_observation_path(self, entry: int) -> str:
        """Return the position of the flattened `entry` in a nested space, or an empty string."""
        ends = np.cumsum([len(part.low) for part in self.observations.parts])
        path = self.observations.parts[
            min(int(np.searchsorted(ends, entry, "right")), len(ends) - 1)
        ].path
        return f" (in {list(path)})" if path else ""

    def _make_rows(self, observations: Sequence[Any], masks: Sequence[Any]) -> Rows:
        rows = self._blank.repeat(len(observations), axis=0)
        rows[:, : self.layout.observation] = self._encode_observations(observations)
        for index, mask in enumerate(masks):
            if mask is not None:
                rows[index, self.mask_columns] = self.encode_mask(mask, index)
        return rows

    def _encode_observations(self, observations: Sequence[Any]) -> Any:
        if not (part := self.observations.parts[0]).path and part.encoded_shape == part.shape:
            with suppress(TypeError, ValueError):
                return np.array(observations, np.float32).reshape(len(observations), len(part.low))
        return [self.encode_observation(x, index) for index, x in enumerate(observations)]

    def encode_rewards(self, rewards: Sequence[Any]) -> np.ndarray:
        """Return one float64 row for each of `rewards`."""
        shape = len(rewards), self.layout.rewards
        with suppress(TypeError, ValueError):
            return np.array(rewards, float).reshape(shape)
        encoded = np.zeros(shape)
        for index, reward in enumerate(rewards):
            try:
                encoded[index] = np.reshape(reward, shape[1])
            except TypeError, ValueError:
                problem = f"the reward is {reward!r:.200}, but its names are {[*self.reward_names]}"
                raise InvalidStepError("reward", problem, index) from None
        return encoded
