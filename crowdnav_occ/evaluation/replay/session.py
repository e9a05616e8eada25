"""One pass of a recording through the navigator."""

import math
import time
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import chain, islice
from typing import Any, TextIO, TypeVar

import numpy as np

from crowdnav_occ import __version__
from crowdnav_occ.datatypes import Decision
from crowdnav_occ.drawing.frames import Frame
from crowdnav_occ.errors import InputError, UnusableReading
from crowdnav_occ.evaluation.bags.recording import Moment, Recording
from crowdnav_occ.evaluation.player.events import Event
from crowdnav_occ.evaluation.player.playback import Playback
from crowdnav_occ.evaluation.replay import measures
from crowdnav_occ.evaluation.replay.goals import Goals
from crowdnav_occ.evaluation.replay.truth import Truth
from crowdnav_occ.navigator import Navigator
from crowdnav_occ.robot import Robot
from crowdnav_occ.settings import NavigatorConfig

TRACK_COLUMNS = "time,stamp,id,x,y,vx,vy,radius,hidden,distance,probability"
TRUE_RADIUS = 0.3  # m, only for drawing
RUN = 16  # scans

Item = TypeVar("Item")
People = dict[Hashable, list[float]]
_Step = tuple[Moment, People | None, Frame, Decision, float]  # the last is the latency in ms


