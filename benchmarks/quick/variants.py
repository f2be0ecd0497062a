"""The variants of the quick suite: the defaults, 16 environments, and each heuristic turned off."""

from animat.algorithms.q_learning import actors, algorithm
from animat.training import animat_schedule, preference_sampling

DEFAULT_VARIANT = "one environment"


def remove_repeat_penalty():
    preference_sampling.REPEAT_PENALTY = actors.REPEAT_PENALTY = 0.0
    return {}


def remove_stall_handling():
    animat_schedule.STALL_FRACTION = float("inf")
    return {}


def remove_noise_detector():
    """This changes compiled code, so the process needs a compilation cache of its own."""
    algorithm.detect_noise = lambda spec, params, statistics, *_: (
        statistics,
        params.observations.is_noise,
    )
    return {}


# Each function prepares this process, and returns arguments for `train`.
VARIANTS = {
    DEFAULT_VARIANT: dict,
    "16 environments": lambda: {"num_envs": 16},
    "no auxiliary discount": lambda: {"hasty_gamma": None},
    "no repeat penalty": remove_repeat_penalty,
    "no stall handling": remove_stall_handling,
    "no noise detector": remove_noise_detector,
}
