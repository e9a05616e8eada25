"""Rigid transforms and the buffer that relates frames over time. It serves the nodes and bag replay alike."""

import math
from bisect import bisect_left
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crowdnav_occ.datatypes import Mount
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.ros_helpers import euler_from_quaternion, quaternion_from_euler

MAX_FRAMES = 10_000
MAX_SAMPLES = 20_000  # of one link: 2 kHz for the default ten seconds


class TransformError(UnusableReading):
    """Two frames cannot be related."""


class TransformPending(TransformError):
    """The stamp is newer than the transforms received so far; asking again later may succeed."""


class Transform(NamedTuple):
    """A child frame's pose in its parent: it takes points from the child to the parent. The quaternion is unit."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    qx: float = 0.0
    qy: float = 0.0
    qz: float = 0.0
    qw: float = 1.0

    @classmethod
    def from_mount(cls, mount: Mount) -> "Transform":
        return cls(*mount[:3], *map(float, quaternion_from_euler(*mount[3:])))

    @classmethod
    def planar(cls, x: float, y: float, yaw: float) -> "Transform":
        return cls(x, y, 0.0, 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))

    @property
    def mount(self) -> Mount:
        """x, y, z, roll, pitch, yaw, as in `Robot.lidar_mount`."""
        roll, pitch, yaw = euler_from_quaternion(self[3:])
        return self.x, self.y, self.z, roll, pitch, yaw

    @property
    def yaw(self) -> float:
        """The heading of the child's x axis."""
        _, _, _, qx, qy, qz, qw = self
        return math.atan2(2 * (qw * qz + qx * qy), 1 - 2 * (qy * qy + qz * qz))

    def rotate(self, x: float, y: float, z: float) -> tuple[float, float, float]:
        _, _, _, qx, qy, qz, qw = self
        tx, ty, tz = 2 * (qy * z - qz * y), 2 * (qz * x - qx * z), 2 * (qx * y - qy * x)
        return x + qw * tx + qy * tz - qz * ty, y + qw * ty + qz * tx - qx * tz, z + qw * tz + qx * ty - qy * tx

    def apply(self, points: ArrayLike) -> NDArray[np.float64]:
        """Move (n, 3) points, or (n, 2) points in the child's z = 0 plane, to the parent; the shape is kept."""
        points = np.asarray(points, dtype=np.float64)
        size = points.shape[-1]
        axes = np.array([self.rotate(1, 0, 0), self.rotate(0, 1, 0), self.rotate(0, 0, 1)])
        return points @ axes[:size, :size] + self[:size]

    def inverse(self) -> "Transform":
        turn = Transform(0.0, 0.0, 0.0, -self.qx, -self.qy, -self.qz, self.qw)
        return Transform(*turn.rotate(-self.x, -self.y, -self.z), *turn[3:])

    def __matmul__(self, inner: "Transform") -> "Transform":
        """`odom_from_base @ base_from_lidar` is `odom_from_lidar`."""
        x, y, z, ax, ay, az, aw = self
        bx, by, bz, bw = inner[3:]
        dx, dy, dz = self.rotate(inner.x, inner.y, inner.z)
        return Transform(
            x + dx,
            y + dy,
            z + dz,
            aw * bx + ax * bw + ay * bz - az * by,
            aw * by + ay * bw + az * bx - ax * bz,
            aw * bz + az * bw + ax * by - ay * bx,
            aw * bw - ax * bx - ay * by - az * bz,
        )

    def towards(self, other: "Transform", share: float) -> "Transform":
        """Part of the way to `other`: in a straight line, turning steadily the shorter way round."""
        cosine = self.qx * other.qx + self.qy * other.qy + self.qz * other.qz + self.qw * other.qw
        near, far = 1 - share, share
        if abs(cosine) < 1 - 1e-12:
            angle = math.acos(abs(cosine))
            near, far = math.sin(near * angle) / math.sin(angle), math.sin(far * angle) / math.sin(angle)
        far = -far if cosine < 0 else far
        return Transform(
            *[a + share * (b - a) for a, b in zip(self[:3], other[:3], strict=True)],
            *[near * a + far * b for a, b in zip(self[3:], other[3:], strict=True)],
        )


IDENTITY = Transform()


@dataclass
class _Link:
    """One frame's pose in its parent. A static link has one transform and no stamps."""

    parent: str
    child: str
    static: bool
    stamps: list[float] = field(default_factory=list)
    transforms: list[Transform] = field(default_factory=list)

    def at(self, stamp: float, tolerance: float) -> Transform:
        stamps = self.stamps
        if self.static or stamps[-1] <= stamp <= stamps[-1] + tolerance:
            return self.transforms[-1]
        if stamps[0] - tolerance <= stamp <= stamps[0]:
            return self.transforms[0]
        name = f"transform from {self.parent!r} to {self.child!r}"
        if stamp > stamps[-1]:
            raise TransformPending(f"the newest {name} is {stamp - stamps[-1]:.3f} s older than the time asked for")
        if not stamp > stamps[0]:
            raise TransformError(f"the oldest {name} is {stamps[0] - stamp:.3f} s newer than the time asked for")
        after = bisect_left(stamps, stamp)
        share = (stamp - stamps[after - 1]) / (stamps[after] - stamps[after - 1])
        return self.transforms[after - 1].towards(self.transforms[after], share)