class Replay:
    """Iterate over `frames`, then take the `summary` and the `playback`. A `goal` replaces those in the bag."""

    def __init__(
        self,
        recording: Recording,
        robot: Robot,
        config: NavigatorConfig,
        goal: Sequence[float] | None = None,
        truth: Truth | None = None,
    ) -> None:
        if goal is not None and recording.survey.odom_frame is None:
            raise InputError(f"{recording.bag.path}: --goal needs odometry, and there is none")
        self.recording, self.robot, self.playback = recording, robot, Playback(robot, ("latency", "scored"))
        self._config, self._goal, self._truth = config, goal, truth
        self._navigator = Navigator(robot, config)
        self._prediction, self._commands = measures.PredictionError(), measures.CommandComparison(self.playback)
        self._approaches, self._accuracy = measures.Approaches(), measures.TrackingAccuracy()
        self._latency, self._age = measures.Spread(), measures.Spread()
        self._statuses: Counter[str] = Counter()
        source = "--goal" if goal else recording.topics.goals
        self._goals = Goals(source, config.control.goal_tolerance, self.playback.events)
        self._first, self._last, self._seconds = math.inf, 0.0, 0.0

    def frames(self, tracks_csv: TextIO) -> Iterator[Frame]:
        """Step through the recording, writing each person in each frame to `tracks_csv`."""
        tracks_csv.write(TRACK_COLUMNS + "\n")
        inputs = ((moment, self._true_people(moment)) for moment in self.recording)
        opening = list(islice(inputs, 2))
        self._warm_up([moment for moment, _ in opening])
        began = time.process_time()
        for moment, people, frame, decision, latency in _in_runs(self._steps(_in_runs(chain(opening, inputs)))):
            frame = frame if people is None else _with_truth(frame, people)
            self.playback.add(frame, latency, people is not None if self._truth else math.nan)
            self._write_people(tracks_csv, frame, decision)
            self._measure(frame, moment, people, latency)
            yield frame
        self._mark_the_rest()
        self._seconds = time.process_time() - began
        if not self._statuses:
            faults = sorted(self.recording.faults.kinds.values(), key=lambda fault: -fault.count)
            cause = faults[0].message if faults else "there is none between --start and --end"
            topics = ", ".join(self.recording.topics.lidars)
            raise InputError(f"{self.recording.bag.path}: no usable reading on {topics}: {cause}")

    def summary(self) -> dict[str, Any]:
        recording, survey = self.recording, self.recording.survey
        notes = recording.bag.damage + survey.notes
        tracking: dict[str, Any] | None = None
        if self._truth:
            tracking = {"truth": self._truth.source, **self._accuracy.summary()}
        if tracking and not tracking["everyone"]["scans"]:
            notes.append(f"{tracking['truth']} covers none of the scans, so nothing was scored against it.")
            tracking = None
        return {
            "bag": str(recording.bag.path),
            "scans": self._statuses.total(),
            "people": len(self.playback.people.stories),
            "most_people_at_once": self.playback.people.most_at_once,
            "start": self._first,
            "end": self._last,
            "open_loop": True,
            "has_odometry": survey.odom_frame is not None,
            "goals": self._goals.summary(),
            "events": dict(self.playback.events.counts),
            "topics": {"lidar": recording.topics.lidar, **asdict(recording.topics)},
            "frames": {
                "tracks": survey.odom_frame or survey.base_frame,
                "base": survey.base_frame,
                "lidar": survey.lidar_frame,
                "lidars": [lidar.frame for lidar in survey.lidars],
            },
            "notes": notes,
            "faults": sorted(map(asdict, recording.faults.kinds.values()), key=lambda fault: fault["first"]),
            "statuses": dict(self._statuses.most_common()),
            "closest_approaches": self._approaches.summary(),
            "prediction": self._prediction.summary(),
            "tracking": tracking,
            "commands": self._commands.summary(),
            "latency_ms": self._latency.summary(),
            "age_when_recorded_ms": self._age.summary(),
            "cpu_seconds": self._seconds,
            "version": __version__,
            "robot": self.robot.model_dump(mode="json"),
            "config": self._config.model_dump(mode="json"),
        }

    def _warm_up(self, moments: list[Moment]) -> None:
        """Kernels are compiled or loaded on first use, which is no part of the latency."""
        spare = Navigator(self._navigator.robot, self._config)
        for moment in moments:
            spare.step(moment.readings, moment.odometry, self._goal or moment.goal)

    def _steps(self, inputs: Iterator[tuple[Moment, People | None]]) -> Iterator[_Step]:
        for moment, people in inputs:
            goal = self._goal or moment.goal
            began = time.perf_counter()
            decision = self._navigator.step(moment.readings, moment.odometry, goal)
            latency = (time.perf_counter() - began) * 1e3
            if frame := Frame.of(self._navigator, decision, moment.time, goal, recorded=moment.command):
                self._note_refused(moment)
                yield moment, people, frame, decision, latency
            else:
                self.recording.faults.add(decision.status, moment.time)

    def _note_refused(self, moment: Moment) -> None:
        """One of several lidars gave a reading that could not be used, and the others carried the step."""
        refused = self._navigator.intake.faults
        for reading in moment.readings:
            if reading.name in refused:
                when = moment.time + reading.stamp - moment.reading.stamp
                self.recording.faults.add(f"{refused[reading.name]} ({reading.name})", when)

    def _write_people(self, file: TextIO, frame: Frame, decision: Decision) -> None:
        if not decision.people:
            return
        sweep = frame.sweep
        stamp, robot = float(sweep["stamp"]), (float(sweep["x"]), float(sweep["y"]))
        columns = (frame.forecasts[name].tolist() for name in ("id", "x", "y", "radius", "hidden"))
        details = {key: (r, unseen, math.dist((x, y), robot)) for key, x, y, r, unseen in zip(*columns, strict=True)}
        line = f"{frame.time:.3f},{stamp:.6f},%d,%.3f,%.3f,%.3f,%.3f,%.2f,%.2f,%.3f,%.2f\n"
        for each in decision.people:
            file.write(line % (each.id, each.x, each.y, each.vx, each.vy, *details[each.id], each.probability))

    def _true_people(self, moment: Moment) -> People | None:
        try:
            return self._truth.in_base(self.recording, moment, self.robot.lidar_mount) if self._truth else None
        except UnusableReading as fault:
            self.recording.faults.add(f"the truth was ignored: {fault}", moment.time)
            return None

    def _measure(self, frame: Frame, moment: Moment, people: People | None, latency: float) -> None:
        self._first, self._last = min(self._first, frame.time), frame.time
        self._statuses[frame.status] += 1
        self._prediction.add(frame)
        self._commands.add(frame)
        self._goals.add(frame)
        self._approaches.add(frame, self.playback.people.gaps)
        for error, subject in () if people is None else self._accuracy.add(frame, people):
            self.playback.events.note(frame, error, subject)
        self._latency.add(latency)
        self._age.add((moment.recorded / 1e9 - moment.reading.stamp) * 1e3)

    def _mark_the_rest(self) -> None:
        """The events that are known only at the end."""
        events = self.playback.events
        self._approaches.mark(events)
        for fault in self.recording.faults.kinds.values():
            if (rest := fault.spells[-1][1]) < fault.last:
                text = f"Too often to mark each time: {fault.message}"
                events.keep(Event("fault", text, start=rest, end=fault.last, time=rest))
            for first, last in fault.spells:
                text = fault.message if first == fault.first else f"Again, as at {fault.first:.1f} s: {fault.message}"
                events.keep(Event("fault", text, start=first, end=last, time=first))
        events.advance(math.inf)


def _with_truth(frame: Frame, people: People) -> Frame:
    centres = frame.pose.apply(np.reshape(list(people.values()), (-1, 2)))
    return replace(frame, people=np.column_stack([centres, np.full(len(centres), TRUE_RADIUS)]))


def _in_runs(items: Iterator[Item]) -> Iterator[Item]:
    """Reading, deciding and measuring each take several scans in turn, which keeps their code in the CPU's cache."""
    while run := list(islice(items, RUN)):
        yield from run
