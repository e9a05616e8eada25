"""Frames as a small GIF."""

from pathlib import Path

import numpy as np
from PIL import Image

from crowdnav_occ.drawing.frames import Frame
from crowdnav_occ.drawing.painter import RGB, Painter
from crowdnav_occ.errors import InputError
from crowdnav_occ.files import replacing

MAX_PICTURES = 400
FINAL_PAUSE = 1.5  # s


class Animation:
    """Give it every frame with `add`, then `save`. It plays at `speed` times real time, ten pictures a second.

    Past `MAX_PICTURES` it keeps every second picture and plays twice as fast, so its size is bounded.
    """

    def __init__(self, painter: Painter, speed: float = 1.0) -> None:
        self._painter, self._speed = painter, speed
        self._pictures: list[tuple[float, Image.Image]] = []
        self._skipped: Frame | None = None
        self._palette = _palette()

    def add(self, frame: Frame | None) -> None:
        if frame is None:
            return
        if self._pictures and 0 <= frame.time - self._pictures[-1][0] < 0.09 * self._speed:
            self._painter.follow(frame)
            self._skipped = frame
            return
        if len(self._pictures) >= MAX_PICTURES:
            self._pictures, self._speed = self._pictures[::2], 2 * self._speed
        self._draw(frame)

    def save(self, path: Path) -> None:
        if self._skipped:  # the last frame shows how it ended
            self._draw(self._skipped)
        if not self._pictures:
            raise InputError(f"{path}: there is no usable reading to draw")
        times, (first, *rest) = zip(*self._pictures, strict=True)
        # Browsers slow down frames shorter than 20 ms, and a gap in a recording should not look like the end.
        seconds = [*np.clip(np.diff(times) / self._speed, 0.02, 0.5), FINAL_PAUSE]
        durations = [10 * round(100 * duration) for duration in seconds]
        with replacing(path) as scratch:
            first.save(scratch, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)

    def _draw(self, frame: Frame) -> None:
        picture = Image.fromarray(self._painter.draw(frame)).quantize(palette=self._palette, dither=Image.Dither.NONE)
        self._pictures.append((frame.time, picture))
        self._skipped = None


def _palette() -> Image.Image:
    """Each colour, and its blends with the two backgrounds for smooth edges. One palette for all keeps a GIF small."""
    backgrounds = [np.array(RGB[name]) for name in ("free", "unseen")]
    inks = [np.array(colour) for name, colour in RGB.items() if name != "free"]
    blends = [(ink + back) / 2 for ink in inks for back in backgrounds]
    palette = Image.new("P", (1, 1))
    palette.putpalette(np.rint([*backgrounds, *inks, *blends]).astype(np.uint8).tobytes())
    return palette
