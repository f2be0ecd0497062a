"""The motive types, and their validation and serialisation."""

from collections.abc import Sequence

import msgspec

from animat.errors import AnimatError, make_unknown_name_error, validate_number
from animat.motives.signals import SIGNALS
from animat.motives.urgencies import (
    AnyUrgency,
    Body,
    Constant,
    Tank,
    Threshold,
    Urgency,
    UrgencyPlaceholder,
)

# Replaces a user-defined signal function in a checkpoint.
SIGNAL_PLACEHOLDER = "own"


class Reward(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="reward"):
    """The motive to maximise the reward component `name`, weighted by `urgency`."""

    name: str
    urgency: AnyUrgency | float = Constant()

    def __post_init__(self) -> None:
        _normalize_urgency(self)


class Curiosity(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="curiosity"):
    """The motive to maximise an intrinsic reward, which drives exploration.

    `signal` is the name of a built-in signal, or a function from `Evidence` to a number in [0, 1].
    If `urgency` is None, the motive is active during training and has weight 0 in frozen policies.
    `name` identifies it in preferences and metrics.
    """

    signal: str = "novelty"
    urgency: AnyUrgency | float | None = None
    name: str = "curiosity"

    def __post_init__(self) -> None:
        if not callable(self.signal) and self.signal not in (*SIGNALS, SIGNAL_PLACEHOLDER):
            raise make_unknown_name_error("curiosity signal", self.signal, SIGNALS)
        if self.urgency is not None:
            _normalize_urgency(self)


class Caution(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="caution"):
    """The motive to maximise a `percentile` of the discounted return of the Reward motive `of`.

    `urgency` is its weight, and `name` identifies it in preferences and metrics.
    """

    of: str
    percentile: float = 5.0
    urgency: AnyUrgency | float = Constant()
    name: str = "caution"

    def __post_init__(self) -> None:
        if isinstance(self.of, Reward):
            msgspec.structs.force_setattr(self, "of", self.of.name)
        percentile = validate_number("Caution's percentile", self.percentile)
        if not 1 <= percentile <= 99:
            raise AnimatError(f"Caution's percentile must be from 1 to 99; got {percentile:g}.")
        msgspec.structs.force_setattr(self, "percentile", percentile)
        _normalize_urgency(self)


Motive = Reward | Curiosity | Caution


def order_motives(motives: Sequence[Motive], reward_names: Sequence[str]) -> tuple[Motive, ...]:
    """Validate `motives` against `reward_names`, and sort them: Reward, Curiosity, Caution."""
    if not motives or not all(isinstance(motive, Motive) for motive in motives):
        raise AnimatError(
            f"motives must list at least one Reward(name) or Curiosity(); got {motives!r}."
        )
    names = [motive.name for motive in motives]
    reward_motive_names = [motive.name for motive in motives if isinstance(motive, Reward)]
    for motive in motives:
        if names.count(motive.name) > 1:
            raise AnimatError(f"Two motives are named {motive.name!r}; names must be unique.")
        if isinstance(motive, Reward) and motive.name not in reward_names:
            raise make_unknown_name_error("reward", motive.name, reward_names)
        if isinstance(motive, Caution) and motive.of not in reward_motive_names:
            raise make_unknown_name_error("Reward motive", motive.of, reward_motive_names)
        if find_missing_parts(motive):
            raise AnimatError(
                f"Motive {motive.name!r} has the placeholder 'own'. Pass the custom urgency or "
                "signal function instead."
            )
    return tuple(sorted(motives, key=lambda m: (isinstance(m, Caution), isinstance(m, Curiosity))))


def get_fixed_level(motive: Motive, default: float) -> float:
    """Return the urgency of `motive` if constant, 1 if dynamic, and `default` if it is None."""
    if motive.urgency is None:
        return default
    return motive.urgency.level if isinstance(motive.urgency, Constant) else 1.0


def remove_custom_parts(motive: Motive) -> Motive:
    """Return `motive` with placeholders for a user-defined urgency or signal, for saving."""
    base_urgency = motive.urgency
    while type(base_urgency) is Threshold:
        base_urgency = base_urgency.of
    if isinstance(base_urgency, Urgency) and type(base_urgency) not in (Tank, Body):
        motive = msgspec.structs.replace(motive, urgency=UrgencyPlaceholder())
    if isinstance(motive, Curiosity) and callable(motive.signal):
        motive = msgspec.structs.replace(motive, signal=SIGNAL_PLACEHOLDER)
    return motive


def find_missing_parts(motive: Motive) -> dict[str, str]:
    """Map each field of `motive` that holds a placeholder to its key in `load(parts=...)`."""
    placeholders = {"urgency": UrgencyPlaceholder(), "signal": SIGNAL_PLACEHOLDER}
    return {
        field: f"{motive.name}.{field}"
        for field, placeholder in placeholders.items()
        if getattr(motive, field, None) == placeholder
    }


def _normalize_urgency(motive: Motive) -> None:
    """Convert a numeric `motive.urgency` to a Constant, in place."""
    if isinstance(motive.urgency, type):
        raise AnimatError(
            f"urgency must be an instance, not its class. Pass {motive.urgency.__name__}()."
        )
    if not isinstance(motive.urgency, AnyUrgency | Urgency):
        msgspec.structs.force_setattr(motive, "urgency", Constant(motive.urgency))  # type: ignore[arg-type]
