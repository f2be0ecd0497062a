"""The front: the evaluated policies that no other dominates."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from animat.agents.notebook import NotebookDisplayMixin
from animat.agents.policy import FrontPoint, Policy, PolicySet
from animat.pareto.hypervolume import Hypervolume, format_hypervolume
from animat.pareto.measurement import FrontRecord
from animat.text import escape_text, format_count, format_returns


class Point:
    """One policy on the front, with its returns on episodes that did not select it."""

    def __init__(self, policy_set: PolicySet, point: FrontPoint) -> None:
        measurement = point.measurement
        self.returns = dict(measurement.returns)
        self.discounted = dict(measurement.discounted)
        self.standard_error = dict(measurement.standard_error)
        self.interval = dict(measurement.interval)
        self.spread = dict(measurement.spread)
        self.percentiles = dict(measurement.percentiles)
        self.cautions = dict(measurement.cautions)
        self.episodes, self.length = measurement.episodes, measurement.length
        self.cut, self.open_loop = measurement.cut, measurement.open_loop
        self._policy_set, self._point = policy_set, point

    def policy(self) -> Policy:
        return Policy(self._policy_set, self._point.policy.config, self._point)

    def __repr__(self) -> str:
        notes = [f"{self.cut} of {self.episodes} episodes cut"] * bool(self.cut)
        notes += ["open-loop"] * self.open_loop
        return f"Point({'; '.join([format_returns(self.returns | self.cautions), *notes])})"


class Front(NotebookDisplayMixin, list[Point]):
    """Points in ascending order of the first reward."""

    def __init__(self, record: FrontRecord, policy_set: PolicySet) -> None:
        super().__init__(Point(policy_set, point) for point in policy_set.front.points)
        self.gamma, self.horizon, self._record = record.gamma, record.horizon, record
        self.deterministic = record.deterministic
        self.cut = sum(point.cut for point in self)

    def hypervolume(self, reference: Sequence[float]) -> float:
        """Return the hypervolume from `reference` of the returns at the discount `gamma`."""
        return self.estimate_hypervolume(reference).value

    def estimate_hypervolume(self, reference: Sequence[float]) -> Hypervolume:
        """Return the hypervolume with the standard error of its computation, 0 if it is exact."""
        return self._record.compute_hypervolume(reference)


def format_front_summary(
    names: Sequence[str],
    returns: Float[np.ndarray, "points 2 objectives"],
    reference: Sequence[float] | None,
    gamma: float,
) -> str:
    """`returns` are at the discount `gamma`, and undiscounted."""
    summary = f"front: {format_count(len(returns), 'point')}"
    if reference is not None:
        return f"{summary}, hypervolume {format_hypervolume(returns[:, 0], reference, gamma)}"
    if len(returns) and len(names) <= 3:
        best = zip(names, returns[:, 1].max(axis=0), strict=True)
        summary += "".join(f", {escape_text(name)} to {value:.4g}" for name, value in best)
    return summary
