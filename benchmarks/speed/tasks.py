"""The rows of the benchmark's tables."""

# Tasks of `benchmarks.fronts`, which are timed until the front is complete.
FRONT_TASKS = ("deep-sea", "concave", "fruit-tree")
FRONT_AGENTS = ("animat", "PCN", "Pareto Q-learning")
PEER_TIMEOUT = 80  # in CPU seconds
# These use linear scalarization, which cannot reach the concave regions of a front.
LINEAR_PEERS = ("GPI-LS (JAX)", "GPI-LS", "Envelope")

CART_POLE_TARGET, CART_POLE_MAX_STEPS = 475, 500  # episode lengths

COMMANDS = ("--help", "front", "eval", "report", "resume", "first learning step")
OWN_LOOP_ENV_IDS = ("CartPole-v1", "deep-sea-treasure-v0", "mo-hopper-2obj-v5")
PPO_TASKS = [f"ppo-{name} x{num_envs}" for name in ("cart-pole", "door-key") for num_envs in (1, 8)]
BONUSES = ("no bonus", "wrapper", "E3B")

BASE_SIZE = {"steps": 4000, "observations": 32, "rewards": 2, "actions": 4}
PROBLEM_SIZES = {
    "small": BASE_SIZE,
    **{f"10x {name}": BASE_SIZE | {name: 10 * size} for name, size in BASE_SIZE.items()},
    "100x observations": BASE_SIZE | {"observations": 3200},
    "2 continuous": BASE_SIZE | {"actions": 2, "continuous": True},
    "20 continuous": BASE_SIZE | {"actions": 20, "continuous": True},
}
TREE_OBJECTIVE_COUNTS = {"6 objectives": 6, "10 objectives": 10}

# The seed count of each (task, agent) pair. The first seed has an empty compilation cache.
ROWS = {
    **{(task, agent): 8 for task in FRONT_TASKS for agent in FRONT_AGENTS},
    **{(task, agent): 1 for task in FRONT_TASKS for agent in LINEAR_PEERS if task != "concave"},
    **{("cart-pole", agent): 4 for agent in ("animat", "controller", "PQN")},
    **{("start-up", command): 3 for command in COMMANDS},
    **{("own-loop", env_id): 2 for env_id in OWN_LOOP_ENV_IDS},
    **{(task, bonus): 4 for task in PPO_TASKS for bonus in BONUSES},
    **{("growth", name): 2 for name in PROBLEM_SIZES},
    **{("tree", name): 2 for name in TREE_OBJECTIVE_COUNTS},
}
