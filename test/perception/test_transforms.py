import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from crowdnav_occ.perception.sensing.transforms import (
    IDENTITY,
    Transform,
    TransformBuffer,
    TransformError,
    TransformPending,
)

lengths, angles = st.floats(-50, 50), st.floats(-3.1, 3.1)
mounts = st.tuples(lengths, lengths, lengths, angles, st.floats(-1.5, 1.5), angles)
transforms = mounts.map(Transform.from_mount)


def matrix(transform):
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = Rotation.from_quat(transform[3:]).as_matrix(), transform[:3]
    return result


@given(mounts)
def test_a_mount_is_roll_pitch_yaw_about_fixed_axes(mount):
    transform = Transform.from_mount(mount)
    np.testing.assert_allclose(matrix(transform)[:3, :3], Rotation.from_euler("xyz", mount[3:]).as_matrix(), atol=1e-9)
    assert transform.mount == pytest.approx(mount, abs=1e-7)
    assert transform.yaw == pytest.approx(mount[5], abs=1e-7)


@given(transforms, transforms)
def test_it_agrees_with_matrices(a, b):
    np.testing.assert_allclose(matrix(a @ b.inverse()), matrix(a) @ np.linalg.inv(matrix(b)), atol=1e-9)
    np.testing.assert_allclose(a.apply([b[:3]])[0], (matrix(a) @ [*b[:3], 1])[:3], atol=1e-9)
    np.testing.assert_allclose(a.apply(b[:2]), (matrix(a) @ [*b[:2], 0, 1])[:2], atol=1e-9)


@given(transforms, transforms, st.floats(0, 1))
def test_between_samples_it_interpolates(a, b, share):
    buffer = TransformBuffer()
    buffer.add("odom", "base", b, 2.0)  # out of order
    buffer.add("odom", "base", a, 0.0)
    found = buffer.lookup("odom", "base", 2 * share)
    np.testing.assert_allclose(found[:3], np.add(np.multiply(a[:3], 1 - share), np.multiply(b[:3], share)), atol=1e-9)
    if abs(np.dot(a[3:], b[3:])) > 1e-6:  # half a turn apart, either way round is as short
        expected = Slerp([0, 1], Rotation.from_quat([a[3:], b[3:]]))(share).as_matrix()
        np.testing.assert_allclose(matrix(found)[:3, :3], expected, atol=1e-6)


@given(st.lists(st.tuples(st.integers(0, 99), transforms), min_size=1, max_size=7), st.data())
def test_any_two_frames_of_a_tree(links, data):
    buffer, poses = TransformBuffer(), [np.eye(4)]
    for child, (choice, transform) in enumerate(links, 1):
        buffer.add(f"/f{choice % child}", f"f{child}", transform, 5.0 if choice % 2 else None)
        poses.append(poses[choice % child] @ matrix(transform))
    target, source = (data.draw(st.integers(0, len(links))) for _ in range(2))
    found = buffer.lookup(f"f{target}", f"/f{source}", 5.0)
    np.testing.assert_allclose(matrix(found), np.linalg.inv(poses[target]) @ poses[source], atol=1e-8)


@pytest.fixture
def moving():
    buffer = TransformBuffer()
    buffer.add("base", "laser", Transform(z=0.3))
    for second in range(1, 21):
        buffer.add("odom", "base", Transform(x=second), second)
    for second in (14, 16):
        buffer.add("map", "odom", Transform(y=second), second)
    return buffer


def test_it_never_extrapolates_and_forgets_after_ten_seconds(moving):
    with pytest.raises(TransformPending, match=r"newest transform from 'odom' to 'base' is 0\.250 s older"):
        moving.lookup("odom", "laser", 20.25)
    with pytest.raises(TransformError, match=r"oldest transform from 'odom' to 'base' is 1\.000 s newer") as caught:
        moving.lookup("odom", "laser", 9.0)
    assert not isinstance(caught.value, TransformPending)
    with pytest.raises(TransformError):
        moving.lookup("odom", "laser", math.nan)
    assert moving.lookup("odom", "laser", 20.25, tolerance=0.3).x == 20


def test_links_above_the_common_ancestor_do_not_matter(moving):
    assert moving.lookup("base", "laser", 1000.0).z == 0.3


def test_latest_is_the_newest_time_that_every_link_has(moving):
    assert moving.lookup("map", "laser")[:3] == (16, 16, 0.3)


def test_a_clock_that_starts_again_does_not_block_a_link(moving):
    moving.add("odom", "base", Transform(x=-1), 0.5)
    assert moving.lookup("odom", "base").x == -1


def test_clearing_keeps_static_links_and_leaves_a_copy_alone(moving):
    twin = moving.copy()
    moving.clear()
    assert moving.frames == {"base", "laser"}
    assert twin.lookup("odom", "laser", 15.5).x == 15.5


def test_a_new_parent_changes_the_route(moving):
    assert moving.lookup("odom", "laser").x == 20
    moving.add("odom", "laser", Transform(x=-3))
    assert moving.lookup("odom", "laser").x == -3


def test_errors_name_the_frames(moving):
    moving.add("table", "cup", IDENTITY)
    with pytest.raises(TransformError, match="'lazer' is an unknown frame"):
        moving.lookup("odom", "lazer")
    with pytest.raises(TransformError, match="separate trees, under 'map' and 'table'"):
        moving.lookup("odom", "cup")
    moving.add("cup", "table", IDENTITY)
    with pytest.raises(TransformError, match="loop"):
        moving.lookup("odom", "cup")
    with pytest.raises(TransformError, match="two different frame names"):
        moving.add("/cup", "cup", IDENTITY)
