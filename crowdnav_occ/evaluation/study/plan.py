"""The runs of the study. Each is a configuration of the one network and trainer, or a driver that needs no training."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pydantic import Field

from crowdnav_occ.config import Config
from crowdnav_occ.sim.hardware import BENCHMARK_LIDAR

Section = Literal[
    "design", "visibility", "prediction", "additions", "dense", "corners", "hidden", "blanked", "baselines", "stack"
]
Forecast = Literal["learned", "constant", "none"]

# The paper's network and reward. The rest was chosen in six runs of 1.5 M steps, all with motion only.
_PAPER = {
    "outlook": False,
    "reward": "paper",
    "reward_scale": 0.1,
    "discount": 0.99,
    "trace_decay": 0.8,
    "entropy": 0.03,
    "learning_rate": 8e-3,
    "retry": 0.0,
    # Half the beams of the test's lidar train a tenth faster, and still put six on the farthest person.
    "lidar": BENCHMARK_LIDAR.updated({"beams": 360}).model_dump(exclude={"range_min", "dust", "mounts"}),
}
_SPEED_CAPS = [1.6, 1.2, 0.9]  # m/s; the first is the robot's own
_CAUTION = 12.0  # chosen with one policy, on other episodes than the test's
_MOTION, _OCCUPANCY = {"occupancy": "none"}, {"motion": False}


class Budget(Config):
    steps: int = Field(default=8_000_000, ge=1, description="of training, for each run of the main comparison")
    side_steps: int = Field(default=2_000_000, ge=1, description="for each of the other runs; less among walls")
    seeds: int = Field(default=3, ge=1, le=100, description="training seeds of the main comparison")
    episodes: int = Field(
        default=2000, ge=4, le=100_000, description="to test each on; half at corners, a quarter for the stack"
    )
    robots: int = Field(default=1024, ge=8, le=65536, description="simulated side by side in training")


@dataclass(frozen=True)
class Run:
    name: str
    section: Section
    title: str  # of its row, which it shares with the runs that differ only in their seed
    episodes: int
    scenario: dict[str, Any] = field(default_factory=dict)  # fields of `Episodes`
    training: dict[str, Any] | None = None  # further fields of `PolicyTraining`
    forecast: Forecast = "learned"
    teacher: bool = False  # its occupancy encoder learns from a teacher's latent
    driver: str = "policy"
    route: bool = False
    speed_caps: list[float] | None = None  # it is tested under each, without the guard's rule for edges
    caution: float | None = None  # `control.caution`, under those caps


def plan(budget: Budget) -> list[Run]:
    return [
        *_main_comparison(budget),
        *_side_comparisons(budget),
        *_among_hidden_people(budget),
        *_without_training(budget),
    ]


def _training(budget: Budget, steps: int, seed: int = 0) -> dict[str, Any]:
    return {"steps": steps, "robots": budget.robots, "seed": seed}


def _main_comparison(budget: Budget) -> Iterator[Run]:
    designs: dict[str, tuple[str, dict[str, Any]]] = {
        "combined": ("Combined", {}),
        "motion": ("Motion only, in the style of AttnGraph", _MOTION),
        "occupancy": ("Occupancy only", _OCCUPANCY),
        "decoded": ("Decoded and re-encoded", {"occupancy": "decoded"}),
    }
    for seed in range(budget.seeds):
        for name, (title, design) in designs.items():
            training = _PAPER | design | _training(budget, budget.steps, seed)
            yield Run(f"{name}-{seed}", "design", title, budget.episodes, training=training)


def _side_comparisons(budget: Budget) -> Iterator[Run]:
    # Half the robots, so that a shorter run still has enough updates.
    short = _training(budget, budget.side_steps) | {"robots": max(budget.robots // 2, 8)}

    def run(name: str, section: Section, title: str, design: dict[str, Any], **rest: Any) -> Run:
        return Run(name, section, title, budget.episodes, training=_PAPER | design | short, **rest)

    for tracks, title in (("all", "Everybody"), ("in_range", "Within 5 m"), ("in_view", "Within 5 m, not hidden")):
        yield run(f"visible-{tracks.replace('_', '-')}", "visibility", title, _MOTION, scenario={"tracks": tracks})

    yield run("forecast-learned", "prediction", "Learned predictor", _MOTION)
    yield run("forecast-constant", "prediction", "Constant velocity", _MOTION, forecast="constant")
    yield run("forecast-none", "prediction", "No prediction, in the style of DS-RNN", _MOTION, forecast="none")

    yield run("latent-reconstructed", "additions", "Occupancy only", _OCCUPANCY)
    yield run("latent-taught", "additions", "Teacher-matched, in the style of PaS", _OCCUPANCY, teacher=True)

    for name, title, design in (("combined", "Combined", {}), ("motion", "Motion only", _MOTION)):
        yield run(f"dense-{name}", "dense", title, design, scenario={"people": 35})
        # Without the outlook, motion only would be blind to walls, and lose for that reason and not for hidden people.
        corner, training = (
            {"place": "corner", "crowd": "ignoring", "style": "agile"},
            design | short | {"steps": short["steps"] // 2 or 1},
        )
        yield Run(f"corner-{name}", "corners", title, budget.episodes // 2, corner, training, route=True)


def _among_hidden_people(budget: Budget) -> Iterator[Run]:
    def run(name: str, section: Section, title: str, training: dict[str, Any] | None = None, **scenario: Any) -> Run:
        tested: dict[str, Any] = {"driver": "stack", "route": True, "speed_caps": _SPEED_CAPS}
        return Run(name, section, title, budget.episodes // 4, {"place": "aisles"} | scenario, training, **tested)

    # A slow lidar buys more driving for the same computing.
    lidar = {"lidar": {"period": 0.2, "beams": 540}, "robots": max(budget.robots // 4, 8), "minibatches": 4}
    for seed in range(budget.seeds):
        for name, title, design in (("combined", "With the branch", {}), ("motion", "Without", _MOTION)):
            training = design | _training(budget, budget.side_steps * 3 // 8 or 1, seed) | lidar
            trained = run(f"aisles-{name}-{seed}", "hidden", title, training)
            yield trained if design else replace(trained, caution=_CAUTION)
    yield run("aisles-shipped", "blanked", "As shipped")
    yield run("aisles-blanked", "blanked", "With the branch blanked", blank_occupancy=True)


def _without_training(budget: Budget) -> Iterator[Run]:
    drivers: dict[str, str] = {
        "policy": "The shipped policy, alone",
        "planner": "Sampling planner",
        "orca": "ORCA",
        "social_force": "Social force",
    }
    for driver, title in drivers.items():
        yield Run(f"driver-{driver.replace('_', '-')}", "baselines", title, budget.episodes, driver=driver)

    crowds: dict[str, tuple[str, dict[str, Any]]] = {
        str(people): (f"Benchmark, {people} people", {"people": people}) for people in (5, 10, 20, 30, 40, 60)
    }
    for crowd in ("ignoring", "yielding", "runners", "groups", "social_force"):
        plaza = {"place": "plaza", "people": 20, "crowd": crowd, "style": "agile"}
        crowds[crowd.replace("_", "-")] = f"Plaza on wheels, 20 people, {crowd.replace('_', ' ')}", plaza
    for name, (title, scenario) in crowds.items():
        yield Run(f"stack-{name}", "stack", title, budget.episodes // 4, scenario, driver="stack", route=True)
