"""Generates the README's figures: python docs/figures/draw.py [front] [meadow]"""

import shutil
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium
from PIL import Image
from playwright.sync_api import sync_playwright

import animat
from animat.report import write_report
from animat.report.replay import write_gif

OUTPUT_DIRECTORY = Path(__file__).resolve().parent


def draw_front():
    """Capture a report's policy selector, with the time limit at -9. Requires chromium on PATH."""
    with TemporaryDirectory() as working_directory, chdir(working_directory):
        animat.train("deep-sea-treasure-concave-v0", steps=20_000, out="run")
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1120, "height": 900})
            page.goto(write_report("run").resolve().as_uri())
            page.wait_for_selector("body[data-drawn]")
            page.get_by_role("slider").nth(1).fill("5")
            page.get_by_role("slider").nth(1).blur()
            page.locator("#choice").screenshot(path="front.png")
        Image.open("front.png").quantize(128).save(OUTPUT_DIRECTORY / "front.png", optimize=True)


def draw_meadow():
    motives = [
        animat.Reward("food", urgency=animat.Body(0)),
        animat.Reward("water", urgency=animat.Body(1)),
        animat.Reward("safety"),
        animat.Curiosity(),
    ]
    policy = animat.train("meadow-v0", steps=40_000, motives=motives).policy()
    env = gymnasium.make("meadow-v0", render_mode="rgb_array")
    write_gif(policy, env, OUTPUT_DIRECTORY / "meadow.gif", steps=200)


FIGURES = {"front": draw_front, "meadow": draw_meadow}

if __name__ == "__main__":
    for name in sys.argv[1:] or FIGURES:
        FIGURES[name]()
