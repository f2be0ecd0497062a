"""The controller as two policies. It learns inside its step, so its weights are policy state."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from animat import controller
from animat.compiling import compile_function
from animat.controller import Design, Diagnostics, RecurrentState, State
from animat.protocols import Key, Params, Policy
from animat.timestep import Layout, TimeStep

VITALS = ("pain", "mismatch", "curiosity", "expected_curiosity")


@dataclass(frozen=True)
class LearningPolicy(Policy):
    """Its output is the action and the VITALS."""

    design: Design

    @property
    def layout(self) -> Layout:
        observations, actions = self.design.observations, self.design.actions
        return Layout(
            observations.size, actions.size, len(self.design.reward_names), actions.choices
        )

    def init_state(self) -> Any:
        return compile_function(controller.init, self.design)(np.zeros(2, np.uint32))

    def select_action(
        self, params: Params, state: Any, timestep: TimeStep, preference: Array, key: Key
    ) -> tuple[Any, Array]:
        state, action = controller.tick(self.design, state, timestep)
        return state, jnp.concatenate([action, compute_vitals(state.carried.diagnostics)])

    def compile_loop(self, function: Callable) -> Callable:
        return controller.jit_one(self.design, function)


@dataclass(frozen=True)
class FrozenPolicy(LearningPolicy):
    """The weights are its parameters. Its state has no sensitivities, which only learning needs."""

    def init_state(self) -> RecurrentState:
        return super().init_state().carried._replace(sensitivities=None)

    def select_action(
        self, params: Params, state: RecurrentState, timestep: TimeStep, preference: Array, key: Key
    ) -> tuple[RecurrentState, Array]:
        (_, state), action = controller.frozen_tick(
            self.design, State(params.inference, state), timestep
        )
        return state, action


def compute_vitals(diagnostics: Diagnostics) -> Any:
    """Return the VITALS of `diagnostics`, in NumPy or JAX."""
    pain, mismatch, curiosity, expected_curiosity, _ = diagnostics
    return pain.__array_namespace__().asarray(
        [pain.mean(), mismatch, curiosity, expected_curiosity]
    )
