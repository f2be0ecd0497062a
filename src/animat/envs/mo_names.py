"""Names of MO-Gymnasium's reward components, which it lists only in its documentation."""

from typing import Any

_HIGHWAY_NAMES = ("speed", "right_lane", "collision")
_LOCOMOTION_NAMES = ("speed", "energy")

# Keyed by class name.
MO_GYMNASIUM_NAMES = {
    "BreakableBottles": ("time", "delivery", "potential"),
    "DamEnv": ("upstream_flooding", "water_supply", "power_supply", "downstream_flooding"),
    "DeepSeaTreasure": ("treasure", "time"),
    "FishWood": ("fish", "wood"),
    "FourRoom": ("square", "triangle", "circle"),
    "FruitTreeEnv": ("protein", "carbs", "fats", "vitamins", "minerals", "water"),
    "Minecart": ("ore1", "ore2", "fuel"),
    "MOAntEnv": ("x_speed", "y_speed", "energy"),
    "MOContinuousMountainCar": ("time", "fuel"),
    "MOHalfCheehtahEnv": _LOCOMOTION_NAMES,  # misspelt in MO-Gymnasium
    "MOHighwayEnv": _HIGHWAY_NAMES,
    "MOHighwayEnvFast": _HIGHWAY_NAMES,
    "MOHopperEnv": ("speed", "height", "energy"),
    "MOHumanoidEnv": _LOCOMOTION_NAMES,
    "MOLunarLander": ("landing", "shaping", "main_fuel", "side_fuel"),
    "MOReacherEnv": ("target1", "target2", "target3", "target4"),
    "MOSwimmerEnv": _LOCOMOTION_NAMES,
    "MOWalker2dEnv": _LOCOMOTION_NAMES,
    "ResourceGathering": ("enemy", "gold", "gem"),
}
# Classes with an option that removes trailing reward components.
_VARIABLE_REWARD_DIM_CLASSES = ("DamEnv", "MOAntEnv", "MOHopperEnv")


def get_mo_gymnasium_names(env: object, reward_dim: int | None) -> tuple[str, ...] | None:
    """Return the `reward_dim` reward names of the unwrapped `env`, or None if unknown."""
    for env_class in type(env).__mro__:
        if env_class.__module__.startswith("mo_gymnasium."):
            names = _get_class_reward_names(env_class.__name__, env)
            if len(names) == reward_dim:
                return names
    return None


def _get_class_reward_names(class_name: str, env: Any) -> tuple[str, ...]:
    if class_name == "MOMountainCar":
        moves = ("move",) if env.merge_move_penalty else ("reverse", "forward")
        speed = ("speed",) if env.add_speed_objective else ()
        return ("time", *(() if env.remove_move_penalty else moves), *speed)
    names = MO_GYMNASIUM_NAMES.get(class_name, ())
    return names[: env.reward_dim] if class_name in _VARIABLE_REWARD_DIM_CLASSES else names
