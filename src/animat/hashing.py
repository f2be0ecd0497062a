"""Hashes that are equal in NumPy and JAX, and in every release."""

from typing import Any

import numpy as np

GOLDEN_RATIO = np.uint32(0x9E3779B9)


def hash_vectors(vectors: Any, bit_count: int) -> Any:
    """Return the top `bit_count` bits of a hash of each float32 vector along the last axis."""
    xp = vectors.__array_namespace__()
    # -0.0 and 0.0 are equal but differ in their bits.
    words = xp.where(vectors == 0, np.float32(0), vectors).view(np.uint32)
    words = _mix_bits(words + np.arange(1, words.shape[-1] + 1, dtype=np.uint32) * GOLDEN_RATIO)
    return words.sum(axis=-1, dtype=np.uint32) >> (32 - bit_count)


def sample_uniform(seed: Any, counters: Any) -> Any:
    """Return a float32 in [0, 1) for each of the uint32 `counters`, as a function of `seed`.

    A counter-based generator has no state to save, and costs far less than Threefry on a CPU.
    """
    words = _mix_bits(_mix_bits(seed) ^ _mix_bits((counters + np.uint32(1)) * GOLDEN_RATIO))
    return (words >> 8).astype(np.float32) / 2**24


def _mix_bits(words: Any) -> Any:
    for multiplier in (0x85EBCA6B, 0xC2B2AE35):  # from MurmurHash3's finalizer
        words = (words ^ (words >> 16)) * np.uint32(multiplier)
    return words
