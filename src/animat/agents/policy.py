"""Frozen policies, and the set of them that an agent offers."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from animat.agents.motive_actor import MotiveActor
from animat.agents.preference import (
    DEFAULT_CONFIDENCE,
    Preference,
    Tiers,
    make_config,
    select_point,
)
from animat.arbiters import Arbiter
from animat.pareto.evaluated import EvaluatedPolicy
from animat.pareto.measurement import Measurement
from animat.policies.config import PolicyConfig
from animat.policies.snapshot import PolicySnapshot
from animat.protocols import Algorithm, BoundPolicy, Params
from animat.settings import Settings

FrontPoint = EvaluatedPolicy[PolicySnapshot]


class EvaluatedFront(NamedTuple):
    """The front, with the statistics of its time, so that later learning changes no policy."""

    points: tuple[FrontPoint, ...]
    scale: Float[np.ndarray, "axes"]  # the range of returns, which is the unit of an urgency
    counts: Any


class PolicySet(NamedTuple):
    """An agent at one moment: its latest parameters and its evaluated front."""

    algorithm: Algorithm
    settings: Settings
    params: Params
    front: EvaluatedFront
    horizon: int

    @property
    def selectable_points(self) -> list[FrontPoint]:
        return [point for point in self.front.points if not point.measurement.open_loop]

    def make_config(self, preference: Preference) -> PolicyConfig:
        """Return the config that follows `preference` by the critic's estimates."""
        spec, returns = self.algorithm.spec, jax.device_get(self.params.inference.returns)
        config = make_config(spec, self.settings, preference, returns, self.selectable_points)
        if preference.at_least or config.arbiter == "chebyshev" or spec.cautions:
            # These read the return so far, which an endless episode restarts at each horizon.
            config = config._replace(horizon=self.horizon)
        return config

    def select_policy(self, preference: Preference) -> tuple[PolicyConfig, FrontPoint | None]:
        """Return `preference`'s config for an open episode, and any point for a whole one."""
        config, points = self.make_config(preference), self.selectable_points
        point = select_point(
            self.algorithm.spec, self.settings, preference, config, points, self.front.scale
        )
        if point:
            own = point.policy.config
            config = config._replace(
                action_sequence=own.action_sequence, repeat_penalty=own.repeat_penalty
            )
        return config, point

    def bind_policy(self, config: PolicyConfig, point: FrontPoint | None = None) -> BoundPolicy:
        """Return the policy of `point`, or without one `config` with the latest parameters."""
        if point is None:
            return PolicySnapshot(config, self.params.inference).bind_policy(
                self.algorithm, self.params.counts
            )
        snapshot = point.policy._replace(config=point.policy.config._replace(horizon=self.horizon))
        return snapshot.bind_policy(self.algorithm, self.front.counts)


class Policy(MotiveActor):
    """Acts greedily and learns nothing. Get one from `agent.policy` or `point.policy`.

    `measurement` holds its evaluated returns, or is None if it follows the critic's estimates.
    """

    measurement: Measurement | None

    def __init__(
        self, policy_set: PolicySet, config: PolicyConfig, point: FrontPoint | None = None
    ) -> None:
        super().__init__(policy_set.algorithm)
        self._policy_set = policy_set
        self._current = self._set_policy(config, point)

    def prefer(
        self,
        weights: Mapping[str, float] | None = None,
        *,
        maximize: str | None = None,
        at_least: Mapping[str, float] | None = None,
        arbiter: str | Arbiter | None = None,
        tiers: Tiers | None = None,
        confidence: float = DEFAULT_CONFIDENCE,
    ) -> None:
        """Change the preference from the next `act` on.

        `weights`, `maximize`, `at_least`, `arbiter`, `tiers` and `confidence` are those of
        `Animat.policy`. In an open episode, limits include the return so far.
        """
        preference = Preference(weights, maximize, at_least, arbiter, tiers, confidence)
        config, point = self._policy_set.select_policy(preference)
        self._set_policy(config, point)
        self._current = self._policy_set.bind_policy(config)

    def get_bound_policy(self, at_episode_start: bool = True) -> BoundPolicy:
        return self._initial if at_episode_start else self._current

    def _set_policy(self, config: PolicyConfig, point: FrontPoint | None) -> BoundPolicy:
        self.config = point.policy.config if point else config
        self.measurement = point.measurement if point else None
        self._initial = self._policy_set.bind_policy(config, point)
        return self._initial

    def _start_episode(self) -> None:
        super()._start_episode()
        self._current = self._initial
