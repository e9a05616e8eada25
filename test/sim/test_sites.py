import cv2
import numpy as np
import pytest
from driving import drive

from crowdnav_occ import InputError
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.state import Outcome
from crowdnav_occ.sim.world import World

DRAWING = "walls:\n  - [[0, 0], [12, 0], [12, 6], [0, 6], [0, 0]]\n  - [[6, 0], [6, 4]]\nposts:\n  - [3, 3, 2e-1]\n"


@pytest.fixture(params=["drawing", "map"])
def site(request, tmp_path):
    path = tmp_path / "my site.yaml"
    if request.param == "drawing":
        path.write_bytes(b"\xef\xbb\xbf" + DRAWING.replace("\n", "\r\n").encode())
    else:
        image = np.full((160, 280), 205, np.uint8)
        image[20:140, 20:260] = 254
        image[60:140, 139:141] = 0
        cv2.imwrite(str(tmp_path / "floor 1.pgm"), image)
        path.write_text("image: floor 1.pgm\nresolution: 0.05\norigin: [-1, -1, 0]\nnegate: 0\nfree_thresh: 0.25\n")
    return path


def test_episodes_stay_inside_the_site_and_can_be_driven(site):
    scenes = [Scenario(site=site).draw(seed).scene for seed in range(30)]
    points = np.array([point for scene in scenes for point in (scene.start, scene.goal, *sum(scene.trails, []))])  # noqa: RUF017
    assert (points > 0.3).all() and (points < (11.7, 5.7)).all()
    assert not ((np.abs(points[:, 0] - 6) < 0.3) & (points[:, 1] < 4)).any()
    assert any(scene.walkers for scene in scenes)
    assert drive(World(Scenario(site=site, people=0))).outcome == Outcome.SUCCESS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("wals: []", "did you mean 'walls'"),
        ("walls: [[[0, 0]]]", "at least two corners"),
        ("walls: [[[0, 0], [1, 1]]]", "no two connected spots"),
        ("walls: [[[0, 0], [1e6, 1e6]]]", "limit"),
        ("image: site.yaml\nresolution: 0.05", "not an image"),
    ],
)
def test_bad_site_is_named(tmp_path, text, cause):
    (tmp_path / "site.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        Scenario(site=tmp_path / "site.yaml").draw(0)
