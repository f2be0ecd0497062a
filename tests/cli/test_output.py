import msgspec
import pytest

from animat.cli.evaluation_output import format_evaluation
from animat.cli.output import format_front
from animat.pareto.measurement import FrontRecord, Measurement
from animat.text import format_estimate


def make_measurement(mean, half_width=0.0, length=5):
    returns, interval = {"gain": mean}, {"gain": (mean - half_width, mean + half_width)}
    return Measurement(returns, returns, {"gain": half_width / 2}, 30, length, 0, interval=interval)


@pytest.mark.parametrize(
    ("limit", "expected_status"), [(9, "holds"), (10, "is undecided"), (11.5, "is violated")]
)
def test_a_limit_is_compared_with_the_confidence_interval(limit, expected_status):
    text = format_evaluation(make_measurement(10, 1), {"gain": limit}, 1, 100, as_json=False)
    assert f"Limit gain >= {limit} {expected_status}" in text and text.endswith(": 10 [9, 11].")


@pytest.mark.parametrize("other_length", [5, 1])
def test_the_front_table_has_episode_lengths_only_if_they_differ(other_length):
    points = make_measurement(1), make_measurement(2, length=other_length)
    header = format_front(FrontRecord(points, ("gain",), 1, 100, 0), None, False).splitlines()[0]
    assert header.split() == ["point", "gain", "episodes"] + ["length"] * (other_length != 5)


def test_large_returns_keep_the_digits_in_which_they_differ():
    assert format_estimate(1e9 + 50, (1e9 + 50,) * 2) == "1000000050"
    assert format_estimate(1e9 + 50, (1e9, 1e9 + 100)) == "1000000050 [1000000000, 1000000100]"


def test_an_unbounded_interval_round_trips_through_json():
    measurement = make_measurement(1, float("inf"))
    assert msgspec.json.decode(msgspec.json.encode(measurement), type=Measurement) == measurement
