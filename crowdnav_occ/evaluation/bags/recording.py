"""A bag as a stream of lidar readings, each with what the robot knew at that moment."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from crowdnav_occ.bags.bag import Bag
from crowdnav_occ.bags.faults import Faults
from crowdnav_occ.bags.pose_source import RecordedPoses
from crowdnav_occ.bags.storage import END_OF_TIME, Entry
from crowdnav_occ.bags.survey import Lidar, survey
from crowdnav_occ.bags.topics import Selection
from crowdnav_occ.datatypes import MAX_LIDARS, Cloud, Command, Mount, Odometry, Scan
from crowdnav_occ.errors import InputError, UnusableReading
from crowdnav_occ.perception.sensing.batching import Batcher
from crowdnav_occ.perception.sensing.beam_times import BeamTimes
from crowdnav_occ.perception.sensing.messages import command_from, frame_of, lidar_name, pose_from, reading_from
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.settings import Settings

PATIENCE = 10**9  # ns of bag time that a reading waits for its odometry and transforms
MAX_WAITING = 64  # readings
COMMAND_TIMEOUT = 5 * 10**8  # ns; bases stop after about this long without a command
GAP = 0.5  # s between readings: twice the period of the slowest lidar supported


@dataclass(frozen=True)
class Moment:
    time: float  # s into the bag, advancing with the lidars' stamps
    readings: tuple[Scan | Cloud, ...]  # each lidar's that is new, with its name and mount; the newest is last
    odometry: Odometry | None  # at the newest stamp; None in a bag that has none
    goal: tuple[float, float, float] | None  # the newest: x, y and heading in the odometry frame
    command: Command | None  # the one that was recorded
    recorded: int  # when the newest reading was, ns
    stamp: float  # the newest reading's, on the clock of the odometry and transforms

    @property
    def reading(self) -> Scan | Cloud:
        return self.readings[-1]

    @property
    def mount(self) -> Mount | None:
        """None where the bag does not say."""
        return self.reading.mount


@dataclass
class _Goal:
    recorded: int
    frame: str
    pose: Transform


@dataclass
class _Arrival:
    lidar: Lidar
    reading: Scan | Cloud
    time: float
    recorded: int
    stamp: float
    goal: _Goal | None
    command: Command | None


class Recording:
    """Iterate over it for the `Moment`s, in constant memory: `Recording(path, Selection(lidar="/left_scan"))`.

    A reading that cannot be placed is left out and counted in `faults`. With `every_frame`, `poses` can relate any of
    the bag's frames at the current moment. Of `settings` it reads the frames and mounts, as the nodes do.
    """

    def __init__(
        self,
        path: Path | str,
        selection: Selection | None = None,
        every_frame: bool = False,
        settings: Settings | None = None,
    ) -> None:
        selection, self._settings = selection or Selection(), settings or Settings()
        self.bag = bag = Bag(Path(path))
        self.topics, self.survey = survey(bag, selection, self._settings)
        self.start = bag.start + round(selection.start * 1e9)  # ns
        self.end = END_OF_TIME if selection.end is None else bag.start + round(selection.end * 1e9)
        if self.end <= self.start:
            raise InputError(f"--end {selection.end:g} is not after --start {selection.start:g}")
        if self.start > bag.end:
            raise InputError(f"{path}: --start {selection.start:g} is past its end at {self.seconds(bag.end):.1f} s")
        self.every_frame = every_frame or self.topics.goals is not None
        self._rewind()

    def __iter__(self) -> Iterator[Moment]:
        self._rewind()
        waiting: deque[_Arrival] = deque()
        for time, topic, data in self._entries():
            if time > self.end and not waiting:
                break
            try:
                if topic not in self.topics.lidars:
                    self._take_in(time, topic, data)
                elif self.start <= time <= self.end:
                    waiting.append(self._read(time, topic, data))
            except UnusableReading as fault:
                self.faults.add(str(fault), self.seconds(time))
            while waiting and (len(waiting) > MAX_WAITING or self._is_due(waiting[0], time)):
                yield from self._placed(waiting.popleft())
        for arrival in waiting:
            yield from self._placed(arrival)
        self._note_findings()

    def seconds(self, time: int) -> float:
        """A time of recording, as seconds into the bag."""
        return (time - self.bag.start) / 1e9

    def _rewind(self) -> None:
        found = self.survey
        self.faults = Faults()
        self.poses = RecordedPoses(self.bag, self.topics, found.transforms.copy(), self._settings)
        self.poses.follow(found.odom_frame or "", found.child_frame)
        self.poses.watch([lidar.frame for lidar in found.lidars], self.every_frame)
        self._lidars = {lidar.name: lidar for lidar in found.lidars}
        self._beam_times = {name: BeamTimes() for name in self._lidars}
        self._batcher: Batcher[_Arrival] = Batcher()
        self._command: tuple[int, Command] | None = None
        self._goal: _Goal | None = None
        self._previous: dict[str, _Arrival] = {}
        self._latest: _Arrival | None = None

    def _entries(self) -> Iterator[Entry]:
        topics, first = self.topics, max(self.start - PATIENCE, 0)
        if topics.goals:  # a goal that was set earlier still holds
            yield from deque(takewhile(lambda entry: entry[0] < first, self.bag.entries([topics.goals])), maxlen=1)
        wanted = (*topics.lidars, topics.odometry, topics.commands, topics.goals, *topics.transforms)
        yield from self.bag.entries([name for name in wanted if name], first)

    def _take_in(self, time: int, topic: str, data: bytes) -> None:
        if topic == self.topics.commands:
            self._command = time, command_from(self.bag.decode(topic, data))
        elif topic == self.topics.goals:
            message = self.bag.decode(topic, data)
            self._goal = _Goal(time, frame_of(message), pose_from(message.pose, "the goal"))
        else:
            self.poses.take_in(topic, data)

    def _read(self, recorded: int, topic: str, data: bytes) -> _Arrival:
        message = self.bag.decode(topic, data)
        lidar = self._lidar(topic, frame_of(message))
        reading = reading_from(message, lidar.name)
        age = recorded / 1e9 - reading.stamp
        own_stamp = reading.stamp if lidar.stamps_advance else recorded / 1e9
        stamp = own_stamp if lidar.odometry_clock is None else recorded / 1e9 + lidar.odometry_clock
        if stamp != reading.stamp and (len(self._lidars) > 1 or not lidar.stamps_advance):
            reading = replace(reading, stamp=stamp)  # several lidars need one clock
        on_arrival = lidar.odometry_clock is not None or not lidar.stamps_advance
        reading = self._beam_times[lidar.name].checked(reading, None if on_arrival else age)
        command = self._command[1] if self._command and recorded - self._command[0] <= COMMAND_TIMEOUT else None
        arrival = _Arrival(lidar, reading, self._time_of(recorded, reading.stamp), recorded, stamp, self._goal, command)
        self._check_stamps(arrival)
        self._latest = self._previous[lidar.name] = arrival
        return arrival

    def _lidar(self, topic: str, frame: str) -> Lidar:
        """One that the survey did not meet may join later, if the bag says where it is."""
        if (name := lidar_name(topic, frame)) not in self._lidars:
            sibling = next(lidar for lidar in self.survey.lidars if lidar.topic == topic)
            known = self.poses.moves_with_robot(frame) and self.poses.moves_with_robot(sibling.frame)
            if not known or len(self._lidars) == MAX_LIDARS:
                raise UnusableReading(f"a reading is in the frame {frame!r}, not {sibling.frame!r}")
            self._lidars[name], self._beam_times[name] = replace(sibling, frame=frame), BeamTimes()
        return self._lidars[name]

    def _time_of(self, recorded: int, stamp: float) -> float:
        """Stamps keep the robot's pace when a bag was recorded faster than life, but they may jump."""
        if (latest := self._latest) is None:
            return self.seconds(recorded)
        step, recorded_step = stamp - latest.reading.stamp, (recorded - latest.recorded) / 1e9
        earliest = -GAP if len(self._lidars) > 1 else 0.0  # one lidar's messages may take longer than another's
        return latest.time + (step if earliest <= step <= recorded_step + 2 * GAP else recorded_step)

    def _check_stamps(self, arrival: _Arrival) -> None:
        if (previous := self._previous.get(arrival.lidar.name)) is None:
            return
        step = arrival.reading.stamp - previous.reading.stamp
        which = f" ({arrival.lidar.name})" if len(self._lidars) > 1 else ""
        if step < 0:
            self.faults.add(f"the lidar's stamps jump back by {-step:.3f} s{which}", previous.time)
        elif step == 0:
            self.faults.add(f"the lidar repeats a stamp{which}", previous.time)
        elif step > GAP:
            self.faults.add(f"the lidar's stamps have a gap of {step:.2f} s{which}", previous.time)

    def _is_due(self, arrival: _Arrival, now: int) -> bool:
        return now > arrival.recorded + PATIENCE or self.poses.is_known(arrival.stamp)

    def _placed(self, arrival: _Arrival) -> Iterator[Moment]:
        try:
            reading = self.poses.placed(arrival.reading, arrival.lidar.frame, arrival.stamp)
            self._batcher.add(reading.name, reading.stamp, replace(arrival, reading=reading), arrival.time)
            if not (batch := self._batcher.take(arrival.time)):
                return
            newest = batch[-1]
            odometry = self.poses.odometry(newest.stamp) if self.survey.odom_frame else None
        except UnusableReading as fault:
            self.faults.add(f"{fault}, so the reading was left out (--odom none does without)", arrival.time)
            return
        goal = None
        try:
            goal = self._goal_in_odometry(arrival.goal, newest.stamp, odometry) if arrival.goal and odometry else None
        except UnusableReading as fault:
            self.faults.add(f"the goal was ignored: {fault}", newest.time)
        readings = tuple(each.reading for each in batch)
        yield Moment(newest.time, readings, odometry, goal, arrival.command, newest.recorded, newest.stamp)

    def _goal_in_odometry(self, goal: _Goal, stamp: float, odometry: Odometry) -> tuple[float, float, float]:
        """Again for each reading, since `map` may jump; but a goal relative to the robot is fixed when it is given."""
        pose = goal.pose
        if goal.frame:
            relative = self.poses.moves_with_robot(goal.frame)
            if relative and goal.recorded < self.start - PATIENCE:
                raise UnusableReading(f"it was given in {goal.frame!r} before --start")
            pose = self.poses.odom_from(goal.frame, odometry, stamp) @ pose
            if relative:
                goal.frame, goal.pose = "", pose
        return pose.x, pose.y, pose.yaw

    def _note_findings(self) -> None:
        """What only the whole recording shows."""
        finding = self.poses.twist.finding if self.survey.odom_frame else None
        if finding and (note := f"{finding.capitalize()}.") not in self.survey.notes:
            self.survey.notes.append(note)
        for name, last in self._previous.items():
            if self._latest and (silence := self._latest.time - last.time) > GAP:
                self.faults.add(f"{name} is silent for the last {silence:.1f} s", last.time)
