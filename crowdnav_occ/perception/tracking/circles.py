"""Fitting a circle to a stretch of the outline."""

import math

from crowdnav_occ.geometry import clamp, length, rotate
from crowdnav_occ.jit import finite_kernel
from crowdnav_occ.perception.sensing.least_squares import add_residual, prior, solve_step
from crowdnav_occ.perception.sensing.outline import Outline

Arc = tuple[int, int, bool, bool]  # its first and last points, and whether each is the object's own edge

_MOST_POINTS = 12  # more add time but little accuracy
_ROUNDS = 4
_SETTLED = 0.008  # m; a shorter step ends the fit
_LONGEST_STEP = 0.3  # m
_DAMPING = 1 / _LONGEST_STEP**2  # keeps the fit near its start where the points leave it free


@finite_kernel
def _rim_normal(outline: Outline, point: int, side: float) -> tuple[float, float]:
    """The inward normal of the ray that grazes an object, half a beam outside its end point."""
    x, y = outline.x[point] / outline.range[point], outline.y[point] / outline.range[point]
    return rotate(-side * y, side * x, 1.0, -side * outline.step / 2)


@finite_kernel
def fit_circle(
    outline: Outline, arc: Arc, distance: float, expected: float, expected_sigma: float
) -> tuple[float, float, float, float, float, float]:
    """Gauss-Newton over the points, the rays that graze the rims and the `expected` radius.

    Returns the centre in the odometry frame, its sigma, the radius, its sigma, and the points' rms misfit.
    """
    first, last, rim_first, rim_last = arc
    first_x, first_y = _rim_normal(outline, first, 1.0)
    last_x, last_y = _rim_normal(outline, last, -1.0)
    radius = expected
    if rim_first != rim_last:  # half hidden, so start from the edge that shows
        point, nx, ny = (first, first_x, first_y) if rim_first else (last, last_x, last_y)
        behind = 1 + 0.3 * radius / outline.range[point]
    else:
        point, nx, ny = (first + last) // 2, 0.0, 0.0
        behind = 1 + radius / outline.range[point]
    x, y = outline.x[point] * behind + radius * nx, outline.y[point] * behind + radius * ny
    stride = (last - first) // _MOST_POINTS + 1
    start = first + (last - first) % stride // 2
    point_weight, prior_weight = 1 / (outline.noise + 0.003) ** 2, 1 / expected_sigma**2
    rim_weight = 1 / (0.35 * distance * outline.step + 0.012) ** 2
    centre_variance = radius_variance = squares = used = 0.0
    for _ in range(_ROUNDS):
        sums = prior(_DAMPING, prior_weight, 0.0, 0.0, expected - radius)
        squares = used = 0.0
        for point in range(start, last + 1, stride):
            dx, dy = x - outline.x[point], y - outline.y[point]
            reach = length(dx, dy) + 1e-9
            sums = add_residual(sums, dx / reach, dy / reach, -1.0, reach - radius, point_weight)
            squares, used = squares + (reach - radius) ** 2, used + 1
        sums = add_residual(sums, first_x, first_y, -1.0, first_x * x + first_y * y - radius, rim_weight * rim_first)
        sums = add_residual(sums, last_x, last_y, -1.0, last_x * x + last_y * y - radius, rim_weight * rim_last)
        move_x, move_y, growth, centre_variance, radius_variance = solve_step(sums)
        move = length(move_x, move_y)  # not by axis, which would make the fit depend on the frame
        share = _LONGEST_STEP / max(move, _LONGEST_STEP)
        x, y = x + share * move_x, y + share * move_y
        radius = clamp(radius + growth, 0.03, 1.0)
        if move < _SETTLED:
            break
    sigma, radius_sigma = math.sqrt(centre_variance), math.sqrt(radius_variance)
    return outline.lidar_x + x, outline.lidar_y + y, sigma, radius, radius_sigma, math.sqrt(squares / used)
