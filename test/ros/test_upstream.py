"""The transform buffer and the cloud reader against tf2_ros and sensor_msgs_py, where those are installed."""

import numpy as np
import pytest
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from crowdnav_occ.perception.sensing.messages import add_transforms, cloud_from
from crowdnav_occ.perception.sensing.transforms import Transform, TransformBuffer, TransformError
from crowdnav_occ.ros.io.outgoing import header_message, transform_message
from crowdnav_occ.ros.io.records import records_message


@pytest.mark.parametrize("seed", range(10))
def test_lookups_in_a_random_forest_of_frames_agree_with_tf2(seed):
    tf2_ros = pytest.importorskip("tf2_ros")
    rng, ours, theirs = np.random.default_rng(seed), TransformBuffer(), tf2_ros.Buffer()
    for child in (1, 2, 3, 4, 5, 6, 8):  # 7 and 8 are a tree apart
        parent, static = rng.integers(child) if child < 7 else 7, rng.random() < 0.3
        for stamp in [0.0] if static else rng.uniform(100, 105, 15):
            pose = Transform(*rng.normal(size=3), *Rotation.from_quat(rng.normal(size=4)).as_quat())
            link = transform_message(header_message(stamp, f"f{parent}"), f"f{child}", pose)
            add_transforms(ours, TFMessage(transforms=[link]), static)
            (theirs.set_transform_static if static else theirs.set_transform)(link, "test")
    answered = refused = 0
    for _ in range(300):
        target, source = (f"f{index}" for index in rng.choice(10, 2, replace=False))
        stamp = None if rng.random() < 0.2 else round(rng.uniform(99.5, 105.5), 3)
        try:
            found = theirs.lookup_transform(target, source, Time(seconds=stamp or 0)).transform
        except tf2_ros.TransformException:
            with pytest.raises(TransformError):
                ours.lookup(target, source, stamp)
            refused += 1
            continue
        shift, turn, pose = found.translation, found.rotation, ours.lookup(target, source, stamp)
        np.testing.assert_allclose(pose[:3], (shift.x, shift.y, shift.z), atol=1e-4)
        assert abs(np.dot(pose[3:], (turn.x, turn.y, turn.z, turn.w))) == pytest.approx(1, abs=1e-8)
        answered += 1
    assert min(answered, refused) > 30


def layout(size, **fields):
    formats, offsets = zip(*fields.values(), strict=True)
    return np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": size})


XYZ = {"x": ("f4", 0), "y": ("f4", 4), "z": ("f4", 8)}
LAYOUTS = {
    "velodyne": layout(22, **XYZ, intensity=("f4", 12), ring=("u2", 16), time=("f4", 18)),
    "ouster": layout(48, **XYZ, intensity=("f4", 16), t=("u4", 20), ring=("u2", 26), range=("u4", 32)),
    "livox": layout(26, **XYZ, intensity=("f4", 12), tag=("u1", 16), line=("u1", 17), timestamp=("f8", 18)),
    "doubles out of order": layout(28, z=("f8", 0), ring=("u2", 8), y=("f8", 12), x=("f8", 20)),
}


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("rows", [1, 4])
def test_clouds_agree_with_sensor_msgs_py(name, rows):
    point_cloud2 = pytest.importorskip("sensor_msgs_py.point_cloud2")
    records = np.zeros(64, LAYOUTS[name])
    for axis, values in zip("xyz", np.random.default_rng(0).normal(0, 5, (3, 64)), strict=True):
        records[axis] = values
    records["x"][5] = np.nan
    message = records_message(Header(), records)
    message.height, message.width, message.row_step = rows, 64 // rows, records.nbytes // rows
    theirs = point_cloud2.read_points(message, ["x", "y", "z"])
    np.testing.assert_allclose(cloud_from(message).points, np.column_stack([theirs[axis] for axis in "xyz"]), rtol=1e-6)
