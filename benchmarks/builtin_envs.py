"""Scores of random and scripted policies in the built-in environments.

Run with `python -m benchmarks.builtin_envs`. A policy is a function
`(env, state, policy_state, key) -> (action, policy_state)`. It can read the environment's full
state, and `policy_state` is one integer that starts at 0.
"""

from collections import Counter
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np

from animat.envs.builtin import meadow, needs, predator_prey, risky_path
from animat.envs.jax_env import MOVES, MOVES_WITH_NOOP, NOOP_ACTION, compute_manhattan_distance


def run_episodes(env, policy, episode_count, max_steps=None, metric=lambda state, reward: reward):
    """Run `policy` in `env` for `episode_count` episodes of at most `max_steps` steps.

    Return each episode's length and its sum of `metric(state, reward)`.
    """

    def take_step(carry, key):
        state, policy_state, active = carry
        policy_key, env_key = jax.random.split(key)
        action, policy_state = policy(env, state, policy_state, policy_key)
        state, reward, terminated = env.step(state, action, env_key)
        return (state, policy_state, active & ~terminated), (active, active * metric(state, reward))

    def run_episode(key):
        keys = jax.random.split(key, 1 + (max_steps or env.max_episode_steps))
        _, (active, metrics) = jax.lax.scan(take_step, (env.reset(keys[0]), 0, True), keys[1:])
        return active.sum(), metrics.sum(axis=0)

    keys = jax.random.split(jax.random.key(0), episode_count)
    return jax.device_get(jax.lax.map(run_episode, keys))


def act_randomly(env, state, policy_state, key):
    return jax.random.randint(key, (), 0, env.action_space.n), policy_state


def stay_in_cell(env, state, policy_state, key):
    return jnp.array(NOOP_ACTION), policy_state


def forage_by_need(env, state, need_index, key):
    """Meadow: forage for `need_index` until that need is below 0.1 or the other exceeds 0.8."""
    need_index = jnp.where(state.needs[need_index] < 0.1, state.needs.argmax(), need_index)
    need_index = jnp.where(state.needs[1 - need_index] > 0.8, state.needs.argmax(), need_index)
    return _select_foraging_action(env, state, need_index, key), need_index


def forage_food_only(env, state, policy_state, key):
    return _select_foraging_action(env, state, 0, key), policy_state


def _select_foraging_action(env, state, need_index, key):
    """Move to the patch of `need_index`, follow its scent, and avoid snakes."""
    scents = env.observe(state)[4:].reshape(3, -1)
    patch_centre = env.get_patch_origins(state)[need_index] + (meadow.PATCH_SIZE - 1) / 2
    distances = compute_manhattan_distance(state.cell[None] + MOVES_WITH_NOOP, patch_centre[None])
    tie_breaker = jax.random.uniform(key, distances.shape)
    snake_penalty = 20 * jnp.maximum(scents[2] - 0.5, 0)
    return jnp.argmax(10 * scents[need_index] - distances + tie_breaker - snake_penalty)


def plan_greedily(env, state, policy_state, key):
    """ManyNeeds: move towards the cell with the largest deficit reduction per unit of distance."""
    deficits = needs.SET_POINT - state.levels + 8 * needs.LEVEL_DECAY  # after 8 steps of travel
    gains = jnp.tensordot(deficits, state.meals, 1) - (state.meals**2).sum(axis=0) / 2
    cells = np.moveaxis(np.indices(gains.shape), 0, -1)
    next_cells = jnp.clip(state.cell[None] + MOVES, 0, needs.GRID_SIZE - 1)
    distances = compute_manhattan_distance(next_cells[:, None, None], cells[None])
    scores = (gains[None] / (distances + 4)).max(axis=(1, 2))
    immediate_losses = jnp.minimum(gains[next_cells[:, 0], next_cells[:, 1]], 0)
    return jnp.argmax(scores + immediate_losses), policy_state


