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


def building():
    """As map_saver draws it: unknown all round a room that spans 2-13 m by 1-6 m of the image."""
    grey = np.full((200, 300), 205, np.uint8)
    grey[78:182, 38:262], grey[80:180, 40:260] = 0, 254
    return grey


GREY = building()
WHITE = np.where(GREY == 205, 255, GREY).astype(np.uint8)
ALPHA = np.where(GREY == 205, 128, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("image", "keys", "yaw"),
    [
        (GREY, "", 0),
        (GREY, "", 2.0),
        (255 - GREY, "negate: 1", 0),
        (255 - GREY, "negate: true\nmode: Scale", -0.5),
        (GREY.astype(np.uint16) * 257, "", 0),
        (np.dstack([WHITE] * 3 + [ALPHA]), "mode: scale", 0),
        (np.dstack([WHITE] * 3 + [ALPHA]), "", 0),
        (np.dstack([GREY] * 3 + [ALPHA | 255]), "", 0),
        (np.dstack([np.where(GREY == 205, 0, GREY), WHITE, WHITE]).astype(np.uint8), "", 0),  # yellow looks light
        (np.select([GREY == 205, GREY == 0], [255, 100], 0).astype(np.uint8), "mode: raw\nnegate: 1", 0),
    ],
)
def test_every_way_to_save_a_map_gives_the_same_room(tmp_path, image, keys, yaw):
    cv2.imwrite(str(tmp_path / "map.png"), image)
    text = f"image: map.png\nresolution: 0.05\norigin: [-4, 7, {yaw}]\nfree_thresh: 0.25\n{keys}"
    (tmp_path / "map.yaml").write_text(text)

    def in_image(points):
        return (np.reshape(points, (-1, 2)) @ [1, 1j] - (-4 + 7j)) * np.exp(-1j * yaw)

    scenes = [Scenario(site=tmp_path / "map.yaml").draw(seed).scene for seed in range(5)]
    corners, starts = in_image(scenes[0].walls), in_image([scene.start for scene in scenes])
    edges = corners.real.min(), corners.real.max(), corners.imag.min(), corners.imag.max()
    assert edges == pytest.approx((2, 13, 1, 6), abs=1e-6)
    assert (abs(starts.real - 7.5) < 5.2).all() and (abs(starts.imag - 3.5) < 2.2).all()
