"""The options by which `simulate` and `evaluate` choose episodes."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from crowdnav_occ.errors import InputError
from crowdnav_occ.evaluation.episodes import DRIVERS, Custom, Driver, Trial
from crowdnav_occ.settings import NavigatorConfig, load_settings
from crowdnav_occ.sim.fleet import StageOptions
from crowdnav_occ.sim.scenario import Episodes, Scenario


class EpisodeOptions(StageOptions, Episodes):
    robot: str | None = Field(default=None, description="preset or YAML file, in place of the hardware's robot")
    lidar: Path | None = Field(default=None, description="YAML file, in place of the hardware's lidar")
    policy: Path | None = Field(default=None, description="in place of the shipped policy")
    route: bool = Field(default=True, description="false heads straight for the goal, as in the paper")
    perception: bool = Field(default=True, description="your own controller is given our tracks, forecasts and latent")
    guard: bool = Field(default=False, description="your own controller drives through our guard")
    seed: int = Field(default=0, ge=0, lt=1 << 30, description="of the first episode")

    def to_scenario(self) -> Scenario:
        return Scenario(**self.model_dump(include=set(Scenario.model_fields)))

    def stages(self) -> NavigatorConfig:
        config = load_settings(self.robot) if self.robot else NavigatorConfig()
        chosen = {"policy": self.policy, "predictor": self.predictor_model, "occupancy": self.occupancy_model}
        return config.updated({"models": {kind: path for kind, path in chosen.items() if path}})

    def driver_named(self, name: str) -> Driver:
        return name if name in DRIVERS else Custom(name, self.perception, self.guard)

    def check_drivers(self, names: Sequence[str]) -> None:
        if (given := self.model_fields_set & {"guard", "perception"}) and set(names) <= set(DRIVERS):
            raise InputError(
                f"--{min(given)} is for a controller of your own; of ours, stack has the guard and policy not"
            )

    def trial(self, scenario: Scenario, name: str, seed: int) -> Trial:
        return Trial(scenario, self.driver_named(name), [seed], self.stages(), self.route)
