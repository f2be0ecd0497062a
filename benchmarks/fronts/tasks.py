"""The rows of the benchmark's table."""

from typing import NamedTuple


class Task(NamedTuple):
    env_id: str
    steps: int
    gamma: float = 0.99
    scaled_index: int | None = None  # the reward component that is multiplied by 1,000
    episode_count: int = 1  # per point, for scoring


TASKS = {
    "deep-sea": Task("deep-sea-treasure-v0", 20_000),
    "concave": Task("deep-sea-treasure-concave-v0", 20_000),
    "fruit-tree": Task("fruit-tree-v0", 20_000),
    "deep-sea-time-x1000": Task("deep-sea-treasure-v0", 20_000, scaled_index=1),
    "concave-treasure-x1000": Task("deep-sea-treasure-concave-v0", 20_000, scaled_index=0),
    "fruit-tree-fats-x1000": Task("fruit-tree-v0", 20_000, scaled_index=2),
    "random-maps": Task("random-map", 20_000),
    "bonus-world": Task("bonus-world-v0", 30_000),
    "resources-0.9": Task("resource-gathering-v0", 100_000, gamma=0.9, episode_count=2000),
    "resources-0.9-40k": Task("resource-gathering-v0", 40_000, gamma=0.9, episode_count=2000),
    "resources-0.99": Task("resource-gathering-v0", 50_000, episode_count=200),
    "cart-pole": Task("CartPole-v1", 15_000, episode_count=50),
}

REFERENCE_POINTS = {
    "deep-sea-treasure-v0": (0, -50),
    "deep-sea-treasure-concave-v0": (0, -50),
    "random-map": (0, -50),
    "fruit-tree-v0": (0,) * 6,
    "bonus-world-v0": (0, 0, -50),
    "resource-gathering-v0": (-1, -1, -2),
}

# Ablations, as overrides of animat's default settings.
VARIANTS = {
    "animat": {},
    "no routes": {"routes": False},
    "no routes, no model loss": {"routes": False, "model_loss": 0},
    "no model loss": {"model_loss": 0},
    "no curiosity": {"use_curiosity": False},
}

# The seed count of each (task, agent) pair.
_SEED_COUNTS = {
    **{(task, "animat"): 2 if "x1000" in task else 10 for task in TASKS},
    **{(task, "animat"): 3 for task in ("bonus-world", "resources-0.99")},
    **{(task, "PCN"): 5 for task in ("deep-sea", "concave", "fruit-tree", "resources-0.9")},
    **{(task, "no routes"): 3 for task in ("concave", "fruit-tree")},
    ("concave", "no routes, no model loss"): 3,
    ("cart-pole", "no model loss"): 5,
    ("random-maps", "no curiosity"): 3,
}
del _SEED_COUNTS["resources-0.9", "animat"]  # animat runs the 40,000-step task instead
ROWS = dict(sorted(_SEED_COUNTS.items(), key=lambda row: list(TASKS).index(row[0][0])))
