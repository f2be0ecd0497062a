"""Trees of arrays as one vector of bits, because a compiled call has an overhead for each array."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np


def copy_to_device[Tree](tree: Tree) -> Tree:
    """Return a copy of `tree` that shares no memory, so that compiled code may overwrite it."""
    return jax.device_put(jax.tree.map(np.array, tree))


@partial(jax.tree_util.register_dataclass, data_fields=["leaves"], meta_fields=["structure"])
@dataclass(frozen=True)
class FlatTree:
    """A tree that is flattened once, so that compiled calls do not run its nodes' Python code."""

    leaves: list[Any]
    structure: Any

    def unflatten_tree(self) -> Any:
        return self.structure.unflatten(self.leaves)


class Slot(NamedTuple):
    span: slice
    shape: tuple[int, ...]
    dtype: np.dtype


class TreePacker[Tree]:
    """Packs trees like `template` into int32 vectors, in NumPy or JAX.

    A leaf of more than `max_leaf_size` numbers costs more to copy than to pass as an array. Such
    leaves, and typed random keys, are kept out of the vector as the "large" leaves.
    """

    def __init__(self, template: Tree, max_leaf_size: float = math.inf) -> None:
        self._structure: Any
        leaves, self._structure = jax.tree.flatten(template)
        self._slots: list[Slot | None] = []
        self.size = 0
        for leaf in leaves:
            if leaf.size > max_leaf_size or not isinstance(leaf.dtype, np.dtype):
                self._slots.append(None)
                continue
            start, self.size = (
                self.size,
                self.size + leaf.size * _widen_dtype(leaf.dtype).itemsize // 4,
            )
            self._slots.append(Slot(slice(start, self.size), leaf.shape, leaf.dtype))

    def pack_tree(self, tree: Tree) -> tuple[Any, list[Any]]:
        """Return the bits of `tree`, and its large leaves."""
        pairs = [*zip(jax.tree.leaves(tree), self._slots, strict=True)]
        xp = jnp if any(isinstance(leaf, jax.core.Tracer) for leaf, _ in pairs) else np
        parts = [xp.asarray(leaf, _widen_dtype(slot.dtype)) for leaf, slot in pairs if slot]
        bits = xp.concatenate([part.ravel().view(np.int32) for part in parts])
        return bits, [leaf for leaf, slot in pairs if not slot]

    def unpack_tree(self, bits: Any, large_leaves: Iterable[Any] = ()) -> Tree:
        """Return the tree of `bits` and `large_leaves`."""

        def unpack_leaf(slot: Slot) -> Any:
            return (
                bits[slot.span]
                .view(_widen_dtype(slot.dtype))
                .astype(slot.dtype)
                .reshape(slot.shape)
            )

        large = iter(large_leaves)
        return self._structure.unflatten(unpack_leaf(s) if s else next(large) for s in self._slots)


def _widen_dtype(dtype: np.dtype) -> np.dtype:
    return dtype if dtype.itemsize >= 4 else np.dtype(np.float32)
