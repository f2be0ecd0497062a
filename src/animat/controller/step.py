"""The paper's main loop. Each call receives the result of step 2, and runs steps 3, 4 and 1."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, UInt32

from animat.controller import rtrl
from animat.controller.actions import decode_action, project_outputs
from animat.controller.design import Design
from animat.controller.dynamics import process_timestep, replace_prefix, run_controller
from animat.controller.matmul import matmul
from animat.controller.planning import plan_outputs
from animat.controller.scaling import compute_goal_errors, update_statistics
from animat.controller.state import Activations, Parameters, RecurrentState, State
from animat.timestep import TimeStep


def tick(design: Design, state: State, timestep: TimeStep) -> tuple[State, Float[Array, "action"]]:
    """Update both networks on `timestep`, and select an action with exploration noise.

    Args:
        design: The static configuration, from `make_design`.
        state: The state from `init` or from the previous call.
        timestep: The new observation, with the executed action and the reward that led to it.

    Returns:
        The next state and the action.
    """
    params, previous = state
    # The reward after a terminal state is 0, as the next episode's first timestep reports. In an
    # environment whose reward is always 1, that is the only penalty for terminating.
    reward_valid = ~timestep.first | (previous.terminal & design.settings.feel_endings)
    statistics = update_statistics(params.statistics, timestep, previous.observation, reward_valid)
    params = params._replace(statistics=statistics)

    carried, model_pass, errors = process_timestep(design, params, previous, timestep)
    reward_index = np.arange(design.input_count) - design.observation_unit_count
    is_pain_unit = (reward_index >= 0) & (reward_index < len(design.reward_names))
    valid_mask = jnp.where(is_pain_unit, reward_valid, ~timestep.first)
    model_gradient, hidden_sensitivities = rtrl.compute_model_gradient(
        design, previous.sensitivities, model_pass, valid_mask * errors
    )
    model_sensitivities = rtrl.propagate_through_model(design, previous, timestep, model_pass)
    # The controller's error uses the observed inputs. Only its sensitivities come from the model.
    observed = model_pass.activations[: design.input_count] + errors
    goal_errors = compute_goal_errors(design, statistics, observed, design.settings.curiosity)
    controller_gradient = matmul(
        valid_mask * goal_errors, model_sensitivities[: design.input_count]
    )
    params = _update_model_weights(design, params, model_gradient)
    params = _update_controller_weights(design, params, controller_gradient)
    sensitivities = rtrl.apply_teacher_forcing(
        design, statistics, previous, timestep, model_sensitivities, hidden_sensitivities
    )
    carried = carried._replace(sensitivities=sensitivities)
    carried = _sample_action(design, params, carried, timestep.allowed)
    return State(params, carried), carried.action


def frozen_tick(
    design: Design, state: State, timestep: TimeStep
) -> tuple[State, Float[Array, "action"]]:
    """Return the next state and the action for `timestep`, without learning or noise.

    `design` and `state` are as for `tick`. `state.params` is returned unchanged.
    """
    params = state.params
    carried, _, _ = process_timestep(design, params, state.carried, timestep)
    controller_pass = run_controller(design, params, carried.activations)
    activations = carried.activations._replace(controller=controller_pass.activations)
    outputs = _compute_mean_outputs(design, params, activations, timestep.allowed)
    action = decode_action(design.actions, outputs, timestep.allowed)
    return State(params, carried._replace(activations=activations, action=action)), action


def _update_model_weights(
    design: Design, params: Parameters, gradient: Float[Array, "model_weights"]
) -> Parameters:
    """Apply the model's learning rule (paper, step 4).

    With SGD: delta w_ij = model_rate sum_k (y_k - y_kpred) p^kpred_ij = -model_rate `gradient`.
    """
    optimizer = design.make_optimizer(design.settings.model_rate)
    updates, optimizer_state = optimizer.update(
        gradient, params.model_optimizer_state, params.model_weights
    )
    is_prediction_weight = np.arange(len(updates)) < design.input_count * design.model_shape[1]
    rate_multiplier = jnp.where(is_prediction_weight, design.settings.prediction_rate, 1)
    weights = params.model_weights + rate_multiplier * updates
    return params._replace(model_weights=weights, model_optimizer_state=optimizer_state)


def _update_controller_weights(
    design: Design, params: Parameters, gradient: Float[Array, "controller_weights"]
) -> Parameters:
    """Apply the controller's learning rule (paper, step 4), unless warm-up steps remain.

    With SGD: delta w_ij = controller_rate sum_k (c_k - y_k) p^kpred_ij, for k in P.
    """
    optimizer = design.make_optimizer(design.settings.controller_rate)
    updates, optimizer_state = optimizer.update(
        gradient, params.controller_optimizer_state, params.controller_weights
    )
    unchanged = params.controller_weights, params.controller_optimizer_state
    updated = params.controller_weights + updates, optimizer_state
    weights, optimizer_state = optax.tree.where(params.warmup_steps_left > 0, unchanged, updated)
    return params._replace(
        controller_weights=weights,
        controller_optimizer_state=optimizer_state,
        warmup_steps_left=jnp.maximum(params.warmup_steps_left - 1, 0),
    )


def _sample_action(
    design: Design, params: Parameters, carried: RecurrentState, action_mask: Bool[Array, "choices"]
) -> RecurrentState:
    """Run the controller with Gaussian outputs (paper, step 1).

    With z ~ N(0, noise^2): y = y_mean + z y_deviation, and p = p_mean + z p_deviation.
    Without `learn_spread`, y_deviation is the constant 1.
    """
    settings, output_count = design.settings, design.output_count
    controller_pass = run_controller(design, params, carried.activations)
    activations = carried.activations._replace(controller=controller_pass.activations)
    sensitivities = rtrl.propagate_through_controller(carried.sensitivities, controller_pass)
    key, noise = _sample_normal(carried.key, output_count)
    noise *= settings.noise
    output_sensitivities = sensitivities[:output_count]
    if settings.learn_spread:
        deviation_units = slice(output_count, 2 * output_count)
        output_sensitivities += noise[:, None] * sensitivities[deviation_units]
        noise *= controller_pass.activations[deviation_units]
    output_sensitivities = project_outputs(design.actions, output_sensitivities, action_mask)
    sensitivities = replace_prefix(sensitivities, output_sensitivities)
    outputs = _compute_mean_outputs(design, params, activations, action_mask) + noise
    return carried._replace(
        activations=activations,
        sensitivities=carried.sensitivities._replace(controller=sensitivities),
        action=decode_action(design.actions, outputs, action_mask),
        key=key,
    )


def _sample_normal(key: UInt32[Array, "2"], count: int) -> tuple[Array, Float[Array, "count"]]:
    """Return the next key and `count` standard normal samples.

    Both come from one hash of `key`, as a separate split would cost 10% of a time step.
    """
    bits = jax.random.bits(key, (2 + count,), jnp.uint32)
    uniform = ((bits[2:] >> 9).astype(float) + 0.5) / 2**22 - 1  # 23 bits, strictly in (-1, 1)
    return bits[:2], 2**0.5 * jax.lax.erf_inv(uniform)


def _compute_mean_outputs(
    design: Design,
    params: Parameters,
    activations: Activations,
    action_mask: Bool[Array, "choices"],
) -> Float[Array, "outputs"]:
    """Return the outputs before noise, optimized by planning if `plan_horizon` is positive."""
    if design.settings.plan_horizon:
        return plan_outputs(design, params, activations, action_mask)
    return activations.controller[: design.output_count]
