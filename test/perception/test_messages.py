import array
import math
from contextlib import suppress
from dataclasses import astuple
from types import SimpleNamespace

import made_bags as made
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdnav_occ.datatypes import Odometry
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.sensing import messages
from crowdnav_occ.perception.sensing.odometry import OdometryHistory
from crowdnav_occ.perception.sensing.transforms import TransformBuffer

POINTS = np.random.default_rng(0).normal(size=(12, 3)).astype(np.float32)
LAYOUTS = {  # offsets of x, y and z, their type, point_step, rows, padding after each row
    "velodyne": ((0, 4, 8), "<f4", 22, 1, 0),
    "ouster": ((0, 4, 8), "<f4", 48, 4, 0),
    "livox": ((0, 4, 8), "<f4", 26, 1, 0),
    "padded rows, shuffled fields": ((9, 1, 5), "<f4", 15, 3, 7),
    "big-endian doubles": ((0, 8, 16), ">f8", 24, 2, 0),
}


def message(kind_and_values):
    return made.build(made.ROS2, *kind_and_values)


def cloud(offsets, dtype, point_step, rows, padding):
    columns, size = len(POINTS) // rows, np.dtype(dtype).itemsize
    row_step = columns * point_step + padding
    data = bytearray(b"\xff" * rows * row_step)
    for (index, axis), value in np.ndenumerate(POINTS):
        at = index // columns * row_step + index % columns * point_step + offsets[axis]
        data[at : at + size] = np.array(value, dtype).tobytes()
    fields = [
        SimpleNamespace(name=name, offset=offset, datatype=7 if size == 4 else 8, count=1)
        for name, offset in zip("xyz", offsets, strict=True)
    ]
    fields.append(SimpleNamespace(name="odd", offset=0, datatype=99, count=0))
    layout = {"height": rows, "width": columns, "point_step": point_step, "row_step": row_step, "fields": fields}
    layout |= {"is_bigendian": dtype[0] == ">", "data": array.array("B", data)}
    return SimpleNamespace(header=message(made.scan(1.5)).header, **layout)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_clouds_of_every_layout(layout):
    found = messages.reading_from(cloud(*LAYOUTS[layout]))
    np.testing.assert_array_equal(found.points, POINTS)
    assert found.stamp == made.EPOCH + 1.5


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"data": b"\0" * 100}, "100 bytes are too few for 4 x 3 points"),
        ({"point_step": 8}, "past its point_step"),
        ({"row_step": 50}, "row_step of 50 bytes"),
        ({"fields": []}, "no field 'x'"),
    ],
)
def test_a_malformed_cloud_names_its_fault(changes, cause):
    with pytest.raises(UnusableReading, match=cause):
        messages.cloud_from(altered(changes))


def altered(changes):
    return SimpleNamespace(**vars(cloud(*LAYOUTS["ouster"])) | changes)


sizes = st.integers(0, 60) | st.sampled_from([2**31, 2**32 - 1])


@given(st.dictionaries(st.sampled_from(["height", "width", "point_step", "row_step"]), sizes), sizes)
def test_any_sizes_give_points_or_a_refusal(changes, offset):
    broken = altered(changes)
    broken.fields[1].offset = offset
    with suppress(UnusableReading):
        assert messages.cloud_from(broken).points.shape == (broken.height * broken.width, 3)


def test_scans_from_rclpy_arrays():
    scan = message(made.scan(0.25))
    scan.ranges = array.array("f", [1.0, math.inf])
    found = messages.reading_from(scan)
    assert (found.stamp, found.ranges.tolist(), found.range_max) == (made.EPOCH + 0.25, [1.0, math.inf], 20.0)


def test_odometry_is_read_and_checked():
    odometry = message(made.odometry(2.0))
    assert astuple(messages.odometry_from(odometry)) == pytest.approx((*made.robot_at(2.0), 0.3, 0, 0.2))
    odometry.twist.twist.angular.z = math.nan
    with pytest.raises(UnusableReading, match="odometry has a velocity that is not finite"):
        messages.odometry_from(odometry)
    odometry.pose.pose.orientation.w = odometry.pose.pose.orientation.z = 0.0
    with pytest.raises(UnusableReading, match="not a unit quaternion"):
        messages.odometry_from(odometry)


def test_one_bad_transform_does_not_keep_out_the_others():
    links, buffer = message(made.transform(0, "base_link", "wheel", math.nan, 0, 0)), TransformBuffer()
    links.transforms += message(made.mount()).transforms
    with pytest.raises(UnusableReading, match="'wheel'"):
        messages.add_transforms(buffer, links, static=True)
    assert buffer.lookup("base_link", "laser").mount == pytest.approx(made.MOUNT)


@given(st.floats(9.6, 18.4))
def test_odometry_at_any_stamp_near_its_samples(stamp):
    history = OdometryHistory()
    for time in np.random.default_rng(0).permutation(np.linspace(10, 18, 81)):  # the heading wraps at 15.7 s
        x, y, yaw = made.robot_at(time)
        history.add(time, Odometry(x, y, math.remainder(yaw, math.tau), made.SPEED, 0.0, made.TURN_RATE))
    (x, y, yaw), found = made.robot_at(stamp), history.at(stamp)
    assert (found.x, found.y, math.remainder(found.yaw - yaw, math.tau)) == pytest.approx((x, y, 0), abs=1e-3)


def test_odometry_is_not_invented_far_from_its_samples():
    history = OdometryHistory()
    with pytest.raises(UnusableReading, match="no odometry"):
        history.at(0.0)
    for time in (0.0, 5.0):
        history.add(time, Odometry(time, 0, 0))
    for stamp, cause in ((2.0, "2.00 s older"), (6.0, "1.00 s older"), (-3.0, "3.00 s newer")):
        with pytest.raises(UnusableReading, match=cause):
            history.at(stamp)
