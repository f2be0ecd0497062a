"""A timed process: trains an agent for a given step count, and saves it."""

import json
import sys

import animat


def train_agent(env_id, step_count, seed, agent_kind, settings):
    """The entry "rewards" of `settings` names the Reward motives, if it is present."""
    if reward_names := settings.pop("rewards", None):
        settings["motives"] = [*map(animat.Reward, reward_names), animat.Curiosity()]
    if agent_kind == "controller":
        settings = {"agent": animat.CuriousController.for_env(env_id, seed=seed, **settings)}
    return animat.train(env_id, steps=step_count, seed=seed, **settings)


def main():
    env_id, step_count, seed, output_directory, agent_kind, settings_json = sys.argv[1:]
    agent = train_agent(env_id, int(step_count), int(seed), agent_kind, json.loads(settings_json))
    agent.save(output_directory)


if __name__ == "__main__":
    main()
