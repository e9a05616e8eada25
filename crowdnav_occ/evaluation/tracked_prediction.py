"""How well a predictor does on the tracker's output in the simulator, beside constant velocity."""

from pathlib import Path
from typing import Any

from pydantic import Field

from crowdnav_occ.config import Config
from crowdnav_occ.model_file import load_model
from crowdnav_occ.perception.prediction.inputs import HIDDEN, PAST, SPEED
from crowdnav_occ.perception.tracking.tracks import SAMPLE_PERIOD
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.world import World
from crowdnav_occ.training.forecasting import Examples, join, score
from crowdnav_occ.training.tracked_walks import collect

_SCANS = 400
_SECONDS_AHEAD = (1, 2, 3)


class TrackedPrediction(Config):
    model: Path | None = Field(default=None, description="predictor model file; by default the shipped one")
    data: Path | None = Field(default=None, description="ETH/UCY folder; adds the street of recorded people")
    robots: int = Field(default=48, ge=1, le=1024, description=f"in each scenario, for {_SCANS} scans each")
    seed: int = Field(default=0, ge=0, lt=2**30, description="of the first episode")


def measure(config: TrackedPrediction) -> dict[str, Any]:
    network, _ = load_model("predictor", config.model)
    scenarios = {
        "benchmark, 4 Hz": Scenario(),
        "benchmark, 10 Hz": Scenario(hardware="wheeled"),
        "plaza": Scenario(place="plaza", hardware="varied"),
        "corridor": Scenario(place="corridor"),
        "lobby": Scenario(place="lobby", hardware="varied"),
    }
    if config.data:
        scenarios["street"] = Scenario(place="street", data=config.data)
    groups = {name: collect(World(each, config.robots, config.seed), _SCANS, 0) for name, each in scenarios.items()}
    everything = join(list(groups.values()))
    own = everything.own
    kinds = {
        "hidden tracks": own[:, HIDDEN] > 0,
        "tracks with no history": (own[:, HIDDEN] == 0) & ~own[:, PAST::3].any(1),
        "under 0.1 m/s": own[:, SPEED] < 0.1,
        "over 1.8 m/s": own[:, SPEED] > 1.8,
    }
    groups |= {name: everything.take(rows) for name, rows in kinds.items()}
    return {name: _row(network, examples) for name, examples in groups.items()}


def _row(network: Any, examples: Examples) -> dict[str, float]:
    result = score(network, examples, SAMPLE_PERIOD)
    row: dict[str, float] = {"examples": result.examples}
    for seconds in _SECONDS_AHEAD:
        step = round(seconds / SAMPLE_PERIOD) - 1
        row |= {f"error {seconds} s": result.error[step], f"CV {seconds} s": result.constant_velocity_error[step]}
    return row | result.calibration
