"""An Animat as saved arrays, with the details that give them their structure."""

from typing import TYPE_CHECKING, Any

import jax
import msgspec
import numpy as np

from animat import trees
from animat.agents.agent import Parts, require_parts
from animat.agents.policy import EvaluatedFront, FrontPoint
from animat.agents.schedule_state import Assignment, ScheduleState
from animat.algorithms.factory import make_algorithm
from animat.motives.kinds import Motive, find_missing_parts, remove_custom_parts
from animat.pareto.archive import Candidate
from animat.pareto.confidence import MeanEstimate
from animat.pareto.evaluated import EvaluatedPolicy
from animat.pareto.measurement import Measurement
from animat.pareto.results import EpisodeResults
from animat.policies.snapshot import PolicySnapshot
from animat.protocols import Algorithm, LearnerState
from animat.rollout.programs import get_state_packer
from animat.serialization import migrations
from animat.serialization.array_keys import KeyTable, flatten_arrays, nest_keys, restore_arrays
from animat.serialization.checkpoint import Arrays, Description, select_prefixed
from animat.settings import Settings

if TYPE_CHECKING:
    from animat.agents.animat import Animat

CONFIG_KEYS = {
    "arbiter": None,  # the manifest has its name
    "weights": "config/weights",
    "urgencies": "config/urgencies",
    "aspiration": "config/aspiration",
    "floors": "config/floors",
    "ranks": "config/ranks",
    "target_returns": "config/target_returns",
    "epsilon": "config/epsilon",
    "repeat_penalty": "config/repeat_penalty",
    "use_dynamic_urgencies": "config/use_dynamic_urgencies",
    "use_auxiliary_values": "config/use_auxiliary_values",
    "horizon": "config/horizon",
    "action_sequence": "config/action_sequence",
}
RESULTS_KEYS = {
    "returns": "results/returns",
    "lengths": "results/lengths",
    "cut_count": "results/cut_count",
    "rounding": "results/rounding",
    "worst_cases": "results/worst_cases",
}


class PolicyEntry(msgspec.Struct):
    arbiter: str | None  # None for the user's own
    params: int | None  # an index, because policies often share their parameters


class EpisodeEntry(msgspec.Struct):
    """An `Assignment` of a run in progress."""

    policy: PolicyEntry
    horizon: int
    max_steps: int
    is_trial: bool
    candidate: int | None


class Details(msgspec.Struct):
    settings: Settings
    motives: tuple[Motive, ...]
    row_count: int
    trial_steps: int
    stalled_steps: int
    next_probe_step: int
    trial_count: int
    archive_deterministic: bool
    planning_enabled: bool
    own: PolicyEntry
    front: list[PolicyEntry]
    candidates: list[PolicyEntry]  # those with trials, and then the proposed ones
    episodes: dict[int, EpisodeEntry] = {}


def get_actor_state_keys(algorithm: Algorithm) -> KeyTable:
    """Return the key table of an `ActorState` of `algorithm`'s policies."""
    return nest_keys("policy_state.fallback", "policy", algorithm.array_keys.policy_state) | {
        "key": "key",
        "policy_state.progress.step_index": "sequence/step_index",
        "policy_state.progress.returns": "sequence/returns",
        "policy_state.match_count": "sequence/match_count",
    }


