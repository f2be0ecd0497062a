"""The curious controller (Schmidhuber 1991) as an agent."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import gymnasium
import jax
import msgspec
import numpy as np
import optax

from animat import controller
from animat.agents.agent import EVALUATE_STEPS, Agent, Parts, require_parts
from animat.compiling import compile_function
from animat.controller import Design, Diagnostics, Parameters, State
from animat.controller.policies import VITALS, FrozenPolicy, LearningPolicy, compute_vitals
from animat.envs import environments, metadata
from animat.envs.encoding import TimeStepEncoder
from animat.envs.pool import EnvPool
from animat.errors import AnimatError, validate_integer
from animat.pareto.evaluated import summarize_results
from animat.pareto.measurement import FrontRecord
from animat.pareto.selection import MAX_REPORT_EPISODES
from animat.protocols import BoundPolicy, Params
from animat.rollout.actor import Actor
from animat.rollout.evaluator import Budget, Evaluator
from animat.seeding import Stream, iterate_seeds, make_generator
from animat.serialization import migrations
from animat.serialization.array_keys import flatten_arrays, nest_keys, restore_arrays
from animat.serialization.checkpoint import Arrays, Description
from animat.settings import parse_settings
from animat.spaces import Codec

CUSTOM_PARTS = ("mapping", "step_rule")
PARAMS_KEYS = {
    "controller_weights": "controller_weights",
    "model_weights": "model_weights",
    "controller_optimizer_state.**": "controller_optimizer/**",
    "model_optimizer_state.**": "model_optimizer/**",
    "statistics.sample_count": "statistics/sample_count",
    "statistics.origin": "statistics/origin",
    "statistics.mean": "statistics/mean",
    "statistics.variance": "statistics/variance",
    "statistics.mean_squared_change": "statistics/mean_squared_change",
    "statistics.min_reward": "statistics/min_reward",
    "statistics.max_reward": "statistics/max_reward",
    "warmup_steps_left": "warmup_steps_left",
}
STATE_KEYS = nest_keys("params", "params", PARAMS_KEYS) | {
    "carried.activations.inputs": "state/activations/inputs",
    "carried.activations.controller": "state/activations/controller",
    "carried.activations.model": "state/activations/model",
    "carried.sensitivities.inputs": "state/sensitivities/inputs",
    "carried.sensitivities.controller": "state/sensitivities/controller",
    "carried.sensitivities.model": "state/sensitivities/model",
    "carried.sensitivities.model_hidden": "state/sensitivities/model_hidden",
    "carried.observation": "state/observation",
    "carried.action": "state/action",
    "carried.terminal": "state/terminal",
    "carried.diagnostics.pain": "state/diagnostics/pain",
    "carried.diagnostics.mismatch": "state/diagnostics/mismatch",
    "carried.diagnostics.curiosity": "state/diagnostics/curiosity",
    "carried.diagnostics.expected_curiosity": "state/diagnostics/expected_curiosity",
    "carried.diagnostics.expected_observation": "state/diagnostics/expected_observation",
    "carried.key": "state/key",
}


class ControllerPolicy(Actor):
    """A controller's frozen weights, acting without noise. Its recurrent state still changes."""

    def __init__(self, policy: LearningPolicy, params: Parameters | None = None) -> None:
        self.design = design = policy.design
        codecs = design.observations, design.actions
        super().__init__(
            TimeStepEncoder(*codecs, design.reward_names, policy.layout.choices), policy
        )
        self._bound = BoundPolicy(
            policy, Params(jax.device_put(params), None), np.zeros(0, np.float32)
        )

    @property
    def diagnostics(self) -> Diagnostics:
        """Pain, mismatch, curiosity and the model's expectations, as of the last `act`."""
        state = self.compiled_actor.get_state(0).policy_state
        return jax.device_get(getattr(state, "carried", state).diagnostics)

    def get_bound_policy(self, at_episode_start: bool = True) -> BoundPolicy:
        return self._bound


class Details(msgspec.Struct):
    settings: controller.Settings
    reward_low: tuple[float | None, ...]  # None is unbounded
    reward_high: tuple[float | None, ...]
    own_parts: tuple[str, ...]
    least_pain: tuple[float, ...] | None


