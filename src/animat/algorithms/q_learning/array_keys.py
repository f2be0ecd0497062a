"""The saved key of each array in Q-learning's states, by its field path.

The keys are part of the file format. If a field is renamed, only its path changes here.
"""

from animat.serialization.array_keys import StateKeys, nest_keys

ENCODER_KEYS = {
    "convolutions.*.*.weight": "convolutions/*/*/weight",
    "convolutions.*.*.bias": "convolutions/*/*/bias",
    "cell.input.weight": "cell/input/weight",
    "cell.input.bias": "cell/input/bias",
    "cell.recurrent.weight": "cell/recurrent/weight",
    "layers.*.weight": "layers/*/weight",
    "layers.*.bias": "layers/*/bias",
    "transition.latent.weight": "transition/latent/weight",
    "transition.action.weight": "transition/action/weight",
}
NETWORK_KEYS = nest_keys("encoder", "encoder", ENCODER_KEYS) | {
    "value_head": "value_head",
    "outcome_head": "outcome_head",
}
PARAMS_KEYS = nest_keys("network", "network", NETWORK_KEYS) | {
    "observations.values.mean": "observations/mean",
    "observations.values.variance": "observations/variance",
    "observations.changes.mean": "observations/change_mean",
    "observations.changes.variance": "observations/change_variance",
    "observations.max_change": "observations/max_change",
    "observations.initial_range": "observations/initial_range",
    "observations.is_noise": "observations/is_noise",
    "observations.action_scale": "action_scale",
    "returns.gains": "returns/gains",
    "returns.losses": "returns/losses",
    "returns.min_step_loss": "returns/min_step_loss",
    "hyperparameter_vector": None,  # the manifest has the settings
}
ENSEMBLE_KEYS = {
    "hidden.latent.weight": "latent/weight",
    "hidden.action.weight": "action/weight",
    "output.weight": "output/weight",
    "output.bias": "output/bias",
}
TRAINING_KEYS = {
    **nest_keys("online.network", "network", NETWORK_KEYS),
    **nest_keys("online.optimizer_state.nu", "mean_square", ENCODER_KEYS),
    **nest_keys("online.intrinsic.past_network", "past_network", NETWORK_KEYS),
    **nest_keys("online.intrinsic.ensemble.members", "ensemble", ENSEMBLE_KEYS),
    **nest_keys(
        "online.intrinsic.ensemble.optimizer_state.*.nu", "ensemble_mean_square/*", ENSEMBLE_KEYS
    ),
    "online.intrinsic.error_scales": "error_scales",
    "online.moments.latent": "moments/latent",
    "online.moments.next_latent": "moments/next_latent",
    "inverse_moments.latent": "inverse_moments/latent",
    "inverse_moments.next_latent": "inverse_moments/next_latent",
    "replay.rows": "replay/rows",
    "replay.extras": "replay/extras",
    "replay.previous_offsets": "replay/previous_offsets",
    "replay.next_offsets": "replay/next_offsets",
    "replay.count_indices": "replay/count_indices",
    "replay.counts": "replay/counts",
    "replay.latest_ages": "replay/latest_ages",
    "replay.head": "replay/head",
    "replay.size": "replay/size",
    "replay.recount_index": "replay/recount_index",
    "noise.step_counts": "noise/step_counts",
    "noise.means": "noise/means",
    "noise.frequencies": "noise/frequencies",
    "running_sums": "running_sums",
    "curiosity_metrics": "curiosity_metrics",
    "iteration": "iteration",
}
POLICY_STATE_KEYS = {
    "recurrent.history": "history",
    "recurrent.memory": "memory",
    "progress.step_index": "step_index",
    "progress.returns": "returns",
    "urgencies.states.*.**": "urgency_states/*/**",
    "urgencies.active_motive": "active_motive",
    "urgencies.intrinsic_rewards": "intrinsic_rewards",
    "thresholds": "thresholds",
}
ARRAY_KEYS = StateKeys(PARAMS_KEYS, TRAINING_KEYS, POLICY_STATE_KEYS)
