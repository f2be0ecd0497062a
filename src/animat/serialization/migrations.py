"""Converting saved agents of formats 1 to 4 to the current format, one format at a time.

This module imports no JAX, so that an old front can be printed without it.
"""

import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import safetensors

from animat.pareto.confidence import INTERVAL_ERROR_RATE, MeanEstimate
from animat.pareto.measurement import FrontRecord, Measurement
from animat.timestep import FIRST

if TYPE_CHECKING:
    from animat.agents.animat import Animat
    from animat.serialization.checkpoint import Arrays, Description

# In a stored action sequence, the checksum of a step that is taken whatever is observed.
OPEN_LOOP_CHECKSUM = -2

# Format 4's keys were field paths. Each pair is a pattern and its replacement, applied in order.
ANIMAT_RENAMES = (
    (r"^knowledge/(\d+)/weights/", r"params/\1/network/"),
    (r"^knowledge/", "params/"),
    (r"^learner/fit/weights/", "learner/network/"),
    (r"^learner/fit/rms/nu/", "learner/mean_square/"),
    (r"^learner/fit/doubts/past/", "learner/past_network/"),
    (r"^learner/fit/doubts/usual$", "learner/error_scales"),
    (r"^learner/fit/doubts/ensemble/members/", "learner/ensemble/"),
    (r"^learner/fit/doubts/ensemble/optimiser/(\d+)/nu/", r"learner/ensemble_mean_square/\1/"),
    (r"(ensemble|ensemble_mean_square/\d+)/0/weights$", r"\1/latent/weight"),
    (r"(ensemble|ensemble_mean_square/\d+)/0/biases$", r"\1/action/weight"),
    (r"(ensemble|ensemble_mean_square/\d+)/1/", r"\1/output/"),
    (r"/eyes/", "/convolutions/"),
    (r"/cell/drive/", "/cell/input/"),
    (r"/cell/echo$", "/cell/recurrent/weight"),
    (r"/transition/weights$", "/transition/latent/weight"),
    (r"/transition/biases$", "/transition/action/weight"),
    (r"^((?:params|learner)/.*)/weights$", r"\1/weight"),
    (r"/biases$", "/bias"),
    (r"/readout$", "/value_head"),
    (r"/forecast$", "/outcome_head"),
    (r"/senses/values/", "/observations/"),
    (r"/senses/changes/", "/observations/change_"),
    (r"/senses/largest_change$", "/observations/max_change"),
    (r"/senses/starts$", "/observations/initial_range"),
    (r"/senses/noise$", "/observations/is_noise"),
    (r"/senses/focus$", "/action_scale"),
    (r"/ranges/", "/returns/"),
    (r"/least_loss$", "/min_step_loss"),
    (r"^learner/fit/moments/", "learner/moments/"),
    (r"^learner/whitening/", "learner/inverse_moments/"),
    (r"moments/0$", "moments/latent"),
    (r"moments/1$", "moments/next_latent"),
    (r"/replay/notes$", "/replay/extras"),
    (r"/replay/counted$", "/replay/count_indices"),
    (r"/replay/visits$", "/replay/counts"),
    (r"/replay/recount$", "/replay/recount_index"),
    (r"/tally/steps$", "/noise/step_counts"),
    (r"/tally/means$", "/noise/means"),
    (r"/tally/shares$", "/noise/frequencies"),
    (r"^learner/bursts$", "learner/iteration"),
    (r"/plan/ambition$", "/config/target_returns"),
    (r"/plan/noise$", "/config/epsilon"),
    (r"/plan/restlessness$", "/config/repeat_penalty"),
    (r"/plan/living$", "/config/use_dynamic_urgencies"),
    (r"/plan/hasty$", "/config/use_auxiliary_values"),
    (r"/plan/route$", "/config/action_sequence"),
    (r"/plan/", "/config/"),
    (r"^carried/0/(context/|needs/)?", "actor/policy/"),
    (r"^carried/1/", "previous_actor/policy/"),
    (r"/policy/trail$", "/policy/history"),
    (r"/policy/states/", "/policy/urgency_states/"),
    (r"/policy/in_charge$", "/policy/active_motive"),
    (r"/policy/interest$", "/policy/intrinsic_rewards"),
    (r"/policy/needed$", "/policy/thresholds"),
    (r"^atlas$", "tabular_model"),
    (r"^front_visits$", "front_counts"),
)
CONTROLLER_RENAMES = (
    (r"^state/learned/", "params/"),
    (r"^best/", "best_params/"),
    (r"^state/carried/", "state/"),
    (r"params/(controller|model)$", r"params/\1_weights"),
    (r"params/(controller|model)_steps", r"params/\1_optimizer"),
    (r"/scales/", "/statistics/"),
    (r"/statistics/seen$", "/statistics/sample_count"),
    (r"/statistics/squared_change$", "/statistics/mean_squared_change"),
    (r"/statistics/least$", "/statistics/min_reward"),
    (r"/statistics/most$", "/statistics/max_reward"),
    (r"/head_start$", "/warmup_steps_left"),
    (r"/sensitivities/hidden$", "/sensitivities/model_hidden"),
)


