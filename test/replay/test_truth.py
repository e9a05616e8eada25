import made_bags as made
import numpy as np
import pytest

from crowdnav_occ.errors import InputError
from crowdnav_occ.evaluation.bags.recording import Recording
from crowdnav_occ.evaluation.replay.truth import find_truth
from crowdnav_occ.evaluation.replay.truth_table import read_truth_table
from crowdnav_occ.perception.sensing.transforms import Transform


def seen_from(pose, time):
    return Transform.planar(*pose).inverse().apply(made.people_at(time))


def read(bag, given=None):
    """By scan, the people's positions in the base frame."""
    recording = Recording(bag)
    truth = find_truth(recording, given)
    return [truth.in_base(recording, moment, made.MOUNT) for moment in recording]


def assert_true(found, indices, period=None):
    assert [index for index, people in enumerate(found) if people is not None] == list(indices)
    for index in indices:
        time = (index % period if period else index) * 0.1
        np.testing.assert_allclose(list(found[index].values()), seen_from(made.robot_at(time), time), atol=0.01)


def test_a_pose_array_at_another_rate_is_interpolated(tmp_path):
    poses = made.every(0.25, 2.25, "/ground_truth/people", made.truth, late=0.03)
    assert_true(read(made.write_bag(tmp_path / "bag", made.drive() + poses)), range(21))


def test_truth_follows_a_clock_that_starts_again(tmp_path):
    episode = made.drive(3) + made.every(0.1, 3, "/ground_truth/people", made.truth)
    again = [(time + 3.5, *rest) for time, *rest in episode]
    assert_true(read(made.write_bag(tmp_path / "bag", episode + again)), range(60), period=30)


def test_markers_in_another_frame(tmp_path):
    def markers(time):
        people = [{"header": made.header(time, "map"), "pose": made.pose(x + 7, y)} for x, y in made.people_at(time)]
        return "visualization_msgs/msg/MarkerArray", {"markers": [m | {"id": 5 + i} for i, m in enumerate(people)]}

    entries = [(0.0, "/tf_static", made.transform(0, "map", "odom", 7, 0, 0)), *made.every(0.1, 3, "/actors", markers)]
    assert_true(read(made.write_bag(tmp_path / "bag", made.drive() + entries), "actors"), range(30))


def test_labels_without_a_header_belong_to_the_scan_before_them(tmp_path):
    labels = [
        (time + 0.07, "/ground_truth_people_tracks", ("leg_tracker/msg/Person", {"pose": made.pose(*at), "id": key}))
        for time in (0.5, 0.6, 0.9)
        for key, at in enumerate(seen_from(made.lidar_at(time), time))
    ]
    assert_true(
        read(made.write_bag(tmp_path / "bag", made.every(0.1, 2, "/scan", made.scan) + labels, "ros1")), [5, 6, 9]
    )


@pytest.mark.parametrize(("clock", "offset"), [("time", 0), ("stamp", made.EPOCH)])
def test_a_table_sorted_by_person(tmp_path, clock, offset):
    rows = [
        f"{name},{offset + time},{x},{y}"
        for person, name in enumerate(("visitor", "courier"))
        for time in np.arange(0, 1.7, 0.2)
        for x, y in [made.people_at(time)[person]]
    ]
    (table := tmp_path / "truth.csv").write_text("\n".join([f"id,{clock},x,y", *rows]))
    assert_true(read(made.write_bag(tmp_path / "bag", made.drive()), str(table)), range(17))


@pytest.mark.parametrize(
    "text",
    [
        "\ufefftime,id,x,y\r\n0.5,7,1.25,-2\r\n\r\n",
        "Hall, second run\n\n Time ; ID ; X ; Y ; note\n0,5 ; 7 ; 1,25 ; -2 ; ok\n;;;;\n",
        'y\tx\tid\ttime\n"-2"\t1.25\t7\t5e-1',
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, text):
    (table := tmp_path / "truth.csv").write_bytes(text.encode())
    assert list(read_truth_table(table)[1]) == [(0.5, 0, 1.25, -2.0)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t,id,x,y\n1,1,1,1", "expected a header"),
        ("time,id,x,y\n", "no rows"),
        ("time,id,x,y\n1,1,1,1\n2,1,nan,1", "line 3: x should be a number"),
        ("time,id,x,y\n1,1,1", "line 2: y should be a number"),
        ("time,id,x,y\n0,5,1,1,2", "line 2: more values"),
    ],
)
def test_a_bad_table_names_the_line(tmp_path, text, cause):
    (table := tmp_path / "truth.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_truth_table(table)
