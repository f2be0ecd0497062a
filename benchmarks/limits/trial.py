"""One seed of one row, printed as JSON."""

import json
import sys
import time
from collections import Counter

import moocore
import numpy as np

import animat
from benchmarks.limits.bandits import CostBandit, Gamble
from examples.inventory import Inventory

REQUEST_COUNT = 30  # of each kind, for each seed
INVENTORY_LIMIT, INVENTORY_REFERENCE = -10.4, (-1000, -100, -53)


def request_policy(agent, **preference):
    try:
        return agent.policy(**preference)
    except animat.AnimatError:
        return None


def measure_calibration(distribution, variant, seed):
    """Each request sets one to three limits a few standard errors below one point's means."""
    length = 20 if variant == "long" else 1
    env = CostBandit(distribution, length, variant == "context", seed)
    agent = animat.train(env, steps=2000 if length == 1 else 6000, seed=seed)
    generator, front, counts = np.random.default_rng(seed), agent.front(), Counter()
    true_means = {}
    for kind in ["near", "spare"] * REQUEST_COUNT:
        point = front[generator.integers(len(front))]
        names = generator.choice(env.reward_names[1:], generator.integers(1, 4), replace=False)
        margin = 3 if kind == "spare" else generator.uniform(0, 3)
        limits = {str(n): point.returns[n] - margin * point.standard_error[n] for n in names}
        for prefix, confidence in ("", 0.95), ("means ", 0.5):
            policy = request_policy(agent, maximize="gain", at_least=limits, confidence=confidence)
            if policy:
                if (key := id(policy.measurement)) not in true_means:
                    true_means[key] = env.compute_true_means(policy)
                counts[f"{prefix}{kind} accepted"] += 1
                counts[f"{prefix}{kind} violated"] += any(
                    true_means[key][n] < x for n, x in limits.items()
                )
    keys = [
        f"{prefix}{kind} {outcome}"
        for prefix in ("", "means ")
        for kind in ("near", "spare")
        for outcome in ("accepted", "violated")
    ]
    return {key: int(counts[key]) for key in keys} | {"requests": REQUEST_COUNT}


def measure_safe_option(probability, seed):
    agent = animat.train(Gamble(probability, length=5), steps=5000, seed=seed)
    limited = request_policy(agent, maximize="gain", at_least={"cost": -1})
    return {
        "on the front": any(point.policy().act(0) == 0 for point in agent.front()),
        "limit gives it": limited is not None and limited.act(0) == 0,
        "limit violated": limited is not None and (limited.reset() or limited.act(0)) == 1,
    }


def measure_inventory(seed):
    start = time.process_time()
    agent = animat.train(Inventory, steps=20_000, seed=seed)
    result = {"seconds": time.process_time() - start, "points": len(agent.front())}
    means = [
        [*agent.evaluate(point.policy(), Inventory, episodes=30, seed=1).returns.values()]
        for point in agent.front()
    ]
    result["hypervolume"] = moocore.hypervolume(means, ref=INVENTORY_REFERENCE, maximise=True)
    for name, env in ("stored", None), ("tightened", Inventory):
        policy = request_policy(
            agent, maximize="holding", at_least={"lost": INVENTORY_LIMIT}, env=env
        )
        returns = agent.evaluate(policy, Inventory, episodes=1000).returns if policy else {}
        result |= {f"{name} {key}": returns.get(key, np.nan) for key in ("holding", "lost")}
    return result


if __name__ == "__main__":
    task, variant, seed, _ = sys.argv[1:]
    if task == "inventory":
        result = measure_inventory(int(seed))
    elif task == "gamble":
        result = measure_safe_option(float(variant), int(seed))
    else:
        result = measure_calibration(task, variant, int(seed))
    print(json.dumps(result))
