"""The augmented Chebyshev scalarization, for NumPy and JAX arrays."""

from functools import reduce
from typing import Any

# The weight of the sum beside the minimum. It breaks ties toward non-dominated points, and is small
# enough to leave the concave regions of a front reachable.
AUGMENTATION = 0.02


def scalarize_gains(gains: Any, offsets: Any) -> Any:
    """Return min(gains + offsets) + AUGMENTATION * sum(gains) over axis 0 (Wierzbicki 1980).

    `offsets` hold each motive's weighted distance above its aspiration level before the gain. A
    motive without a level has an infinite offset and adds its whole gain, so that the result is the
    weighted sum if no motive has one.
    """
    xp = gains.__array_namespace__()
    # Unrolled, because XLA is several times slower at reducing so short an axis.
    total = sum(xp.where(xp.isfinite(offsets), AUGMENTATION, 1.0) * gains)
    minimum = reduce(xp.minimum, gains + offsets)
    return total + xp.where(xp.isfinite(minimum), minimum, 0.0)
