"""`crowdnav-occ replay` as users run it."""

import csv
import json
import math
import shutil
from pathlib import Path

import made_bags as made
import numpy as np
import pytest

from crowdnav_occ.bags import faults
from crowdnav_occ.cli import main
from crowdnav_occ.evaluation.replay import report

SHARED = Path(__file__).parents[3] / "shared" / "data"


def replay(bag, out, *options):
    assert main(["replay", str(bag), "--out", str(out), *map(str, options)]) == 0
    return json.loads((out / "summary.json").read_text())


def refusal(capsys, *arguments):
    capsys.readouterr()
    assert main(["replay", *map(str, arguments)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    return line


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    entries = made.drive(6) + made.every(0.1, 6, "/ground_truth/people", made.truth)
    entries += made.every(0.05, 6, "/cmd_vel", lambda time: made.twist(made.SPEED, made.TURN_RATE))
    entries += [(0.95, "/goal_pose", made.goal(0.95, "odom", 4, 1))]
    entries += [(4.05, "/scan", made.scan(4.05, ranges=np.full(720, np.nan, np.float32)))]
    entries += [(4.55, "/scan", made.scan(4.55, frame="another"))]
    return made.write_bag(tmp_path_factory.mktemp("replay") / "hall", entries)


@pytest.fixture(scope="module")
def out(bag):
    replay(bag, bag.with_name("out"), "--gif", bag.with_name("hall.gif"))
    return bag.with_name("out")


def test_the_summary_needs_no_flags(out):
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["scans"], summary["people"], summary["open_loop"]) == (60, 2, True)
    assert [(fault["count"], round(fault["first"], 2)) for fault in summary["faults"]] == [(1, 4.05), (1, 4.55)]
    assert (summary["commands"]["scans_with_goal"], summary["commands"]["compared"]) == (50, 50)
    assert summary["tracking"]["everyone"]["truths"] == 120
    assert summary["tracking"]["everyone"]["idf1"] > 0.8
    assert summary["prediction"][1]["error"] < 0.5
    nearest = min(
        math.dist(made.robot_at(time)[:2], at) for time in np.arange(1, 6, 0.1) for at in made.people_at(time)
    )
    assert summary["closest_approaches"][0]["gap"] == pytest.approx(nearest - 0.3 - 0.2, abs=0.2)
    assert out.with_name("hall.gif").read_bytes().startswith(b"GIF89a")


def test_it_says_what_happened(bag, tmp_path, capsys):
    x, y, _ = made.robot_at(3.0)  # at 0.3 m/s, it is within 0.25 m from 2.2 s on
    summary = replay(bag, tmp_path, "--goal", x, y, "--end", 3.05)
    told = capsys.readouterr().out
    assert (summary["goals"]["count"], summary["goals"]["latest"][0]["reached"]) == (1, pytest.approx(2.2))
    assert "Goal: reached at 2.2 s. (0.8, 0.3), from --goal at 0.0 s." in told
    assert "People: at most 2 at once. 2 ids in all, which is no head count" in told
    replay(bag, tmp_path, "--start", 2, "--end", 2.05)
    told = capsys.readouterr().out
    assert told.startswith("1 scan of /scan")
    assert (
        "Goal: not reached. (4.0, 1.0), from /goal_pose at 2.0 s. The recorded robot came no nearer than 3.53 m" in told
    )


def test_tracks_are_where_the_people_were(out):
    with (out / "tracks.csv").open() as file:
        rows = [{name: float(value) for name, value in row.items()} for row in csv.DictReader(file)]
    assert len(rows) > 80
    for row in rows:
        assert 0 < row["probability"] <= 1
        assert row["stamp"] == pytest.approx(made.EPOCH + row["time"], abs=1e-3)
        assert min(math.dist((row["x"], row["y"]), at) for at in made.people_at(row["time"])) < 0.25


def test_two_runs_give_identical_tracks_and_they_serve_as_truth(bag, out, tmp_path):
    scores = replay(bag, tmp_path, "--truth", out / "tracks.csv")["tracking"]["everyone"]
    assert (tmp_path / "tracks.csv").read_bytes() == (out / "tracks.csv").read_bytes()
    assert (scores["mota"], scores["idf1"]) == (1, 1)


def test_a_time_range_and_a_goal(bag, tmp_path):
    summary = replay(bag, tmp_path, "--start", 0.5, "--end", 2.05, "--goal", -3, 0)
    assert (summary["scans"], summary["commands"]["scans_with_goal"], summary["start"]) == (16, 16, 0.5)


def test_without_odometry_people_are_in_the_robots_frame(bag, tmp_path):
    summary = replay(bag, tmp_path, "--odom", "none", "--truth", "none", "--end", 3.05)
    assert summary["frames"]["tracks"] == "base_link"
    assert "--goal" not in (tmp_path / "report.html").read_text(encoding="utf-8")  # which would be refused
    last = np.genfromtxt(tmp_path / "tracks.csv", delimiter=",", names=True)[-1]
    x, y, yaw = made.robot_at(3.0)
    at = complex(x, y) + complex(last["x"], last["y"]) * np.exp(1j * yaw)
    assert min(math.dist((at.real, at.imag), person) for person in made.people_at(3.0)) < 0.25


def test_two_lidars_are_both_used_and_the_one_at_fault_is_named(tmp_path):
    def half(time, rear):
        kind, scan = made.scan(time, frame="rear" if rear else "laser")
        ranges = np.full(360, np.nan, np.float32) if rear and time == 1.0 else scan["ranges"][360 * rear :][:360]
        return kind, scan | {"ranges": ranges, "angle_min": -math.pi * (not rear)}

    x, y, z, _, _, yaw = made.MOUNT
    entries = [entry for entry in made.drive(3) if entry[1] != "/scan"]
    entries += [(0.0, "/tf_static", made.transform(0.0, "base_link", "rear", x, y, yaw, z))]
    entries += made.every(0.1, 3, "/front", lambda time: half(time, False))
    entries += made.every(0.1, 2, "/rear", lambda time: half(time, True))
    summary = replay(made.write_bag(tmp_path / "bag", entries), tmp_path)
    assert (summary["topics"]["lidars"], summary["most_people_at_once"]) == (["/front", "/rear"], 2)
    assert [(round(fault["first"], 3), "/rear" in fault["message"]) for fault in summary["faults"]] == [
        (1.0, True),
        (1.9, True),
    ]


def test_faults_past_the_limit_of_spells_are_still_on_the_timeline(tmp_path, monkeypatch):
    monkeypatch.setattr(faults, "MAX_SPELLS", 1)
    blind = made.every(
        1.2, 3.6, "/scan", lambda time: made.scan(time + 0.05, ranges=np.full(720, np.nan, np.float32)), 0.05
    )
    assert replay(made.write_bag(tmp_path / "bag", made.drive(3) + blind), tmp_path)["events"]["fault"] == 2
    assert '"start":0.05,"end":2.45' in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_failed_run_leaves_the_earlier_outputs_whole(bag, out, tmp_path, monkeypatch, capsys):
    def full_disk(*_):
        raise OSError("No space left on device")

    earlier = shutil.copytree(out, tmp_path / "out")
    monkeypatch.setattr(report, "write_page", full_disk)
    assert "No space left" in refusal(capsys, bag, "--out", earlier, "--end", 1)
    assert {file.name: file.read_bytes() for file in earlier.iterdir()} == {
        file.name: file.read_bytes() for file in out.iterdir()
    }


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--goal", "nan", 0], "--goal needs two finite numbers"),
        (["--goal", 1, 1, "--odom", "none"], "--goal needs odometry"),
        (["--start", "soon"], "start: it should be a valid number"),
        (["--start", 0.01, "--end", 0.02], "there is none between --start and --end"),
        (["--truth", "lost.csv"], "lost.csv: no such file"),
        (["--truth", "OUT/tracks.csv"], "would be overwritten"),
        (["--gif", "OUT/tracks.csv"], "give the name of a .gif file"),
    ],
)
def test_bad_options_get_one_line(bag, out, capsys, options, cause):
    options = [str(option).replace("OUT", str(out)) for option in options]
    assert cause in refusal(capsys, bag, "--out", out, *options)


def test_a_bag_of_unusable_scans_names_the_fault(tmp_path, capsys):
    blind = made.every(0.1, 1, "/scan", lambda time: made.scan(time, ranges=np.zeros(360, np.float32)))
    assert "no usable reading on /scan: " in refusal(capsys, made.write_bag(tmp_path / "bag", blind), "--out", tmp_path)


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the real recordings")
@pytest.mark.parametrize(
    ("name", "scans"),
    [
        ("bags/turtlebot4", 357),
        ("bags/neato", 189),
        ("bags/walkers/example9", 467),
        ("clouds/ouster_ros1_profile.mcap", 2),
    ],
)
def test_real_recordings_use_every_scan(tmp_path, name, scans):
    assert replay(SHARED / name, tmp_path)["scans"] == scans


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the real recordings")
@pytest.mark.parametrize("name", ["empty", "service_events_mcap", "split_mcap_no_lidar"])
def test_real_recordings_without_lidar_list_their_topics(tmp_path, capsys, name):
    assert "its topics: /" in refusal(capsys, SHARED / "bags/rosbag2_samples" / name, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
