"""`jax.jit` with a persistent trace cache, which reduces the start-up time of later processes.

JAX's compilation cache stores machine code, but its lookup requires tracing, which takes seconds.
This module also caches the exported programs, keyed by a hash of all inputs to tracing.
"""

import dataclasses
import hashlib
import io
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from importlib import import_module
from pathlib import Path
from types import FunctionType
from typing import Any

import jax
import jax.numpy as jnp
from platformdirs import user_cache_path

from animat.serialization import files

# The libraries whose versions are part of the cache key.
LIBRARIES = ("equinox", "jax", "jaxlib", "numpy", "optax")
# Code from any other package is not cached, because the key would not detect changes to it.
CACHEABLE_PACKAGES = ("animat", "builtins", "functools", "msgspec", *LIBRARIES)
# Computed at import time, because an upgrade may replace the files while a process is running.
SOURCE_HASH = hashlib.sha256(
    b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.rglob("*.py"))))
).hexdigest()


@lru_cache(maxsize=128)
def compile_function(
    function: Callable,
    *fixed: Any,
    donate: tuple[int, ...] = (),
    options: tuple[tuple[str, Any], ...] = (),
) -> Callable:
    """Return `function`, JIT-compiled as a function of its remaining arguments.

    Args:
        function: A pure function. Its arguments after `fixed` are pytrees of arrays.
        *fixed: The leading static arguments, which must be hashable.
        donate: The indices, among the remaining arguments, of those whose buffers are donated.
        options: XLA compiler options, as (name, value) pairs.
    """
    bound_function = partial(function, *fixed)
    jit = partial(jax.jit, donate_argnums=donate, compiler_options=dict(options))
    try:
        function_key = _CacheKeyPickler.serialize_value(bound_function)
    except pickle.PicklingError, AttributeError, TypeError:
        return jit(bound_function)

    def call_exported(*arguments: Any) -> Any:
        leaves, input_tree = jax.tree.flatten(arguments)
        program, skeleton = _load_or_trace(bound_function, function_key, input_tree, leaves)
        exported = jax.export.deserialize(program)
        # Each argument adds dispatch overhead. Replacing unused ones lets `jit` prune them.
        used_indices = set(exported.module_kept_var_idx)
        leaves = [x if i in used_indices else jnp.zeros_like(x) for i, x in enumerate(leaves)]
        return jax.tree.unflatten(jax.tree.structure(skeleton), exported.call(*leaves))

    call_exported.__name__ = bound_function.func.__name__  # for JAX's logs
    # Without an explicit sharding, passing outputs back in as arguments would recompile.
    sharding = jax.device_put(0).sharding
    return jit(call_exported, in_shardings=sharding, out_shardings=sharding)


def _load_or_trace(
    function: Callable, function_key: bytes, input_tree: Any, leaves: list
) -> tuple[bytearray, Any]:
    """Return `function` as a serialized program over flat arrays, and a tree like its output.

    The tree is stored with placeholder leaves, because the structure of an Equinox module holds a
    sentinel that does not survive pickling.
    """
    input_types = [
        jax.ShapeDtypeStruct(aval.shape, aval.dtype, weak_type=aval.weak_type)
        for aval in map(jax.typeof, leaves)
    ]
    jax_config = sorted(jax.config.values.items())
    trace_inputs = input_tree, input_types, _get_code_versions(), jax.default_backend(), jax_config
    cache_key = hashlib.sha256(function_key + repr(trace_inputs).encode()).hexdigest()
    cache_directory = _get_cache_directory()
    cache_path = cache_directory / cache_key if cache_directory else None
    if cache_path:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            return pickle.loads(cache_path.read_bytes())
    skeletons = []

    def call_flattened(*leaves: Any) -> list:
        outputs, output_tree = jax.tree.flatten(function(*input_tree.unflatten(leaves)))
        skeletons.append(jax.tree.unflatten(output_tree, [0] * len(outputs)))
        return outputs

    program = jax.export.export(jax.jit(call_flattened))(*input_types).serialize()
    entry = program, skeletons[0]
    if cache_path:
        with suppress(OSError):  # if the cache is read-only, each process traces again
            cache_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            files.write_atomically(cache_path, pickle.dumps(entry))
    return entry


class _CacheKeyPickler(pickle.Pickler):
    """Serializes equal values to equal bytes, and rejects code outside `CACHEABLE_PACKAGES`."""

    @classmethod
    def serialize_value(cls, value: Any) -> bytes:
        stream = io.BytesIO()
        pickler = cls(stream)
        pickler.fast = True  # disables memoization, which makes the bytes depend on object identity
        pickler.dump(value)
        return stream.getvalue()

    def reducer_override(self, value: Any) -> Any:
        definition = value if isinstance(value, type | FunctionType) else type(value)
        if definition.__module__.partition(".")[0] not in CACHEABLE_PACKAGES:
            raise pickle.PicklingError
        if dataclasses.is_dataclass(value) and definition is not value:
            # Only the fields are serialized, so cached properties do not affect the key.
            fields = dataclasses.fields(value)
            return definition, tuple(getattr(value, field.name) for field in fields)
        return NotImplemented


def _get_code_versions() -> list[str]:
    """Return the hash of this package's source, and the versions of Python and `LIBRARIES`."""
    return [SOURCE_HASH, sys.version, *(import_module(name).__version__ for name in LIBRARIES)]


def _get_cache_directory() -> Path | None:
    """Return the trace cache's directory, or None if JAX's cache is disabled or remote."""
    config = jax.config.values
    location = config["jax_enable_compilation_cache"] and config["jax_compilation_cache_dir"]
    return Path(location, "traced") if location and "://" not in location else None


def _configure_jax() -> None:
    """Use synchronous dispatch, and enable the compilation cache unless the user configured one."""
    if os.environ.get("ANIMAT_ASYNC_DISPATCH") != "1":
        # Each step blocks on its result, so dispatching to another thread only adds latency.
        jax.config.update("jax_cpu_enable_async_dispatch", False)
    if jax.config.values["jax_compilation_cache_dir"] is None:
        directory = user_cache_path("animat")
        with suppress(OSError):
            # Only the owner has access, because cache entries are executed.
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            jax.config.update("jax_compilation_cache_dir", str(directory))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)


_configure_jax()
