"""Every way a recording is stored, whole or damaged."""

import shutil
import sqlite3
from contextlib import closing, suppress
from random import Random

import made_bags as made
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.writer import Writer as McapWriter

from crowdnav_occ.bags.bag import Bag
from crowdnav_occ.bags.storage import in_time_order
from crowdnav_occ.errors import InputError
from crowdnav_occ.evaluation.bags.recording import Recording

STORAGES = ["mcap", "sqlite3", "ros1"]
PACKINGS = [("mcap", "storage"), ("mcap", "file"), ("sqlite3", "file"), ("sqlite3", "message")]
PACKINGS += [("ros1", "bz2"), ("ros1", "lz4")]


def data_file(bag):
    return bag if bag.is_file() else next(file for file in bag.iterdir() if file.suffix != ".yaml")


def assert_scans(recording, count):
    moments = list(recording)
    assert len(moments) == count
    for index, moment in enumerate(moments):
        np.testing.assert_array_equal(moment.reading.ranges, made.ranges_at(index * 0.1))


def write_mcap(path, entries, profile="ros2", **options):
    store = made.ROS1 if profile == "ros1" else made.ROS2
    serialise, encoding = (store.serialize_ros1, "ros1") if profile == "ros1" else (store.serialize_cdr, "cdr")
    channels = {}
    with path.open("wb") as file:
        writer = McapWriter(file, chunk_size=10_000, **options)
        writer.start(profile)
        for time, topic, (type, values) in sorted(entries, key=lambda entry: entry[0]):
            if topic not in channels:
                definition = store.generate_msgdef(type, ros_version=int(profile[-1]))[0].encode()
                name = type.replace("/msg", "") if profile == "ros1" else type
                schema = writer.register_schema(name, f"{profile}msg", definition)
                channels[topic] = writer.register_channel(topic, encoding, schema)
            data, when = bytes(serialise(made.build(store, type, values), type)), round((made.EPOCH + time) * 1e9)
            writer.add_message(channels[topic], when, data, when)
        writer.finish()
    return path


@pytest.mark.parametrize(("storage", "compression"), [(name, None) for name in STORAGES] + PACKINGS)
def test_every_format_gives_the_same_scans_as_a_folder_or_a_file(tmp_path, storage, compression):
    bag = made.write_bag(tmp_path / "run", made.drive(), storage, compression).rename(tmp_path / "run #1?")
    for path in {bag, data_file(bag)}:
        recording = Recording(path)
        assert_scans(recording, 30)
        assert recording.bag.damage == []


@pytest.mark.parametrize("options", [{"profile": "ros1"}, {"use_chunking": False}, {"use_statistics": False}])
def test_mcap_of_other_writers(tmp_path, options):
    recording = Recording(write_mcap(tmp_path / "run.mcap", made.drive(), **options))
    assert_scans(recording, 30)
    assert recording.bag.damage == []


@pytest.mark.parametrize("storage", STORAGES)
def test_split_files_play_in_order_without_metadata(tmp_path, storage):
    (folder := tmp_path / "run").mkdir()
    for part in range(12):  # so that 10 sorts before 2 by name
        entries = [entry for entry in made.drive() if int(entry[0] / 0.26) == part]
        file = data_file(made.write_bag(tmp_path / f"part{part}", entries, storage))
        file.rename(folder / f"run_{part}{file.suffix}")
    assert_scans(Recording(folder), 30)

    (folder / f"run_5{file.suffix}").unlink()
    (folder / f"run_12{file.suffix}").touch()
    missing, empty = Bag(folder).damage
    assert "1 of the split files" in missing
    assert "run_12" in empty


def test_splits_that_newer_rosbag2_numbers_in_front(tmp_path):
    (folder := tmp_path / "run").mkdir()
    for part in range(3):
        file = data_file(made.write_bag(tmp_path / f"part{part}", [e for e in made.drive() if int(e[0] / 1.1) == part]))
        file.rename(folder / f"{part}_my_run_2_2026_03_14-09_26_5{part}.mcap")
    assert_scans(Recording(folder), 30)


