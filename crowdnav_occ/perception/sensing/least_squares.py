"""Gauss-Newton steps in three unknowns, x, y and a third, held in registers."""

from crowdnav_occ.jit import finite_kernel

# The normal equations: the upper triangle of the matrix, then the right-hand side.
Sums = tuple[float, float, float, float, float, float, float, float, float]


@finite_kernel
def prior(xy_weight: float, third_weight: float, to_x: float, to_y: float, to_third: float) -> Sums:
    """Equations that, alone, would take the step (to_x, to_y, to_third)."""
    return (
        *(xy_weight, 0.0, 0.0, xy_weight, 0.0, third_weight),
        *(xy_weight * to_x, xy_weight * to_y, third_weight * to_third),
    )


@finite_kernel
def add_residual(sums: Sums, x: float, y: float, third: float, error: float, weight: float) -> Sums:
    """Add an `error` whose gradient is (x, y, third)."""
    xx, xy, xt, yy, yt, tt, bx, by, bt = sums
    wx, wy, wt = weight * x, weight * y, weight * third
    return (
        *(xx + wx * x, xy + wx * y, xt + wx * third, yy + wy * y, yt + wy * third, tt + wt * third),
        *(bx - wx * error, by - wy * error, bt - wt * error),
    )


@finite_kernel
def solve_step(sums: Sums) -> tuple[float, float, float, float, float]:
    """The step in each unknown, the mean variance of x and y, and the variance of the third. By cofactors."""
    xx, xy, xt, yy, yt, tt, bx, by, bt = sums
    cxx, cxy, cxt = yy * tt - yt * yt, xt * yt - xy * tt, xy * yt - xt * yy
    cyy, cyt, ctt = xx * tt - xt * xt, xy * xt - xx * yt, xx * yy - xy * xy
    scale = 1 / (xx * cxx + xy * cxy + xt * cxt)
    return (
        (cxx * bx + cxy * by + cxt * bt) * scale,
        (cxy * bx + cyy * by + cyt * bt) * scale,
        (cxt * bx + cyt * by + ctt * bt) * scale,
        (cxx + cyy) * scale / 2,
        ctt * scale,
    )
