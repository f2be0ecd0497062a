"""A short learning run. The long ones are in benchmarks/learning/test_controller.py."""

from functools import partial

import jax
import numpy as np

from animat.controller import Settings, init
from benchmarks.controller.experiment import make_env_design
from benchmarks.controller.speed import record_events, train_on_events
from benchmarks.controller.tasks import FLIP_FLOP
from tests.controller.compilation import jit_unoptimized


def test_flip_flop_is_learned_only_if_targets_depend_on_events():
    design = make_env_design(FLIP_FLOP, Settings())
    state = jit_unoptimized(partial(init, design))(jax.random.PRNGKey(0))
    train = jax.jit(partial(train_on_events, design))
    events, targets = record_events(50_000)

    def measure_final_error_rate(targets):
        _, actions = train(state, events, targets)
        return (np.abs(np.asarray(actions)[:, 0] - targets) >= 0.5)[-2000:].mean()

    # Exploration noise alone causes an error rate of about 0.05.
    assert measure_final_error_rate(targets) < 0.1
    assert measure_final_error_rate(np.random.default_rng(0).permutation(targets)) > 0.1
