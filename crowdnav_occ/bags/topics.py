"""Which of a bag's topics plays which part."""

from dataclasses import dataclass

from pydantic import Field

from crowdnav_occ.bags.bag import Bag
from crowdnav_occ.bags.storage import topic_name
from crowdnav_occ.config import Config
from crowdnav_occ.datatypes import MAX_LIDARS
from crowdnav_occ.errors import InputError

NONE = "none"


class Selection(Config):
    """The part of a bag to use. A topic that is not named is found by its type and name."""

    lidar: str | None = Field(default=None, description="LaserScan or PointCloud2 topic; several with commas between")
    odom: str | None = Field(default=None, description="Odometry topic, or 'none' to match scans instead")
    cmd_vel: str | None = Field(default=None, description="topic of the recorded commands, or 'none'")
    goal_topic: str | None = Field(default=None, description="PoseStamped topic of the goals, or 'none'")
    start: float = Field(default=0.0, ge=0, le=1e9, description="seconds into the bag")
    end: float | None = Field(default=None, gt=0, le=1e9, description="seconds into the bag")


@dataclass(frozen=True)
class Topics:
    lidar: str  # the first of them
    lidars: tuple[str, ...]
    odometry: str | None
    commands: str | None
    goals: str | None
    transforms: tuple[str, ...]
    static_transforms: tuple[str, ...]


def lidar_candidates(bag: Bag) -> list[str]:
    return of_kind(bag, "LaserScan") or of_kind(bag, "PointCloud2")


def find_topics(bag: Bag, selection: Selection) -> Topics:
    """Raises an `InputError` that names the choice where the bag leaves one."""
    if not any(topic.count for topic in bag.topics.values()):
        raise bag.refusal("the bag holds no messages")
    if selection.lidar is None:
        found = [choose(bag, "--lidar", lidar_candidates(bag), ("scan", "points"))]
    else:
        candidates = of_kind(bag, "LaserScan") + of_kind(bag, "PointCloud2")
        names = selection.lidar.replace(",", " ").split() or [selection.lidar]
        found = [named(bag, "--lidar", name, candidates) for name in names]
    if not (lidars := tuple(dict.fromkeys(filter(None, found)))):
        raise bag.refusal("no LaserScan or PointCloud2 messages")
    if len(lidars) > MAX_LIDARS:
        raise InputError(f"--lidar names {len(lidars)} topics, and the limit is {MAX_LIDARS}")
    lidar = lidars[0]

    def part(option: str, given: str | None, kinds: tuple[str, ...], word: str, usual: tuple[str, ...]) -> str | None:
        candidates = of_kind(bag, *kinds)
        if given is not None:
            return named(bag, option, given, candidates)
        return choose(bag, option, [name for name in candidates if word in name], usual, near=lidar)

    transforms = of_kind(bag, "TFMessage", "tfMessage")
    return Topics(
        lidar=lidar,
        lidars=lidars,
        odometry=part("--odom", selection.odom, ("Odometry",), "", ("odom", "odometry/filtered")),
        commands=part("--cmd-vel", selection.cmd_vel, ("Twist", "TwistStamped"), "cmd_vel", ("cmd_vel",)),
        goals=part(
            "--goal-topic", selection.goal_topic, ("PoseStamped",), "goal", ("goal_pose", "move_base_simple/goal")
        ),
        transforms=_beside(lidar, transforms, "tf"),
        static_transforms=_beside(lidar, transforms, "tf_static"),
    )


def of_kind(bag: Bag, *kinds: str) -> list[str]:
    return sorted(name for name, topic in bag.topics.items() if topic.kind in kinds and topic.count)


def named(bag: Bag, option: str, given: str, candidates: list[str]) -> str | None:
    """The topic that the user asked for."""
    if given == NONE and option != "--lidar":
        return None
    if topic_name(given) in candidates:
        return topic_name(given)
    if candidates:
        raise InputError(f"{bag.path}: {option} {given} is not one of {', '.join(candidates)}")
    raise bag.refusal(f"{option} {given}: no topic has messages of a type that fits")


def choose(bag: Bag, option: str, candidates: list[str], usual: tuple[str, ...], near: str = "") -> str | None:
    """The only candidate, or the one with a usual name, looking first in the namespaces of the topic `near`."""
    if len(candidates) <= 1:
        return candidates[0] if candidates else None
    for name in (f"{namespace}/{ending}" for namespace in _namespaces(near) for ending in usual):
        if name in candidates:
            return name
    for ending in usual:
        if len(matches := [name for name in candidates if name.endswith(f"/{ending}")]) == 1:
            return matches[0]
    several = ", or several with commas between" if option == "--lidar" else ""
    raise InputError(f"{bag.path}: choose with {option} one of {', '.join(candidates)}{several}")


def _namespaces(topic: str) -> list[str]:
    """Innermost first: /robot/front/scan gives /robot/front, /robot and the root."""
    parts = topic.split("/")
    return ["/".join(parts[:count]) for count in range(len(parts) - 1, 0, -1)] or [""]


def _beside(lidar: str, candidates: list[str], ending: str) -> tuple[str, ...]:
    """Several robots in one bag each have their own tf topics, with the same frame names."""
    own = tuple(name for space in _namespaces(lidar) if (name := f"{space}/{ending}") in candidates)
    return own or tuple(name for name in candidates if name.endswith(f"/{ending}"))[:1]
