"""`crowdnav-occ train policy`, which names its robot and lidar as the other commands do."""

from pathlib import Path

from crowdnav_occ.commands.episode_options import HardwareOptions
from crowdnav_occ.training import policy


class Options(HardwareOptions, policy.PolicyTraining):  # type: ignore[misc]
    pass


def train(options: Options) -> Path | None:
    equipment = {name: value for name, value in options.equipment().items() if value}
    return policy.train(policy.PolicyTraining(**options.model_dump(exclude_unset=True) | equipment))
