"""Built-in environments. Importing this package registers them, and does not import JAX."""

import gymnasium

BUILTIN_ENVS = {
    "bonus-world-v0": "animat.envs.builtin.bonus:BonusWorld",
    "cart-pole-v0": "animat.envs.builtin.cart_pole:CartPole",
    "cart-pole-no-velocities-v0": "animat.envs.builtin.cart_pole:CartPoleWithoutVelocities",
    "cue-v0": "animat.envs.builtin.cue:Cue",
    "deep-sea-chain-v0": "animat.envs.builtin.chain:DeepSeaChain",
    "flip-flop-v0": "animat.envs.builtin.flip_flop:FlipFlop",
    "many-needs-v0": "animat.envs.builtin.needs:ManyNeeds",
    "meadow-v0": "animat.envs.builtin.meadow:Meadow",
    "meat-grinder-v0": "animat.envs.builtin.grinder:MeatGrinder",
    "playground-v0": "animat.envs.builtin.playground:Playground",
    "predator-prey-v0": "animat.envs.builtin.predator_prey:PredatorPrey",
    "risky-path-v0": "animat.envs.builtin.risky_path:RiskyPath",
}

for _env_id, _class_path in BUILTIN_ENVS.items():
    gymnasium.register(
        _env_id,
        entry_point="animat.envs.adapter:make_env",
        kwargs={"jax_env": _class_path},
        disable_env_checker=True,  # Gymnasium's checker requires scalar rewards
    )