def migrate_settings(description: Description) -> dict[str, Any]:
    """Return the settings of an Animat's `description`. Before format 3 there was one discount."""
    return {"hasty_gamma": None} | description.details["settings"]


def migrate_animat(
    agent: Animat, description: Description, arrays: Arrays
) -> tuple[Description, Arrays]:
    """Convert `description` and `arrays`. `agent` is untrained, and has their structure."""
    if "inbox" not in arrays:
        return description, arrays
    if "own/plan/living" not in arrays:
        arrays = _migrate_format_1(arrays)
    if "own/plan/hasty" not in arrays:
        arrays = _migrate_format_2(agent, arrays)
    if "monitor/counters" not in arrays:
        description, arrays = _migrate_format_3(agent, description, arrays)
    else:
        arrays = arrays | _convert_monitor(arrays)
    return _migrate_format_4(agent, description, arrays)


def migrate_controller(arrays: Arrays) -> Arrays:
    """Convert a controller's `arrays`, which are equal in formats 1 to 4."""
    return _rename_keys(arrays, CONTROLLER_RENAMES) if "state/learned/model" in arrays else arrays


def migrate_schedule(arrays: Arrays) -> Arrays:
    """Add the schedule's sums to a checkpoint's `arrays`. A controller starts a new episode."""
    old = {
        key.removeprefix("run/course/"): x
        for key, x in arrays.items()
        if key.startswith("run/course/")
    }
    new = {"episode_totals": old["episodes"]} if "episodes" in old else {}
    if "tally/steps" in old:
        totals = old["tally/episodes"].astype(float)
        sums = np.hstack([old["tally/pain"], totals[1:], old["tally/vitals"]])
        new = {"window_steps": old["tally/steps"], "episode_totals": totals, "sums": sums}
    return arrays | {f"run/schedule/{key}": x for key, x in new.items()}


def migrate_front(front: FrontRecord, arrays_file: Path) -> FrontRecord:
    """Add confidence intervals, and label the points that `arrays_file` shows to be open-loop."""
    open_loop, trials_vary = set(), True
    with (
        suppress(OSError, safetensors.SafetensorError),  # loading the agent reports the damage
        safetensors.safe_open(arrays_file, "numpy") as arrays,
    ):
        trials_vary = arrays.get_tensor("squares").any()
        for index in range(len(front.points)):
            if (arrays.get_tensor(f"front/{index}/plan/route")[:, 0] == OPEN_LOOP_CHECKSUM).any():
                open_loop.add(index)
    points = tuple(
        msgspec.structs.replace(point, interval=_compute_intervals(point), open_loop=i in open_loop)
        for i, point in enumerate(front.points)
    )
    varies = trials_vary or any(any(point.standard_error.values()) for point in points)
    return msgspec.structs.replace(front, points=points, deterministic=not varies)


def _compute_intervals(point: Measurement) -> dict[str, tuple[float, float]]:
    """Return Student's intervals. A percentile has none, because its samples were not saved."""
    means, errors = np.array([*point.returns.values()]), np.array([*point.standard_error.values()])
    estimate = MeanEstimate(means, errors, np.zeros_like(means), point.episodes)
    lows = estimate.compute_lower_bound(INTERVAL_ERROR_RATE)
    ends = zip(lows.tolist(), (2 * means - lows).tolist(), strict=True)
    return dict(zip(point.returns, ends, strict=True)) | {
        name: (-np.inf, np.inf) if errors.any() else (value, value)
        for name, value in point.cautions.items()
    }