class TransformBuffer:
    """Recent transforms, with tf2's rules: interpolate between samples, never extrapolate. It never waits.

    Leading slashes in frame names are ignored. Unlike tf2, a link starts afresh when its parent changes or its stamps
    jump back by more than `duration`, so that a restarted clock or one wild stamp cannot block it for good.
    """

    def __init__(self, duration: float = 10.0) -> None:
        self._duration = duration
        self._links: dict[str, _Link] = {}  # by child
        self._routes: dict[tuple[str, str], tuple[list[_Link], list[_Link]]] = {}
        self.revision = 0  # goes up whenever the shape of the tree changes

    @property
    def frames(self) -> set[str]:
        return set(self._links) | {link.parent for link in self._links.values()}

    def add(self, parent: str, child: str, transform: Transform, stamp: float | None = None) -> None:
        """Record `child`'s pose in `parent` at `stamp`, or for all time when it is None."""
        parent, child = parent.lstrip("/"), child.lstrip("/")
        link = self._links.get(child)
        if link is None or link.parent != parent or link.static != (stamp is None):
            link = self._start_link(parent, child, static=stamp is None)
        stamps, transforms = link.stamps, link.transforms
        if stamp is None:
            transforms[:] = [transform]
        elif not stamps or stamp < stamps[-1] - self._duration:
            stamps[:], transforms[:] = [stamp], [transform]
        elif stamp > stamps[-1]:
            stamps.append(stamp)
            transforms.append(transform)
        else:
            place = bisect_left(stamps, stamp)
            replaced = slice(place, place + (stamps[place] == stamp))
            stamps[replaced], transforms[replaced] = [stamp], [transform]
        while stamps and (stamps[0] < stamps[-1] - self._duration or len(stamps) > MAX_SAMPLES):
            del stamps[0], transforms[0]

    def lookup(self, target: str, source: str, stamp: float | None = None, tolerance: float = 0.0) -> Transform:
        """`source`'s pose in `target` at `stamp`, or at the latest time known for every link between them.

        A link's first or last sample stands in for stamps up to `tolerance` seconds outside its history.
        """
        from_source, from_target = self._route(target.lstrip("/"), source.lstrip("/"))
        if stamp is None:
            stamp = min((link.stamps[-1] for link in from_source + from_target if not link.static), default=0.0)
        pose = _climb(from_source, stamp, tolerance)
        return _climb(from_target, stamp, tolerance).inverse() @ pose if from_target else pose

    def ancestors(self, frame: str, static: bool = False) -> list[str]:
        """The frame, its parent, and so on up to the root of its tree, or as far as the links are `static`."""
        chain = [frame.lstrip("/")]
        while chain[-1] in self._links and (not static or self._links[chain[-1]].static):
            parent = self._links[chain[-1]].parent
            if parent in chain:
                raise TransformError(f"the transforms form a loop through {parent!r} and {chain[-1]!r}")
            chain.append(parent)
        return chain

    def clear(self) -> None:
        """Forget the timed transforms, as after a jump of the clock. Static ones are sent only once, so they stay."""
        self._links = {child: link for child, link in self._links.items() if link.static}
        self._routes.clear()
        self.revision += 1

    def copy(self) -> "TransformBuffer":
        twin = TransformBuffer(self._duration)
        for child, link in self._links.items():
            twin._links[child] = replace(link, stamps=link.stamps.copy(), transforms=link.transforms.copy())
        return twin

    def _start_link(self, parent: str, child: str, static: bool) -> _Link:
        if not parent or not child or parent == child:
            raise TransformError(f"a transform from {parent!r} to {child!r} needs two different frame names")
        if child not in self._links and len(self._links) >= MAX_FRAMES:
            raise TransformError(f"frame {child!r} is past the limit of {MAX_FRAMES} frames")
        self._routes.clear()
        self.revision += 1
        self._links[child] = _Link(parent, child, static)
        return self._links[child]

    def _route(self, target: str, source: str) -> tuple[list[_Link], list[_Link]]:
        """The links from each frame up to their nearest common ancestor."""
        if target == source:
            return [], []
        if (target, source) not in self._routes:
            above_source, above_target = self.ancestors(source), self.ancestors(target)
            if above_source[-1] != above_target[-1]:
                raise TransformError(f"no transform from {target!r} to {source!r}: {self._why_apart(source, target)}")
            self._routes[target, source] = (
                [self._links[frame] for frame in above_source if frame not in above_target],
                [self._links[frame] for frame in above_target if frame not in above_source],
            )
        return self._routes[target, source]

    def _why_apart(self, *frames: str) -> str:
        known = self.frames
        if not known:
            return "no transforms have been received"
        for frame in frames:
            if frame not in known:
                return f"{frame!r} is an unknown frame"
        return "they are in separate trees, under " + " and ".join(sorted(repr(self.ancestors(f)[-1]) for f in frames))


def _climb(links: list[_Link], stamp: float, tolerance: float) -> Transform:
    pose = links[0].at(stamp, tolerance) if links else IDENTITY
    for link in links[1:]:
        pose = link.at(stamp, tolerance) @ pose
    return pose
