"""The rows of the benchmark's table."""

from functools import partial
from typing import NamedTuple


class Task(NamedTuple):
    env_id: str
    steps: int  # for animat
    peer_timeout: int | None  # in CPU seconds, including imports
    gamma: float = 0.99
    episode_count: int = 1  # per policy, for scoring
    metric: str = "hypervolume"
    reference_point: tuple[float, ...] | None = None
    best_hypervolume: float | None = None  # the largest known


make_minecart_task = partial(
    Task, steps=300_000, peer_timeout=180, gamma=0.98, reference_point=(-1, -1, -200)
)
# A random policy's mean returns, from `python -m benchmarks.control.references`.
RESERVOIR, HOPPER, LANDER = (-8950.18, -1146.28), (15.54, 13.85), (-35.1, -41.64, -24.38, -24.47)

TASKS = {
    "minecart-deterministic": make_minecart_task(
        "minecart-deterministic-v0", best_hypervolume=762.66
    ),
    "minecart": make_minecart_task("minecart-v0", episode_count=20, best_hypervolume=731),
    "four-room": Task(
        "four-room-v0", 200_000, 180, reference_point=(-1, -1, -1), best_hypervolume=109.37
    ),
    "reservoir": Task(
        "water-reservoir-v0", 140_000, 180, gamma=1, episode_count=50, reference_point=RESERVOIR
    ),
    "hopper": Task("mo-hopper-2obj-v5", 110_000, 600, episode_count=5, reference_point=HOPPER),
    "lander": Task(
        "mo-lunar-lander-continuous-v3", 90_000, 600, episode_count=10, reference_point=LANDER
    ),
    "mountain-car": Task(
        "mo-mountaincarcontinuous-v0", 30_000, 120, episode_count=5, metric="success rate"
    ),
    "pendulum": Task("Pendulum-v1", 10_000, None, episode_count=50, metric="return"),
}

# Overrides of animat's default settings. The ablation removes the auxiliary discount.
VARIANTS = {"animat": {}, "no haste": {"hasty_gamma": None}}
ABLATION_TASKS = ("four-room", "hopper", "lander")
DISCRETE_TASKS = ("minecart-deterministic", "minecart", "four-room")
SEED_COUNT = 5


def list_agents(task_name):
    """The peers require several objectives, and CAPQL requires continuous actions."""
    if TASKS[task_name].peer_timeout is None:
        return ("animat",)
    variants = VARIANTS if task_name in ABLATION_TASKS else ["animat"]
    continuous_peers = () if task_name in DISCRETE_TASKS else ("CAPQL",)
    return *variants, "PCN", "GPI-LS", "GPI-LS (JAX)", *continuous_peers


ROWS = {(name, agent): SEED_COUNT for name in TASKS for agent in list_agents(name)}
