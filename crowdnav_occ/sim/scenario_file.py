"""What a scenario file may say. Positions are in metres, in the frame of its site."""

import difflib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from crowdnav_occ.config import Config
from crowdnav_occ.errors import InputError
from crowdnav_occ.paths import shipped
from crowdnav_occ.sim.map_file import Metres
from crowdnav_occ.sim.sites import Drawing
from crowdnav_occ.sim.state import MAX_FENCES, MAX_PEOPLE

MAX_STOPS = 100


def _as_range(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


Spot = tuple[Metres, Metres]
_Speed = Annotated[float, Field(ge=0.1, le=4)]
_Time = Annotated[float, Field(ge=0, le=3600)]
_Way = Annotated[list[Spot], Field(min_length=2, max_length=MAX_STOPS)]
_ONLY_FOR = {"after": ("walk",), "then": ("walk",), "speed": ("walk", "flow"), "per_minute": ("flow",)}


class Party(Config):
    """Somebody, or a group. Where a value is [low, high], each episode draws its own."""

    walk: _Way | None = Field(default=None, description="they walk through these points once")
    flow: _Way | None = Field(default=None, description="people keep coming in at the first and leaving at the last")
    stand: Spot | None = Field(default=None, description="they stand here")
    group: int = Field(default=1, ge=1, le=6, description="how many walk abreast, or stand in a ring")
    speed: Annotated[tuple[_Speed, _Speed], BeforeValidator(_as_range)] = (1.0, 1.4)
    after: Annotated[tuple[_Time, _Time], BeforeValidator(_as_range)] = (0.0, 0.0)
    then: Literal["leave", "stand", "return"] = "leave"
    per_minute: float = Field(default=6.0, ge=0.1, le=300, description="parties that come in")
    makes_way: bool | None = Field(default=None, description="for the robot; by default those who walk do")

    @model_validator(mode="after")
    def _check(self) -> "Party":
        kinds = [kind for kind in ("walk", "flow", "stand") if getattr(self, kind)]
        if len(kinds) != 1:
            raise ValueError("give one of walk, flow and stand")
        for key in sorted(self.model_fields_set & set(_ONLY_FOR)):
            if kinds[0] not in _ONLY_FOR[key]:
                raise ValueError(f"{key} does not go with {kinds[0]}")
        return self


class ScenarioFile(Drawing):
    site: Path | None = Field(default=None, description="a map or a drawing, in place of walls and posts")
    places: dict[str, Spot] = Field(default={}, description="names that stand for points")
    start: Spot | None = None
    heading: float | None = Field(default=None, description="at the start, rad; by default along the way")
    goals: list[Spot] = Field(default=[], max_length=MAX_STOPS, description="the robot stops at each in turn")
    waypoints: list[Spot] = Field(default=[], max_length=MAX_STOPS, description="it stops only at the last")
    keep_outs: list[Annotated[list[Spot], Field(min_length=3)]] = Field(default=[], description="polygons")
    people: list[Party] = Field(default=[], max_length=MAX_PEOPLE)
    wandering: int = Field(default=0, ge=0, le=MAX_PEOPLE, description="further people, on random trails")
    time_limit: float | None = Field(default=None, gt=0, le=7200, description="s; by default from the route's length")

    @model_validator(mode="before")
    @classmethod
    def _look_up_places(cls, values: Any) -> Any:
        values = {key: value for key, value in values.items() if value is not None}  # its lines are commented out
        places = values.get("places", {})
        if not isinstance(places, dict):
            return values
        places = {str(name): spot for name, spot in places.items()}

        def spot(value: Any) -> Any:
            if isinstance(value, str | int) and str(value) not in places:
                close = difflib.get_close_matches(str(value), places, n=1)
                hint = f"did you mean {close[0]!r}?" if close else "a point is [x, y], or a name under places"
                raise ValueError(f"there is no place {value!r:.60}; {hint}")
            return places[str(value)] if isinstance(value, str | int) else value

        def resolved(group: Any, single: str, lists: tuple[str, ...]) -> Any:
            if not isinstance(group, dict):
                return group
            found = {key: list(map(spot, group[key])) for key in lists if isinstance(group.get(key), list)}
            return group | found | ({single: spot(group[single])} if single in group else {})

        if isinstance(values.get("people"), list):
            values["people"] = [resolved(party, "stand", ("walk", "flow")) for party in values["people"]]
        return resolved(values, "start", ("goals", "waypoints")) | {"places": places}

    @model_validator(mode="after")
    def _check(self) -> "ScenarioFile":
        if self.site and (self.walls or self.posts):
            raise ValueError("give either site, or walls and posts")
        if self.goals and self.waypoints:
            raise ValueError("give either goals or waypoints")
        if bool(self.start) != bool(self.goals or self.waypoints) or not (self.start or self.site or self.walls):
            raise ValueError("give a start and goals or waypoints; or, for random trips on a site, none of them")
        if sum(map(len, self.keep_outs)) > MAX_FENCES:
            raise ValueError(f"keep_outs: they may have {MAX_FENCES} corners in all")
        return self


def find_scenario(name_or_file: Path) -> Path:
    examples = {path.stem: path for path in sorted((shipped("config") / "scenarios").glob("*.yaml"))}
    if name_or_file.expanduser().is_file() or str(name_or_file) in examples:
        return name_or_file.expanduser() if name_or_file.expanduser().is_file() else examples[str(name_or_file)]
    raise InputError(f"scenario {str(name_or_file)!r} is neither a file nor one of the examples {', '.join(examples)}")
