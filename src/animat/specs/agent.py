"""An agent's spaces, motives and array shapes, and its traced hyperparameters."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from animat.motives.kinds import Caution, Curiosity, Motive, Reward
from animat.motives.signals import Signal, get_signal
from animat.motives.urgencies import Urgency
from animat.settings import DEFAULT_GAMMA, Settings
from animat.spaces import Codec
from animat.specs.action_grid import ActionGrid, ActionScale, EnumeratedActions, make_action_grid
from animat.specs.features import FeatureLayout
from animat.timestep import Layout, TimeStep

# Without `replay_size`, the replay buffer has the rows that fit in these bytes, within this range.
DEFAULT_REPLAY_BYTES, DEFAULT_REPLAY_ROWS = 2**28, (4096, 131_072)
# Without `sequence_length`, agents with one objective and at most this many features get 8 steps.
MAX_FEATURES_FOR_LONG_SEQUENCES = 64


class Architecture(NamedTuple):
    """The settings that determine a shape or a branch. Changing one compiles new programs."""

    memory: bool | str
    memory_size: int
    memory_span: int
    convolve: bool
    foresight: int
    blends: int
    state_size: int
    sequences: int
    sequence_length: int | None
    learn_every: int
    updates: int
    replay_size: int | None
    has_hasty_gamma: bool

    @classmethod
    def from_settings(cls, settings: Settings) -> Architecture:
        values: list[Any] = [getattr(settings, name) for name in cls._fields[:-1]]
        return cls._make([*values, settings.hasty_gamma is not None])


class Hyperparameters(NamedTuple):
    """The settings that are traced values. They are passed to compiled code as one vector."""

    gamma: Any
    hasty_gamma: Any  # the auxiliary discount, or 0 if it is off or not below `gamma`
    curiosity_gamma: Any
    model_loss: Any
    state_rate: Any
    readout_rate: Any
    average_rate: Any
    trace: Any
    tier_slack: Any
    persistence: Any

    @classmethod
    def from_settings(cls, settings: Settings) -> Hyperparameters:
        gamma, auxiliary = settings.gamma or DEFAULT_GAMMA, settings.hasty_gamma or 0.0
        others = (getattr(settings, name) for name in cls._fields[2:])
        return cls(gamma, auxiliary * (auxiliary < gamma), *others)

    def is_value_terminal(self, timesteps: TimeStep) -> Any:
        """Whether values end at `timesteps`. Only discounted ones continue past a time limit."""
        return timesteps.terminal | (timesteps.last & (self.gamma == 1))


@dataclass(frozen=True)
class AgentSpec:
    observations: Codec
    actions: Codec
    reward_names: tuple[str, ...]  # all the environment's components
    motives: tuple[Motive, ...]  # rewards, then curiosities, then cautions
    architecture: Architecture

    @cached_property
    def layout(self) -> Layout:
        mask_size = int(self.actions.category_counts.sum())
        return Layout(self.observations.size, self.actions.size, len(self.reward_names), mask_size)

    @cached_property
    def features(self) -> FeatureLayout:
        return FeatureLayout(self.observations, self.architecture.convolve)

    @cached_property
    def grid(self) -> ActionGrid:
        return make_action_grid(self.actions)

    @cached_property
    def is_enumerated(self) -> bool:
        """Whether each action is a grid point of its own."""
        return isinstance(self.grid, EnumeratedActions)

    @cached_property
    def motive_names(self) -> tuple[str, ...]:
        return tuple(motive.name for motive in self.motives)

    @cached_property
    def objectives(self) -> tuple[str, ...]:
        """The names of the Reward motives."""
        return tuple(motive.name for motive in self.motives if isinstance(motive, Reward))

    @cached_property
    def reward_indices(self) -> np.ndarray:
        """The index of each objective in the environment's reward."""
        return np.array([self.reward_names.index(name) for name in self.objectives], int)

    @cached_property
    def curiosities(self) -> tuple[Curiosity, ...]:
        return tuple(motive for motive in self.motives if isinstance(motive, Curiosity))

    @cached_property
    def signals(self) -> tuple[Signal, ...]:
        return tuple(get_signal(motive.signal) for motive in self.curiosities)

    @cached_property
    def repeat_penalty_indices(self) -> tuple[int, ...]:
        """The motives whose signal penalizes an action that the episode has already tried."""
        signals = enumerate(self.signals, len(self.objectives))
        return tuple(index for index, signal in signals if signal.penalizes_repeats)

    @cached_property
    def value_count(self) -> int:
        """The number of motives that have a value function: all but the cautions."""
        return len(self.objectives) + len(self.curiosities)

    @cached_property
    def cautions(self) -> tuple[Caution, ...]:
        return tuple(motive for motive in self.motives if isinstance(motive, Caution))

    @cached_property
    def caution_objectives(self) -> np.ndarray:
        """The index of each caution's objective."""
        return np.array([self.objectives.index(motive.of) for motive in self.cautions], int)

    @cached_property
    def risk_tolerances(self) -> np.ndarray:
        """Each caution's percentile, as a probability."""
        return np.array([motive.percentile / 100 for motive in self.cautions])

    @cached_property
    def axis_motives(self) -> np.ndarray:
        """The index of the motive of each axis of the front: the rewards, then the cautions."""
        return np.r_[: len(self.objectives), self.value_count : len(self.motives)]

    @cached_property
    def dynamic_urgencies(self) -> dict[int, Urgency]:
        """The urgencies that change within an episode, by the index of their motive."""
        return {i: m.urgency for i, m in enumerate(self.motives) if isinstance(m.urgency, Urgency)}

    @cached_property
    def has_auxiliary_values(self) -> bool:
        """Dynamic urgencies are served by the critic and not by the front, so they need none."""
        is_useful = bool(self.objectives) and not self.dynamic_urgencies
        return is_useful and self.architecture.has_hasty_gamma

    @cached_property
    def memory_size(self) -> int:
        return self.architecture.memory_size if self.architecture.memory else 0

    @cached_property
    def sequence_length(self) -> int:
        is_small = self.features.size <= MAX_FEATURES_FOR_LONG_SEQUENCES
        default = 8 if is_small and len(self.objectives) <= 1 else 4
        return self.architecture.sequence_length or default

    @cached_property
    def replay_capacity(self) -> int:
        row_count = DEFAULT_REPLAY_BYTES // (4 * (self.layout.width + self.memory_size))
        return self.architecture.replay_size or int(np.clip(row_count, *DEFAULT_REPLAY_ROWS))

    def uses_signal(self, name: str) -> bool:
        """Whether a curiosity reads the signal `name`. The user's own may read any."""
        return any(m.signal == name or callable(m.signal) for m in self.curiosities)

    def compute_action_weights(self, timesteps: TimeStep, scale: ActionScale) -> Any:
        """Return the grid points' weights in the action that led to each of `timesteps`."""
        return self.grid.compute_weights(self.grid.to_positions(timesteps.action, scale))

    def find_action_points(self, timesteps: TimeStep, scale: ActionScale) -> Any:
        """Return each dimension's grid point nearest to the action that led to `timesteps`."""
        return self.grid.find_nearest(self.grid.to_positions(timesteps.action, scale))
