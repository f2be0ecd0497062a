"""Forward passes of the two networks, shared by learning, frozen policies and planning."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from animat.controller import scaling
from animat.controller.actions import encode_action
from animat.controller.design import Design
from animat.controller.network import ForwardPass, run_network
from animat.controller.state import Activations, Diagnostics, Parameters, RecurrentState
from animat.timestep import TimeStep


def run_controller(design: Design, params: Parameters, activations: Activations) -> ForwardPass:
    """Run the controller network of `design` with `params` from `activations` (paper, step 1)."""
    return run_network(
        params.controller_weights.reshape(design.controller_shape),
        activations.inputs,
        activations.controller,
        iteration_count=design.settings.controller_iterations,
        centred=design.settings.centred,
    )


def run_model(design: Design, params: Parameters, activations: Activations) -> ForwardPass:
    """Run the model network of `design` with `params` from `activations` (paper, step 3).

    Its inputs are the previous input units and the controller's current outputs.
    """
    return run_network(
        params.model_weights.reshape(design.model_shape),
        jnp.concatenate([activations.inputs, activations.controller[: design.output_count]]),
        activations.model,
        iteration_count=design.settings.model_iterations,
        centred=design.settings.centred,
        linear_unit_count=design.input_count * design.settings.linear_predictions,
    )


def mask_reinforcement_units(
    design: Design, units: Float[Array, "units *rest"], fill_value: float
) -> Float[Array, "units *rest"]:
    """Set the pain and curiosity rows of `units` (input or model units) to `fill_value`.

    Returns `units` unchanged if `design.settings.pain_as_input` is set.
    """
    if design.settings.pain_as_input:
        return units
    index = np.arange(len(units)).reshape(-1, *[1] * (units.ndim - 1))
    is_reinforcement = (design.observation_unit_count <= index) & (index < design.input_count)
    return jnp.where(is_reinforcement, fill_value, units)


def replace_prefix(
    units: Float[Array, "units *rest"], prefix: Float[Array, "prefix *rest"]
) -> Float[Array, "units *rest"]:
    """Replace the first rows of `units` (the outputs or the predictions) with `prefix`."""
    return jnp.concatenate([prefix, units[len(prefix) :]])


def process_timestep(
    design: Design, params: Parameters, carried: RecurrentState, timestep: TimeStep
) -> tuple[RecurrentState, ForwardPass, Float[Array, "inputs"]]:
    """Predict `timestep` from `carried` with the model of `design` and `params`, then load it.

    This is the paper's step 3, and step 4's teacher forcing of activations: y_kpred <- y_k.
    Curiosity is mapping(mismatch / ideal_mismatch), where mismatch = ||y_k - y_kpred|| over the
    observation and pain units.

    Returns:
        The new recurrent state, the model's forward pass, and the errors y_k - y_kpred.
    """
    statistics, observation_size = params.statistics, design.observation_unit_count
    neutral = design.neutral_activation
    previous = carried.activations
    executed_outputs = encode_action(design.actions, timestep.action)
    previous = previous._replace(controller=replace_prefix(previous.controller, executed_outputs))
    model_pass = run_model(design, params, previous)
    prediction = model_pass.activations[: design.input_count]

    observation = targets = scaling.scale_observation(design, statistics, timestep.observation)
    if (change_mask := scaling.get_change_mask(design)[:observation_size]).any():
        change = jnp.where(timestep.first, 0, timestep.observation - carried.observation)
        targets = jnp.where(change_mask, scaling.scale_change(statistics, change), observation)
    pain = scaling.compute_pain(statistics, timestep.reward)
    # The mismatch excludes the curiosity unit, which depends on it. It is 0 at the start of an
    # episode, which is not predictable.
    mismatch_errors = jnp.concatenate([targets, pain]) - prediction[: observation_size + len(pain)]
    mismatch = jnp.linalg.norm(jnp.where(timestep.first, 0, mismatch_errors))
    curiosity = jnp.clip(design.mapping(mismatch / design.settings.ideal_mismatch), 0, 1)
    expected_curiosity = prediction[-1] if design.has_curiosity_unit else jnp.zeros(())
    expected_observation = scaling.unscale_prediction(
        design, statistics, prediction[:observation_size], carried.observation
    )

    reinforcement = jnp.append(pain, curiosity) if design.has_curiosity_unit else pain
    prediction_errors = jnp.concatenate([targets, reinforcement]) - prediction
    reinforcement = jnp.where(timestep.first, 0, reinforcement)
    model_units = jnp.where(timestep.first, neutral, model_pass.activations)
    model_units = replace_prefix(model_units, jnp.concatenate([targets, reinforcement]))
    inputs = jnp.concatenate([observation, reinforcement])
    activations = Activations(
        inputs=mask_reinforcement_units(design, inputs, neutral),
        controller=jnp.where(timestep.first, neutral, previous.controller),
        model=mask_reinforcement_units(design, model_units, neutral),
    )
    diagnostics = Diagnostics(pain, mismatch, curiosity, expected_curiosity, expected_observation)
    carried = carried._replace(
        activations=activations,
        observation=timestep.observation.astype(carried.observation.dtype),
        terminal=timestep.terminal,
        diagnostics=diagnostics,
    )
    return carried, model_pass, prediction_errors