class CuriousController(ControllerPolicy, Agent):
    """A recurrent controller and world model that learn at every step, and store no history."""

    kind = "controller"

    def __init__(
        self,
        observation_space: gymnasium.Space,
        action_space: gymnasium.Space,
        reward_names: Sequence[str] = ("reward",),
        *,
        reward_space: gymnasium.spaces.Box | None = None,
        desired: dict[str, float] | None = None,
        seed: int = 0,
        **settings: Any,
    ) -> None:
        """Create a controller for `observation_space`, `action_space` and `reward_names`.

        `reward_space` bounds the rewards, and `desired` gives their target values. Among the
        `settings`, `mapping` and `step_rule` take a name, or the user's function or transformation.
        """
        parts = {
            n: settings.pop(n) for n in CUSTOM_PARTS if not isinstance(settings.get(n, ""), str)
        }
        bounds = (None, None) if reward_space is None else (reward_space.low, reward_space.high)
        parsed = parse_settings(controller.Settings, {**settings, "desired": desired or {}})
        codecs = Codec.of(observation_space), Codec.of(action_space)
        self._initialize_agent(
            _make_design(parsed, *codecs, reward_names, *bounds, parts=parts), tuple(parts), seed
        )

    @classmethod
    def for_env(cls, env: environments.EnvSource, **settings: Any) -> Self:
        """Create a controller with `settings` and a pain unit for each reward of `env`."""
        with environments.open_env(env) as instance:
            names, bounds = metadata.get_reward_names(instance), metadata.get_reward_space(instance)
            spaces = instance.observation_space, instance.action_space
        return cls(*spaces, names, reward_space=bounds, **settings)

    @property
    def state(self) -> State:
        return self.compiled_actor.get_state(0).policy_state

    @state.setter
    def state(self, state: State) -> None:
        self.compiled_actor.set_state(
            0, self.compiled_actor.get_state(0)._replace(policy_state=state)
        )

    def policy(self, *, latest: bool = False) -> ControllerPolicy:
        """Return the frozen weights of `train`'s window with the least pain, as skills can be lost.

        With `latest`, or after further steps in the user's own loop, it has the latest weights.
        """
        return self._make_policy(
            not latest and self.record is not None and self.record.steps == self.steps
        )

    def evaluate_front(self, pool: EnvPool, budget: Budget) -> int:
        seeds, horizon = iterate_seeds(self.seed, Stream.REPORTING), self.get_horizon(pool.env)
        evaluator = Evaluator[BoundPolicy](pool, self.encoder, self.criteria, horizon, budget)
        policies = [self._make_policy(use_best=True).get_bound_policy()]
        max_steps = budget.steps if budget.strict else EVALUATE_STEPS
        (results,) = evaluator.sample_episodes(
            policies, seeds, MAX_REPORT_EPISODES, max_steps, required=True
        )
        point = summarize_results(self.criteria, results, deterministic=False)
        self.record = FrontRecord((point,), self.reward_names, 1.0, horizon, self.steps)
        return evaluator.step_count

    def format_summary(self, reference: Sequence[float] | None) -> str:
        if reference is not None:
            raise AnimatError("A controller learns one policy, so it has no use for a reference.")
        diagnostics = self.diagnostics
        return f"pain {diagnostics.pain.mean():.2f}, mismatch {diagnostics.mismatch:.2f}"

    def make_untrained(self, seed: int) -> Self:
        other = type(self).__new__(type(self))
        other._initialize_agent(self.design, self._custom_parts, seed)
        return other

    def vitals(self) -> dict[str, float]:
        """Return the scalars of `diagnostics`, with the mean of the pains."""
        return dict(zip(VITALS, compute_vitals(self.diagnostics).tolist(), strict=True))

    def _make_policy(self, use_best: bool) -> ControllerPolicy:
        params = self.best_params if use_best and self.least_pain else self.state.params
        return ControllerPolicy(FrozenPolicy(self.design), params)

    def _initialize_agent(self, design: Design, custom_parts: tuple[str, ...], seed: int) -> None:
        self.seed = validate_integer("seed", seed, 0)
        super().__init__(LearningPolicy(design))
        key = make_generator(self.seed, Stream.INITIALIZATION).integers(
            2**32, size=2, dtype=np.uint32
        )
        self.state = compile_function(controller.init, design)(key)
        self.settings, self._custom_parts = design.settings, custom_parts
        self.best_params: Parameters = self.state.params
        self.least_pain: tuple[float, ...] | None = None

    def _get_own_state(self) -> tuple[Details, Arrays]:
        bounds = self.design.reward_low, self.design.reward_high
        arrays = flatten_arrays(self.state, STATE_KEYS) | flatten_arrays(
            self.best_params, PARAMS_KEYS, "best_params/"
        )
        return Details(self.settings, *bounds, self._custom_parts, self.least_pain), arrays

    def _restore_own_state(self, description: Description, arrays: Arrays, parts: Parts) -> None:
        details, arrays = (
            msgspec.convert(description.details, Details),
            migrations.migrate_controller(arrays),
        )
        design = _make_design(
            details.settings,
            description.observations,
            description.actions,
            description.reward_names,
            np.array(details.reward_low, float),
            np.array(details.reward_high, float),
            parts=require_parts(parts, *details.own_parts),
        )
        self._initialize_agent(design, details.own_parts, description.seed)
        self.state = restore_arrays(self.state, arrays, STATE_KEYS)
        self.best_params = restore_arrays(self.best_params, arrays, PARAMS_KEYS, "best_params/")
        self.least_pain, self.record = details.least_pain, description.front


def _make_design(*arguments: Any, parts: dict[str, Any]) -> Design:
    if isinstance(rule := parts.get("step_rule"), optax.GradientTransformation):
        parts = parts | {"step_rule": partial(_ignore_rate, rule)}
    for name, part in parts.items():
        if not callable(part):
            raise AnimatError(f"{name} must be a name or a function; got {part!r}.")
    return controller.make_design(*arguments, **parts)


def _ignore_rate(rule: optax.GradientTransformation, rate: float) -> Any:
    return rule