def _migrate_format_4(
    agent: Animat, description: Description, arrays: Arrays
) -> tuple[Description, Arrays]:
    """Rename the keys, transpose the layers' weights, and describe the one environment's stream."""
    details, template = description.details, agent.learner.state.training
    arrays = _rename_keys(arrays, ANIMAT_RENAMES)
    for key, array in arrays.items():
        if "/convolutions/" in key:
            arrays[key] = array.transpose(3, 2, 0, 1) if array.ndim == 4 else array[:, None, None]
        elif key.endswith("/weight"):
            arrays[key] = array.swapaxes(-1, -2)
        elif key.endswith("/output/bias"):
            arrays[key] = array[:, 0]
        elif key.endswith("/value_head"):  # it had no auxiliary values unless hasty_gamma < gamma
            missing = template.online.network.value_head.shape[-1] - array.shape[-1]
            arrays[key] = np.pad(array, ((0, 0), (0, 0), (0, missing)))

    rows, head = arrays["learner/replay/rows"], int(arrays["learner/replay/head"])
    previous_offsets = (rows[:, FIRST] == 0).astype(np.int32)
    next_offsets = np.roll(previous_offsets, -1)
    next_offsets[head - 1 :][:1] = 0
    latest_ages, running_sums = (
        np.array(template.replay.latest_ages),
        np.array(template.running_sums),
    )
    latest_ages[0], running_sums[0] = 0, arrays["learner/sums"][:, :2]
    pending = _get_pending_rows(details, arrays)
    step_index, match_count = arrays["actor/policy/steps"]
    arrays |= {
        "learner/replay/previous_offsets": previous_offsets,
        "learner/replay/next_offsets": next_offsets,
        "learner/replay/latest_ages": latest_ages,
        "learner/running_sums": running_sums,
        "learner/curiosity_metrics": np.array(template.curiosity_metrics),
        "pending_steps": np.pad(pending, ((0, 0), (1, agent.algorithm.extras_size))),
        "actor/key": np.array([description.seed % 2**32, step_index], np.uint32),
        "actor/policy/step_index": step_index,
        "actor/sequence/step_index": step_index,
        "actor/sequence/returns": arrays["actor/policy/returns"],
        "actor/sequence/match_count": match_count,
    }
    arrays = {
        f"previous_{key}": x for key, x in arrays.items() if key.startswith("actor/")
    } | arrays

    def convert_entry(entry: dict[str, Any]) -> dict[str, Any]:
        return {"arbiter": entry["arbiter"], "params": entry["knowledge"]}

    details = details | {
        "settings": migrate_settings(description),
        "row_count": details["ticks"],
        "stalled_steps": details["idle_steps"],
        "trial_count": details["trials"],
        "planning_enabled": details["atlas_open"],
        "own": convert_entry(details["own"]),
        "front": [*map(convert_entry, details["front"])],
        "candidates": [*map(convert_entry, details["candidates"])],
    }
    return msgspec.structs.replace(description, details=details), arrays


def _convert_monitor(arrays: Arrays) -> Arrays:
    deterministic, episode_count, observation_hash = arrays["monitor/counters"]
    return {
        "monitor/deterministic": deterministic,
        "monitor/episode_count": episode_count,
        "monitor/progress": arrays["monitor/progress"][None],
        "monitor/observation_hashes": np.array([[0, observation_hash]], np.uint64),
    }


