"""An animation rendered by Gazebo, from a camera that follows the robot."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from crowdnav_occ.files import replacing
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.sim.world import World

_MAX_PICTURES = 400
_BEHIND, _ABOVE = 4.5, 5.5  # m
_SMOOTHING = 2  # the pictures are rendered this many times larger, since software rendering has no antialiasing


def behind_robot(world: World) -> Transform:
    """A camera's pose. It keeps its heading, that from the start to the goal, so that the picture is calm."""
    base, scene = world.bases[0], world.setups[0].scene
    heading = math.atan2(scene.goal[1] - scene.start[1], scene.goal[0] - scene.start[0])
    x, y = base["x"] - _BEHIND * math.cos(heading), base["y"] - _BEHIND * math.sin(heading)
    return Transform.from_mount((x, y, _ABOVE, 0.0, math.atan2(_ABOVE, _BEHIND + 1.5), heading))


class Film:
    """Keeps the first `_MAX_PICTURES` pictures, and plays them in real time."""

    TOPIC = "/camera"
    SIZE = 560 * _SMOOTHING, 350 * _SMOOTHING

    def __init__(self) -> None:
        self._pictures: list[Image.Image] = []

    def add(self, image: Any) -> None:
        """A gz.msgs.Image."""
        if len(self._pictures) < _MAX_PICTURES:
            self._pictures.append(Image.frombytes("RGB", (image.width, image.height), image.data).reduce(_SMOOTHING))

    def save(self, path: Path) -> None:
        """With one palette for all pictures, which keeps a GIF small."""
        palette = Image.fromarray(np.vstack([np.asarray(each) for each in self._pictures[::10]])).quantize(
            96, Image.Quantize.FASTOCTREE
        )
        first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in self._pictures)
        with replacing(path) as scratch:
            first.save(scratch, "GIF", save_all=True, append_images=rest, duration=100, loop=0)
