"""Areas to keep out of, as fences: points along their edges, which the local map holds like any wall's."""

import cmath
import math

import numpy as np

from crowdnav_occ.datatypes import KeepOut
from crowdnav_occ.errors import UnusableReading

MAX_CELLS = 100_000_000
_SPACING = 0.06  # m between a fence's points, at most


class Fence:
    """The edge of a mask, which is traced once, and placed anew as the mask's frame moves. Points are x + iy."""

    def __init__(self, keep_out: KeepOut) -> None:
        self._given, self._resolution = keep_out.cells, keep_out.resolution
        try:
            self._cells = cells = np.asarray(keep_out.cells, bool)
        except (TypeError, ValueError):
            raise UnusableReading("the keep-out's cells are not a table of true and false") from None
        if cells.ndim != 2 or cells.size > MAX_CELLS or not 1e-3 <= keep_out.resolution <= 10:
            raise UnusableReading(f"a keep-out needs rows and columns of up to {MAX_CELLS} cells of 0.001 to 10 m")
        padded, parts = np.pad(cells, 1), math.ceil(keep_out.resolution / _SPACING)
        along = (np.arange(parts) + 0.5) / parts
        rows, columns = np.nonzero(padded[1:-1, 1:] != padded[1:-1, :-1])
        upright = (columns + 1j * rows)[:, None] + 1j * along
        rows, columns = np.nonzero(padded[1:, 1:-1] != padded[:-1, 1:-1])
        points = np.concatenate([upright, (columns + 1j * rows)[:, None] + along]).ravel() * keep_out.resolution
        self._points = points[np.unique(np.round(points / (_SPACING / 2)), return_index=True)[1]]

    def is_of(self, keep_out: KeepOut) -> bool:
        return keep_out.cells is self._given and keep_out.resolution == self._resolution

    def near(self, keep_out: KeepOut, x: float, y: float, reach: float) -> tuple[np.ndarray, bool]:
        """(n, 2) points round (x, y) in the odometry frame, and whether that place is itself inside."""
        if len(keep_out.origin) != 3 or not all(abs(value) < 1e8 for value in keep_out.origin):
            raise UnusableReading(f"a keep-out's origin must be finite x, y and yaw, not {keep_out.origin}")
        origin, turn = complex(*keep_out.origin[:2]), cmath.exp(1j * keep_out.origin[2])
        here = (complex(x, y) - origin) / turn
        first, last = np.searchsorted(self._points.real, (here.real - reach - _SPACING, here.real + reach + _SPACING))
        points = self._points[first:last]  # `unique` left them in order of x
        points = points[np.abs(points.imag - here.imag) < reach] * turn + origin
        row, column = math.floor(here.imag / self._resolution), math.floor(here.real / self._resolution)
        inside = 0 <= row < self._cells.shape[0] and 0 <= column < self._cells.shape[1] and self._cells[row, column]
        return points.view(np.float64).reshape(-1, 2), bool(inside)