def _migrate_format_3(
    agent: Animat, description: Description, arrays: Arrays
) -> tuple[Description, Arrays]:
    """Test determinism on the replay buffer, and convert the archive and the front.

    Only the means of the candidates' trials were saved. Each counts as one trial, which is exact
    in a deterministic environment. In any other, training proposes the candidates again.
    """
    details, front, monitor = description.details, description.front, agent.monitor
    rows = np.roll(arrays["learner/replay/rows"], -int(arrays["learner/replay/head"]), axis=0)
    rows = np.vstack([rows, _get_pending_rows(details, arrays)])
    rows = rows[rows[:, FIRST].argmax() :] if len(rows) else rows
    monitor.add_rows([0] * len(rows), rows)
    if arrays["squares"].any() or (front and not front.deterministic):
        monitor.mark_stochastic()
    added = {f"monitor/{key}": array for key, array in monitor.get_state().items()}

    entries = [*details["leaders"], *details["reserve"], *details["proposed"]]
    for index, entry in enumerate(entries):
        mean = arrays[f"candidates/{index}/mean"]
        added |= {
            f"candidates/{index}/initial_return": mean,
            f"candidates/{index}/returns": mean[None] if entry["trials"] else np.zeros(0),
            f"candidates/{index}/length": np.array(len(arrays[f"candidates/{index}/plan/route"])),
            f"candidates/{index}/step": np.array(0),
            f"candidates/{index}/cut": np.array(False),
        }
    if front:
        saved = (arrays[f"knowledge/0/ranges/{key}"] for key in ("gains", "losses", "least_loss"))
        returns = agent.learner.state.params.returns._make(saved)
        added["front_scale"] = np.array(
            returns.compute_scale(agent.spec)[agent.spec.axis_motives], float
        )
        step_range = np.asarray(returns.gains[2] + returns.losses[2], float)
        front = msgspec.structs.replace(front, deterministic=monitor.deterministic)
        front, estimates = _add_known_losses(front, step_range * (not monitor.deterministic))
        added |= estimates
    # An archive that still assumes determinism drops its sequences when training continues.
    details = details | {"candidates": entries, "next_probe_step": 0, "archive_deterministic": True}
    return msgspec.structs.replace(description, details=details, front=front), arrays | added


def _add_known_losses(front: FrontRecord, step_range: np.ndarray) -> tuple[FrontRecord, Arrays]:
    """Where a point's returns did not vary, allow for one missed loss of `step_range`."""
    points, arrays = [], dict[str, np.ndarray]()
    for index, point in enumerate(front.points):
        means, errors = (np.array([*x.values()]) for x in (point.returns, point.standard_error))
        skewness = -1.0 * (errors == 0)
        errors = np.where(errors == 0, step_range / point.episodes, errors)
        estimate = MeanEstimate(means, errors, skewness, point.episodes)
        lows = estimate.compute_lower_bound(INTERVAL_ERROR_RATE).tolist()
        widened = {
            n: (low, point.interval[n][1]) for n, low in zip(point.returns, lows, strict=True)
        }
        points.append(msgspec.structs.replace(point, interval=point.interval | widened))
        arrays |= {f"front/{index}/standard_error": errors, f"front/{index}/skewness": skewness}
    return msgspec.structs.replace(front, points=tuple(points)), arrays


def _migrate_format_2(agent: Animat, arrays: Arrays) -> Arrays:
    """No policy had the auxiliary discount, and an unbounded action had its initial scale."""
    added, initial_scale = {}, agent.spec.grid.initial_scale
    for key in arrays:
        if key.endswith("/plan/weights"):
            added[key.removesuffix("weights") + "hasty"] = np.zeros(())
        if key.endswith("/senses/noise") and initial_scale is not None:
            added[key.removesuffix("noise") + "focus"] = initial_scale
    return arrays | added


def _migrate_format_1(arrays: Arrays) -> Arrays:
    """It had one action dimension, constant urgencies, and neither tiers nor caution."""
    added = {"learner/replay/counted": arrays["learner/replay/counted"][:, None]}
    for key, weights in arrays.items():
        if key.endswith("/plan/weights"):
            prefix = key.removesuffix("weights")
            added[prefix + "ranks"], added[prefix + "ambition"] = (
                np.zeros_like(weights),
                np.zeros(0),
            )
            added[prefix + "living"] = added[prefix + "horizon"] = np.zeros(())
    return arrays | added


def _get_pending_rows(details: dict[str, Any], arrays: Arrays) -> np.ndarray:
    return arrays["inbox"][: details["ticks"] % len(arrays["inbox"])]


def _rename_keys(arrays: Arrays, renames: tuple[tuple[str, str], ...]) -> Arrays:
    renamed = {}
    for key, array in arrays.items():
        for pattern, replacement in renames:
            key = re.sub(pattern, replacement, key)
        renamed[key] = array
    return renamed
