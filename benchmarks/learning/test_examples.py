"""The examples and the README, in subprocesses: pytest benchmarks/learning/test_examples.py"""

import re
import shlex
from pathlib import Path

from PIL import Image

from tests.test_examples import EXAMPLES, ROOT, parse_numbers, run_python


def test_the_reservoir_policy_satisfies_its_limit(tmp_path):
    output = run_python(tmp_path, EXAMPLES / "reservoir.py")
    *front, (limit, flooding, supply), (_, dry_supply) = parse_numbers(output)
    assert any(measured >= limit for _, measured in front)
    # An episode's supply varies by about 90, and random releases flood by about 9,000.
    assert supply > limit - 50 and flooding > -1000 and dry_supply < supply


def test_the_inventory_policy_satisfies_its_limit_on_1000_new_episodes(tmp_path):
    output = run_python(tmp_path, EXAMPLES / "inventory.py")
    (holding, *_), (lost_sales, lower_bound, _), _ = parse_numbers(output)
    assert lost_sales > lower_bound >= -10.4
    assert holding > -1000  # ordering the maximum holds about 3,700


def test_the_robot_learns_again_after_it_is_rewired(tmp_path):
    initial, rewired = parse_numbers(run_python(tmp_path, EXAMPLES / "robot.py"))
    assert initial[1] < 0.15 and rewired[0] > 0.3 and rewired[1] < 0.15


def test_the_creature_outlasts_a_random_policy_and_each_motive_is_active(tmp_path):
    output = run_python(tmp_path, EXAMPLES / "creature.py")
    episode_length, random_episode_length = parse_numbers(output)[0]
    assert episode_length > 3 * random_episode_length
    assert {"food", "water"} <= set(re.findall(r"(\w+) is in charge", output))
    with Image.open(tmp_path / "creature.gif") as gif:
        assert gif.n_frames > 100


def test_the_readme(tmp_path):
    """Run every block in order, in one directory, without the commands that install and test."""
    output = ""
    readme = (ROOT / "README.md").read_text("utf-8")
    for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", readme, re.M | re.S):
        if language == "python":
            output += run_python(tmp_path, "-c", code)
            continue
        for argv in (shlex.split(part, comments=True) for part in re.split("&&|\n", code)):
            if argv and Path(argv[0]).name == "animat":
                output += run_python(tmp_path, "-m", "animat", *argv[1:])
    assert "10 points" in output
    assert re.search(r"treasure +16\n +time +-9\n", output)
    assert "{'treasure': 16.0, 'time': -9.0}" in output
