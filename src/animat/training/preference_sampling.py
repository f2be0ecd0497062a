"""Sampling the policy of an exploring episode."""

import numpy as np

from animat.agents.animat import Animat
from animat.agents.preference import Preference, make_config
from animat.data.return_statistics import DISCOUNTED, ReturnStatistics
from animat.motives.kinds import get_fixed_level
from animat.policies.config import REPEAT_PENALTY, PolicyConfig, make_empty_config
from animat.policies.snapshot import PolicySnapshot
from animat.specs.agent import Hyperparameters

# The probabilities of the kinds of episode.
OWN_URGENCIES_PROBABILITY = 0.5  # if the urgencies are dynamic or have tiers
AUXILIARY_PROBABILITY = 0.5  # a weighted sum of the values at `hasty_gamma`
GAP_PROBABILITY = 0.5  # a Chebyshev preference between two points, in place of a weighted sum
CAUTION_PROBABILITY, TARGET_PROBABILITY = 0.5, 1 / 3  # the latter given the former
NOISY_PROBABILITY = 0.5  # with curiosity and random actions; a frozen one can become a candidate
# Given a noisy episode: that it has the repeat penalty, and that it first follows a prefix of a
# non-dominated action sequence (Go-Explore, Ecoffet et al. 2021).
REPEAT_PENALTY_PROBABILITY, PREFIX_PROBABILITY = 0.5, 0.5

MAX_EPSILON_FACTOR = 8  # relative to the setting `noise`
LOG10_CURIOSITY_RANGE, LOG10_CAUTION_RANGE = (-1.0, 0.5), (-0.3, 0.7)  # of their urgencies


def sample_exploring_policy(
    agent: Animat, rng: np.random.Generator, is_stalling: bool, may_freeze: bool
) -> PolicySnapshot:
    """Return a frozen policy of `agent`, or a noisy one that follows its latest parameters.

    All are noisy unless `may_freeze`, and all have the repeat penalty if `is_stalling`.
    """
    spec, settings, front = agent.spec, agent.settings, agent.archive.nondominated
    params, objectives = agent.learner.params.inference, len(spec.objectives)
    statistics = ReturnStatistics._make(map(np.asarray, params.returns))
    has_auxiliary = (
        spec.has_auxiliary_values and Hyperparameters.from_settings(settings).hasty_gamma
    )
    has_own_urgencies = spec.dynamic_urgencies or settings.tiers
    if follows_own := has_own_urgencies and rng.random() < OWN_URGENCIES_PROBABILITY:
        config = make_config(spec, settings, Preference(), statistics, ())
    elif has_auxiliary and rng.random() < AUXILIARY_PROBABILITY:
        config = _sample_weighted_sum(agent, rng)._replace(use_auxiliary_values=1.0)
    elif objectives > 1 and len(front) > 1 and rng.random() < GAP_PROBABILITY:
        config = _sample_gap(agent, statistics, rng)
    else:
        config = _sample_caution(agent, _sample_weighted_sum(agent, rng), statistics, rng)

    is_noisy = not objectives or rng.random() < NOISY_PROBABILITY or not may_freeze
    curiosities, urgencies = slice(objectives, spec.value_count), config.urgencies.copy()
    levels = np.array([get_fixed_level(motive, 1.0) for motive in spec.curiosities])
    urgencies[curiosities] = is_noisy * 10 ** rng.uniform(*LOG10_CURIOSITY_RANGE) * levels
    if objectives > 1 and not follows_own:
        # Part of the front lies beyond each loss, so no loss may scale curiosity down.
        urgencies[curiosities] *= statistics.compute_scale(spec)[curiosities].clip(1)
    has_penalty = is_stalling or (is_noisy and rng.random() < REPEAT_PENALTY_PROBABILITY)
    config = config._replace(urgencies=urgencies, repeat_penalty=REPEAT_PENALTY * has_penalty)
    if not is_noisy:
        return PolicySnapshot(config, params)
    if front and rng.random() < PREFIX_PROBABILITY:
        sequence = front[rng.integers(len(front))].policy.config.action_sequence
        config = config._replace(action_sequence=sequence[: int(rng.random() * len(sequence))])
    epsilon = min(MAX_EPSILON_FACTOR * rng.random() ** 2 * settings.noise, 1)
    return PolicySnapshot(config._replace(epsilon=epsilon), None)


def _sample_weighted_sum(agent: Animat, rng: np.random.Generator) -> PolicyConfig:
    urgencies, objectives = np.zeros(len(agent.motives)), len(agent.spec.objectives)
    urgencies[:objectives] = rng.dirichlet(np.ones(objectives))
    return make_empty_config(agent.spec)._replace(urgencies=urgencies)


def _sample_caution(
    agent: Animat, config: PolicyConfig, statistics: ReturnStatistics, rng: np.random.Generator
) -> PolicyConfig:
    spec, urgencies = agent.spec, config.urgencies.copy()
    if spec.cautions and rng.random() < CAUTION_PROBABILITY:
        urgencies[spec.value_count :] = 10 ** rng.uniform(*LOG10_CAUTION_RANGE, len(spec.cautions))
        if rng.random() < TARGET_PROBABILITY:
            returns = rng.uniform(-statistics.losses[DISCOUNTED], statistics.gains[DISCOUNTED])
            config = config._replace(target_returns=returns[spec.caution_objectives])
    return config._replace(urgencies=urgencies)


def _sample_gap(
    agent: Animat, statistics: ReturnStatistics, rng: np.random.Generator
) -> PolicyConfig:
    """Aspire to the nadir of two neighboring points, so that a point between them is better."""
    points = agent.archive.views[:, DISCOUNTED]
    scale = statistics.compute_scale(agent.spec)[: points.shape[1]]
    extent = np.maximum(np.ptp(points, axis=0), 0.02 * scale)
    point = points[rng.integers(len(points))]
    by_distance = (np.abs(points - point) / extent).sum(axis=1).argsort()
    neighbor = points[by_distance[min(rng.geometric(0.5), len(points) - 1)]]
    urgencies = scale / np.maximum(np.abs(point - neighbor), 0.05 * extent)
    return make_empty_config(agent.spec, "chebyshev")._replace(
        urgencies=np.pad(urgencies / urgencies.mean(), (0, len(agent.motives) - len(point))),
        aspiration=np.minimum(point, neighbor),
    )
