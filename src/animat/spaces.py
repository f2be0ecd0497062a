"""Conversion between members of Gymnasium spaces and flat float32 vectors."""

import math
import warnings
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from gymnasium import Space, spaces

from animat.errors import AnimatError

MAX_ARRAY_SIZE = 1_000_000
# An observed image with more entries than MAX_IMAGE_SIZE is downsampled to at most
# DOWNSAMPLED_SIDE pixels along its longer side.
MAX_IMAGE_SIZE, DOWNSAMPLED_SIDE = 300_000, 48
MIN_IMAGE_SIDE = 5  # in pixels
# An integer action entry with more values than this is continuous, unless its space is Discrete.
MAX_CATEGORIES = 256


class Part(msgspec.Struct, frozen=True):
    """One leaf array of a possibly nested space."""

    path: tuple[str | int, ...]
    shape: tuple[int, ...]
    dtype: str
    low: tuple[float | None, ...]  # None is unbounded: JSON has no infinity
    high: tuple[float | None, ...]
    block: int = 1  # the side of an image's average-pooling window, in pixels

    @property
    def image_layout(self) -> tuple[tuple[int, ...], int] | None:
        """The downsampled 3-D shape and the channel axis of an image, or None for other arrays."""
        is_greyscale = len(self.shape) == 2 and self.dtype == "uint8" and set(self.high) == {255}
        shape = (*self.shape, 1) if is_greyscale else self.shape
        if len(shape) != 3 or sorted(shape)[1] < MIN_IMAGE_SIDE:
            return None
        channel_axis = 0 if shape[0] < min(shape[1:]) else 2
        sides = (n if axis == channel_axis else -(-n // self.block) for axis, n in enumerate(shape))
        return tuple(sides), channel_axis

    @property
    def is_large_image(self) -> bool:
        return math.prod(self.shape) > MAX_IMAGE_SIZE and self.image_layout is not None

    @property
    def encoded_shape(self) -> tuple[int, ...]:
        """The shape after downsampling."""
        layout = self.image_layout if self.block > 1 else None
        return layout[0][: len(self.shape)] if layout else self.shape

    def encode(self, array: Any) -> np.ndarray:
        """Flatten `array` to float32, after average pooling if `block` exceeds 1."""
        if self.block == 1:
            return np.asarray(array, np.float32).reshape(len(self.low))
        array = np.reshape(array, self.shape)
        for axis, (side, pooled_side) in enumerate(
            zip(self.shape, self.encoded_shape, strict=True)
        ):
            if pooled_side < side:
                starts = np.arange(0, side, self.block)
                sums = np.add.reduceat(array, starts, axis, np.float32).swapaxes(axis, -1)
                array = (sums / np.diff(starts, append=side).astype(np.float32)).swapaxes(axis, -1)
        return array.ravel()


class Codec(msgspec.Struct, frozen=True, dict=True):
    """A space's flat layout. Agents save it, because equal Dict spaces can differ in key order."""

    parts: tuple[Part, ...]
    choices: int  # the size of a Discrete space, else 0

    @classmethod
    def of_actions(cls, space: Space) -> Codec:
        """Build the codec of the action space `space`, in which Text is an error."""
        return cls.of(space, observed=False)

    @classmethod
    def of(cls, space: Space, observed: bool = True) -> Codec:
        """Build the codec of `space`. If `observed`, skip Text and downsample large images."""
        if not (parts := tuple(_iterate_parts(space, (), observed))):
            raise AnimatError(f"{space} has no numeric entries. Wrap the environment to add some.")
        return cls(parts, int(space.n) if type(space) is spaces.Discrete else 0)

    @cached_property
    def size(self) -> int:
        return sum(len(part.low) for part in self.parts)

    @cached_property
    def low(self) -> np.ndarray:
        return np.array([-np.inf if x is None else x for part in self.parts for x in part.low])

    @cached_property
    def high(self) -> np.ndarray:
        return np.array([np.inf if x is None else x for part in self.parts for x in part.high])

    @cached_property
    def is_integer(self) -> np.ndarray:
        """A mask of the entries whose dtype is not floating-point."""
        part_flags = [np.dtype(part.dtype).kind != "f" for part in self.parts]
        return np.repeat(part_flags, [len(part.low) for part in self.parts])

    @cached_property
    def category_counts(self) -> np.ndarray:
        """The number of values of each categorical action entry, and 0 for a continuous one."""
        value_counts = self.high - self.low + 1
        is_categorical = self.is_integer & (value_counts <= (self.choices or MAX_CATEGORIES))
        return np.where(is_categorical, value_counts, 0).astype(int)

    def matches(self, other: Codec) -> bool:
        """Return whether `other` describes the same space, ignoring key order and downsampling."""

        def get_key(part: Part) -> object:
            return (part.path, part.shape, part.dtype) if part.is_large_image else part

        return set(map(get_key, self.parts)) == set(map(get_key, other.parts))

    def encode(self, value: Any) -> np.ndarray:
        """Flatten `value` into a new vector, which shares no memory with the environment."""
        vectors = []
        for part in self.parts:
            leaf = value
            try:
                for key in part.path:
                    leaf = leaf[key]
                vectors.append(part.encode(leaf))
            except LookupError, TypeError, ValueError:
                location = f" at {list(part.path)}" if part.path else ""
                raise AnimatError(
                    f"expected numbers of shape {part.shape}{location}, got {value!r:.200}"
                ) from None
        return np.concatenate(vectors)

    def decode(self, vector: np.ndarray) -> Any:
        """Convert `vector` to a member of the space, clipping it unless the space is Discrete."""
        if self.choices:
            return int(vector[0])
        return self.unflatten(vector.clip(self.low, self.high), restore_dtypes=True)

    def unflatten(self, vector: np.ndarray, restore_dtypes: bool = False) -> Any:
        """Give `vector` the space's shapes and nesting, and its dtypes if `restore_dtypes`."""
        arrays, start = {}, 0
        for part in self.parts:
            array = vector[start : (start := start + len(part.low))].reshape(part.encoded_shape)
            arrays[part.path] = array.astype(part.dtype) if restore_dtypes else array
            if restore_dtypes and not part.shape and part.dtype == "int64":
                arrays[part.path] = arrays[part.path][()]  # hashable, like a sample of Discrete
        return _nest_arrays(arrays)

    def encode_mask(self, mask: Any) -> np.ndarray:
        """Convert `mask` to one boolean for each value of each categorical entry.

        `mask` is flat, or in the format of `Space.sample`.
        """
        flags, sizes = self._flatten_mask(mask), self.category_counts[self.category_counts > 0]
        if not np.logical_or.reduceat(flags, np.cumsum(sizes) - sizes).all():
            raise ValueError("the mask excludes every value of an action entry")
        return flags

    def list_allowed_values(self, flags: np.ndarray) -> dict[int, np.ndarray]:
        """Return the values that `encode_mask`'s `flags` allow, by discrete entry."""
        entries = np.flatnonzero(self.category_counts)
        groups = np.split(flags, np.cumsum(self.category_counts[entries])[:-1])
        return {
            int(i): self.low[i] + np.flatnonzero(x) for i, x in zip(entries, groups, strict=True)
        }

    def _flatten_mask(self, mask: Any) -> np.ndarray:
        if not isinstance(mask, dict | tuple) and np.size(mask) == self.category_counts.sum():
            return np.ravel(mask).astype(bool)
        flags, start = [], 0
        for part in self.parts:
            counts, leaf = self.category_counts[start : (start := start + len(part.low))], mask
            for key in part.path:
                leaf = None if leaf is None else leaf[key]
            part_mask = np.ones(counts.sum()) if leaf is None else _concatenate_leaves(leaf)
            if len(part_mask) == len(counts) and (counts == 2).all():
                # In a MultiBinary mask, 0 and 1 force that value and 2 allows both.
                part_mask = np.column_stack([part_mask != 1, part_mask != 0])
            flags.append(part_mask.reshape(counts.sum()))
        return np.concatenate(flags).astype(bool)


def _concatenate_leaves(mask: Any) -> np.ndarray:
    if isinstance(mask, tuple | list):
        return np.hstack([*map(_concatenate_leaves, mask)])
    return np.ravel(mask)


def _nest_arrays(arrays: dict[tuple[str | int, ...], np.ndarray]) -> Any:
    if () in arrays:
        return arrays[()]
    members = {
        key: _nest_arrays({path[1:]: x for path, x in arrays.items() if path[0] == key})
        for key in dict.fromkeys(path[0] for path in arrays)
    }
    return tuple(members.values()) if list(members) == list(range(len(members))) else members


def _iterate_parts(space: Space, path: tuple[str | int, ...], observed: bool) -> Iterator[Part]:
    low: Any
    high: Any
    match space:
        case spaces.Dict() | spaces.Tuple():
            members = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
            for key, member in members:
                if observed and np.dtype(member.dtype).kind == "U" and len(space) > 1:
                    warnings.warn(f"animat ignores the text in {key!r}.", stacklevel=1)
                else:
                    yield from _iterate_parts(member, (*path, key), observed)
            return
        case spaces.Box():
            low, high = space.low, space.high
        case spaces.Discrete():
            low, high = space.start, space.start + space.n - 1
        case spaces.MultiDiscrete():
            low, high = space.start, space.start + space.nvec - 1
        case spaces.MultiBinary():
            low, high = 0, 1
        case _:
            raise AnimatError(
                f"A {type(space).__name__} space has no fixed size. Wrap the environment so that "
                "it uses Box, Discrete, MultiDiscrete or MultiBinary spaces, or a Dict or Tuple "
                "of those: pad it to a fixed size, for example, with "
                "gymnasium.wrappers.TransformObservation or TransformAction."
            )
    shape = tuple(map(int, space.shape or ()))
    part = Part(path, shape, str(space.dtype), (), (float(np.max(high, initial=0)),))
    if observed and part.is_large_image:
        part = msgspec.structs.replace(part, block=-(-max(shape) // DOWNSAMPLED_SIDE))
        low, high = np.min(low), np.max(high)
    if (size := math.prod(part.encoded_shape)) > MAX_ARRAY_SIZE:
        raise AnimatError(
            f"A space of shape {shape} has {size:,} entries; the maximum is {MAX_ARRAY_SIZE:,}. "
            "Reduce its size, for example with gymnasium.wrappers.TransformObservation."
        )
    low, high = (_encode_bounds(bound, part.encoded_shape) for bound in (low, high))
    yield msgspec.structs.replace(part, low=low, high=high)


def _encode_bounds(bound: Any, shape: tuple[int, ...]) -> tuple[float | None, ...]:
    entries = np.broadcast_to(bound, shape).astype(float).ravel().tolist()
    return tuple(x if math.isfinite(x) else None for x in entries)