def test_a_folder_of_unrelated_bags_is_not_merged(tmp_path):
    for name in ("hall", "yard"):
        made.write_bag(tmp_path / name, made.drive(0.3), "ros1")
    with pytest.raises(InputError, match=r"several recordings; name one of hall\.bag, yard\.bag"):
        Bag(tmp_path)


@pytest.mark.parametrize(
    ("storage", "compression"), [*((name, None) for name in STORAGES), ("ros1", "lz4"), ("mcap", "zstd")]
)
def test_a_cut_off_file_gives_what_was_written(tmp_path, storage, compression):
    if compression == "zstd":
        file = write_mcap(tmp_path / "run.mcap", made.drive(10))
    else:
        file = data_file(made.write_bag(tmp_path / "run", made.drive(10), storage, compression))
    file.write_bytes(before := file.read_bytes()[: file.stat().st_size * 6 // 10])
    recording = Recording(file)
    count = recording.bag.topics["/scan"].count
    readable = len(list(Recording(file)))  # newer SQLite counts the row that the cut runs through, but cannot read it
    assert 40 <= count - (storage == "sqlite3") <= readable <= count <= 70
    assert_scans(recording, readable)
    assert "cut off" in recording.bag.damage[0]
    assert file.read_bytes() == before


def test_a_damaged_chunk_costs_only_its_own_messages(tmp_path):
    file = write_mcap(tmp_path / "run.mcap", made.drive(10))
    data = bytearray(file.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 600] = bytes(600)
    file.write_bytes(data)
    recording = Recording(file)
    times = [moment.time for moment in recording]
    assert 90 < len(times) < 100
    assert times[-1] == pytest.approx(9.9)
    assert "damaged" in recording.bag.damage[0]


def test_messages_still_in_the_write_ahead_log_are_read(tmp_path):
    file = data_file(made.write_bag(tmp_path / "run", made.drive(), "sqlite3"))
    (crashed := tmp_path / "crashed").mkdir()
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        rows = database.execute("SELECT * FROM messages WHERE id > 20").fetchall()
        database.execute("DELETE FROM messages WHERE id > 20")
        database.execute("PRAGMA journal_mode = WAL")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        for name in (file.name, f"{file.name}-wal"):
            shutil.copy(file.with_name(name), crashed)
    assert_scans(Recording(crashed), 30)
    assert len(list(crashed.iterdir())) == 2


@pytest.mark.parametrize("storage", STORAGES)
def test_random_damage_is_read_or_refused_but_never_a_crash(tmp_path, storage):
    file = data_file(made.write_bag(tmp_path / "run", made.drive(0.5), storage))
    whole, rng, read = file.read_bytes(), Random(0), 0
    for _ in range(25):
        data = bytearray(whole[: rng.choice([len(whole), rng.randrange(len(whole))])])
        for _ in range(rng.randrange(20)):
            data[rng.randrange(len(data))] = rng.randrange(256)
        file.write_bytes(data)
        with suppress(InputError):
            read += len(list(Recording(file)))
    assert read > 0


@pytest.mark.parametrize(("content", "cause"), [(b"", "the file is empty"), (b"hello", "not a sqlite3, MCAP or ROS 1")])
def test_a_file_that_is_no_bag(tmp_path, content, cause):
    (file := tmp_path / "run.mcap").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        Bag(file)


@given(st.lists(st.lists(st.integers(0, 20), min_size=1).map(sorted)))
def test_overlapping_parts_merge_in_order(parts):
    loaders = [(times[0], lambda times=times: [(time, "/a", b"") for time in times]) for times in parts]
    assert [entry[0] for entry in in_time_order(loaders)] == sorted(time for times in parts for time in times)


@pytest.mark.parametrize("storage", ["sqlite3", "ros1"])
def test_an_intact_file_needs_no_salvage(tmp_path, storage):
    bag = made.write_bag(tmp_path / "run", made.drive(0.3), storage).rename(tmp_path / "100% #1?")
    assert all("salvage" not in type(file).__module__ for file in Bag(bag)._files.values())
