"""The input features of an observation: one-hot categories, continuous entries and pixels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from animat.spaces import Codec

# An integer entry is one-hot encoded within these limits, for the entry and for all entries.
MAX_CATEGORIES, MAX_TOTAL_CATEGORIES = 1024, 4096

type Observations = Float[Array, "... observation"]


class Image(NamedTuple):
    entries: slice  # of the flattened observation
    shape: tuple[int, ...]
    channel_axis: int


@dataclass(frozen=True)
class FeatureLayout:
    """The one-hot features come first, then the continuous ones, and the pixels last."""

    codec: Codec
    convolve: bool

    @cached_property
    def images(self) -> tuple[Image, ...]:
        images, start = [], 0
        for part in self.codec.parts:
            if self.convolve and (layout := part.image_layout):
                images.append(Image(slice(start, start + len(part.low)), *layout))
            start += len(part.low)
        return tuple(images)

    @cached_property
    def is_pixel(self) -> np.ndarray:
        is_pixel = np.zeros(self.codec.size, bool)
        for image in self.images:
            is_pixel[image.entries] = True
        return is_pixel

    @cached_property
    def pixel_count(self) -> int:
        return int(self.is_pixel.sum())

    @cached_property
    def category_counts(self) -> np.ndarray:
        """The number of values of each observation entry, or 0 if it is continuous."""
        counts = self.codec.high - self.codec.low + 1
        is_categorical = self.codec.is_integer & ~self.is_pixel & (counts <= MAX_CATEGORIES)
        counts = np.where(is_categorical, counts, 0).astype(int)
        return counts * (counts.sum() <= MAX_TOTAL_CATEGORIES)

    @cached_property
    def one_hot_entries(self) -> np.ndarray:
        """The observation entry of each one-hot feature."""
        return np.repeat(np.arange(self.codec.size), self.category_counts)

    @cached_property
    def one_hot_values(self) -> np.ndarray:
        """The value that each one-hot feature stands for."""
        starts = np.cumsum(self.category_counts) - self.category_counts - self.codec.low
        return (np.arange(self.one_hot_size) - starts[self.one_hot_entries]).astype(np.float32)

    @cached_property
    def continuous_entries(self) -> np.ndarray:
        """The observation entry of each other feature."""
        entries = np.flatnonzero(self.category_counts == 0)
        return entries[np.argsort(self.is_pixel[entries], kind="stable")]

    @property
    def one_hot_size(self) -> int:
        return len(self.one_hot_entries)

    @property
    def size(self) -> int:
        return self.one_hot_size + len(self.continuous_entries)

    def encode_one_hot(self, observations: Observations) -> Float[Array, "... one_hot"]:
        """Return the one-hot features of `observations`."""
        return (observations[..., self.one_hot_entries] == self.one_hot_values).astype(jnp.float32)

    def select_continuous(self, values: Observations) -> Float[Array, "... continuous"]:
        """Return the continuous entries of `values`, in the order of their features."""
        entries: Any = self.continuous_entries
        if len(entries) and (np.diff(entries) == 1).all():  # a slice is far cheaper than a gather
            entries = slice(entries[0], entries[-1] + 1)
        return values[..., entries]

    def sum_by_entry(self, values: Float[Array, "... features"]) -> Observations:
        """Sum `values` over each entry's features. They may end after the one-hot features."""
        entries = np.append(self.one_hot_entries, self.continuous_entries)[: values.shape[-1]]
        return jnp.zeros((*values.shape[:-1], self.codec.size)).at[..., entries].add(values)
