"""The hyperparameters of the 1991 controller."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

_MAX_VALUE = 1e30  # as an upper bound, it rejects infinity and NaN
NonNegativeInt = Annotated[int, Meta(ge=0)]
IterationCount = Annotated[int, Meta(ge=1, le=16)]
NonNegativeFloat = Annotated[float, Meta(ge=0, le=_MAX_VALUE)]
PositiveFloat = Annotated[float, Meta(gt=0, le=_MAX_VALUE)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Hyperparameters. Immutable and hashable, so they can be a static argument of `jax.jit`."""

    # The desired value of each reward, by name. A reward that is omitted is maximized.
    desired: dict[str, Annotated[float, Meta(ge=-_MAX_VALUE, le=_MAX_VALUE)]] = {}
    # The curiosity unit's weight in the controller's loss; each reward's is 1. 0 removes the unit.
    # The default is small because this error occurs at every step and would dominate sparse pain.
    curiosity: NonNegativeFloat = 0.002
    # The norm of the prediction error, in activation units, at which curiosity reaches 1.
    ideal_mismatch: PositiveFloat = 0.1
    # The function from mismatch to curiosity: "near-miss" or "linear".
    mapping: str = "near-miss"
    # The weight in the model's loss of its curiosity prediction, whose error is large and noisy.
    introspection: NonNegativeFloat = 0.1
    # Whether the step after a terminal state is learned from, with rewards of 0.
    feel_endings: bool = True

    # The number of hidden units of each network.
    controller_hidden: NonNegativeInt = 5
    model_hidden: NonNegativeInt = 7
    # Activation updates per time step. With 1, the model is semilinear in the last action.
    controller_iterations: IterationCount = 1
    model_iterations: IterationCount = 2
    # Whether the weights multiply 4 (y - 1/2) instead of the activation y.
    centred: bool = True
    # Whether the model's prediction units are linear instead of logistic.
    linear_predictions: bool = True
    # Whether the model predicts the change of a real-valued observation instead of its value.
    predict_changes: bool = True
    # Whether the pain and curiosity units are inputs of the two networks.
    pain_as_input: bool = False
    # Each network's initial weights are uniform in [-value, value].
    controller_weight: NonNegativeFloat = 0.2
    model_weight: NonNegativeFloat = 0.2

    # The optimizer: "rms" is RMSProp with gradient clipping; "printed" is the paper's SGD.
    step_rule: Literal["rms", "printed"] = "rms"
    # The learning rate of each network.
    controller_rate: NonNegativeFloat = 0.0003
    model_rate: NonNegativeFloat = 0.002
    # Multiplies `model_rate` for the prediction units, whose updates perturb the output most.
    prediction_rate: NonNegativeFloat = 1.0
    # The number of initial warm-up steps, during which only the model is updated.
    head_start: Annotated[int, Meta(ge=0, lt=2**31)] = 5000
    # The decay factor per step of the model's sensitivities to the controller's weights.
    credit_decay: Annotated[float, Meta(ge=0, le=1)] = 0.995
    # The maximum norm of each network's sensitivities, which explode under unstable dynamics.
    sensitivity_limit: PositiveFloat = 100.0

    # The standard deviation of the exploration noise, as a fraction of the action's range.
    noise: NonNegativeFloat = 0.3
    # Whether each output has a deviation unit, whose activation multiplies its noise.
    learn_spread: bool = False

    # The number of future actions optimized through the model at each step. 0 disables planning.
    plan_horizon: NonNegativeInt = 0
    # The number of gradient descent iterations on those actions, and the initial step size.
    plan_steps: Annotated[int, Meta(ge=1)] = 3
    plan_rate: PositiveFloat = 1.0

    def __hash__(self) -> int:
        desired, *other_fields = msgspec.structs.astuple(self)
        return hash((frozenset(desired.items()), *other_fields))


# The algorithm as printed in the paper's section 1, with every optional departure disabled.
PRINTED = Settings(
    curiosity=0.0,
    introspection=1.0,
    feel_endings=False,
    model_iterations=1,
    centred=False,
    linear_predictions=False,
    predict_changes=False,
    pain_as_input=True,
    step_rule="printed",
    controller_rate=0.2,
    model_rate=1.0,
    head_start=0,
    credit_decay=1.0,
    sensitivity_limit=_MAX_VALUE,
    noise=0.0,
)
