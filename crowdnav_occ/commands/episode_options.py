"""The options by which `simulate` and `evaluate` choose episodes."""

from pathlib import Path
from typing import Any

from pydantic import Field

from crowdnav_occ.config import Config, read_yaml
from crowdnav_occ.evaluation.episodes import Trial
from crowdnav_occ.settings import NavigatorConfig, load_settings
from crowdnav_occ.sim.fleet import StageOptions
from crowdnav_occ.sim.hardware import Lidar, equipment_of
from crowdnav_occ.sim.scenario import Episodes, Scenario


class HardwareOptions(Config):
    robot: str | None = Field(default=None, description="preset or YAML file, in place of the hardware's robot")
    lidar: Path | None = Field(default=None, description="YAML file, in place of the hardware's lidar")

    def equipment(self) -> dict[str, Any]:
        """The `robot` and `lidar` of a `Scenario`."""
        robot, lidar = equipment_of(self.robot) if self.robot else (None, None)
        return {"robot": robot, "lidar": (lidar or Lidar()).updated(read_yaml(self.lidar)) if self.lidar else lidar}


class EpisodeOptions(HardwareOptions, StageOptions, Episodes):
    policy: Path | None = Field(default=None, description="in place of the shipped policy")
    route: bool = Field(default=True, description="false heads straight for the goal, as in the paper")
    seed: int = Field(default=0, ge=0, lt=1 << 30, description="of the first episode")

    def to_scenario(self) -> Scenario:
        return Scenario(**self.model_dump(include=set(Episodes.model_fields)), **self.equipment())

    def stages(self) -> NavigatorConfig:
        config = load_settings(self.robot) if self.robot else NavigatorConfig()
        chosen = {"policy": self.policy, "predictor": self.predictor_model, "occupancy": self.occupancy_model}
        return config.updated({"models": {kind: path for kind, path in chosen.items() if path}})

    def trial(self, driver: Any, seed: int) -> Trial:
        return Trial(self.to_scenario(), driver, [seed], self.stages(), self.route)
