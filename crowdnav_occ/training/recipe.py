"""The recipe of a policy: from nothing, in stages that each start from the last."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from crowdnav_occ.errors import InputError
from crowdnav_occ.files import replacing
from crowdnav_occ.sim.fleet import StageOptions
from crowdnav_occ.training import policy

_DEPLOYED: dict[str, Any] = {"guard": True, "ghosts": True}
STAGES: dict[str, dict[str, Any]] = {
    # Alone, which is cheapest, and where it has to learn not to need the guard.
    "1-alone": {"steps": 12_600_000, "learning_rate": 4e-3, "entropy": 0.04, "final_share": 0.35},
    # As it is deployed. Ghosts bring out the rare contacts that are left.
    "2-guarded": {**_DEPLOYED, "steps": 6_800_000, "learning_rate": 1.5e-3, "entropy": 0.02, "final_share": 0.475},
    # By now it is safe but slow, since caution is learned long before what caution is needless.
    "3-hurried": {
        **_DEPLOYED,
        "steps": 5_000_000,
        "learning_rate": 9e-4,
        "entropy": 0.01,
        "final_share": 0.2,
        "reward": "hurried",
        "average": 0.25,
        "side_weight": 6.0,  # by hand: a higher price for the wrong side does not teach it to cross over
    },
}


class Recipe(StageOptions):
    out: Path = Field(description="folder for policy.pt and a run for each stage; the same command resumes it")
    data: Path | None = Field(default=None, description="folder with the ETH/UCY recordings, as the shipped policy had")
    seed: int = Field(default=0, ge=0, lt=1 << 12)
    share: float = Field(default=1.0, gt=0, le=100, description="of each stage's steps, for a trial or a longer run")
    robots: int = Field(default=1024, ge=16, le=65536, description="simulated side by side, over all workers")
    workers: int = Field(default=2, ge=1, le=256, description="processes, one core each; torchrun overrides it")
    device: Literal["cpu", "cuda"] = Field(default="cpu", description="of the updates; robots drive on the CPU")


def train(recipe: Recipe) -> Path | None:
    """The policy file that this process has written. Under torchrun, every host must see the same `out`."""
    common, last, written = recipe.model_dump(exclude={"out", "seed", "share"}), None, None
    for number, (name, stage) in enumerate(STAGES.items()):
        own: dict[str, Any] = {
            "steps": max(round(recipe.share * stage["steps"]), 1),
            "seed": recipe.seed * len(STAGES) + number,
        }
        config = policy.PolicyTraining(**common | stage | own, out=recipe.out / name, start_from=last)
        # The later stages would not follow a change in this one.
        if (begun := config.checkpoint()) and begun["config"]["steps"] != config.steps:
            raise InputError(f"{config.out} holds a run with steps {begun['config']['steps']}, not {config.steps}")
        written = policy.train(config)
        last = recipe.out / name / "policy.pt"
    if written is None:
        return None
    with replacing(recipe.out / "policy.pt") as scratch:
        scratch.write_bytes(written.read_bytes())
    return recipe.out / "policy.pt"
