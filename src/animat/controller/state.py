"""A controller's parameters and recurrent state, and their initialization."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int, UInt32

from animat.controller.design import Design
from animat.controller.memory_estimate import check_size
from animat.controller.scaling import InputStatistics, init_statistics


class Parameters(NamedTuple):
    """Everything that learning updates, apart from the sensitivities.

    Weight matrices are flattened in row-major order, because short rows vectorize poorly.
    `Design.controller_shape` and `Design.model_shape` are their shapes.
    """

    controller_weights: Float[Array, "controller_weights"]
    model_weights: Float[Array, "model_weights"]
    controller_optimizer_state: optax.OptState
    model_optimizer_state: optax.OptState
    statistics: InputStatistics
    warmup_steps_left: Int[Array, ""]  # counts down from `Settings.head_start`


class Activations(NamedTuple):
    """The paper's y_k."""

    inputs: Float[Array, "inputs"]
    controller: Float[Array, "controller_units"]
    model: Float[Array, "model_units"]  # teacher-forced: the prediction units hold their targets


class Sensitivities(NamedTuple):
    """The paper's p^k_ij = dy_k / dw_ij, with k on the first axis and ij on the second."""

    inputs: Float[Array, "inputs controller_weights"]
    controller: Float[Array, "controller_units controller_weights"]
    model: Float[Array, "model_units controller_weights"]
    # The prediction units' rows are not stored, because teacher forcing sets them to 0.
    model_hidden: Float[Array, "model_hidden model_weights"]


class Diagnostics(NamedTuple):
    """The pain, mismatch and curiosity of the last timestep, and the model's predictions of it."""

    pain: Float[Array, "rewards"]
    mismatch: Float[Array, ""]
    curiosity: Float[Array, ""]
    expected_curiosity: Float[Array, ""]  # 0 without a curiosity unit
    expected_observation: Float[Array, "observation_units"]  # unscaled; one-hot if Discrete


class RecurrentState(NamedTuple):
    """The state that one stream of timesteps carries between steps."""

    activations: Activations
    sensitivities: Sensitivities
    observation: Float[Array, "observation"]
    action: Float[Array, "action"]  # the selected action; the next timestep has the executed one
    terminal: Bool[Array, ""]
    diagnostics: Diagnostics
    key: UInt32[Array, "2"]


class State(NamedTuple):
    """A controller's complete state."""

    params: Parameters
    carried: RecurrentState


def init(design: Design, key: UInt32[Array, "2"]) -> State:
    """Return the initial state for `design`, with weights and noise seeded by the PRNG `key`.

    Raises AnimatError, before allocating, if the state would not fit in memory.
    """
    check_size(design)
    settings = design.settings
    controller_key, model_key, key = jax.random.split(key, 3)
    controller = jax.random.uniform(controller_key, design.controller_shape, minval=-1)
    model = jax.random.uniform(model_key, design.model_shape, minval=-1) * settings.model_weight
    # Output biases start at 0: a biased policy would train the model on few of the states.
    controller = controller.at[: design.output_count, -1].set(0) * settings.controller_weight
    # Distances and products are even functions, which logistic units can only approximate away
    # from their inflection point, so the hidden biases are spaced over [-2, 2].
    hidden_count = settings.model_hidden
    model = model.at[design.input_count :, -1].set(jnp.linspace(-2, 2, hidden_count))
    # Weights from the hidden units start at 0: random ones add noise to the early sensitivities.
    model = model.at[:, -1 - hidden_count : -1].set(0)
    controller_weights, model_weights = controller.ravel(), model.ravel()
    params = Parameters(
        controller_weights,
        model_weights,
        design.make_optimizer(settings.controller_rate).init(controller_weights),
        design.make_optimizer(settings.model_rate).init(model_weights),
        init_statistics(design),
        warmup_steps_left=jnp.array(settings.head_start, jnp.int32),
    )
    return State(params, init_recurrent_state(design, key))


def init_recurrent_state(design: Design, key: UInt32[Array, "2"]) -> RecurrentState:
    """Return the recurrent state of a new stream for `design`, with noise seeded by `key`.

    The stream's first timestep must have `first` set.
    """
    unit_counts = design.input_count, design.controller_shape[0], design.model_shape[0]
    inputs, controller, model = (
        jnp.zeros((count, math.prod(design.controller_shape))) for count in unit_counts
    )
    model_hidden = jnp.zeros((design.settings.model_hidden, math.prod(design.model_shape)))
    return RecurrentState(
        Activations(*(jnp.zeros(count) + design.neutral_activation for count in unit_counts)),
        Sensitivities(inputs, controller, model, model_hidden),
        observation=jnp.zeros(design.observations.size),
        action=jnp.zeros(design.actions.size),
        terminal=jnp.zeros((), bool),
        diagnostics=Diagnostics(
            pain=jnp.zeros(len(design.reward_names)),
            mismatch=jnp.zeros(()),
            curiosity=jnp.zeros(()),
            expected_curiosity=jnp.zeros(()),
            expected_observation=jnp.zeros(design.observation_unit_count),
        ),
        key=key,
    )
