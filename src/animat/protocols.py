"""The two interfaces between a learning method and the rest of the library."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from jaxtyping import Array, Float, Int, UInt32

from animat.compiling import compile_function
from animat.timestep import Layout, Rows, TimeStep

if TYPE_CHECKING:
    from animat.arbiters import Arbiter
    from animat.networks.world_model import InferenceParams
    from animat.policies.config import PolicyConfig
    from animat.serialization.array_keys import StateKeys
    from animat.specs.agent import AgentSpec

type Key = UInt32[Array, "2"]  # a seed and a counter; also a valid raw Threefry key


class Params(NamedTuple):
    """What a policy reads. In a `BoundPolicy`, None stands for the learner's latest."""

    inference: Any  # never changed in place, so a reference to it freezes a policy
    counts: Any  # state-action counts, which each update overwrites


class Policy(Protocol):
    """Pure functions for one environment. `CompiledActor` applies `vmap` and `scan` to them.

    An instance is hashable, because it is part of the key of its compiled programs.
    """

    def __hash__(self) -> int:
        return id(self)

    @property
    def layout(self) -> Layout: ...

    def init_state(self) -> Any:
        """Return the state before any episode, as a tree of NumPy arrays."""

    def select_action(
        self, params: Params, state: Any, timestep: TimeStep, preference: Array, key: Key
    ) -> tuple[Any, Float[Array, "output"]]:
        """Return the next state, and the action followed by the extras and any diagnostics.

        `preference` is a float32 vector. `key` holds the episode's seed and the step index.
        """

    def compile_loop(self, function: Callable) -> Callable:
        """Compile a `function` that calls `select_action` in a loop, for one environment."""
        return compile_function(function)


class BoundPolicy(NamedTuple):
    """Everything that determines the actions in an episode."""

    policy: Policy
    params: Params
    preference: Float[np.ndarray, "preference"]


class Trajectory(NamedTuple):
    """Time steps in the order of their collection, so the environments are interleaved."""

    env_indices: Int[Array, "steps"]
    rows: Float[Array, "steps width"]
    extras: Float[Array, "steps extras"]  # from the policy's output at each row


class LearnerState(NamedTuple):
    params: Any  # `Params.inference`; an update returns new arrays
    training: Any  # optimizers, replay and statistics; an update overwrites them in place


class Algorithm(Protocol):
    """A learning method. An instance holds only its structure, and all arrays are in the state."""

    def __hash__(self) -> int:
        return id(self)

    @property
    def spec(self) -> AgentSpec: ...

    @property
    def trajectory_length(self) -> int:
        """The number of time steps that `update_state` takes."""

    @property
    def extras_size(self) -> int:
        """The number of policy outputs, after the action, that a trajectory holds."""

    @property
    def array_keys(self) -> StateKeys:
        """The saved key of each leaf of the learner's and the policy's states."""

    def estimate_bytes(self) -> int:
        """Return the approximate memory that the state needs, without allocating it."""

    def init_state(self, hyperparameters: np.ndarray, rng: np.random.Generator) -> LearnerState:
        """Return the untrained state, in NumPy arrays."""

    def update_state(self, state: LearnerState, trajectory: Trajectory, key: Key) -> LearnerState:
        """Learn from `trajectory`. This function is compiled."""

    def get_policy(self, arbiter: Arbiter | None = None) -> Policy:
        """Return the policy, with the user's own `arbiter` if there is one."""

    def get_params(self, state: LearnerState) -> Params:
        """Return what the policy reads of `state`."""

    def get_metrics(self, state: LearnerState) -> dict[str, float]:
        """Return the columns that the algorithm adds to a run's metrics."""

    def get_episode_rows(self, state: LearnerState, pending: Trajectory) -> Rows:
        """Return the time steps in `state` and the `pending` ones, episode by episode."""

    def make_candidate_configs(self, params: InferenceParams) -> list[PolicyConfig]:
        """Return preferences that span the trade-offs which `params` have learned."""

    def resize_storage(self, state: LearnerState, trim: bool) -> LearnerState:
        """Return `state` without its unused storage if `trim`, and else with all of it."""

    def predict_step(self, params: Params, state: Any, row: Array, action: Array) -> Any:
        """Return the world model's `StepPrediction` for `action` at `row`, after policy `state`."""
