"""The exception for invalid input, and shared argument validation."""

import difflib
import math
from collections.abc import Iterable
from numbers import Real
from typing import Any


class AnimatError(ValueError):
    """Invalid input. The message states the cause, so it can be shown without a traceback."""


def make_unknown_name_error(kind: str, name: object, choices: Iterable[str]) -> AnimatError:
    """Build the error for a `name` of the category `kind` that is not in `choices`."""
    valid_names = list(choices)
    message = f"Unknown {kind} {name!r}."
    if nearest := difflib.get_close_matches(str(name), valid_names, n=1, cutoff=0):
        message += f" The nearest is {nearest[0]!r}."
    if 1 < len(valid_names) <= 20:
        message += f" Choose from: {', '.join(valid_names)}."
    return AnimatError(message)


def validate_number(name: str, value: object, minimum: float = 0.0) -> float:
    """Return `value` as a float. Raise an error about `name` unless finite and >= `minimum`."""
    if not isinstance(value, Real) or not math.isfinite(value) or float(value) < minimum:
        bound = f", {minimum:g} or more" if math.isfinite(minimum) else ""
        raise AnimatError(f"{name} must be a finite number{bound}; got {value!r}.")
    return float(value)


def validate_integer(name: str, value: Any, minimum: int) -> int:
    """Return `value` as an int. Raise an error about `name` unless integral and >= `minimum`.

    Integral floats such as 1e5 are accepted.
    """
    if not isinstance(value, Real) or value % 1 != 0 or value < minimum:
        raise AnimatError(f"{name} must be an integer, {minimum} or more; got {value!r}.")
    return int(value)  # type: ignore[call-overload]
