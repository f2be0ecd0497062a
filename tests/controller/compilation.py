"""Compilation for tests whose run time is negligible compared with their compile time."""

from functools import partial

import jax

jit_unoptimized = partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})
