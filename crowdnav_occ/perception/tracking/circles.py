"""Fitting a circle to a stretch of the outline."""

import math

from crowdnav_occ.geometry import clamp, length, rotate
from crowdnav_occ.jit import Record, finite_kernel
from crowdnav_occ.perception.sensing.least_squares import add_residual, prior, solve_step

_MOST_POINTS = 12  # more add time but little accuracy
_ROUNDS = 4
_DAMPING = 1 / 0.3**2  # keeps the fit near its start where the points leave it free


@finite_kernel
def _rim_normal(outline: Record, point: int, side: float) -> tuple[float, float]:
    """The inward normal of the ray that grazes an object, half a beam outside its end point."""
    x, y = outline.x[point] / outline.range[point], outline.y[point] / outline.range[point]
    return rotate(-side * y, side * x, 1.0, -side * outline.step / 2)


@finite_kernel
def _first_guess(outline: Record, piece: Record, radius: float) -> tuple[float, float]:
    if piece.rim_first != piece.rim_last:
        point = piece.first if piece.rim_first else piece.last
        nx, ny = _rim_normal(outline, point, 1.0 if piece.rim_first else -1.0)
        behind = 1 + 0.3 * radius / outline.range[point]
        return outline.x[point] * behind + radius * nx, outline.y[point] * behind + radius * ny
    point = (piece.first + piece.last) // 2
    behind = 1 + radius / outline.range[point]
    return outline.x[point] * behind, outline.y[point] * behind


@finite_kernel
def fit_circle(
    outline: Record, piece: Record, expected: float, expected_sigma: float
) -> tuple[float, float, float, float, float, float]:
    """Gauss-Newton over the points, the rays that graze its rims and the `expected` radius.

    Returns the centre in the odometry frame, its sigma, the radius, its sigma, and the points' rms misfit.
    """
    x, y = _first_guess(outline, piece, expected)
    radius = expected
    stride = (piece.last - piece.first) // _MOST_POINTS + 1
    start = piece.first + (piece.last - piece.first) % stride // 2
    point_weight, prior_weight = 1 / (outline.noise + 0.003) ** 2, 1 / expected_sigma**2
    rim_weight = 1 / (0.35 * piece.distance * outline.step + 0.012) ** 2
    centre_variance = radius_variance = misfit = 0.0
    for _ in range(_ROUNDS):
        sums = prior(_DAMPING, prior_weight, 0.0, 0.0, expected - radius)
        squares = used = 0.0
        for point in range(start, piece.last + 1, stride):
            dx, dy = x - outline.x[point], y - outline.y[point]
            distance = length(dx, dy) + 1e-9
            sums = add_residual(sums, dx / distance, dy / distance, -1.0, distance - radius, point_weight)
            squares, used = squares + (distance - radius) ** 2, used + 1
        if piece.rim_first:
            nx, ny = _rim_normal(outline, piece.first, 1.0)
            sums = add_residual(sums, nx, ny, -1.0, nx * x + ny * y - radius, rim_weight)
        if piece.rim_last:
            nx, ny = _rim_normal(outline, piece.last, -1.0)
            sums = add_residual(sums, nx, ny, -1.0, nx * x + ny * y - radius, rim_weight)
        move_x, move_y, growth, centre_variance, radius_variance = solve_step(sums)
        x, y = x + clamp(move_x, -0.3, 0.3), y + clamp(move_y, -0.3, 0.3)
        radius, misfit = clamp(radius + growth, 0.03, 1.0), math.sqrt(squares / used)
        if abs(move_x) + abs(move_y) < 0.01:
            break
    return (
        *(outline.lidar_x + x, outline.lidar_y + y, math.sqrt(centre_variance)),
        *(radius, math.sqrt(radius_variance), misfit),
    )
