import shutil

import gymnasium
import numpy as np
import pytest
from PIL import Image, ImageColor, ImageSequence
from typer.testing import CliRunner

import animat
from animat.cli import app
from animat.envs.canvas import BLUE, ORANGE
from animat.report import replay
from tests.probes import Probe, choose_meal, count_to_three
from tests.report.synthetic_runs import FIXTURES


class RenderedProbe(Probe):
    """Renders a uniform gray image whose brightness identifies the last action."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    brightness = 0

    def __init__(self, rule=choose_meal, render_mode=None):
        super().__init__(rule)

    def step(self, action):
        self.brightness = (64, 128, 191)[action]
        return super().step(action)

    def render(self):
        return np.full((4, 4, 3), self.brightness, np.uint8)


gymnasium.register("RenderedProbe-v0", RenderedProbe)


def read_frames(path):
    with Image.open(path) as gif:
        return [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]


def invoke_watch(run, options=""):
    return CliRunner().invoke(
        app, ["watch", str(run), "--env", "RenderedProbe-v0", *options.split()]
    )


@pytest.mark.parametrize(
    ("options", "brightness"),
    [("--maximize water", 191), ("--maximize food --at-least water=4", 128), ("--point 2", 64)],
)
def test_watch_records_the_selected_policy(tmp_path, options, brightness):
    run = shutil.copytree(FIXTURES / "animat", tmp_path / "run")
    assert invoke_watch(run, options).stdout == f"{run / 'life.gif'}\n"
    assert [frame[9, 9, 0] for frame in read_frames(run / "life.gif")] == pytest.approx(
        [0, brightness], abs=8
    )


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [("--point 3", "points 0 to 2"), ("--point 0 --maximize food", "not both")],
)
def test_watch_rejects_an_invalid_selection(options, expected_message):
    assert expected_message in str(invoke_watch(FIXTURES / "animat", options).exception)


def test_a_controller_replay_is_truncated_after_the_given_steps(tmp_path):
    policy = animat.load(FIXTURES / "controller").policy()
    path = replay.write_gif(policy, RenderedProbe(count_to_three), tmp_path / "a.gif", steps=2)
    assert len(read_frames(path)) == 3


def test_bar_lengths_are_proportional_to_urgencies():
    panel = np.array(
        replay._draw_panel(replay.PanelData(0, {}, {"food": 2.0, "water": 0.5}, None), 2.0)
    )
    food_length, water_length = (
        (panel == ImageColor.getrgb(color)).all(axis=2).sum(axis=1).max()
        for color in (ORANGE, BLUE)
    )
    assert water_length / food_length == pytest.approx(0.25, abs=0.01)


def test_an_environment_without_render_raises_and_writes_no_file(tmp_path):
    with pytest.raises(animat.AnimatError, match="returned no RGB image"):
        replay.write_gif(
            animat.load(FIXTURES / "animat").policy(), Probe(choose_meal), tmp_path / "a.gif"
        )
    assert not any(tmp_path.iterdir())
