"""Bags of a small scene whose truth is known: a robot drives an arc through a room while two people walk."""

import math
from dataclasses import fields

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

EPOCH = 1_700_000_000
SPEED, TURN_RATE = 0.3, 0.2
MOUNT = (0.2, -0.1, 0.3, 0.0, 0.0, math.pi / 2)
ROOM = 6.0  # half its width

ROS2, ROS1 = get_typestore(Stores.ROS2_JAZZY), get_typestore(Stores.ROS1_NOETIC)
ROS1.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
for store in (ROS1, ROS2):
    store.register(get_types_from_msg("geometry_msgs/Pose pose\nuint32 id", "leg_tracker/msg/Person"))


def robot_at(time):
    yaw = TURN_RATE * time
    return SPEED / TURN_RATE * math.sin(yaw), SPEED / TURN_RATE * (1 - math.cos(yaw)), yaw


def people_at(time):
    near, far = 0.3 * time, 2 - 0.22 * time
    return [(3 * math.cos(near), 1.5 + 3 * math.sin(near)), (4.3 * math.cos(far), 1 + 4.3 * math.sin(far))]


def lidar_at(time):
    x, y, yaw = robot_at(time)
    cos, sin = math.cos(yaw), math.sin(yaw)
    return x + cos * MOUNT[0] - sin * MOUNT[1], y + sin * MOUNT[0] + cos * MOUNT[1], yaw + MOUNT[5]


def ranges_at(time, beams=720):
    x, y, yaw = lidar_at(time)
    angles = yaw - math.pi + np.arange(beams) * math.tau / beams + 1e-9
    cos, sin = np.cos(angles), np.sin(angles)
    ranges = np.minimum((np.sign(cos) * ROOM - x) / cos, (np.sign(sin) * ROOM - y) / sin)
    for px, py in people_at(time):
        along, across = (px - x) * cos + (py - y) * sin, (py - y) * cos - (px - x) * sin
        hit = (along > 0) & (abs(across) < 0.2)
        ranges[hit] = np.minimum(ranges[hit], along[hit] - np.sqrt(0.04 - across[hit] ** 2))
    return ranges.astype(np.float32)


# A message is (type, fields); fields that are left out are zero.


def header(stamp, frame):
    seconds, nanoseconds = divmod(EPOCH * 10**9 + round(stamp * 1e9), 10**9)
    return {"stamp": {"sec": seconds, "nanosec": nanoseconds}, "frame_id": frame}


def pose(x, y, yaw=0.0, z=0.0):
    return {"position": {"x": x, "y": y, "z": z}, "orientation": {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}}


def scan(time, stamp=None, frame="laser", ranges=None):
    ranges = ranges_at(time) if ranges is None else ranges
    layout = {"angle_min": -math.pi, "angle_increment": math.tau / len(ranges), "range_min": 0.05, "range_max": 20.0}
    head = header(time if stamp is None else stamp, frame)
    return "sensor_msgs/msg/LaserScan", {"header": head, "ranges": ranges, **layout}


def cloud(stamp, frame, points):
    axes = [{"name": axis, "offset": 4 * index, "datatype": 7, "count": 1} for index, axis in enumerate("xyz")]
    layout = {"height": 1, "width": len(points), "fields": axes, "point_step": 12, "row_step": 12 * len(points)}
    data = np.ascontiguousarray(points, "<f4").view(np.uint8).ravel()
    return "sensor_msgs/msg/PointCloud2", {"header": header(stamp, frame), "data": data, **layout}


def twist(vx, wz):
    return "geometry_msgs/msg/Twist", {"linear": {"x": vx}, "angular": {"z": wz}}


def odometry(time, stamp=None):
    motion = {"pose": {"pose": pose(*robot_at(time))}, "twist": {"twist": twist(SPEED, TURN_RATE)[1]}}
    head = header(time if stamp is None else stamp, "odom")
    return "nav_msgs/msg/Odometry", {"header": head, "child_frame_id": "base_link", **motion}


def transform(stamp, parent, child, x, y, yaw, z=0.0):
    parts = dict(zip(("translation", "rotation"), pose(x, y, yaw, z).values(), strict=True))
    link = {"header": header(stamp, parent), "child_frame_id": child, "transform": parts}
    return "tf2_msgs/msg/TFMessage", {"transforms": [link]}


def mount(stamp=0.0):
    return transform(stamp, "base_link", "laser", MOUNT[0], MOUNT[1], MOUNT[5], MOUNT[2])


def goal(stamp, frame, x, y):
    return "geometry_msgs/msg/PoseStamped", {"header": header(stamp, frame), "pose": pose(x, y)}


def truth(time):
    poses = [pose(x, y) for x, y in people_at(time)]
    return "geometry_msgs/msg/PoseArray", {"header": header(time, "odom"), "poses": poses}


def every(period, seconds, topic, make, late=0.0):
    """Entries of (time of recording, topic, message)."""
    return [(time + late, topic, make(time)) for time in np.arange(round(seconds / period)) * period]


def drive(seconds=3.0):
    """The usual bag: scans at 10 Hz, odometry at 25 Hz and a static mount."""
    return [
        (0.0, "/tf_static", mount()),
        *every(0.04, seconds + 0.1, "/odom", odometry),
        *every(0.1, seconds, "/scan", scan),
    ]


def build(store, type, values):
    parts = {}
    for name, (node, detail) in store.fielddefs[type][1]:
        value = values.get(name)
        if node.name == "NAME":
            value = build(store, detail, value or {})
        elif node.name == "BASE":
            value = value or ("" if detail[0] == "string" else 0)
        elif detail[0][0].name == "NAME":
            value = [build(store, detail[0][1], item) for item in value or []]
        elif value is None:
            value = np.zeros(detail[1] if node.name == "ARRAY" else 0, detail[0][1][0])
        parts[name] = value
    assert values.keys() <= {field.name for field in fields(store.types[type])}
    return store.types[type](**parts)


def write_bag(path, entries, storage="mcap", compression=None):
    """`storage` is mcap, sqlite3 or ros1. A message may also be (type, bytes)."""
    if storage == "ros1":
        store, serialise, writer = ROS1, ROS1.serialize_ros1, rosbag1.Writer(path := path.with_suffix(".bag"))
        writer.chunk_threshold = 20_000
        if compression:
            writer.set_compression(writer.CompressionFormat[compression.upper()])
    else:
        store, serialise = ROS2, ROS2.serialize_cdr
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
        if compression:
            writer.set_compression(rosbag2.CompressionMode[compression.upper()], rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for time, topic, (type, values) in sorted(entries, key=lambda entry: entry[0]):
            if topic not in connections and type in store.types:
                connections[topic] = writer.add_connection(topic, type, typestore=store)
            elif topic not in connections:
                connections[topic] = writer.add_connection(topic, type, msgdef="?? not a type", rihs01="RIHS01_00")
            data = values if isinstance(values, bytes) else serialise(build(store, type, values), type)
            writer.write(connections[topic], EPOCH * 10**9 + round(time * 1e9), data)
    return path
