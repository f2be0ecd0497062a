"""Converting trees of arrays to and from saved arrays, by an explicit table of keys."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import jax
import numpy as np

from animat.serialization.checkpoint import Arrays

# From a leaf's dotted field path to its key, or to None if it is not saved. `*` matches an index.
# A final `.**` matches any subtree, for a structure that the user's own code defines.
type KeyTable = Mapping[str, str | None]


class StateKeys(NamedTuple):
    """The tables of an algorithm's `LearnerState`, and of its policy's state."""

    params: KeyTable
    training: KeyTable
    policy_state: KeyTable


def nest_keys(path: str, key: str, table: KeyTable) -> dict[str, str | None]:
    """Return `table` for a subtree at the field `path`, with its keys under `key`."""
    return {f"{path}.{own}": name and f"{key}/{name}" for own, name in table.items()}


def flatten_arrays(tree: Any, table: KeyTable, prefix: str = "") -> Arrays:
    """Return the leaves of `tree` by their keys in `table`, each after `prefix`."""
    entries = tuple(table.items())
    keyed = ((_find_key(entries, path), leaf) for path, leaf in jax.tree.leaves_with_path(tree))
    return {prefix + key: np.asarray(leaf) for key, leaf in keyed if key}


def restore_arrays[Tree](template: Tree, arrays: Arrays, table: KeyTable, prefix: str = "") -> Tree:
    """Invert `flatten_arrays`. The structure and the unsaved leaves come from `template`."""
    entries = tuple(table.items())

    def restore_leaf(path: jax.tree_util.KeyPath, leaf: Any) -> Any:
        return arrays[prefix + key] if (key := _find_key(entries, path)) else leaf

    return jax.tree.map_with_path(restore_leaf, template)


@lru_cache(maxsize=4096)
def _find_key(
    entries: tuple[tuple[str, str | None], ...], path: jax.tree_util.KeyPath
) -> str | None:
    name = jax.tree_util.keystr(path, simple=True, separator=".")
    for pattern, key in entries:
        expression = re.escape(pattern).replace(r"\.\*\*", r"((?:\..*)?)").replace(r"\*", r"(\d+)")
        if match := re.fullmatch(expression, name):
            values = (group.replace(".", "/") for group in match.groups())
            return key and key.replace("/**", "*").replace("*", "{}").format(*values)
    raise LookupError(f"The key table has no entry for the field path {name!r}.")
