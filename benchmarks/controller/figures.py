"""Measure the controller's figures: python -m benchmarks.controller.figures [NAME ...]"""

import argparse
import time
from functools import partial
from itertools import product

import gymnasium
import jax
import numpy as np
from msgspec.structs import replace

from animat.controller import PRINTED, Design, Settings, tick
from benchmarks.controller import tasks
from benchmarks.controller.experiment import (
    RunState,
    evaluate_policy,
    get_timestep,
    make_env_design,
    run_experiment,
    run_steps,
)
from benchmarks.controller.gymnasium_loop import collect_episode_returns
from benchmarks.controller.scripted_policies import make_random_policy
from benchmarks.controller.speed import measure_speed
from benchmarks.controller.tasks import BALANCING, CART_POLE, EXPLORING, FLIP_FLOP, PLAYGROUND


def print_steps_to_success(label: str, success: np.ndarray, steps_per_epoch: int) -> None:
    """Print `label` and each seed's steps to `success`, for epochs of `steps_per_epoch`."""
    steps = tasks.count_steps_to_success(success, steps_per_epoch)
    summary = f"{np.isfinite(steps).sum()} of {len(steps)}, median {np.median(steps):,.0f} steps"
    per_seed = " ".join(f"{count / 1000:g}" for count in steps)
    print(f"{label}: {summary}; per seed, in thousands: {per_seed}", flush=True)


def measure_flip_flop() -> None:
    """Print the steps needed to solve the flip-flop, by default and with the paper's settings."""
    run_epoch = partial(tasks.run_flip_flop_epoch, train_steps=20_000, evaluation_steps=10_000)
    sgd_rates = {"controller_rate": 0.005, "model_rate": 0.03}
    for name, settings, variant in [
        ("defaults", Settings(), {}),
        ("printed step rule", Settings(step_rule="printed"), sgd_rates),
        ("all as printed", PRINTED, {}),
    ]:
        design = make_env_design(FLIP_FLOP, settings)
        (error_rates,) = run_experiment(FLIP_FLOP, design, range(30), run_epoch, 10, [variant])
        solved = error_rates < tasks.SOLVED_ERROR_RATE
        print_steps_to_success(f"{name} {variant or ''}", solved, 20_000)
        print(f"  at the end: {solved[:, -1].sum()}, worst {error_rates[:, -1].max():.2%}")


def measure_cart_pole() -> None:
    """Print the steps needed to balance the pole, and re-evaluate the policies on new episodes."""

    def run_epoch(design: Design, run: RunState) -> tuple[RunState, tuple]:
        run, metrics = tasks.run_cart_pole_epoch(design, run, 10_000)
        return run, (*metrics, run.agent_state.params)

    design, seeds = make_env_design(CART_POLE, BALANCING), np.arange(20)
    results = run_experiment(CART_POLE, design, seeds, run_epoch, 50)
    balanced, max_lengths, params = jax.tree.map(lambda leaf: leaf[0], results)
    print_steps_to_success("1,000 steps in training, with noise", max_lengths == 1000, 10_000)
    print_steps_to_success("1,000 steps frozen, in 5 of 5 episodes", balanced, 10_000)
    keys = jax.random.split(jax.random.PRNGKey(1), len(seeds))
    evaluate = jax.jit(jax.vmap(partial(tasks.measure_balancing_steps, design, episode_count=100)))
    for name, epochs in {"those policies": balanced.argmax(axis=1), "final policies": -1}.items():
        steps = evaluate(jax.tree.map(lambda leaf, index=epochs: leaf[seeds, index], params), keys)
        print(f"  {name}, successes in 100 new episodes:", *np.sum(steps == 1000, axis=1))


def measure_curiosity() -> None:
    """Print how fast the model learns with curiosity, without it, and with random actions."""

    def act_randomly(design: Design, state, timestep):
        state, _ = tick(design, state, timestep)
        return state, make_random_policy(PLAYGROUND)(None, jax.random.fold_in(state.carried.key, 0))

    trajectories = tasks.record_evaluation_trajectories()
    without_curiosity = replace(EXPLORING, curiosity=0.0)
    for name, settings, agent_step in [
        ("curious", EXPLORING, tick),
        ("without curiosity", without_curiosity, tick),
        ("random actions", without_curiosity, act_randomly),
    ]:
        run_epoch = partial(
            tasks.run_playground_epoch,
            train_steps=2000,
            env=PLAYGROUND,
            trajectories=trajectories,
            agent_step=agent_step,
        )
        design = make_env_design(PLAYGROUND, settings)
        metrics = run_experiment(PLAYGROUND, design, range(20), run_epoch, 50)
        for threshold in (tasks.MODEL_ERROR_THRESHOLD, 0.3, 0.4):
            success = metrics.model_error[0] < threshold
            print_steps_to_success(f"{name}, error below {threshold}", success, 2000)
        fractions = metrics.region_fractions.mean(axis=(0, 1, 2))
        print("  fraction of steps in the noisy, constant, learnable region:", fractions.round(2))


