"""Areas to keep out of, as fences: points along their edges, which the local map holds like any wall's."""

import cmath
import math

import numpy as np

from crowdnav_occ.datatypes import MAX_KEEP_OUT_MARGIN, KeepOut
from crowdnav_occ.errors import UnusableReading

MAX_CELLS = 100_000_000
_PLAY, _SLACK = 0.01, 0.002  # m. A robot that only drives up to the fence stays between these, and cannot push it back
_SPACING = 0.06  # m between a fence's points, at most


def _midpoints(length: float) -> np.ndarray:
    """Between 0 and 1, for a line of that length."""
    parts = math.ceil(length / _SPACING)
    return (np.arange(parts) + 0.5) / max(parts, 1)


def _outline(cells: np.ndarray, resolution: float, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """Points `margin` outside the cells' sides and round their outer corners, and which way is out at each."""
    padded, points, normals = np.pad(cells, 1), [], []
    along = (_midpoints(resolution) - 0.5) * resolution
    arc = np.exp(0.5j * math.pi * _midpoints(0.5 * math.pi * margin))
    for outward in (1 + 0j, 1j, -1 + 0j, -1j):
        left, column, row = outward * 1j, int(outward.real), int(outward.imag)
        rows, columns = np.nonzero(cells & ~np.roll(padded, (-row, -column), (0, 1))[1:-1, 1:-1])
        sides = (columns + 1j * rows + 0.5 + 0.5j + outward / 2) * resolution
        corners = sides[~padded[rows + 1 + column, columns + 1 - row]] + left * resolution / 2
        for on_edge, normal in ((sides[:, None] + left * along, outward), (corners[:, None], outward * arc)):
            points.append(on_edge + margin * normal)
            normals.append(np.broadcast_to(normal, points[-1].shape))
    return np.concatenate(points, axis=None), np.concatenate(normals, axis=None)


class Fence:
    """The edge of a mask, which is traced once, and placed anew as the mask's frame moves. Points are x + iy."""

    def __init__(self, keep_out: KeepOut) -> None:
        self._given, self._resolution, self._margin = keep_out.cells, keep_out.resolution, keep_out.margin
        try:
            self._cells = cells = np.asarray(keep_out.cells, bool)
        except (TypeError, ValueError):
            raise UnusableReading("the keep-out's cells are not a table of true and false") from None
        if cells.ndim != 2 or cells.size > MAX_CELLS or not 1e-3 <= keep_out.resolution <= 10:
            raise UnusableReading(f"a keep-out needs rows and columns of up to {MAX_CELLS} cells of 0.001 to 10 m")
        if not 0 <= keep_out.margin <= MAX_KEEP_OUT_MARGIN:
            raise UnusableReading(f"a keep-out's margin must be 0 to {MAX_KEEP_OUT_MARGIN} m, not {keep_out.margin}")
        points, normals = _outline(cells, keep_out.resolution, keep_out.margin)
        kept = np.unique(np.round(points / (_SPACING / 2)), return_index=True)[1]
        self._points, self._normals = points[kept], normals[kept]
        self._held = self._margin

    def is_of(self, keep_out: KeepOut) -> bool:
        return keep_out.cells is self._given and (keep_out.resolution, keep_out.margin) == (
            self._resolution,
            self._margin,
        )

    def near(self, keep_out: KeepOut, x: float, y: float, reach: float, berth: float) -> tuple[np.ndarray, bool]:
        """(n, 2) points round (x, y) in the odometry frame, and whether that place is itself inside.

        The robot keeps its centre `berth` from a wall. If a correction of its localisation has put it nearer to the
        fence, the margin gives way, or it would be caught.
        """
        if len(keep_out.origin) != 3 or not all(abs(value) < 1e8 for value in keep_out.origin):
            raise UnusableReading(f"a keep-out's origin must be finite x, y and yaw, not {keep_out.origin}")
        origin, turn = complex(*keep_out.origin[:2]), cmath.exp(1j * keep_out.origin[2])
        here = (complex(x, y) - origin) / turn
        first, last = np.searchsorted(self._points.real, (here.real - reach - _SPACING, here.real + reach + _SPACING))
        near = first + np.flatnonzero(np.abs(self._points[first:last].imag - here.imag) < reach)  # in order of x
        on_edge = self._points[near] - self._margin * self._normals[near]
        room = np.abs(on_edge - here).min(initial=math.inf) - berth
        if not room - _PLAY < self._held < room + _SLACK:
            self._held = min(max(room - _PLAY, 0.0), self._margin)
        points = (on_edge + self._held * self._normals[near]) * turn + origin
        row, column = math.floor(here.imag / self._resolution), math.floor(here.real / self._resolution)
        inside = 0 <= row < self._cells.shape[0] and 0 <= column < self._cells.shape[1] and self._cells[row, column]
        return points.view(np.float64).reshape(-1, 2), bool(inside)
