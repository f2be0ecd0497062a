"""Compilation of one small controller's time steps into a single CPU kernel."""

from collections.abc import Callable
from typing import Any

import jax
from jax.experimental.xla_metadata import set_xla_metadata

from animat.compiling import compile_function
from animat.controller.design import Design
from animat.controller.matmul import use_elementwise_matmul

# With more model units, XLA's matrix multiplication library is faster than a fused kernel.
MAX_FUSED_MODEL_UNITS = 16
DISABLE_LIBRARY_FUSION = (("xla_cpu_experimental_ynn_fusion_type", ""),)


def jit_one(design: Design, function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function`, which steps one controller of `design`. Under `vmap`, use `jax.jit`.

    A small controller's time step has over 100 small operations, and XLA's CPU runtime spends as
    long on dispatch as on arithmetic. The metadata that requests a single kernel is not a stable
    interface, so if XLA rejects it, the result falls back to unfused compilation.
    """
    unfused = compile_function(function)
    if jax.default_backend() != "cpu" or design.model_shape[0] > MAX_FUSED_MODEL_UNITS:
        return unfused
    compiled = compile_function(_call_as_single_kernel, function, options=DISABLE_LIBRARY_FUSION)

    def call_with_fallback(*arguments: Any) -> Any:
        nonlocal compiled
        try:
            return compiled(*arguments)
        except jax.errors.JaxRuntimeError:
            compiled = unfused
            return unfused(*arguments)

    return call_with_fallback


def _call_as_single_kernel(function: Callable[..., Any], *arguments: Any) -> Any:
    with use_elementwise_matmul(True):
        results = jax.jit(function)(*arguments)
    return set_xla_metadata(results, xla_cpu_small_call="true", inlineable="false")
