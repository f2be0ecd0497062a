"""Drawing primitives and colours for rendering the built-in environments."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

IMAGE_WIDTH = 396  # in pixels
SUPERSAMPLING_FACTOR = 3  # Pillow has no anti-aliasing, so images are drawn larger and reduced

BACKGROUND, INK, WHITE, GREY = "#f6f3ea", "#2b2d33", "#ffffff", "#b9b6ad"
# Okabe and Ito's colour-blind-safe palette.
BLUE, ORANGE, GREEN, PINK = "#0072b2", "#e69f00", "#009e73", "#cc79a7"
SKY_BLUE, RED, YELLOW = "#56b4e9", "#d55e00", "#f0e442"
COLOURS = (ORANGE, BLUE, GREEN, PINK, RED, SKY_BLUE, YELLOW, INK, GREY)  # by motive index


class Canvas:
    """An image of `row_count` by `column_count` cells, filled with the colour `background`.

    A position is (row, column), with cell centres at integer coordinates. Sizes are in cells.
    """

    def __init__(self, row_count: int, column_count: int, background: str = BACKGROUND) -> None:
        self._grid_shape = row_count, column_count
        self._cell_size = SUPERSAMPLING_FACTOR * max(IMAGE_WIDTH // column_count, 1)
        image_size = column_count * self._cell_size, row_count * self._cell_size
        self._image = Image.new("RGB", image_size, background)
        self._draw = ImageDraw.Draw(self._image, "RGBA")

    def draw_rectangle(
        self, position: Any, colour: str, size: Any = 0.94, opacity: float = 1
    ) -> None:
        """Draw a rounded rectangle centred on `position`, in `colour` with `opacity` in [0, 1].

        `size` is a side length or (height, width).
        """
        fill = f"{colour}{round(255 * opacity):02x}"
        bounding_box = self._compute_bounding_box(position, size)
        self._draw.rounded_rectangle(bounding_box, self._cell_size / 8, fill)

    def draw_ellipse(self, position: Any, colour: str, size: Any = 0.7) -> None:
        """Draw an ellipse in `colour` on `position`. `size` is a diameter or (height, width)."""
        self._draw.ellipse(self._compute_bounding_box(position, size), colour)

    def draw_line(self, positions: Iterable[Any], colour: str, width: float = 0.1) -> None:
        """Draw a polyline of the given `colour` and `width` through `positions`."""
        points = [self._to_pixel(position) for position in positions]
        self._draw.line(points, colour, round(width * self._cell_size), joint="curve")

    def draw_agent(self, position: Any, colour: str = INK, size: float = 0.8) -> None:
        """Draw a circle with two eyes on `position`, in `colour` and with the diameter `size`."""
        self.draw_ellipse(position, colour, size)
        for side in (-1, 1):
            eye_position = np.add(position, (-0.08 * size, 0.19 * size * side))
            self.draw_ellipse(eye_position, WHITE, 0.32 * size)
            self.draw_ellipse(eye_position, INK, 0.15 * size)

    def draw_grid(self, colour: str = WHITE, opacity: float = 0.6) -> None:
        """Fill every cell with a rectangle of the given `colour` and `opacity`."""
        for cell in np.ndindex(self._grid_shape):
            self.draw_rectangle(cell, colour, opacity=opacity)

    def to_array(self) -> np.ndarray:
        """Return the image as a uint8 array of shape (height, width, 3)."""
        return np.array(self._image.reduce(SUPERSAMPLING_FACTOR))

    def _to_pixel(self, position: Any) -> tuple[float, float]:
        y, x = (np.asarray(position, float) + 0.5) * self._cell_size
        return x, y

    def _compute_bounding_box(self, position: Any, size: Any) -> list[tuple[float, float]]:
        half_size = np.divide(size, 2)
        corners = np.subtract(position, half_size), np.add(position, half_size)
        return [self._to_pixel(corner) for corner in corners]