def get_saved_state(agent: Animat) -> tuple[Details, Arrays]:
    """Return the details and the arrays of `agent`."""
    algorithm, learner, archive, schedule = (
        agent.algorithm,
        agent.learner,
        agent.archive,
        agent.schedule_state,
    )
    keys, state = algorithm.array_keys, algorithm.resize_storage(learner.state, trim=True)
    arrays = flatten_arrays(state.training, keys.training, "learner/")
    arrays |= flatten_arrays(state.params, keys.params, "params/0/")
    indices = {id(state.params): 0}

    def add_policy(
        prefix: str, snapshot: PolicySnapshot, others: Arrays | None = None
    ) -> PolicyEntry:
        config, params = snapshot
        if params is not None and id(params) not in indices:
            arrays.update(flatten_arrays(params, keys.params, f"params/{len(indices)}/"))
            indices[id(params)] = len(indices)
        arrays.update(flatten_arrays(config._replace(arbiter=""), CONFIG_KEYS, prefix))
        arrays.update(
            {prefix + key: np.asarray(x) for key, x in (others or {}).items() if x is not None}
        )
        return PolicyEntry(
            config.arbiter if isinstance(config.arbiter, str) else None, indices.get(id(params))
        )

    front, candidates = agent.evaluated_front, [*archive.candidates, *archive.proposed]
    details = Details(
        agent.settings,
        tuple(map(remove_custom_parts, agent.motives)),
        learner.row_count,
        schedule.trial_steps,
        schedule.stalled_steps,
        schedule.next_probe_step,
        archive.trial_count,
        archive.deterministic,
        agent.tabular_model.enabled,
        add_policy("own/", PolicySnapshot(agent.config, None)),
        [
            add_policy(f"front/{i}/", x.policy, _get_point_arrays(x))
            for i, x in enumerate(front.points if front else ())
        ],
        [
            add_policy(f"candidates/{i}/", x.policy, _get_candidate_arrays(x))
            for i, x in enumerate(candidates)
        ],
    )
    for index, (snapshot, *limits, is_trial, candidate) in sorted(schedule.assignments.items()):
        position = candidates.index(candidate) if candidate and candidate in archive else None
        policy = add_policy(f"episodes/{index}/", snapshot)
        details.episodes[index] = EpisodeEntry(policy, limits[0], limits[1], is_trial, position)
    previous = get_state_packer(agent.base_policy).unpack_tree(*agent.previous_state)
    for prefix, actor_state in (
        ("actor/", agent.compiled_actor.get_state(0)),
        ("previous_actor/", previous),
    ):
        arrays |= flatten_arrays(actor_state, get_actor_state_keys(algorithm), prefix)
    arrays |= {f"monitor/{key}": x for key, x in agent.monitor.get_state().items()}
    arrays["pending_steps"] = learner.pending
    arrays["tabular_model"] = np.array(agent.tabular_model.row_pairs, np.float32)
    if front:
        arrays["front_scale"] = front.scale
        if not np.array_equal(front.counts, learner.params.counts):
            arrays["front_counts"] = np.asarray(front.counts)
    return details, arrays


def restore_algorithm(description: Description, parts: Parts) -> tuple[Algorithm, Settings]:
    """Return the algorithm and settings of `description`, with the user's own `parts`."""
    motives = msgspec.convert(description.details["motives"], list[Motive])
    missing = [*map(find_missing_parts, motives)]
    own = require_parts(parts, *(name for fields in missing for name in fields.values()))
    motives = [
        msgspec.structs.replace(motive, **{field: own[name] for field, name in fields.items()})
        for motive, fields in zip(motives, missing, strict=True)
    ]
    codecs, settings = (
        (description.observations, description.actions),
        migrations.migrate_settings(description),
    )
    return make_algorithm(*codecs, motives, description.reward_names, settings)


