"""The world model's predictions, in the environment's own units."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from animat.pareto.measurement import NamedValues
from animat.specs.agent import AgentSpec


class Prediction(NamedTuple):
    """The predicted outcome of one step. Observations have the structure of the space."""

    observation: Any  # the mean of a continuous entry, and the mode of a categorical one
    observation_std: Any
    # For each categorical entry, by its index in the flattened observation, from its lowest value.
    probabilities: dict[int, Float[np.ndarray, "values"]]
    rewards: NamedValues
    rewards_std: NamedValues
    mismatch: float  # the error that the model expects of itself, relative to a typical change


def make_prediction(spec: AgentSpec, observation: np.ndarray, step: Any) -> Prediction:
    """Convert `step`, a `StepPrediction` in NumPy for the flattened `observation`."""
    layout, codec = spec.features, spec.observations
    mean, deviation, by_entry = observation + step.changes[0], step.changes[1].copy(), {}
    for entry in np.flatnonzero(layout.category_counts).tolist():
        is_own = layout.one_hot_entries == entry
        by_entry[entry], values = step.probabilities[is_own], layout.one_hot_values[is_own]
        mean[entry] = values[by_entry[entry].argmax()]
        deviation[entry] = (by_entry[entry] @ (values - by_entry[entry] @ values) ** 2) ** 0.5
    rewards, rewards_std = (
        dict(zip(spec.objectives, x.tolist(), strict=True)) for x in step.rewards
    )
    return Prediction(
        codec.unflatten(mean.clip(codec.low, codec.high)),
        codec.unflatten(deviation),
        by_entry,
        rewards,
        rewards_std,
        max(float(step.expected_error), 0.0),
    )