def measure_boredom() -> None:
    """Print curiosity around a rule change. The control has the same seeds and no change."""
    settings = replace(EXPLORING, ideal_mismatch=0.2, curiosity=0.4, controller_rate=0.003)
    mappings = {"linear": lambda ratio: ratio, "cubic": lambda ratio: ratio**3}
    trajectories = tasks.record_evaluation_trajectories()
    for (name, mapping), change_at in product(mappings.items(), (30_000, None)):
        env = tasks.NoiselessPlayground(change_at)
        run_epoch = partial(
            tasks.run_playground_epoch, train_steps=1000, env=env, trajectories=trajectories
        )
        design = make_env_design(env, settings, mapping=mapping)
        metrics = run_experiment(env, design, range(20), run_epoch, 36)
        # Epoch ranges for the new, learned and changed rule. The position lags the curiosity.
        for metric_name, values, epoch_ranges in [
            ("curiosity", metrics.curiosity[0], [(0, 2), (25, 30), (30, 31)]),
            ("time in region", metrics.region_fractions[0, ..., -1], [(2, 6), (25, 30), (31, 36)]),
        ]:
            means = np.array([values[:, start:stop].mean(1) for start, stop in epoch_ranges])
            new, learned, changed = means
            print(
                f"{name}, change at {change_at}, {metric_name}: {means.mean(1).round(2)} "
                f"falls on {(learned < new).sum()}, rises on {(changed > learned).sum()}"
            )


def measure_planning() -> None:
    """Print the pain per step with and without planning, in training and with frozen weights."""
    for env, settings, horizon in [
        (FLIP_FLOP, Settings(), 2),
        (CART_POLE, replace(BALANCING, plan_rate=0.2), 10),
    ]:
        reactive = make_env_design(env, settings)
        planner = make_env_design(env, replace(settings, plan_horizon=horizon))

        def run_epoch(design: Design, run: RunState, env=env, planner=planner) -> tuple:
            run, training = run_steps(env, design, run, 15_000, get_timestep)
            evaluations = [
                evaluate_policy(env, variant, run.agent_state.params, run.env_state.key, 2000)
                for variant in (design, planner)
            ]
            max_reward = env.reward_space.high.sum()
            rollouts = training, *evaluations
            return run, [(max_reward - rollout.reward.sum(1)).mean() for rollout in rollouts]

        training, frozen, frozen_planned = run_experiment(env, reactive, range(20), run_epoch, 1)
        training_planned, *_ = run_experiment(env, planner, range(20), run_epoch, 1)
        for name, baseline, planned in [
            ("learning", training, training_planned),
            ("frozen", frozen, frozen_planned),
        ]:
            print(
                f"{type(env).__name__}, {name}: pain {baseline.mean():.3f} without planning, "
                f"{planned.mean():.3f} with; lower on {(planned < baseline).sum()} of 20",
                flush=True,
            )


def measure_gymnasium() -> None:
    """Print the first and last returns in two of Gymnasium's environments."""
    for env_id, seed_count in {"CartPole-v1": 5, "Pendulum-v1": 2}.items():
        for seed in range(seed_count):
            returns = collect_episode_returns(gymnasium.make(env_id), Settings(), 60_000, seed)
            print(f"{env_id}: first 20 episodes {returns[:20].mean():.0f},", end=" ")
            print(f"last 20 {returns[-20:].mean():.0f}", flush=True)


def measure_departures() -> None:
    """Print the solved seeds when each departure from the paper is ablated alone."""
    flip_flop_epoch = partial(tasks.run_flip_flop_epoch, train_steps=20_000, evaluation_steps=2000)
    cart_pole_epoch = partial(tasks.run_cart_pole_epoch, train_steps=10_000)
    names = "centred linear_predictions predict_changes pain_as_input model_iterations head_start"
    for name in [None, *names.split(), "sensitivity_limit", "credit_decay"]:
        ablation = {name: getattr(PRINTED, name)} if name else {}
        design = make_env_design(FLIP_FLOP, Settings(**ablation))
        error_rates = run_experiment(FLIP_FLOP, design, range(8), flip_flop_epoch, 3)
        solved_count = (error_rates < tasks.SOLVED_ERROR_RATE).any(axis=-1).sum()
        design = make_env_design(CART_POLE, replace(BALANCING, **ablation))
        balanced, _ = run_experiment(CART_POLE, design, range(8), cart_pole_epoch, 15)
        print(f"{ablation}: flip-flop {solved_count} of 8,", end=" ")
        print(f"cart pole {balanced.any(-1).sum()} of 8", flush=True)


FIGURES = {
    "flip_flop": measure_flip_flop,
    "cart_pole": measure_cart_pole,
    "curiosity": measure_curiosity,
    "boredom": measure_boredom,
    "planning": measure_planning,
    "speed": measure_speed,
    "gymnasium": measure_gymnasium,
    "departures": measure_departures,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(FIGURES)}; by default all")
    selected = parser.parse_args().names or list(FIGURES)
    if unknown := set(selected) - set(FIGURES):
        parser.error(f"unknown figures: {', '.join(sorted(unknown))}")
    for figure in selected:
        start = time.process_time()
        print(f"== {figure}")
        FIGURES[figure]()
        print(f"({time.process_time() - start:.0f} CPU seconds)", flush=True)
