import numpy as np
import pytest

from crowdnav_occ import KeepOut
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.mapping.keep_out import Fence


def gaps_to(cells, resolution, points):
    centres = (np.argwhere(cells)[:, ::-1] + 0.5) * resolution
    return np.linalg.norm((np.abs(points[:, None] - centres) - resolution / 2).clip(0), axis=2).min(1)


@pytest.mark.parametrize("seed", range(12))
def test_a_fence_has_no_hole_and_stands_no_farther_out_than_its_margin(seed):
    rng = np.random.default_rng(seed)
    cells, resolution, margin = rng.random((7, 9)) < 0.2, rng.choice([0.05, 0.1, 0.5]), (0.0, 0.1, 0.4)[seed % 3]
    keep_out = KeepOut(cells, resolution, margin=margin)
    fence = Fence(keep_out).near(keep_out, -5, -5, 20, 0.3)[0]
    assert gaps_to(cells, resolution, fence).max() == pytest.approx(margin, abs=1e-9)
    places = rng.uniform(-0.5, (9 * resolution + 0.5, 7 * resolution + 0.5), (20_000, 2))
    beyond = gaps_to(cells, resolution, places) - margin
    on_the_edge = places[(beyond > 0) & (beyond < 0.01)]
    assert np.linalg.norm(on_the_edge[:, None] - fence, axis=2).min(1).max() < 0.06


@pytest.mark.parametrize("margin", [-0.1, 2.0, np.nan])
def test_an_impossible_margin_is_refused(margin):
    with pytest.raises(UnusableReading, match="margin must be"):
        Fence(KeepOut([[True]], 0.1, margin=margin))


def test_the_margin_gives_way_only_to_a_robot_that_is_put_inside_it_and_then_comes_back():
    keep_out = KeepOut(np.ones((20, 20), bool), 0.1, (0.0, -1.025, 0.0), margin=0.2)
    fence = Fence(keep_out)
    margins = [-fence.near(keep_out, x, 0, 5, 0.34)[0][:, 0].min() for x in (-2, -0.54, -0.54, -0.45, -0.44, -0.3, -2)]
    assert margins == pytest.approx([0.2, 0.2, 0.2, 0.1, 0.1, 0.0, 0.2], abs=1e-3)
