"""A controller's static configuration, validated before any array is allocated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
import optax
from numpy.typing import ArrayLike

from animat.controller.settings import Settings
from animat.errors import AnimatError, make_unknown_name_error
from animat.motives.mismatch import MismatchMapping, find_mapping
from animat.spaces import Codec

# Maps a learning rate to an Optax transformation, as `optax.adam` does.
OptimizerFactory = Callable[[float], optax.GradientTransformation]

# Larger bounds count as infinite: environments use the float32 maximum to mean "unbounded".
MAX_FINITE_BOUND = 1e30


def make_rms_optimizer(learning_rate: float) -> optax.GradientTransformation:
    """Return RMSProp (Tieleman and Hinton 2012) on the gradient g, clipped to a norm of 1.

    With v <- 0.999 v + 0.001 g^2, the update is -`learning_rate` g / sqrt(v / (1 - 0.999^t)).
    """
    # The slow decay lets a rare error cause a large update. Clipping keeps a spike in the
    # sensitivities from dominating v.
    rmsprop = optax.rmsprop(learning_rate, decay=0.999, eps=1e-12, bias_correction=True)
    return optax.chain(optax.clip_by_global_norm(1.0), rmsprop)


OPTIMIZERS: dict[str, OptimizerFactory] = {"rms": make_rms_optimizer, "printed": optax.sgd}


@dataclass(frozen=True)
class Design:
    """Settings and the spaces that they apply to. Hashable; created by `make_design`."""

    settings: Settings
    observations: Codec
    actions: Codec
    reward_names: tuple[str, ...]
    reward_low: tuple[float, ...]
    reward_high: tuple[float, ...]
    mapping: MismatchMapping
    make_optimizer: OptimizerFactory
    has_curiosity_unit: bool

    @property
    def neutral_activation(self) -> float:
        """The activation that contributes 0 to every weighted sum."""
        return 0.5 if self.settings.centred else 0.0

    @property
    def observation_unit_count(self) -> int:
        """The paper's |I|. A Discrete observation is one-hot encoded."""
        return self.observations.choices or self.observations.size

    @property
    def input_count(self) -> int:
        """The paper's |I| + |P|: observation units, then pain units, then the curiosity unit."""
        return self.observation_unit_count + len(self.reward_names) + self.has_curiosity_unit

    @property
    def output_count(self) -> int:
        """The paper's |A|. A Discrete action is one-hot encoded."""
        return self.actions.choices or self.actions.size

    @property
    def controller_shape(self) -> tuple[int, int]:
        """The shape of W_C: units (means, deviations, hidden) by sources (inputs, units, bias)."""
        settings = self.settings
        unit_count = self.output_count * (1 + settings.learn_spread) + settings.controller_hidden
        return unit_count, self.input_count + unit_count + 1

    @property
    def model_shape(self) -> tuple[int, int]:
        """The shape of W_M: units (predictions, hidden) by (inputs, outputs, units, bias)."""
        unit_count = self.input_count + self.settings.model_hidden
        return unit_count, self.input_count + self.output_count + unit_count + 1


def make_design(
    settings: Settings,
    observations: Codec,
    actions: Codec,
    reward_names: Sequence[str],
    reward_low: ArrayLike | None = None,
    reward_high: ArrayLike | None = None,
    *,
    mapping: MismatchMapping | None = None,
    step_rule: OptimizerFactory | None = None,
) -> Design:
    """Validate the arguments and return their Design. Raises AnimatError if one is invalid.

    Args:
        settings: The hyperparameters.
        observations: The codec of the observation space.
        actions: The codec of the action space: one Discrete space or one bounded Box.
        reward_names: The name of each component of the reward.
        reward_low: The lower bound of each component. None means unbounded.
        reward_high: The upper bound of each component. None means unbounded.
        mapping: Maps mismatch / ideal_mismatch to curiosity. Overrides `settings.mapping`.
        step_rule: Maps a learning rate to an Optax optimizer. Overrides `settings.step_rule`.
    """
    settings = _validate_settings(settings)
    _validate_action_space(actions)
    names = tuple(reward_names)
    lower_bounds = _parse_reward_bounds("reward_low", reward_low, -np.inf, names)
    upper_bounds = _parse_reward_bounds("reward_high", reward_high, np.inf, names)
    for name, value in settings.desired.items():
        if name not in names:
            raise make_unknown_name_error("reward", name, names)
        low, high = lower_bounds[names.index(name)], upper_bounds[names.index(name)]
        if not low <= value <= high:
            raise AnimatError(f"desired[{name!r}] is {value}, outside its range {low} to {high}.")
    return Design(
        settings,
        observations,
        actions,
        names,
        lower_bounds,
        upper_bounds,
        find_mapping(mapping or settings.mapping),
        step_rule or OPTIMIZERS[settings.step_rule],
        has_curiosity_unit=settings.curiosity > 0,
    )


def _validate_settings(settings: Settings) -> Settings:
    """Return a validated copy. msgspec validates on conversion, but not on construction."""
    try:
        fields = msgspec.to_builtins(settings, enc_hook=lambda value: np.asarray(value).item())
        return msgspec.convert(fields, Settings)
    except (ValueError, TypeError, RecursionError) as error:
        raise AnimatError(f"Invalid controller setting: {error}") from None


def _validate_action_space(actions: Codec) -> None:
    if actions.choices:
        return
    if len(actions.parts) != 1:
        raise AnimatError(
            "The controller's action space must be one Discrete or Box space, but it has "
            f"{len(actions.parts)} subspaces."
        )
    if np.abs([actions.low, actions.high]).max() > MAX_FINITE_BOUND:
        raise AnimatError(
            "The controller's logistic outputs require a bounded action space, but its bounds are "
            f"low={actions.low} and high={actions.high}. Set finite bounds with "
            "gymnasium.wrappers.TransformAction(env, lambda action: action, Box(low, high, shape))."
        )


def _parse_reward_bounds(
    parameter_name: str, bounds: ArrayLike | None, default: float, names: tuple[str, ...]
) -> tuple[float, ...]:
    """Return one bound per reward in `names`, with `default` for missing or infinite `bounds`."""
    values = np.full(len(names), default) if bounds is None else np.asarray(bounds, float).ravel()
    if len(values) != len(names):
        raise AnimatError(
            f"{parameter_name} has {len(values)} values, but there are {len(names)} rewards: "
            f"{names}."
        )
    return tuple(np.where(np.abs(values) < MAX_FINITE_BOUND, values, default).tolist())
