import jax.numpy as jnp
import numpy as np
import pytest

from animat import Animat, AnimatError, Body, Curiosity, Moment, Reward, Tank, Threshold
from animat.motives.urgencies import to_float32
from tests.algorithms.shared import eat_or_drink
from tests.probes import SMALL, Probe, run_own_loop


def make_env():
    return Probe(eat_or_drink)


def simulate_urgency(urgency, rewards=None, observations=None):
    """Return `urgency`'s strength at the start and after each step."""
    observations = np.float32(observations or [0] * (len(rewards) + 1))[:, None]
    states = [to_float32(urgency.start(observations[0]))]
    rewards = rewards or [0] * (len(observations) - 1)
    for reward, observation in zip(rewards, observations[1:], strict=True):
        states.append(urgency.step(states[-1], Moment(reward, observation)))
    return [float(urgency.strength(state)) for state in states]


def test_tank_rises_with_time_and_falls_with_reward_within_its_bounds():
    assert simulate_urgency(Tank(), [0, 0, 1]) == pytest.approx([1, 1.01, 1.02, 0.83])
    assert simulate_urgency(Tank(), [0] * 110)[-1] == 2
    assert simulate_urgency(Tank(), [1] * 10)[-1] == 0


def test_leaking_tank_converges_to_inflow_over_leak():
    strengths = simulate_urgency(Tank(inflow=0.3, leak=0.6), [0] * 100)
    assert strengths[-1] == pytest.approx(0.5, abs=1e-4)


def test_body_is_one_sided_unless_both_sides_is_set():
    assert simulate_urgency(Body(0, 10, 0), observations=[12, 10, 5, 0]) == [0, 0, 0.25, 1]
    set_point = Body(0, sated=5, desperate=0, power=1, both_sides=True)
    assert simulate_urgency(set_point, observations=[0, 5, 15]) == [1, 0, 2]


def test_threshold_has_hysteresis():
    threshold = Threshold(Body(0, power=1), on=0.7, off=0.3, low=1, high=9)
    assert simulate_urgency(threshold, observations=[0.5, 0.8, 0.5, 0.2, 0.5]) == [1, 9, 9, 1, 1]


def test_neglected_predicts_the_state_without_reward():
    assert Tank().neglected(to_float32(1), jnp.zeros(1), 20) == pytest.approx(1.2)
    body, state = Body(0, power=1), Body(0).start(jnp.zeros(1))
    for value in [*np.arange(1, 80) / 100, 0.1]:  # the final decrease leaves the trend unchanged
        state = body.step(state, Moment(0, jnp.array([value])))
    assert body.strength(body.neglected(state, None, 20)) == pytest.approx(0.3, abs=1e-3)


@pytest.mark.parametrize(
    ("construct", "message"),
    [
        (lambda: Tank(tau=0), "Tank's tau"),
        (lambda: Tank(inflow=np.nan), "Tank's inflow"),
        (lambda: Body(0, sated=1), "must differ"),
        (lambda: Threshold(on=0.1), "Threshold's on.*0.3 or more"),
        (lambda: Threshold(0.5), "must be an Urgency"),
        (lambda: Reward("food", Tank), r"Tank\(\)"),
        (lambda: Animat.for_env(make_env(), motives=[Reward("food", Body(3))]), "entries 0 to 0"),
        (lambda: Animat.for_env(make_env(), tiers=["food", "watr"]), "nearest is 'water'"),
        (lambda: Animat.for_env(make_env(), tiers="food > food"), "two tiers"),
    ],
)
def test_invalid_arguments_are_rejected(construct, message):
    with pytest.raises(AnimatError, match=message):
        construct()


def train_with_tanks(**settings):
    tank = Tank(inflow=0.5, tau=20)
    motives = [Reward("food", tank), Reward("water", tank), Curiosity(urgency=Tank(capacity=0.1))]
    agent = Animat.for_env(make_env(), motives=motives, gamma=0.5, **SMALL | settings)
    run_own_loop(agent, make_env(), 1500)
    return agent


@pytest.fixture(scope="module")
def agent():
    return train_with_tanks()


def test_tanks_alternate_and_introspection_names_the_active_motive(agent):
    policy = agent.policy()
    actions = run_own_loop(policy, make_env(), 200)
    assert actions.count(0) == pytest.approx(100, abs=10) and actions.count(2) == 0
    assert [step.in_charge for step in policy.timeline] == [("food", "water")[a] for a in actions]
    first, last = policy.timeline[0], policy.introspection
    assert first.urgencies == pytest.approx({"food": 1, "water": 1, "curiosity": 0.1})
    assert (last.proposals["food"], last.proposals["water"]) == (0, 1)
    assert last.values[last.in_charge] == pytest.approx(2, abs=0.1)


def test_persistence_reduces_switching(agent):
    with_persistence, without_persistence = (
        np.count_nonzero(np.diff(run_own_loop(trained.policy(), make_env(), 200)))
        for trained in (agent, train_with_tanks(persistence=0))
    )
    assert with_persistence < 30 and without_persistence > 100


def test_weights_override_the_urgencies_until_the_preference_is_cleared(agent):
    policy, env = agent.policy({"food": 1}), make_env()
    assert run_own_loop(policy, env, 50) == [0] * 50
    policy.prefer()
    assert run_own_loop(policy, env, 10) == [1] * 10


def test_higher_tier_has_priority(agent):
    assert run_own_loop(agent.policy(tiers=["water", "food"]), make_env(), 40) == [1] * 40
    assert run_own_loop(agent.policy(tiers=["food", "water"]), make_env(), 40) == [0] * 40
