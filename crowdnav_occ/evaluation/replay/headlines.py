"""What happened in a replay, in a few sentences: for the top of the report, and for the terminal."""

from typing import Any, NamedTuple

from crowdnav_occ.evaluation.player.wording import counted

Summary = dict[str, Any]


class Headline(NamedTuple):
    topic: str
    verdict: str
    detail: str = ""
    time: float | None = None  # the moment that it leads to
    person: int | None = None


def headlines(summary: Summary) -> list[Headline]:
    return [tell(summary) for tell in (_goal, _closest_approach, _guard, _people, _faults)]


def _goal(summary: Summary) -> Headline:
    goals = summary["goals"]
    if not summary["has_odometry"]:
        return Headline("Goal", "None", "The policy needs odometry to drive.")
    if not goals["count"]:
        unused = f"None on {goals['source']} applied to a scan. " if goals["source"] else ""
        return Headline("Goal", "None", f"{unused}Give one with --goal X Y to see what the policy would do.")
    last = goals["latest"][-1]
    origin = f"({last['x']:.1f}, {last['y']:.1f}), from {goals['source']} at {last['given']:.1f} s."
    if last["reached"] is None:
        verdict, time = "Not reached", last["given"]
        origin += f" The recorded robot came no nearer than {last['nearest']:.2f} m."
    else:
        verdict, time = f"Reached at {last['reached']:.1f} s", last["reached"]
    if goals["count"] == 1:
        return Headline("Goal", verdict, origin, time)
    origin += "" if last["reached"] is None else f" {verdict}."
    return Headline("Goals", f"{goals['reached']} of {goals['count']} reached", f"The last was {origin}", time)


def _closest_approach(summary: Summary) -> Headline:
    if not summary["closest_approaches"]:
        return Headline("Closest approach", "Nobody was seen")
    person, time, gap = (summary["closest_approaches"][0][key] for key in ("id", "time", "gap"))
    detail = f"Edge to edge, to person {person} at {time:.1f} s."
    if gap < 0:
        detail += " Below zero the outlines overlap: they touched, or one is smaller than assumed (see --robot)."
    return Headline("Closest approach", f"{gap:.2f} m", detail, time, person)


def _guard(summary: Summary) -> Headline:
    driven, guarded = summary["commands"]["scans_with_goal"], summary["commands"]["guarded"]
    if not driven:
        return Headline("Guard", "Not run", "The policy did not drive.")
    detail = f"It changed the command on {guarded:,} of {counted(driven, 'scan')} with a goal."
    return Headline("Guard", counted(summary["events"].get("guard", 0), "action"), detail)


def _people(summary: Summary) -> Headline:
    detail = (
        f"{counted(summary['people'], 'id')} in all, which is no head count: someone lost and found gets a new one."
    )
    return Headline("People", f"At most {summary['most_people_at_once']} at once", detail if summary["people"] else "")


def _faults(summary: Summary) -> Headline:
    if not (faults := summary["faults"]):
        return Headline("Input faults", "None")
    first, count = faults[0], sum(fault["count"] for fault in faults)
    return Headline("Input faults", f"{count:,}", f"From {first['first']:.1f} s: {first['message']}", first["first"])
