"""Recording one episode as a GIF, with a panel of returns and urgencies beside each frame."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from animat.agents.plots import GRID_COLOR, MUTED_COLOR
from animat.envs.canvas import INK, WHITE
from animat.errors import AnimatError, validate_integer
from animat.report.page import prepare_output_path
from animat.report.run_data import assign_colors
from animat.serialization.checkpoint import PathLike
from animat.text import escape_text

# Sizes are in pixels.
MAX_IMAGE_SIZE = (600, 396)
PANEL_WIDTH, PANEL_MARGIN, ROW_HEIGHT = 250, 20, 54
FRAME_DURATION_MS, LAST_FRAME_DURATION_MS = 120, 1500
# A 5 x 5 x 5 RGB grid, for colors that are absent from the first frame, which sets the palette.
FALLBACK_PALETTE = [level for color in product((0, 64, 128, 191, 255), repeat=3) for level in color]


class PanelData(NamedTuple):
    """The values that the panel shows at one step."""

    step: int
    returns: dict[str, float]
    urgencies: dict[str, float]
    in_charge: str | None


def write_gif(
    policy: Any, env: gymnasium.Env, out: PathLike, *, steps: int = 300, seed: int = 0
) -> Path:
    """Record one episode of `policy` in `env` to the GIF file `out`, and return its path.

    `env` must have render_mode="rgb_array". It is reset with `seed`, and the episode is truncated
    after `steps` steps.
    """
    steps, seed = validate_integer("steps", steps, 1), validate_integer("seed", seed, 0)
    output_path = prepare_output_path(out, ".gif")
    policy.validate_env(env)
    policy.reset()
    images: list[Image.Image] = []
    panels: list[PanelData] = []
    for image, panel in _render_episode(policy, env, steps, seed):
        if not panels:
            # With one shared palette, static pixels are equal in all frames and compress well.
            palette = _make_palette(_compose_frame(image, _draw_panel(panel, 1)))
            quantize = partial(Image.Image.quantize, palette=palette, dither=Image.Dither.NONE)
        images.append(quantize(image))  # one byte per pixel instead of four
        panels.append(panel)
    urgencies = (urgency for panel in panels for urgency in panel.urgencies.values())
    max_urgency = max(urgencies, default=0) or 1
    frames = (
        quantize(_compose_frame(image, _draw_panel(panel, max_urgency)))
        for image, panel in zip(images, panels, strict=True)
    )
    durations = [FRAME_DURATION_MS] * (len(panels) - 1) + [LAST_FRAME_DURATION_MS]
    next(frames).save(output_path, save_all=True, append_images=frames, duration=durations, loop=0)
    return output_path


def _iterate_rewards(policy: Any, env: gymnasium.Env, max_steps: int, seed: int) -> Iterator[Any]:
    """Run one episode, and yield the reward received on entering each state, 0 for the first.

    Each yield follows `act`, so `env` and `policy.introspection` describe the same state.
    """
    observation, info = env.reset(seed=seed)
    reward: Any = 0
    for step in range(max_steps):
        action = policy.act(observation, mask=None if step else info.get("action_mask"))
        yield reward
        observation, reward, terminated, truncated, info = env.step(action)
        policy.observe(observation, reward, terminated, truncated, mask=info.get("action_mask"))
        if terminated or truncated:
            break
    policy.reset()
    yield reward


def _render_episode(
    policy: Any, env: gymnasium.Env, max_steps: int, seed: int
) -> Iterator[tuple[Image.Image, PanelData]]:
    """Yield the scaled image of `env` and the panel data for each state of one episode."""
    returns, size = np.zeros(len(policy.reward_names)), None
    for step, reward in enumerate(_iterate_rewards(policy, env, max_steps, seed)):
        returns += np.asarray(reward, float).ravel()
        named_returns = dict(zip(policy.reward_names, returns.tolist(), strict=True))
        urgencies, in_charge = {}, None
        if introspection := getattr(policy, "introspection", None):  # the controller has none
            urgencies, in_charge = introspection.urgencies, introspection.in_charge
        image = _render_env(env)
        scale = min(np.divide(MAX_IMAGE_SIZE, image.size))
        size = size or (max(round(scale * image.width), 1), max(round(scale * image.height), 1))
        image = image.resize(size, Image.Resampling.NEAREST if scale > 2 else None)
        yield image, PanelData(step, named_returns, urgencies, in_charge)


def _render_env(env: gymnasium.Env) -> Image.Image:
    try:
        pixels: Any = np.asarray(env.render())
    except NotImplementedError:
        pixels = np.empty(0)
    except gymnasium.error.DependencyNotInstalled as error:
        raise AnimatError(f"Rendering requires a package that is not installed: {error}") from error
    if pixels.shape[2:] not in ((3,), (4,)):
        raise AnimatError(
            "env.render() returned no RGB image. With render_mode='rgb_array', it must return an "
            "array of shape (height, width, 3)."
        )
    return Image.fromarray(pixels.astype(np.uint8)).convert("RGB")


def _make_palette(frame: Image.Image) -> Image.Image:
    """Return a 256-color palette image: the main colors of `frame`, then FALLBACK_PALETTE."""
    palette = frame.quantize(256 - len(FALLBACK_PALETTE) // 3, Image.Quantize.MAXCOVERAGE, 1)
    palette.putpalette([*(palette.getpalette() or ()), *FALLBACK_PALETTE])
    return palette


def _compose_frame(image: Image.Image, panel: Image.Image) -> Image.Image:
    height = max(image.height, panel.height)
    frame = Image.new("RGB", (image.width + PANEL_WIDTH, height), WHITE)
    frame.paste(image, (0, (height - image.height) // 2))
    frame.paste(panel, (image.width, 0))
    return frame


def _draw_panel(data: PanelData, max_urgency: float) -> Image.Image:
    """Draw one row per motive. An urgency of `max_urgency` fills its bar."""
    step, returns, urgencies, in_charge = data
    colors = assign_colors([*returns, *urgencies])
    panel = Image.new("RGB", (PANEL_WIDTH, 104 + ROW_HEIGHT * len(colors)), WHITE)
    draw, left, right = ImageDraw.Draw(panel), PANEL_MARGIN, PANEL_WIDTH - PANEL_MARGIN

    def draw_text(x: int, y: int, text: str, size: int, color: str, anchor: str = "lm") -> None:
        draw.text((x, y), text, color, ImageFont.load_default(size), anchor)

    draw_text(left, 32, f"Step {step}", 22, INK)
    draw_text(left, 68, "URGENCY" if urgencies else "REWARD", 11, MUTED_COLOR)
    draw_text(right, 68, "RETURN", 11, MUTED_COLOR, "rm")
    for index, (name, color) in enumerate(colors.items()):
        top, label = 84 + ROW_HEIGHT * index, escape_text(name)
        if name == in_charge:
            outline = (left - 10, top, right + 10, top + ROW_HEIGHT - 4)
            draw.rounded_rectangle(outline, 8, None, color, 2)
        draw.ellipse((left, top + 12, left + 9, top + 21), color)
        draw_text(left + 16, top + 16, label if len(label) <= 18 else f"{label[:16]}...", 15, INK)
        if name in returns:
            draw_text(right, top + 16, f"{returns[name]:.4g}", 15, MUTED_COLOR, "rm")
        if name in urgencies:
            draw.rounded_rectangle((left, top + 30, right, top + 40), 5, GRID_COLOR)
            if bar_length := round((right - left) * max(urgencies[name], 0) / max_urgency):
                draw.rounded_rectangle((left, top + 30, left + bar_length, top + 40), 5, color)
    if urgencies:
        draw_text(left, panel.height - 12, "The outlined motive is in charge.", 11, MUTED_COLOR)
    return panel
