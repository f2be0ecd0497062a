import pytest

import animat
from animat import Animat, AnimatError, Curiosity, Reward, Threshold
from tests.probes import SMALL, Probe, choose_meal, run_own_loop


class Rising(animat.Urgency):
    def step(self, state, moment):
        return state + 1


def test_load_requires_the_custom_parts_by_name(tmp_path):
    parts = {"food.urgency": Threshold(Rising()), "curiosity.signal": lambda step: step.after[0]}
    motives = [Reward("food", parts["food.urgency"]), Curiosity(parts["curiosity.signal"])]
    agent = Animat.for_env(Probe(choose_meal), motives=motives, **SMALL)
    agent.save(tmp_path)
    with pytest.raises(AnimatError, match=r"parts=\{'food.urgency': ..., 'curiosity.signal'"):
        animat.load(tmp_path)
    loaded = animat.load(tmp_path, parts=parts)
    run_own_loop(loaded, Probe(choose_meal), 1)
    assert loaded.motives == agent.motives and loaded.introspection.urgencies["food"] == 5