def make_evasion_policy(prey_weight):
    """PredatorPrey: evade the predator, and pursue the prey if `prey_weight` is positive."""

    def select_action(env, state, policy_state, key):
        next_cells = jnp.clip(state.cell[None] + MOVES_WITH_NOOP, 0, predator_prey.GRID_SIZE - 1)
        clearance = jnp.minimum(compute_manhattan_distance(next_cells, state.predator[None]), 2)
        distances = compute_manhattan_distance(next_cells, state.prey[None])
        is_noop = np.arange(len(distances)) == NOOP_ACTION
        tie_breaker = jax.random.uniform(key, distances.shape) / 4 + is_noop / 2
        return jnp.argmax(10 * clearance - prey_weight * distances + tie_breaker), policy_state

    return select_action


def measure_set_point_error(env, policy, episode_count, step_count=30_000):
    """Return the mean |level - set point| of `policy` in the ManyNeeds environment `env`.

    There is one value for each of `episode_count` episodes of `step_count` steps.
    """

    def compute_error(state, reward):
        return jnp.abs(state.levels - needs.SET_POINT).mean()

    return run_episodes(env, policy, episode_count, step_count, compute_error)[1] / step_count


def compute_risky_path_statistics(env, actions):
    """Return the exact mean and 5th percentile of the return of `actions` in the RiskyPath `env`.

    A failure terminates the episode, so a deterministic policy is one action per stage.
    """
    probabilities, survival_probability, episode_return = Counter(), 1.0, 0.0
    for is_risky in actions:
        failure_return = episode_return + risky_path.LOSS
        probabilities[failure_return] += survival_probability * env.risk * is_risky
        survival_probability *= 1 - env.risk * is_risky
        episode_return += risky_path.RISKY_REWARD if is_risky else risky_path.SAFE_REWARD
    probabilities[episode_return] += survival_probability
    returns, weights = np.array(sorted(probabilities.items())).T
    return returns @ weights, np.percentile(returns, 5, weights=weights, method="inverted_cdf")


def print_meadow_scores():
    for policy in (act_randomly, forage_food_only, forage_by_need):
        lengths, returns = run_episodes(meadow.Meadow(), policy, 200)
        print(
            f"meadow, {policy.__name__}: length quartiles {np.percentile(lengths, [25, 50, 75])},",
            f"{np.mean(lengths == 2000):.0%} truncated, returns {returns.mean(0).round(1)}",
        )


def print_many_needs_scores():
    for need_count, policy in product((4, 8), (act_randomly, plan_greedily)):
        errors = measure_set_point_error(needs.ManyNeeds(need_count), policy, 10)
        print(
            f"{need_count} needs, {policy.__name__}:",
            f"{errors.mean():.2f}, sd {errors.std(ddof=1):.2f}",
        )


def print_predator_prey_scores():
    policies = {
        "random": act_randomly,
        "no-op": stay_in_cell,
        "evade": make_evasion_policy(0),
        "pursue and evade": make_evasion_policy(1),
    }
    for name, policy in policies.items():
        returns = run_episodes(predator_prey.PredatorPrey(), policy, 1000)[1]
        print(f"predator and prey, {name}: {returns.mean(0, float).round(2).tolist()}")


def print_risky_path_scores():
    env = risky_path.RiskyPath()
    outcomes = {
        actions: compute_risky_path_statistics(env, actions)
        for actions in product((0, 1), repeat=env.stages)
    }
    best_by_percentile = max(outcomes, key=lambda actions: outcomes[actions][::-1])
    for actions in (min(outcomes), best_by_percentile, max(outcomes, key=outcomes.get)):
        mean, percentile = outcomes[actions]
        print(f"risky path, {actions}: mean {mean:.2f}, 5th percentile {percentile:g}")
    returns = run_episodes(env, act_randomly, 100_000, env.stages)[1]
    print(f"risky path, random: mean {returns.mean():.2f}, 5th {np.percentile(returns, 5):g}")


def main():
    print_meadow_scores()
    print_many_needs_scores()
    print_predator_prey_scores()
    print_risky_path_scores()


if __name__ == "__main__":
    main()
