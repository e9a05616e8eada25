"""Which odometry to use, and whether its frames, poses and twists agree."""

import math
from contextlib import suppress

from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.sensing.messages import Message, pose_from, stamp_of
from crowdnav_occ.perception.sensing.pose_source import PoseSource, is_base
from crowdnav_occ.perception.sensing.transforms import Transform, TransformBuffer
from crowdnav_occ.ros.doctor.advice import Advice
from crowdnav_occ.ros.doctor.survey import Stream
from crowdnav_occ.settings import Settings

_SAME_POSE = 0.25  # m and rad
_HAS_MOVED = 0.2  # m or rad; enough to have judged the twist by


def choose_odometry(streams: list[Stream], transforms: TransformBuffer, advice: Advice) -> Stream:
    """The likeliest name, among those that do not jump with a map and that TF agrees with."""
    order = advice.by_likelihood({stream.topic for stream in streams}, "odom")
    return min(streams, key=lambda s: (s.frame == "map", _differs_from_tf(s, transforms), order.index(s.topic)))


def poses_of(stream: Stream, transforms: TransformBuffer, settings: Settings, lidar_frames: set[str]) -> PoseSource:
    """As the nodes would have them. Raises `UnusableReading`."""

    def lookup(target: str, source: str, stamp: float | None) -> Transform:
        return transforms.lookup(target, source, stamp, math.inf)

    poses = PoseSource(transforms, lookup, settings.frames, settings.robot.lidar_mount)
    poses.add_odometry(stamp_of(stream.messages[0]), stream.messages[0])
    poses.lidar_frames.update(frame for frame in lidar_frames if not poses.is_fixed(frame))
    poses.reset()
    for message, arrival in zip(stream.messages, stream.arrivals[-len(stream.messages) :], strict=True):
        poses.add_odometry(arrival if settings.ros.use_arrival_time else stamp_of(message), message)
    return poses


def check_odometry(stream: Stream, poses: PoseSource, advice: Advice) -> None:
    child, base = poses.child_frame, poses.base_frame
    if child != base:
        advice.findings.append(
            f"The odometry follows {child!r}, and is carried over to {base!r}. If commands are for another frame, "
            "set frames.base."
        )
    elif not (is_base(base) or advice.settings.frames.base):
        blame = advice.problems if base in poses.lidar_frames else advice.findings
        blame.append(
            f"The odometry follows {child!r}, and TF leads from it to no base_link. Publish that transform, give "
            "frames.mounts, or, if commands really are for that frame, name it in frames.base."
        )
    if _differs_from_tf(stream, poses.transforms):
        advice.problems.append(
            f"{stream.topic} and TF disagree on where {child!r} is in {poses.odom_frame!r}, so goals from a map would "
            "be misplaced. Set topics.odom to the odometry that TF is made from."
        )
    first, *others = (pose_from(message.pose.pose) for message in stream.messages)
    steps = (first.inverse() @ pose for pose in others)
    if finding := poses.twist.finding:
        advice.findings.append(f"{finding.capitalize()}. That is noisier and later than a true twist: mend the driver.")
    elif any(max(math.hypot(step.x, step.y), abs(step.yaw)) > _HAS_MOVED for step in steps):
        advice.findings.append("The odometry's twist agrees with its poses.")
    elif poses.newest and all(_claims_motion(message.twist.twist) for message in stream.messages):
        advice.problems.append(f"The twist on {stream.topic} says that the robot moves, but its pose stands still.")
    else:
        advice.findings.append("The robot stood still. To have its twist checked, drive it while doctor listens.")


def _claims_motion(twist: Message) -> bool:
    return max(math.hypot(twist.linear.x, twist.linear.y), abs(twist.angular.z)) > _HAS_MOVED


def _differs_from_tf(stream: Stream, transforms: TransformBuffer) -> bool:
    message = stream.messages[-1]
    with suppress(UnusableReading):
        in_tf = transforms.lookup(stream.frame, message.child_frame_id, stamp_of(message), tolerance=0.1)
        error = in_tf.inverse() @ pose_from(message.pose.pose)
        return max(math.hypot(error.x, error.y), abs(error.yaw)) > _SAME_POSE
    return False
