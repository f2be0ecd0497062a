"""Urgencies: time-varying weights on a motive's value, normalised by its return range."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import msgspec
from jaxtyping import Array, Float

from animat.errors import AnimatError, validate_integer, validate_number

# The step size of the exponential moving average of a Body need's increase per step.
TREND_STEP_SIZE = 0.1


class Moment(NamedTuple):
    """An urgency's input for one step."""

    reward: Float[Array, ""]  # the motive's reward, divided by the largest one-step reward seen
    observation: Float[Array, "observation"]  # flattened


class Urgency:
    """A dynamical system, compiled by JAX. Its state is an array that is reset in each episode."""

    __slots__ = ()

    def start(self, observation: Array) -> Any:
        """Return the initial state, given the episode's first flattened `observation`."""
        return 1.0

    def step(self, state: Any, moment: Moment) -> Any:
        """Return the state that follows `state`, given the reward and observation in `moment`."""
        raise AnimatError(f"{type(self).__name__} must implement step(state, moment).")

    def strength(self, state: Any) -> Any:
        """Return the motive's weight in `state`, a non-negative scalar."""
        return state

    def neglected(self, state: Any, observation: Array, steps: int) -> Any:
        """Predict `state` after `steps` steps with zero reward and a constant `observation`."""
        moment = Moment(jnp.zeros(()), observation)
        return jax.lax.fori_loop(
            0, steps, lambda _, current: to_float32(self.step(current, moment)), state
        )


class Constant(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag="constant"):
    """An urgency that is always `level`."""

    level: float = 1.0

    def __post_init__(self) -> None:
        _validate_fields(self, "level")


class Tank(msgspec.Struct, Urgency, frozen=True, forbid_unknown_fields=True, tag="tank"):
    """Lorenz's reservoir: `tau` dw/dt = `inflow` - reward - `leak` w.

    The urgency w starts at `initial` and is clipped to [0, `capacity`].
    """

    inflow: float = 0.05
    tau: float = 5.0
    leak: float = 0.0
    capacity: float = 2.0
    initial: float = 1.0

    def __post_init__(self) -> None:
        _validate_fields(self, "inflow", "leak", "capacity", "initial")
        # With tau < leak, an Euler step would overshoot the equilibrium.
        _validate_fields(self, "tau", minimum=max(self.leak, 1e-6))

    def start(self, observation: Array) -> float:
        return min(self.initial, self.capacity)

    def step(self, state: Array, moment: Moment) -> Array:
        flow = self.inflow - moment.reward - self.leak * state
        return jnp.clip(state + flow / self.tau, 0, self.capacity)


class Body(msgspec.Struct, Urgency, frozen=True, forbid_unknown_fields=True, tag="body"):
    """The urgency max(need, 0) ** `power`, with need = (x - `sated`) / (`desperate` - `sated`).

    x is the flattened observation at index `entry`. With `both_sides`, `sated` is a set point and
    the absolute value of the need is used.
    """

    entry: int
    sated: float = 0.0
    desperate: float = 1.0
    power: float = 2.0
    both_sides: bool = False

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(
            self, "entry", validate_integer("Body's entry", self.entry, 0)
        )
        _validate_fields(self, "sated", "desperate", minimum=-float("inf"))
        _validate_fields(self, "power", minimum=1e-6)
        if self.sated == self.desperate:
            raise AnimatError(f"Body's sated and desperate must differ; both are {self.sated}.")

    def start(self, observation: Array) -> Array:
        """Return the state (need in `observation`, mean increase over steps that increase it)."""
        return jnp.stack([self._compute_need(observation), 0.0])

    def step(self, state: Array, moment: Moment) -> Array:
        (previous_need, trend), need = state, self._compute_need(moment.observation)
        increase = need - previous_need
        return jnp.stack([need, trend + (increase > 0) * TREND_STEP_SIZE * (increase - trend)])

    def strength(self, state: Array) -> Array:
        return jnp.maximum(state[0], 0) ** self.power

    def neglected(self, state: Array, observation: Array, steps: int) -> Array:
        return state.at[0].add(steps * state[1])

    def _compute_need(self, observation: Array) -> Array:
        if self.entry >= len(observation):
            raise AnimatError(
                f"Body's entry is {self.entry}, but the observation has entries 0 to "
                f"{len(observation) - 1}."
            )
        need = (observation[self.entry] - self.sated) / (self.desperate - self.sated)
        return abs(need) if self.both_sides else need


class UrgencyPlaceholder(msgspec.Struct, frozen=True, tag="own"):
    """Replaces a user-defined urgency in a checkpoint."""


class Threshold(msgspec.Struct, Urgency, frozen=True, forbid_unknown_fields=True, tag="threshold"):
    """Hysteresis: `high` from when the urgency `of` reaches `on` until it falls to `off`.

    Otherwise the urgency is `low`.
    """

    of: "Tank | Body | Threshold | UrgencyPlaceholder" = msgspec.field(default_factory=Tank)
    on: float = 0.7
    off: float = 0.3
    low: float = 0.0
    high: float = 5.0

    def __post_init__(self) -> None:
        if not isinstance(self.of, Urgency | UrgencyPlaceholder):
            raise AnimatError(
                f"Threshold's of must be an Urgency, such as Tank(); got {self.of!r}."
            )
        _validate_fields(self, "off", "low", "high")
        _validate_fields(self, "on", minimum=self.off)

    @property
    def _inner(self) -> Any:
        return self.of

    def start(self, observation: Array) -> tuple[Any, Array]:
        return self._apply_hysteresis(to_float32(self._inner.start(observation)), jnp.zeros(()))

    def step(self, state: tuple[Any, Array], moment: Moment) -> tuple[Any, Array]:
        return self._apply_hysteresis(to_float32(self._inner.step(state[0], moment)), state[1])

    def strength(self, state: tuple[Any, Array]) -> Array:
        return jnp.where(state[1], self.high, self.low)

    def neglected(self, state: Any, observation: Array, steps: int) -> Any:
        """Return `state`, ignoring `observation` and `steps`: a prediction must not switch it."""
        return state

    def _apply_hysteresis(self, inner_state: Any, was_on: Array) -> tuple[Any, Array]:
        level = self._inner.strength(inner_state)
        return inner_state, jnp.where(level >= self.on, 1.0, was_on * (level > self.off))


AnyUrgency = Constant | Tank | Body | Threshold | UrgencyPlaceholder


def to_float32(state: Any) -> Any:
    """Cast each leaf of `state` to a float32 array, so that its dtype is constant across steps."""
    return jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.float32), state)


def _validate_fields(urgency: msgspec.Struct, *names: str, minimum: float = 0.0) -> None:
    """Validate the fields `names` of `urgency` against `minimum`, and store them as floats."""
    for name in names:
        label = "An urgency" if name == "level" else f"{type(urgency).__name__}'s {name}"
        value = validate_number(label, getattr(urgency, name), minimum)
        msgspec.structs.force_setattr(urgency, name, value)
