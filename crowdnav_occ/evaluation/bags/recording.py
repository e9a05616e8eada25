"""A bag as a stream of lidar readings, each with what the robot knew at that moment."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from crowdnav_occ.bags.bag import Bag
from crowdnav_occ.bags.faults import Faults
from crowdnav_occ.bags.pose_source import Whereabouts
from crowdnav_occ.bags.storage import END_OF_TIME, Entry
from crowdnav_occ.bags.survey import survey
from crowdnav_occ.bags.topics import NONE, Selection, find_topics
from crowdnav_occ.datatypes import Cloud, Command, Mount, Odometry, Scan
from crowdnav_occ.errors import InputError, UnusableReading
from crowdnav_occ.perception.sensing.messages import command_from, frame_of, pose_from, reading_from
from crowdnav_occ.perception.sensing.transforms import Transform

PATIENCE = 10**9  # ns of bag time that a reading waits for its odometry and transforms
MAX_WAITING = 64  # readings
COMMAND_TIMEOUT = 5 * 10**8  # ns; bases stop after about this long without a command
GAP = 0.5  # s between readings: twice the period of the slowest lidar supported


@dataclass(frozen=True)
class Moment:
    time: float  # s into the bag, advancing with the lidar's stamps
    reading: Scan | Cloud
    odometry: Odometry | None  # at the reading's stamp; None in a bag that has none
    mount: Mount | None  # None where the bag does not say
    goal: tuple[float, float, float] | None  # the newest: x, y and heading in the odometry frame
    command: Command | None  # the one that was recorded
    recorded: int  # when the reading was, ns
    stamp: float  # the reading's, on the clock of the odometry and transforms


@dataclass
class _Goal:
    recorded: int
    frame: str
    pose: Transform


class Recording:
    """Iterate over it for the `Moment`s, in constant memory: `Recording(path, Selection(lidar="/left_scan"))`.

    A reading that cannot be placed is left out and counted in `faults`. With `every_frame`, `whereabouts` can relate
    any of the bag's frames at the current moment.
    """

    def __init__(self, path: Path | str, selection: Selection | None = None, every_frame: bool = False) -> None:
        selection = selection or Selection()
        self.bag = bag = Bag(Path(path))
        self.topics = find_topics(bag, selection)
        self.start = bag.start + round(selection.start * 1e9)  # ns
        self.end = END_OF_TIME if selection.end is None else bag.start + round(selection.end * 1e9)
        if self.end <= self.start:
            raise InputError(f"--end {selection.end:g} is not after --start {selection.start:g}")
        if self.start > bag.end:
            raise InputError(f"{path}: --start {selection.start:g} is past its end at {self.seconds(bag.end):.1f} s")
        self.survey = survey(bag, self.topics, use_odometry=selection.odom != NONE)
        self.every_frame = every_frame or self.topics.goals is not None
        self._rewind()

    def __iter__(self) -> Iterator[Moment]:
        self._rewind()
        waiting: deque[tuple[Moment, _Goal | None]] = deque()
        for time, topic, data in self._entries():
            if time > self.end and not waiting:
                break
            try:
                if topic != self.topics.lidar:
                    self._take_in(time, topic, data)
                elif self.start <= time <= self.end:
                    waiting.append((self._read(time, data), self._goal))
            except UnusableReading as fault:
                self.faults.add(str(fault), self.seconds(time))
            while waiting and (len(waiting) > MAX_WAITING or self._is_due(waiting[0][0], time)):
                yield from self._placed(*waiting.popleft())
        for moment, goal in waiting:
            yield from self._placed(moment, goal)

    def seconds(self, time: int) -> float:
        """A time of recording, as seconds into the bag."""
        return (time - self.bag.start) / 1e9

    def _rewind(self) -> None:
        self.faults = Faults()
        self.whereabouts = Whereabouts(self.bag, self.topics, self.survey, self.every_frame)
        self._command: tuple[int, Command] | None = None
        self._goal: _Goal | None = None
        self._previous: Moment | None = None

    def _entries(self) -> Iterator[Entry]:
        topics, first = self.topics, max(self.start - PATIENCE, 0)
        if topics.goals:  # a goal that was set earlier still holds
            yield from deque(takewhile(lambda entry: entry[0] < first, self.bag.entries([topics.goals])), maxlen=1)
        wanted = (topics.lidar, topics.odometry, topics.commands, topics.goals, *topics.transforms)
        yield from self.bag.entries([name for name in wanted if name], first)

    def _take_in(self, time: int, topic: str, data: bytes) -> None:
        if topic == self.topics.commands:
            self._command = time, command_from(self.bag.decode(topic, data))
        elif topic == self.topics.goals:
            message = self.bag.decode(topic, data)
            self._goal = _Goal(time, frame_of(message), pose_from(message.pose, "the goal"))
        else:
            self.whereabouts.take_in(topic, data)

    def _read(self, recorded: int, data: bytes) -> Moment:
        message = self.bag.decode(self.topics.lidar, data)
        if frame_of(message) != self.survey.lidar_frame:
            raise UnusableReading(f"a reading is in the frame {frame_of(message)!r}, not {self.survey.lidar_frame!r}")
        reading = reading_from(message)
        if not self.survey.stamps_advance:
            reading = replace(reading, stamp=recorded / 1e9)
        stamp = reading.stamp if self.survey.odometry_clock is None else recorded / 1e9 + self.survey.odometry_clock
        command = self._command[1] if self._command and recorded - self._command[0] <= COMMAND_TIMEOUT else None
        self._previous = Moment(
            self._time_of(recorded, reading.stamp), reading, None, None, None, command, recorded, stamp
        )
        return self._previous

    def _time_of(self, recorded: int, stamp: float) -> float:
        """Stamps keep the robot's pace when a bag was recorded faster than life, but they may jump."""
        if (previous := self._previous) is None:
            return self.seconds(recorded)
        step, recorded_step = stamp - previous.reading.stamp, (recorded - previous.recorded) / 1e9
        if step < 0:
            self.faults.add(f"the lidar's stamps jump back by {-step:.3f} s", previous.time)
        elif step == 0:
            self.faults.add("the lidar repeats a stamp", previous.time)
        elif step > GAP:
            self.faults.add(f"the lidar's stamps have a gap of {step:.2f} s", previous.time)
        return previous.time + (step if 0 <= step <= recorded_step + 2 * GAP else recorded_step)

    def _is_due(self, moment: Moment, now: int) -> bool:
        return now > moment.recorded + PATIENCE or self.whereabouts.is_known(moment.stamp)

    def _placed(self, moment: Moment, goal: _Goal | None) -> Iterator[Moment]:
        try:
            odometry, mount = self.whereabouts.odometry(moment.stamp), self.whereabouts.mount(moment.stamp)
        except UnusableReading as fault:
            self.faults.add(f"{fault}, so the reading was left out (--odom none does without)", moment.time)
            return
        target = None
        try:
            target = self._goal_in_odometry(goal, moment.stamp, odometry) if goal and odometry else None
        except UnusableReading as fault:
            self.faults.add(f"the goal was ignored: {fault}", moment.time)
        yield Moment(
            moment.time, moment.reading, odometry, mount, target, moment.command, moment.recorded, moment.stamp
        )

    def _goal_in_odometry(self, goal: _Goal, stamp: float, odometry: Odometry) -> tuple[float, float, float]:
        """Again for each reading, since `map` may jump; but a goal relative to the robot is fixed when it is given."""
        pose = goal.pose
        if goal.frame not in ("", self.survey.odom_frame):
            relative = self.whereabouts.moves_with_robot(goal.frame)
            if relative and goal.recorded < self.start - PATIENCE:
                raise UnusableReading(f"it was given in {goal.frame!r} before --start")
            base = Transform.planar(odometry.x, odometry.y, odometry.yaw)
            pose = base @ self.whereabouts.base_from(goal.frame, stamp, odometry) @ pose
            if relative:
                goal.frame, goal.pose = "", pose
        return pose.x, pose.y, pose.yaw
