"""Optimization of the next `plan_horizon` actions by gradient descent through the model."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from animat.controller.actions import project_outputs
from animat.controller.design import Design
from animat.controller.dynamics import (
    mask_reinforcement_units,
    replace_prefix,
    run_controller,
    run_model,
)
from animat.controller.scaling import compute_change_scale, compute_goal_errors, get_change_mask
from animat.controller.state import Activations, Parameters


class _SearchState(NamedTuple):
    offsets: Float[Array, "horizon outputs"]
    cost: Float[Array, ""]
    gradient: Float[Array, "horizon outputs"]
    step_size: Float[Array, ""]


def plan_outputs(
    design: Design,
    params: Parameters,
    activations: Activations,
    action_mask: Bool[Array, "choices"],
) -> Float[Array, "outputs"]:
    """Return the outputs in `activations`, adjusted to lower the predicted cost.

    A plan is an offset u to each of the controller's future outputs. It is optimized by
    u <- u - step_size dJ/du, with J from `compute_predicted_cost`. An update that does not lower J
    is rejected and halves the step size. The paper mentions planning but gives no method.

    The rollout is closed-loop: the controller reacts to the predicted inputs, which keeps the
    gradient from exploding when the environment is unstable.

    Args:
        design: Provides `plan_horizon`, `plan_steps` and `plan_rate`.
        params: The weights of both networks.
        activations: The activations after the controller's forward pass.
        action_mask: The Discrete actions that are allowed at this time step.
    """
    settings = design.settings
    compute_cost_and_gradient = jax.value_and_grad(
        lambda offsets: compute_predicted_cost(design, params, activations, offsets, action_mask)
    )

    def update_offsets(search: _SearchState, _: None) -> tuple[_SearchState, None]:
        offsets = search.offsets - search.step_size * search.gradient
        cost, gradient = compute_cost_and_gradient(offsets)
        accepted = _SearchState(offsets, cost, gradient, search.step_size)
        rejected = search._replace(step_size=search.step_size / 2)
        return jax.tree.map(partial(jnp.where, cost < search.cost), accepted, rejected), None

    offsets = jnp.zeros((settings.plan_horizon, design.output_count))
    cost, gradient = compute_cost_and_gradient(offsets)
    search = _SearchState(offsets, cost, gradient, jnp.asarray(settings.plan_rate, offsets.dtype))
    search, _ = jax.lax.scan(update_offsets, search, length=settings.plan_steps)
    return jnp.clip(activations.controller[: design.output_count] + search.offsets[0], 0, 1)


def compute_predicted_cost(
    design: Design,
    params: Parameters,
    activations: Activations,
    offsets: Float[Array, "horizon outputs"],
    action_mask: Bool[Array, "choices"],
) -> Float[Array, ""]:
    """Return J = 1/2 sum_t sum_k (c_k - y_kpred)^2, for k in P, over a rollout of the model.

    The rollout adds `offsets` to the controller's outputs. `design`, `params`, `activations` and
    `action_mask` are as for `plan_outputs`.
    """
    change_scale = compute_change_scale(design, params.statistics)
    curiosity_weight = design.settings.curiosity**0.5  # the errors are squared below

    def predict_step(current: Activations, step: tuple[Array, Array]) -> tuple[Activations, Array]:
        offset, mask = step
        outputs = jnp.clip(current.controller[: design.output_count] + offset, 0, 1)
        if design.actions.choices:
            # The model is trained on one-hot actions, so its action inputs must sum to 1.
            outputs = project_outputs(design.actions, outputs, mask) + mask / mask.sum()
        current = current._replace(controller=replace_prefix(current.controller, outputs))
        model_units = run_model(design, params, current).activations
        prediction = model_units[: design.input_count]
        changed_inputs = current.inputs + change_scale * (prediction - 0.5)
        inputs = jnp.where(get_change_mask(design), changed_inputs, prediction)
        errors = compute_goal_errors(design, params.statistics, inputs, curiosity_weight)
        current = current._replace(
            inputs=mask_reinforcement_units(design, inputs, design.neutral_activation),
            model=mask_reinforcement_units(design, model_units, design.neutral_activation),
        )
        current = current._replace(controller=run_controller(design, params, current).activations)
        return current, (errors**2).sum() / 2

    # Future action masks are unknown, so all actions are allowed after the first step.
    masks = jnp.ones((len(offsets), len(action_mask)), bool).at[0].set(action_mask)
    _, costs = jax.lax.scan(predict_step, activations, (offsets, masks))
    return costs.sum()
