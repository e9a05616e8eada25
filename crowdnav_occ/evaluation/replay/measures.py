"""What a replay measures. Each takes the frames one at a time and keeps a bounded amount."""

import math
from collections import Counter, deque
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crowdnav_occ.drawing.frames import Frame
from crowdnav_occ.evaluation.clear_mot import ClearMot
from crowdnav_occ.evaluation.player.events import Event, Events
from crowdnav_occ.evaluation.player.playback import Playback
from crowdnav_occ.evaluation.player.wording import described
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.sensing.sweep import free_beyond
from crowdnav_occ.perception.tracking.tracks import SAMPLE_PERIOD, Track

HORIZONS = (0.5, 1.0, 2.0, 3.0)  # s
FORECAST_SPACING = 0.5  # s between the forecasts that are scored; closer ones say much the same
REGION_90 = math.sqrt(-2 * math.log(0.1))  # radius in sigmas that holds 90% of a round 2D Gaussian
APPROACHES = 10
DISAGREEMENT = 0.2  # m/s between two commands, from which the timeline marks them
IN_SIGHT = 0.45  # m; a beam that ends this near a person's centre has reached them


class PredictionError:
    """Forecasts against where the same track was later seen, beside the guess that it keeps its velocity."""

    def __init__(self) -> None:
        self._waiting: list[deque[tuple[float, NDArray[Any]]]] = [deque() for _ in HORIZONS]
        self._sums = np.zeros((len(HORIZONS), 4))
        self._last_stamp = self._last_kept = -math.inf

    def add(self, frame: Frame) -> None:
        stamp = float(frame.sweep["stamp"])
        if stamp < self._last_stamp:
            self._waiting, self._last_kept = [deque() for _ in HORIZONS], -math.inf
        slack = min(abs(stamp - self._last_stamp), SAMPLE_PERIOD) / 2  # so that the nearest scan is the one used
        self._last_stamp = stamp
        for horizon, waiting, sums in zip(HORIZONS, self._waiting, self._sums, strict=True):
            while waiting and stamp + slack >= waiting[0][0] + horizon:
                made, forecasts = waiting.popleft()
                if (late := stamp - made - horizon) <= SAMPLE_PERIOD:
                    _score(forecasts, frame.forecasts, round(horizon / SAMPLE_PERIOD) - 1, late, sums)
        if len(frame.forecasts) and stamp + slack >= self._last_kept + FORECAST_SPACING:
            self._last_kept = stamp
            for waiting in self._waiting:
                waiting.append((stamp, frame.forecasts))

    def summary(self) -> list[dict[str, float]]:
        return [
            {
                "horizon": horizon,
                "forecasts": int(count),
                "error": error / count,
                "constant_velocity_error": plain_error / count,
                "inside_90_percent_region": inside / count,
            }
            for horizon, (count, error, plain_error, inside) in zip(HORIZONS, self._sums.tolist(), strict=True)
            if count
        ]


@kernel
def _score(forecasts: NDArray[Any], tracks: NDArray[Any], step: int, late: float, sums: NDArray[np.float64]) -> None:
    """Add to the count, the error, constant velocity's error and the number inside the stated region."""
    horizon = (step + 1) * SAMPLE_PERIOD
    for then in forecasts:
        for now in tracks:
            if now.id == then.id and _is_seen(then) and _is_seen(now):
                dx, dy = now.x - late * now.vx - then.x, now.y - late * now.vy - then.y
                error = math.hypot(dx - then.dx[step], dy - then.dy[step])
                sums[0] += 1
                sums[1] += error
                sums[2] += math.hypot(dx - horizon * then.vx, dy - horizon * then.vy)
                sums[3] += error <= REGION_90 * then.sigma[step]


@kernel
def _is_seen(track: Track) -> bool:
    return track.person != 0 and track.hidden == 0


class Approaches:
    """The people who came closest, one moment for each."""

    def __init__(self) -> None:
        self._closest: dict[int, tuple[float, Frame]] = {}
        self._to_beat = math.inf

    def add(self, frame: Frame, gaps: dict[int, float]) -> None:
        for person, gap in gaps.items():
            if gap < self._to_beat and (person not in self._closest or gap < self._closest[person][0]):
                self._closest[person] = gap, frame
                if len(self._closest) >= APPROACHES:
                    self._closest = dict(self._ranked()[:APPROACHES])
                    self._to_beat = max(gap for gap, _ in self._closest.values())

    def mark(self, events: Events) -> None:
        """Once the run is over."""
        for person, (gap, frame) in self._closest.items():
            text = f"Person {person} is at their closest: a gap of {gap:.2f} m."
            events.note(frame, Event("close", text, -gap, person), person)

    def summary(self) -> list[dict[str, Any]]:
        return [
            {"id": person, "time": frame.time, "gap": gap, "status": frame.status}
            for person, (gap, frame) in self._ranked()
        ]

    def _ranked(self) -> list[tuple[int, tuple[float, Frame]]]:
        return sorted(self._closest.items(), key=lambda item: item[1][0])


