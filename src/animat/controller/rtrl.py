"""Real-time recurrent learning (RTRL; Williams and Zipser 1989), as in the paper's section 1.

The sensitivity p^k_ij is the derivative of unit k's activation y_k with respect to weight w_ij:

    p^k_ij <- y_k (1 - y_k) (sum_l w_kl p^l_ij + delta_ik y_j)

The sum uses the Jacobians in a `ForwardPass`. The last term is the immediate Jacobian.
"""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from animat.controller.actions import get_executed_mask
from animat.controller.design import Design
from animat.controller.dynamics import mask_reinforcement_units
from animat.controller.matmul import matmul
from animat.controller.network import ForwardPass, compute_immediate_jacobian
from animat.controller.scaling import InputStatistics, compute_change_scale, get_change_mask
from animat.controller.state import RecurrentState, Sensitivities
from animat.timestep import TimeStep


def propagate_through_controller(
    sensitivities: Sensitivities, controller_pass: ForwardPass
) -> Float[Array, "controller_units controller_weights"]:
    """Advance `sensitivities.controller` through `controller_pass` (paper, step 1)."""
    return (
        matmul(controller_pass.input_jacobian, sensitivities.inputs)
        + matmul(controller_pass.recurrent_jacobian, sensitivities.controller)
        + compute_immediate_jacobian(controller_pass.net_input_jacobians, controller_pass.sources)
    )


def propagate_through_model(
    design: Design, previous: RecurrentState, timestep: TimeStep, model_pass: ForwardPass
) -> Float[Array, "model_units controller_weights"]:
    """Advance `previous.sensitivities.model` through `model_pass` (paper, step 3).

    There is no immediate term, as the weights are the controller's. `timestep.action` determines
    which of the outputs of `design` were executed.
    """
    output_sensitivities = _mask_overridden(design, previous, timestep)[: design.output_count]
    input_jacobian, output_jacobian = jnp.split(
        model_pass.input_jacobian, [design.input_count], axis=1
    )
    return (
        matmul(input_jacobian, previous.sensitivities.inputs)
        + matmul(output_jacobian, output_sensitivities)
        + matmul(model_pass.recurrent_jacobian, previous.sensitivities.model)
    )


def compute_model_gradient(
    design: Design,
    sensitivities: Sensitivities,
    model_pass: ForwardPass,
    errors: Float[Array, "inputs"],
) -> tuple[Float[Array, "model_weights"], Float[Array, "model_hidden model_weights"]]:
    """Return the model's gradient, and `sensitivities.model_hidden` after `model_pass`.

    With `errors` e_k = y_k - y_kpred, the gradient is -sum_k e_k p^kpred_ij (paper, steps 3 and
    4). The curiosity unit's error is weighted by `design.settings.introspection`.

    Step 4 uses p^kpred only in that sum and then zeroes it. Contracting the Jacobians with
    `errors` first therefore avoids computing those rows.
    """
    input_count = design.input_count
    if design.has_curiosity_unit:
        is_curiosity_unit = np.arange(input_count) == input_count - 1
        errors = errors * jnp.where(is_curiosity_unit, design.settings.introspection, 1)

    def contract_prediction_rows(jacobian: Array) -> Array:
        return jnp.vstack([matmul(-errors, jacobian[:input_count]), jacobian[input_count:]])

    hidden_jacobian = contract_prediction_rows(model_pass.recurrent_jacobian[:, input_count:])
    rows = matmul(hidden_jacobian, sensitivities.model_hidden)
    net_input_jacobians = list(map(contract_prediction_rows, model_pass.net_input_jacobians))
    rows += compute_immediate_jacobian(net_input_jacobians, model_pass.sources)
    return rows[0], rows[1:]


def apply_teacher_forcing(
    design: Design,
    statistics: InputStatistics,
    previous: RecurrentState,
    timestep: TimeStep,
    model_sensitivities: Float[Array, "model_units controller_weights"],
    hidden_sensitivities: Float[Array, "model_hidden model_weights"],
) -> Sensitivities:
    """Set p^k <- p^kpred for each input k (paper, step 4), then clip and decay the sensitivities.

    Args:
        design: Provides `sensitivity_limit` and `credit_decay`.
        statistics: Scales a predicted change into a change of the input unit.
        previous: The recurrent state before `timestep`.
        timestep: If it starts an episode, all sensitivities are reset to 0.
        model_sensitivities: The result of `propagate_through_model`.
        hidden_sensitivities: The second result of `compute_model_gradient`.
    """
    settings = design.settings
    model_sensitivities = mask_reinforcement_units(design, model_sensitivities, 0)
    input_sensitivities = model_sensitivities[: design.input_count]
    if (change_mask := get_change_mask(design)).any():
        input_sensitivities = (
            compute_change_scale(design, statistics)[:, None] * input_sensitivities
            + change_mask[:, None] * previous.sensitivities.inputs
        )
    controller_sensitivities = _mask_overridden(design, previous, timestep)

    def compute_clip_factor(*arrays: Array) -> Array:
        """Clip `arrays` by their global norm, which preserves the gradient's direction."""
        norm = jnp.sqrt(sum(jnp.vdot(array, array) for array in arrays))
        return ~timestep.first * jnp.minimum(1, settings.sensitivity_limit / norm)

    factor = compute_clip_factor(input_sensitivities, controller_sensitivities, model_sensitivities)
    decayed_factor = factor * settings.credit_decay
    return Sensitivities(
        inputs=decayed_factor * input_sensitivities,
        controller=factor * controller_sensitivities,
        model=decayed_factor * model_sensitivities,
        model_hidden=compute_clip_factor(hidden_sensitivities) * hidden_sensitivities,
    )


def _mask_overridden(
    design: Design, previous: RecurrentState, timestep: TimeStep
) -> Float[Array, "controller_units controller_weights"]:
    """Return the controller's sensitivities, with 0 for outputs that the caller overrode."""
    mask = get_executed_mask(design.actions, previous.action, timestep.action)
    other_unit_count = design.controller_shape[0] - design.output_count
    mask = jnp.pad(mask, (0, other_unit_count), constant_values=True)
    return mask[:, None] * previous.sensitivities.controller
