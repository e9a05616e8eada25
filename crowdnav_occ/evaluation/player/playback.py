"""Everything that the player needs of one run, gathered frame by frame."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from crowdnav_occ.control.status import Status
from crowdnav_occ.datatypes import Command
from crowdnav_occ.drawing.frames import Frame
from crowdnav_occ.evaluation.player.events import Event, Events
from crowdnav_occ.evaluation.player.film import MAX_BYTES, Film, Scenery, plain
from crowdnav_occ.evaluation.player.people import People, gap_to_disc
from crowdnav_occ.evaluation.player.series import Series
from crowdnav_occ.evaluation.player.wording import described
from crowdnav_occ.footprint import footprint_of
from crowdnav_occ.robot import Robot

_COLUMNS = ("time", "vx", "vy", "wz", "recordedVx", "recordedVy", "recordedWz", "people", "gap")
_UNEVENTFUL = {str(status) for status in (Status.DRIVING, Status.NO_GOAL, Status.NO_ODOMETRY)}
_GUARD = "guard: "  # how a status begins that gives the guard's reason
_SAME_PERSON = 0.3  # m beyond a person's radius within which the guard's cause is that person


class Playback:
    """`add` each frame with a value for each of the further `columns`, note any further `events`, then take `data`."""

    def __init__(self, robot: Robot, columns: Sequence[str] = (), max_bytes: int = MAX_BYTES) -> None:
        self.robot, self.footprint = robot, footprint_of(robot)
        self.film, self.people = Film(self.footprint, max_bytes), People(self.footprint)
        self.events = Events(self.film.shoot)
        self._series, self._scenery = Series([*_COLUMNS, *columns]), Scenery()

    def add(self, frame: Frame, *values: float) -> None:
        self.film.add(frame)
        self.people.add(frame)
        self._scenery.add(frame)
        commands = *_axes(None if frame.goal is None else frame.command), *_axes(frame.recorded)
        gap = min(self.people.gaps.values(), default=math.nan)
        self._series.add(frame.time, *commands, self.people.present, gap, *values)
        self.events.advance(frame.time)
        if frame.wanted is not None:
            self.events.note(frame, self._guard_action(frame, frame.wanted))
        if frame.status not in _UNEVENTFUL and not frame.status.startswith(_GUARD):
            self.events.note(frame, Event("goal", f"Status: {frame.status}."), frame.status)

    def difference(self, one: Command, other: Command) -> float:
        """The most by which two commands differ in the speed of any part of the robot, m/s."""
        return (
            math.hypot(one.vx - other.vx, one.vy - other.vy) + abs(one.wz - other.wz) * self.footprint["circumscribed"]
        )

    def data(self) -> dict[str, Any]:
        """For JSON; `page/run.js` reads it."""
        events, stories = self.events.finish(), self.people.stories
        return {
            "outline": plain(self.robot.outline, 3),
            "stride": self.film.stride,
            "frames": self.film.shots(shot for _, shot in events if shot),
            "sceneries": self._scenery.kept,
            "series": {name: plain(column) for name, column in self._series.columns().items()},
            "events": [{name: plain(part, 3) for name, part in vars(event).items()} for event, _ in events],
            "counts": self.events.counts,
            "people": {
                person: plain([story.first, story.last, story.gap, story.closest, story.spells, story.hidden], 3)
                for person, story in stories.items()
            },
        }

    def _guard_action(self, frame: Frame, wanted: Command) -> Event:
        reason = frame.status.removeprefix(_GUARD) if frame.status.startswith(_GUARD) else "the guard objects"
        event = Event(
            "guard", reason[:1].upper() + reason[1:], self.difference(wanted, frame.command), point=frame.cause
        )
        if frame.cause is not None:
            (x, y), tracks = frame.cause, frame.forecasts
            beyond = np.where(tracks["person"], np.hypot(tracks["x"] - x, tracks["y"] - y) - tracks["radius"], np.inf)
            if beyond.min(initial=np.inf) < _SAME_PERSON:
                event.person = int(tracks["id"][beyond.argmin()])
                event.text += f" (person {event.person})"
            else:
                event.text += f" ({gap_to_disc(self.footprint, frame.sweep, x, y, 0.0):.2f} m from the robot)"
        event.text += f". The policy wanted {described(wanted)}. Sent: {described(frame.command)}."
        return event


def _axes(command: Command | None) -> tuple[float, float, float]:
    return (math.nan,) * 3 if command is None else (command.vx, command.vy, command.wz)
