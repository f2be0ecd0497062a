"""Independent random streams derived from one seed."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    """One stream for each use of a seed, so that no use shifts another's draws."""

    INITIALIZATION = 0
    UPDATES = 1
    TRAINING = 2
    SELECTION = 3
    REPORTING = 4
    EVALUATION = 5
    TRIALS = 6
    LIMIT_SEARCH = 7
    LIMIT_VALIDATION = 8
    DETERMINISTIC_FRONT = 9
    EXPLORATION = 10
    PROPOSALS = 11


def make_generator(seed: int, stream: Stream, *indices: int) -> np.random.Generator:
    """Return the generator of `seed` for `stream`, and for `indices` such as a step number."""
    return np.random.default_rng([seed, stream, *indices])


def sample_seed(generator: np.random.Generator) -> int:
    return int(generator.integers(2**31))


def iterate_seeds(seed: int, stream: Stream) -> Iterator[int]:
    """Yield an endless sequence of episode seeds."""
    generator = make_generator(seed, stream)
    while True:
        yield sample_seed(generator)