class CommandComparison:
    """The policy's commands against the recorded ones, over the scans that have a goal and both."""

    def __init__(self, playback: Playback) -> None:
        self._playback = playback
        self._driven = self._guarded = self._compared = 0
        self._speed = self._turn = 0.0

    def add(self, frame: Frame) -> None:
        if frame.goal is None:
            return
        self._driven += 1
        self._guarded += frame.guarded
        if (recorded := frame.recorded) is not None:
            self._compared += 1
            self._speed += math.hypot(frame.command.vx - recorded.vx, frame.command.vy - recorded.vy)
            self._turn += abs(frame.command.wz - recorded.wz)
            if (size := self._playback.difference(frame.command, recorded)) >= DISAGREEMENT:
                text = f"Commanded here: {described(frame.command)}. Recorded: {described(recorded)}."
                self._playback.events.note(frame, Event("disagreement", text, size))

    def summary(self) -> dict[str, Any]:
        return {
            "scans_with_goal": self._driven,
            "guarded": self._guarded,
            "compared": self._compared,
            "mean_velocity_difference": self._speed / self._compared if self._compared else None,
            "mean_turn_rate_difference": self._turn / self._compared if self._compared else None,
        }


class Spread:
    """Quantiles of any number of values, to three significant figures."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def add(self, value: float) -> None:
        self._counts[f"{value:.3g}"] += 1

    def summary(self) -> dict[str, float]:
        values, counts = np.array(sorted((float(text), count) for text, count in self._counts.items())).T
        shares = {"median": 0.5, "p95": 0.95, "p99": 0.99, "max": 1.0}
        places = np.searchsorted(np.cumsum(counts), np.multiply(list(shares.values()), counts.sum()))
        return dict(zip(shares, values[places].tolist(), strict=True))


class TrackingAccuracy:
    """Scored twice: against everyone, and leaving out people no lidar can see along with their tracks."""

    def __init__(self) -> None:
        self._everyone, self._in_sight = ClearMot(), ClearMot()
        self._track_of: dict[Hashable, Any] = {}

    def add(self, frame: Frame, truth: dict[Hashable, list[float]]) -> list[tuple[Event, Hashable]]:
        """`truth` is in the base frame. Returns this scan's errors, each with its subject."""
        people, pose = frame.forecasts[frame.forecasts["person"] != 0], frame.pose
        positions = pose.inverse().apply(np.stack([people["x"], people["y"]], axis=1))
        tracks = dict(zip(people["id"].tolist(), positions.tolist(), strict=True))
        matched: dict[Hashable, Any] = self._everyone.add(truth, tracks)
        seen = {person: (x, y) for person, (x, y) in truth.items() if _in_sight(frame.sweeps, x, y)}
        excused = {track for person, track in matched.items() if person not in seen}
        self._in_sight.add(seen, {track: position for track, position in tracks.items() if track not in excused})

        errors: list[tuple[Event, Hashable]] = []
        for person in [person for person in seen if person not in matched]:
            text = f"Somebody in sight, {math.hypot(*seen[person]):.1f} m away, is not tracked as a person."
            errors.append((Event("miss", text, point=pose.apply([seen[person]])[0]), person))
        for track in sorted(tracks.keys() - matched.values()):
            errors.append((Event("false", f"Person {track} matches nobody in the truth.", person=track), track))
        for person, track in matched.items():
            if (earlier := self._track_of.get(person, track)) != track:
                errors.append((Event("switch", f"Person {earlier} is now person {track}.", person=track), person))
        self._track_of |= matched
        return errors

    def summary(self) -> dict[str, Any]:
        return {"everyone": self._everyone.summary(), "in_sight": self._in_sight.summary()}


@kernel
def _in_sight(sweeps: NDArray[Any], x: float, y: float) -> bool:
    for sweep in sweeps:
        if sweep.count and free_beyond(sweep, x, y) > -IN_SIGHT:
            return True
    return False
