"""The default controller in vectorized NumPy, for the flip-flop only: the speed baseline.

It omits what that environment does not need: scaling, episodes, masks and overridden actions.
`p_*` are the paper's sensitivities, as in `animat.controller.rtrl`.
"""

import numpy as np

from animat.controller import Design, Parameters


class _Network:
    def __init__(self, weights: np.ndarray, iteration_count: int, linear_unit_count: int) -> None:
        self.weights = np.array(weights)
        self.iteration_count, self.linear_unit_count = iteration_count, linear_unit_count
        self.activations = np.full(len(weights), 0.5, np.float32)
        self.mean_squared_gradient, self.update_count = np.zeros_like(self.weights), 0
        self.identity = np.eye(len(weights), dtype=np.float32)

    def run_forward(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the Jacobians with respect to [`inputs`, previous activations] and the weights."""
        input_count, linear_count = len(inputs), self.linear_unit_count
        scaled_weights = 4 * self.weights
        jacobians, sources = [], []
        for _ in range(self.iteration_count):
            sources.append(4 * np.concatenate([inputs, self.activations, self.identity[0, :1]]) - 2)
            net_inputs = self.weights @ sources[-1]
            self.activations = 1 / (1 + np.exp(-net_inputs))
            derivatives = self.activations * (1 - self.activations)
            if linear_count:
                self.activations[:linear_count] = 0.5 + net_inputs[:linear_count] / 4
                derivatives[:linear_count] = 0.25
            jacobians = [
                derivatives[:, None] * scaled_weights[:, input_count:-1] @ jacobian
                for jacobian in jacobians
            ]
            jacobians.append(self.identity * derivatives)
        source_jacobian = jacobians[0] @ scaled_weights[:, :-1]
        for jacobian in jacobians[1:]:
            source_jacobian[:, :input_count] += jacobian @ scaled_weights[:, :input_count]
        immediate = np.array(jacobians).reshape(self.iteration_count, -1).T @ np.array(sources)
        return source_jacobian, immediate.reshape(len(derivatives), -1)

    def update_weights(self, gradient: np.ndarray, learning_rate: float) -> None:
        """Apply `gradient` with `learning_rate` by the rule of `design.make_rms_optimizer`."""
        gradient = gradient.reshape(self.weights.shape) / max(1, np.linalg.norm(gradient))
        self.update_count += 1
        self.mean_squared_gradient += 0.001 * (gradient**2 - self.mean_squared_gradient)
        bias_corrected = self.mean_squared_gradient / (1 - 0.999**self.update_count)
        self.weights -= learning_rate * gradient / np.sqrt(bias_corrected + 1e-12)


def train_on_events(
    design: Design, params: Parameters, events: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Train `design` from `params` on one-hot `events` and their `targets`. Return the actions."""
    settings, input_count = design.settings, design.input_count
    pain_index = design.observation_unit_count
    controller_weights = params.controller_weights.reshape(design.controller_shape)
    controller = _Network(controller_weights, settings.controller_iterations, 0)
    model_weights = params.model_weights.reshape(design.model_shape)
    model = _Network(model_weights, settings.model_iterations, input_count)
    p_controller = np.zeros((len(controller.activations), controller.weights.size), np.float32)
    p_model = np.zeros((len(model.activations), controller.weights.size), np.float32)
    p_hidden = np.zeros((settings.model_hidden, model.weights.size), np.float32)
    rng, actions = np.random.default_rng(0), np.zeros(len(events), np.float32)
    inputs = np.full(input_count, 0.5, np.float32)
    inputs[:pain_index] = model.activations[:pain_index] = events[0]
    model.update_count = 1  # the first timestep counts as an update with a zero gradient

    for step in range(len(events) - 1):
        jacobian, immediate = controller.run_forward(inputs)
        p_controller = jacobian @ np.concatenate([p_model[:input_count], p_controller]) + immediate
        action = controller.activations[0] + settings.noise * rng.standard_normal()
        actions[step] = controller.activations[0] = min(max(action, 0), 1)

        model_inputs = np.concatenate([inputs, controller.activations[:1]])
        jacobian, immediate = model.run_forward(model_inputs)
        p_model = jacobian @ np.concatenate([p_model[:input_count], p_controller[:1], p_model])
        p_model_weights = jacobian[:, -settings.model_hidden :] @ p_hidden + immediate

        inputs[:pain_index] = events[step + 1]
        inputs[pain_index] = abs(actions[step] - targets[step])
        mismatch = np.linalg.norm(inputs[:-1] - model.activations[: input_count - 1])
        ratio = mismatch / settings.ideal_mismatch
        inputs[-1] = (ratio * np.exp(1 - ratio)) ** 2
        errors = model.activations[:input_count] - inputs
        errors[-1] *= settings.introspection
        model.update_weights(errors @ p_model_weights[:input_count], settings.model_rate)
        if step + 1 >= settings.head_start:
            goal_errors = np.array([inputs[pain_index], settings.curiosity * (inputs[-1] - 1)])
            gradient = goal_errors @ p_model[pain_index:input_count]
            controller.update_weights(gradient, settings.controller_rate)

        inputs[pain_index:], p_model[pain_index:input_count] = 0.5, 0
        model.activations[:input_count], p_hidden = inputs, p_model_weights[input_count:]
        arrays = p_model, p_model[:input_count], p_controller
        norm = sum(np.vdot(array, array) for array in arrays) ** 0.5
        p_model *= settings.credit_decay
        if norm > settings.sensitivity_limit:
            p_model *= settings.sensitivity_limit / norm
            p_controller *= settings.sensitivity_limit / norm
        if (norm := np.linalg.norm(p_hidden)) > settings.sensitivity_limit:
            p_hidden *= settings.sensitivity_limit / norm
    return actions[:-1]
