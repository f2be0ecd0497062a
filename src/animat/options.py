"""The options that `train`, TOML configs and a run's config.json have in common."""

import sys
from numbers import Real
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, inspect

from animat.errors import AnimatError, make_unknown_name_error
from animat.settings import MAX_ENVS, Count


class RunOptions(msgspec.Struct, kw_only=True):
    """The options of a training run. Each is a keyword parameter of `train`."""

    steps: Count = 20_000
    """The number of environment steps to train for."""
    seed: Annotated[int, Meta(ge=0)] = 0
    """The seed of the agent and of the episodes."""
    checkpoint_seconds: Annotated[float, Meta(gt=0)] | None = None
    """The checkpoint interval. None adapts it to the time that a checkpoint takes to write."""
    evaluation_steps: Count | None = None
    """The step budget of the final evaluation. None uses `steps`."""
    num_envs: Annotated[int, Meta(ge=1, le=MAX_ENVS)] | None = None
    """The number of environment copies that step together. None selects it by environment."""
    vectorization: Literal["sync", "async"] = "sync"
    """Whether the copies step in the training process ("sync") or in subprocesses ("async")."""


def validate_options(**values: Any) -> RunOptions:
    """Return `values` as `RunOptions`, with defaults for the fields that are omitted.

    Integral floats such as 1e5 and NumPy scalars are converted to the field's type. Booleans, NaN,
    infinities and out-of-range values raise `AnimatError`.
    """
    field_types = {
        field.name: inspect.type_info(field.type) for field in msgspec.structs.fields(RunOptions)
    }
    options = {}
    for name, value in values.items():
        if name not in field_types:
            raise make_unknown_name_error("option", name, field_types)
        options[name] = _validate_value(name, value, field_types[name])
    return RunOptions(**options)


def _validate_value(name: str, value: Any, field_type: Any) -> Any:
    """Convert `value` to `field_type`, whose constraints define the valid range of `name`."""
    if isinstance(field_type, inspect.UnionType):
        if value is None:
            return None
        (field_type,) = (x for x in field_type.types if not isinstance(x, inspect.NoneType))
    scalar: Any = value.item() if isinstance(value, np.generic) else value
    is_number = isinstance(scalar, Real) and not isinstance(scalar, bool)
    if isinstance(field_type, inspect.LiteralType):
        if isinstance(scalar, str) and scalar in field_type.values:
            return scalar
        expected = " or ".join(map(repr, field_type.values))
    elif isinstance(field_type, inspect.IntType):
        low, high = field_type.ge, field_type.le
        if is_number and scalar % 1 == 0 and low <= scalar and (high is None or scalar <= high):
            return int(scalar)
        expected = "an integer" + (f", {low} or more" if high is None else f" from {low} to {high}")
    else:
        if is_number and field_type.gt < scalar <= sys.float_info.max:
            return float(scalar)
        expected = f"a finite number greater than {field_type.gt:g}"
    raise AnimatError(f"{name} must be {expected}; got {value!r}.")
