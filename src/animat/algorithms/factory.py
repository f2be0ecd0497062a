"""From a user's arguments to a validated algorithm and its settings."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from animat.algorithms.q_learning.algorithm import QLearning
from animat.arbiters import ARBITERS
from animat.errors import AnimatError, make_unknown_name_error
from animat.motives.kinds import Motive, Reward, order_motives
from animat.policies.config import parse_tiers
from animat.protocols import Algorithm
from animat.settings import CONTINUOUS_DEFAULTS, Settings, parse_settings
from animat.spaces import Codec
from animat.specs.agent import AgentSpec, Architecture

ALGORITHMS: dict[str, Callable[[AgentSpec], Algorithm]] = {"q": QLearning}
MAX_BYTES = 8 * 2**30
MAX_MOTIVES = 64
MAX_GRID_POINTS = 1024


def make_algorithm(
    observations: Codec,
    actions: Codec,
    motives: Sequence[Motive],
    reward_names: Sequence[str] | None,
    overrides: Mapping[str, Any],
) -> tuple[Algorithm, Settings]:
    """Return the algorithm for these spaces and `motives`, and the settings with `overrides`.

    `reward_names` are the environment's components, and by default the Reward motives' names.
    """
    defaults = {} if actions.category_counts.all() else CONTINUOUS_DEFAULTS
    settings = parse_settings(Settings, defaults | dict(overrides))
    if settings.arbiter not in ARBITERS:
        raise make_unknown_name_error("arbiter", settings.arbiter, ARBITERS)
    if reward_names is None:
        reward_names = [m.name for m in motives if isinstance(m, Reward)] or ["reward"]
    names, architecture = tuple(reward_names), Architecture.from_settings(settings)
    spec = AgentSpec(observations, actions, names, order_motives(motives, names), architecture)
    if len(motives) > MAX_MOTIVES or spec.grid.size > MAX_GRID_POINTS:
        raise AnimatError(
            f"The limits are {MAX_MOTIVES} motives, and {MAX_GRID_POINTS:,} discrete actions or "
            f"{MAX_GRID_POINTS // 3:,} continuous ones. This agent has {len(motives)} motives, and "
            f"its actions are as many as {spec.grid.size:,} discrete ones."
        )
    parse_tiers(spec, settings.tiers)
    algorithm = ALGORITHMS[settings.algorithm](spec)
    if (byte_count := algorithm.estimate_bytes()) > MAX_BYTES:
        raise AnimatError(
            f"This agent would need about {math.ceil(10 * byte_count / 2**30) / 10:g} GB, and the "
            f"limit is {MAX_BYTES // 2**30} GB. Lower replay_size, or make the observation "
            f"({observations.size} numbers) or the action space smaller."
        )
    return algorithm, settings