def restore_state(agent: Animat, description: Description, arrays: Arrays, parts: Parts) -> None:
    """Fill the untrained `agent`, whose algorithm is `restore_algorithm`'s, from `arrays`."""
    algorithm, learner, keys = agent.algorithm, agent.learner, agent.algorithm.array_keys
    description, arrays = migrations.migrate_animat(agent, description, arrays)
    details, groups = (
        msgspec.convert(description.details, Details, str_keys=True),
        _group_arrays(arrays),
    )
    params = [restore_arrays(learner.state.params, groups["params/0"], keys.params)]
    training = restore_arrays(learner.state.training, arrays, keys.training, "learner/")
    learner.set_state(algorithm.resize_storage(LearnerState(params[0], training), trim=False))
    learner.pending, learner.row_count, params[0] = (
        arrays["pending_steps"],
        details.row_count,
        learner.state.params,
    )
    while own := groups.get(f"params/{len(params)}"):
        params.append(jax.device_put(restore_arrays(params[0], own, keys.params)))

    def restore_snapshot(entry: PolicyEntry, own: Arrays) -> PolicySnapshot:
        config = restore_arrays(agent.config._replace(arbiter=""), own, CONFIG_KEYS)
        config = config._replace(
            arbiter=entry.arbiter or require_parts(parts, "arbiter")["arbiter"]
        )
        return PolicySnapshot(config, None if entry.params is None else params[entry.params])

    agent.set_config(restore_snapshot(details.own, select_prefixed("own/", arrays)).config)
    actor, actor_keys = agent.compiled_actor, get_actor_state_keys(algorithm)
    for prefix in "previous_actor/", "actor/":
        agent.previous_state = actor.get_packed_state(0)
        actor.set_state(0, restore_arrays(actor.get_state(0), arrays, actor_keys, prefix))
    agent.monitor.set_state(select_prefixed("monitor/", arrays))
    for pair in arrays["tabular_model"]:
        agent.tabular_model.add_transitions(pair)
    agent.tabular_model.enabled = details.planning_enabled

    candidates = [
        _restore_candidate(restore_snapshot(entry, own := groups[f"candidates/{index}"]), own)
        for index, entry in enumerate(details.candidates)
    ]
    archive = agent.archive
    archive.trial_count, archive.deterministic = details.trial_count, details.archive_deterministic
    archive.set_candidates([candidate for candidate in candidates if candidate.trial_count])
    archive.proposed.extend(candidate for candidate in candidates if not candidate.trial_count)
    agent.schedule_state = ScheduleState(
        details.trial_steps, details.stalled_steps, details.next_probe_step
    )
    for index, x in details.episodes.items():
        snapshot = restore_snapshot(x.policy, groups[f"episodes/{index}"])
        candidate = None if x.candidate is None else candidates[x.candidate]
        agent.schedule_state.assignments[index] = Assignment(
            snapshot, x.horizon, x.max_steps, x.is_trial, candidate
        )
    agent.record = description.front
    if record := agent.record:
        points = []
        for index, (entry, measurement) in enumerate(
            zip(details.front, record.points, strict=True)
        ):
            snapshot = restore_snapshot(entry, own := groups[f"front/{index}"])
            points.append(_restore_point(agent, snapshot, measurement, record.deterministic, own))
        counts = trees.copy_to_device(arrays.get("front_counts", learner.params.counts))
        agent.evaluated_front = EvaluatedFront(tuple(points), arrays["front_scale"], counts)


def _get_point_arrays(point: FrontPoint) -> dict[str, Any]:
    return flatten_arrays(point.results, RESULTS_KEYS) | {
        "standard_error": point.estimate.standard_error,
        "skewness": point.estimate.skewness,
        "selection_returns": point.selection_returns,
    }


def _restore_point(
    agent: Animat,
    snapshot: PolicySnapshot,
    measurement: Measurement,
    deterministic: bool,
    arrays: Arrays,
) -> FrontPoint:
    means = np.array([*measurement.returns.values()])
    estimate = MeanEstimate(
        means, arrays["standard_error"], arrays["skewness"], measurement.episodes
    )
    results = None
    if "results/returns" in arrays:
        results = restore_arrays(EpisodeResults._make(EpisodeResults._fields), arrays, RESULTS_KEYS)
    return EvaluatedPolicy(
        snapshot,
        agent.criteria,
        measurement,
        estimate,
        deterministic,
        results,
        arrays.get("selection_returns"),
    )


def _get_candidate_arrays(candidate: Candidate[PolicySnapshot]) -> dict[str, Any]:
    return {
        "initial_return": candidate.initial_return,
        "step": candidate.step,
        "returns": np.array(candidate.returns),
        "length": candidate.length,
        "cut": candidate.cut,
        "deficit": candidate.deficit,
    }


def _restore_candidate(snapshot: PolicySnapshot, arrays: Arrays) -> Candidate[PolicySnapshot]:
    return Candidate(
        snapshot,
        arrays["initial_return"],
        int(arrays["step"]),
        [*arrays["returns"]],
        int(arrays["length"]),
        bool(arrays["cut"]),
        float(arrays["deficit"]) if "deficit" in arrays else None,
    )


def _group_arrays(arrays: Arrays) -> dict[str, Arrays]:
    """Group `arrays` by the first two components of their keys."""
    groups: dict[str, Arrays] = {}
    for key, array in arrays.items():
        components = key.split("/")
        groups.setdefault("/".join(components[:2]), {})["/".join(components[2:])] = array
    return groups
