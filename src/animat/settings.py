"""The settings of the multi-motive agent."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
import msgspec.inspect
import numpy as np
from msgspec import Meta

from animat.errors import AnimatError, make_unknown_name_error

Count = Annotated[int, Meta(ge=1)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Discount = Annotated[float, Meta(gt=0, le=1)]

DEFAULT_GAMMA = 0.99
MAX_ENVS = 1024
# If an action has a continuous entry, these replace the defaults below.
CONTINUOUS_DEFAULTS = {"model_loss": 0.001, "noise": 0.1}


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    algorithm: Literal["q"] = "q"
    """The learning algorithm."""
    gamma: Discount | None = None
    """The discount of rewards. By default learning uses 0.99, and the front is undiscounted."""
    hasty_gamma: Annotated[float, Meta(gt=0, lt=1)] | None = 0.93
    """If below gamma, a second discount, by which `train` tries more short-sighted policies."""
    horizon: Count | None = None
    """Training and evaluation cut an episode here. By default no known episode is cut."""
    memory: bool | Literal["reservoir"] = False
    """Whether the latent state is recurrent: trained, or an untrained reservoir."""
    memory_size: Annotated[int, Meta(ge=1, le=2048)] = 64
    """Recurrent units."""
    memory_span: Annotated[int, Meta(ge=0, le=512)] = 32
    """The burn-in steps before each replayed sequence, through which memory is trained."""
    convolve: bool = True
    """Whether images go through the convolutional encoder, or are flattened."""
    arbiter: str = "weighted-sum"
    """The arbiter for a preference that names none."""
    tiers: tuple[tuple[str, ...] | str, ...] = ()
    """Motives in ranks, the most important first, for the constraint arbiter."""
    tier_slack: Fraction = 0.02
    """What a tier gives up for those below it, in urgency times the range of returns."""
    foresight: Annotated[int, Meta(ge=0, le=1000)] = 20
    """The steps ahead at which dynamic urgencies are evaluated."""
    persistence: Annotated[float, Meta(ge=0, le=100)] = 0.25
    """With dynamic urgencies, the fraction by which the motive in charge weighs more."""
    blends: Annotated[int, Meta(ge=0, le=1024)] = 16
    """Actors for mixtures of two or more rewards, beside the one for each motive."""
    state_size: Annotated[int, Meta(ge=2, le=4096)] = 128
    """Units in each layer of the world model, and so in the latent state."""
    model_loss: Annotated[float, Meta(ge=0, le=1e6)] = 0.02
    """The weight of the world model's loss in the encoder's, beside the value loss."""
    state_rate: Fraction = 2e-3
    """RMSprop's largest learning rate for the encoder."""
    readout_rate: Fraction = 0.05
    """The learning rate of the linear heads."""
    average_rate: Discount = 0.3
    """The Polyak averaging rate of the parameters that act and give the targets."""
    trace: Fraction = 0.9
    """The lambda of the multi-step targets."""
    sequences: Annotated[int, Meta(ge=1, le=1024)] = 16
    """Sequences in a batch."""
    sequence_length: Annotated[int, Meta(ge=1, le=16)] | None = None
    """Steps in a sequence. By default 8 for one reward and up to 64 features, and else 4."""
    learn_every: Annotated[int, Meta(ge=2, le=512)] = 16
    """Time steps between learning iterations, over all environments."""
    updates: Annotated[int, Meta(ge=1, le=1024)] = 4
    """Updates in an iteration."""
    replay_size: Annotated[int, Meta(ge=1024)] | None = None
    """Time steps in the replay buffer. By default what fits in 256 MB, from 4,096 to 131,072."""
    curiosity_gamma: Annotated[float, Meta(gt=0, lt=1)] = 0.9
    """The discount of curiosity."""
    noise: Fraction = 0.05
    """The probability of a random action while learning. In `train` it varies, from 0 to 8 times
    this.
    """
    trial_share: Discount = 0.25
    """The fraction of training steps spent on episodes that select policies."""
    routes: bool = True
    """Whether a policy may follow a stored action sequence in a deterministic environment."""
    front_size: Count = 256
    """The most policies kept for the front."""


def _list_choices(field_type: msgspec.inspect.Type) -> list[str]:
    """Return the strings that `field_type` accepts, if it is a choice of names."""
    members = getattr(field_type, "types", [field_type])
    names = [name for member in members for name in getattr(member, "values", ())]
    has_bool = any(isinstance(member, msgspec.inspect.BoolType) for member in members)
    return ["false", "true", *names] if names and has_bool else names


def parse_settings[Schema: msgspec.Struct](
    schema: type[Schema], values: Mapping[str, Any]
) -> Schema:
    """Validate `values`, which may be strings, and return them as an instance of `schema`."""
    for name in values:
        if name not in schema.__struct_fields__:
            raise make_unknown_name_error("setting", name, schema.__struct_fields__)
    for field in msgspec.inspect.type_info(schema).fields:  # type: ignore[attr-defined]
        choices, value = _list_choices(field.type), values.get(field.name)
        if choices and isinstance(value, str) and value.lower() not in choices:
            raise make_unknown_name_error(field.name, value, choices)
    builtins = {name: x.item() if isinstance(x, np.generic) else x for name, x in values.items()}
    if isinstance(tiers := builtins.get("tiers"), str):
        builtins["tiers"] = [
            [name.strip() for name in tier.split(",")] for tier in tiers.split(">")
        ]
    try:
        return msgspec.convert(builtins, schema, strict=False)
    except msgspec.ValidationError as error:
        raise AnimatError(f"Bad setting: {str(error).replace('$.', '')}.") from None
