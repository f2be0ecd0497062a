"""A controller's memory requirement, which is cubic in the number of units."""

import contextlib
import math
import os
from pathlib import Path

import jax

from animat.controller.design import Design
from animat.errors import AnimatError

# A time step holds the previous sensitivities, the new ones, and one intermediate product.
PEAK_COPY_COUNT = 3
BYTES_PER_FLOAT = 4
GIB = 2**30
DEFAULT_MEMORY_LIMIT = 16 * GIB  # for platforms that report no limit


def estimate_bytes(design: Design, seeds: int = 1) -> int:
    """Return the peak bytes of sensitivities and planning for `seeds` controllers of `design`."""
    settings = design.settings
    model_unit_count, controller_unit_count = design.model_shape[0], design.controller_shape[0]
    total_unit_count = controller_unit_count + model_unit_count + design.input_count
    float_count = model_unit_count * math.prod(design.model_shape)
    float_count += total_unit_count * math.prod(design.controller_shape)
    float_count += settings.plan_horizon * (
        settings.model_iterations * sum(design.model_shape)
        + settings.controller_iterations * sum(design.controller_shape)
    )
    return PEAK_COPY_COUNT * BYTES_PER_FLOAT * float_count * seeds


def check_size(design: Design, seeds: int = 1, limit: int | None = None) -> None:
    """Raise AnimatError if `seeds` controllers of `design` need more than `limit` bytes.

    `limit` defaults to the device's memory.
    """
    required_bytes = estimate_bytes(design, seeds)
    limit = _get_device_memory_limit() if limit is None else limit
    if required_bytes > limit:
        raise AnimatError(
            f"The sensitivities of {design.model_shape[0]:,} model units and "
            f"{design.controller_shape[0]:,} controller units require about "
            f"{required_bytes / GIB:,.1f} GiB for {seeds} seed(s), but the limit is "
            f"{limit / GIB:,.1f} GiB. Memory is cubic in the number of units, and each of the "
            f"{design.input_count:,} inputs adds a model unit. Reduce model_hidden, "
            "controller_hidden, the observation size or the number of seeds."
        )


def _get_device_memory_limit() -> int:
    if limit := (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit"):
        return limit
    limits = []
    with contextlib.suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    with contextlib.suppress(ValueError, OSError):  # a container's limit may be below its host's
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits, default=DEFAULT_MEMORY_LIMIT)
