"""The wall time of many seeds in one call of `train`, on JAX's default device."""

import argparse
import time

import jax

import animat
from benchmarks import harness

ENV_ID = "flip-flop-v0"
HEADERS = "Device", "Agent", "Seeds", "Steps", "Compiling s", "Warm s", "Steps/s", "While learning"


def measure_wall_time(agent_kind, seed_count, step_count):
    start = time.perf_counter()
    template = animat.CuriousController.for_env(ENV_ID) if agent_kind == "controller" else None
    animat.train(ENV_ID, steps=step_count, seed=range(seed_count), agent=template, progress=False)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=("controller", "animat"))
    parser.add_argument("--seeds", type=int, default=1024)
    parser.add_argument("--steps", type=int, default=100_000)
    args = parser.parse_args()

    # The two short runs isolate the fixed costs: compilation, initialization and evaluation.
    short_steps = args.steps // 10
    cold_seconds, short_seconds, full_seconds = (
        measure_wall_time(args.kind, args.seeds, step_count)
        for step_count in (short_steps, short_steps, args.steps)
    )
    overall_rate = args.seeds * args.steps / full_seconds
    marginal_rate = args.seeds * (args.steps - short_steps) / (full_seconds - short_seconds)
    cells = (
        jax.devices()[0].device_kind,
        args.kind,
        f"{args.seeds:,}",
        f"{args.steps:,}",
        f"{cold_seconds - short_seconds:.0f}",
        f"{full_seconds:.1f}",
        f"{overall_rate:,.0f}",
        f"{marginal_rate:,.0f}",
    )
    print(harness.format_table(HEADERS, [cells]))


if __name__ == "__main__":
    main()
