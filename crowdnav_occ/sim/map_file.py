"""A map_server map: which of its cells are known to be free."""

import warnings
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from PIL import Image
from pydantic import Field, field_validator

from crowdnav_occ.config import Config
from crowdnav_occ.errors import InputError

MAX_CELLS = 40_000_000  # 300 x 300 m at 5 cm
_UNKNOWN_GREY = 205  # what map_saver writes, and its own default threshold would read back as free
Metres = Annotated[float, Field(gt=-1e8, lt=1e8)]


class Map(Config):
    image: Path
    resolution: float = Field(ge=0.005, le=0.5)
    origin: tuple[Metres, Metres, float] = Field(
        default=(0.0, 0.0, 0.0), description="x y yaw of the lower left corner"
    )
    negate: bool = False
    occupied_thresh: float = 0.65
    free_thresh: float = Field(default=0.196, ge=0, le=1)
    mode: Literal["trinary", "scale", "raw"] = "trinary"

    @field_validator("mode", mode="before")
    @classmethod
    def _ignore_case(cls, mode: Any) -> Any:
        return mode.lower() if isinstance(mode, str) else mode

    def free_cells(self, folder: Path) -> np.ndarray:
        """A mask whose rows run along y. A cell that is unknown, or at all transparent, is not free."""
        shade, opaque = _read_image(folder / self.image.expanduser())
        if self.mode == "raw":  # the shade is the occupancy in per cent, and `negate` does not apply
            free = shade < 100 * self.free_thresh
        else:
            lightness = 255 - shade if self.negate else shade
            occupancy = (255 - lightness) / np.float32(255)
            free = (occupancy < self.free_thresh) & (occupancy <= self.occupied_thresh) & (lightness != _UNKNOWN_GREY)
        return (free & opaque)[::-1]


def _read_image(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's mean colour from 0 to 255, and whether it is opaque."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(path)
        with image:
            if image.width * image.height > MAX_CELLS:
                raise Image.DecompressionBombError
            if image.mode.startswith("I"):  # 16 bits, which `convert` would clip
                return (np.asarray(image) >> 8).astype(np.uint8), np.ones((1, 1), bool)
            pixels = np.asarray(image.convert("RGBA"))
    except Image.DecompressionBombError:
        raise InputError(f"{path} has more than the limit of {MAX_CELLS} pixels") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or 'not an image, or damaged'}") from None
    return (pixels[..., :3].sum(2, dtype=np.uint16) // 3).astype(np.uint8), pixels[..., 3] == 255
