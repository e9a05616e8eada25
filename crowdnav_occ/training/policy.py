"""Trains the policy with recurrent PPO, through the same perception that a robot runs."""

import os
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import Field

from crowdnav_occ.control.config import ControlConfig, Style
from crowdnav_occ.control.policy.loading import open_policy, restore_policy
from crowdnav_occ.control.policy.network import Policy, PolicyDesign, Reencoder
from crowdnav_occ.control.policy.outlook import WRONG_SIDE
from crowdnav_occ.errors import InputError
from crowdnav_occ.model_file import encoder_of
from crowdnav_occ.perception.mapping.encoder import OccupancyEncoder, fingerprint_of
from crowdnav_occ.perception.mapping.grids import CELLS
from crowdnav_occ.plugins import Plugin
from crowdnav_occ.settings import ModelFiles, NavigatorConfig
from crowdnav_occ.sim.fleet import StageOptions
from crowdnav_occ.sim.hardware import ROBOT_RANGE
from crowdnav_occ.sim.scenario import Place, Scenario
from crowdnav_occ.sim.task import Task
from crowdnav_occ.training import ppo
from crowdnav_occ.training.journal import Journal
from crowdnav_occ.training.learner import Learner
from crowdnav_occ.training.optimise import RotatedAdam
from crowdnav_occ.training.policy_files import export_policy, load_checkpoint, save_checkpoint
from crowdnav_occ.training.rollouts import Collector
from crowdnav_occ.training.teacher import Teacher
from crowdnav_occ.training.workers import rank, run_workers, world_size

_FIRST_TRAINING_SEED = 1 << 32  # evaluation uses the seeds below
_REPORT_EVERY = 32  # rollouts, also between checkpoints
_WARM_UP = 16  # rollouts; the optimiser's first steps are all of full size, and can wreck a policy
_STYLE_DRAWS = 24  # episodes that show which styles a scenario has
_FREE_ON_RESUME = {"out", "steps", "workers", "device", "side_weight"}


class PolicyTraining(PolicyDesign, StageOptions, Scenario):
    out: Path = Field(description="folder for policy.pt, the checkpoint and logs; a run in it is resumed")
    steps: int = Field(default=60_000_000, gt=0, description="environment steps over all workers")
    seed: int = Field(default=0, ge=0, lt=1 << 16)
    place: Place = Field(default="mixed", description="as for `evaluate`")
    start_from: Path | None = Field(default=None, description="a policy file to fine-tune, or `shipped`")
    new_encoder: bool = Field(default=False, description="that policy changes over to --occupancy-model")
    teacher: Path | None = Field(default=None, description="a policy file to imitate too, in the styles that it knows")
    reward: Plugin = Field(default="lost_time", description="lost_time, hurried, paper, or my_module:my_reward")
    guard: bool = Field(default=False, description="drive through the guard, as a robot does, and pay for its help")
    ghosts: bool = Field(default=False, description="learn from each robot's lead over a ghost that chooses apart")
    reward_scale: float = Field(default=1.0, gt=0, description="the critic learns best from returns of order one")
    workers: int = Field(default=2, ge=1, le=256, description="processes, one core each; torchrun overrides it")
    device: Literal["cpu", "cuda"] = Field(default="cpu", description="of the updates; robots drive on the CPU")
    robots: int = Field(default=512, ge=8, le=65536, description="simulated side by side, over all workers")
    rollout: int = Field(default=16, ge=2, le=1024, description="steps between updates")
    minibatches: int = Field(default=8, ge=1, le=1024)
    learning_rate: float = Field(default=4e-3, gt=0, description="after a short warm-up; it falls linearly")
    final_share: float = Field(default=0.0, ge=0, le=1, description="of the learning rate that is left at the end")
    average: float = Field(default=0.0, ge=0, le=1, description="last share of the run whose weights are averaged")
    side_weight: float = Field(default=0.0, ge=0, le=100, description="added against the wrong side, in policy.pt")
    entropy: float = Field(default=0.04, ge=0, description="weight at the start; it falls with the learning rate")
    discount: float = Field(default=0.99, gt=0, lt=1, description="for each 0.25 s")
    trace_decay: float = Field(default=0.7, gt=0, le=1, description="GAE's lambda for each 0.25 s")
    retry: float = Field(default=0.6, ge=0, lt=1, description="chance that an episode with a contact is replayed")

    def checkpoint(self) -> dict[str, Any] | None:
        """That of the run to resume, if there is one."""
        return load_checkpoint(self.out / "checkpoint.pt") if (self.out / "checkpoint.pt").exists() else None

    def models(self) -> ModelFiles:
        """The perception to train through, and the policy to start from."""
        parent = None if self.start_from == Path("shipped") else self.start_from
        return ModelFiles(predictor=self.predictor_model, occupancy=self.occupancy_model, policy=parent)

    def parent(self) -> tuple[Policy, dict[str, Any]]:
        """The policy to fine-tune, and its header."""
        models = self.models()
        own, wanted = fingerprint_of(encoder_of(models.policy)), fingerprint_of(models.encoder)
        policy, header = open_policy(models.policy, own if self.new_encoder else wanted)
        policy.take_up_inputs(new_latent=self.new_encoder and own != wanted)
        return policy, header


def train(config: PolicyTraining) -> Path | None:
    """The policy file that this process has written. Under torchrun, only the first writes one."""
    # Bad input is found here, where it gives one line, and not in a worker.
    checkpoint = config.checkpoint()
    config = _resumed(config, checkpoint) if checkpoint else config
    if config.device == "cuda" and not torch.cuda.is_available():
        raise InputError("device cuda: torch finds no GPU")
    if config.robots < config.workers * config.minibatches:
        raise InputError(f"robots: {config.robots} cannot fill {config.minibatches} minibatches in each worker")
    design = _starting_point(config, checkpoint)[1]
    if config.ghosts and not design.outlook:
        raise InputError("ghosts need the outlook: without it, they see the walls from where their robots are")
    if config.teacher:
        if not design.outlook:
            raise InputError("a teacher needs the outlook")
        Teacher(config.teacher, config.models().encoder)
    writes = os.environ.get("RANK", "0") == "0"
    Task(config, 1, 0, config.reward, NavigatorConfig(models=config.models()), design)
    config.out.mkdir(parents=True, exist_ok=True)
    if checkpoint is None or checkpoint["steps"] < config.steps:
        run_workers(_work, config, config.workers)
    elif writes:  # the run may have been killed between its last checkpoint and the export
        _export(config, checkpoint)
    return config.out / "policy.pt" if writes else None


def _resumed(config: PolicyTraining, checkpoint: dict[str, Any]) -> PolicyTraining:
    """A run keeps its settings, whatever the defaults have become."""
    begun = PolicyTraining(**checkpoint["config"])
    stored = begun.model_dump(mode="json")
    for name, value in config.model_dump(mode="json", include=config.model_fields_set - _FREE_ON_RESUME).items():
        if stored[name] != value:
            raise InputError(f"{config.out} holds a run with {name} {stored[name]}, not {value}")
    kept = {"steps", "side_weight"} - config.model_fields_set
    return begun.updated(config.model_dump(include=_FREE_ON_RESUME - kept))


def _starting_point(config: PolicyTraining, checkpoint: dict[str, Any] | None) -> tuple[Policy, PolicyDesign]:
    if checkpoint is not None:
        return restore_policy(checkpoint["design"], checkpoint["policy"]), checkpoint["design"]
    if config.start_from is not None:
        policy, header = config.parent()
        return policy, PolicyDesign(**header["design"])
    torch.manual_seed(config.seed)
    design = PolicyDesign(**config.model_dump(include=set(PolicyDesign.model_fields)))
    policy = Policy(design)
    if isinstance(policy.occupancy, Reencoder):
        vae = OccupancyEncoder(model=config.occupancy_model)
        if vae.cells != CELLS:
            raise InputError(f"occupancy decoded needs a grid of {CELLS} cells a side, not {vae.cells}")
        policy.occupancy.decoder.load_state_dict(vae.network.decoder.state_dict())
    return policy, design


def _robot_range(config: PolicyTraining) -> dict[str, tuple[float, float]]:
    """The least and most of each limit among the robots that the policy has learned with."""
    robot = config.draw(0).robot
    blended = config.place == "mixed" and config.floor() is None and config.hardware is None
    varied = config.robot is None and (blended or config.hardware == "varied")
    limits = robot.model_dump() | {"radius": robot.circumscribed_radius}
    ranges = [ROBOT_RANGE if varied else {name: (limits[name],) * 2 for name in ROBOT_RANGE}]
    if config.start_from is not None:
        ranges.append(config.parent()[1]["robot_range"])
    return {name: (min(r[name][0] for r in ranges), max(r[name][1] for r in ranges)) for name in ROBOT_RANGE}


def _styles(config: PolicyTraining, checkpoint: dict[str, Any] | None) -> list[Style]:
    """Those that the policy will have learned."""
    drawn: set[Style] = {config.draw(seed).style or "considerate" for seed in range(_STYLE_DRAWS)}
    earlier = checkpoint["styles"] if checkpoint else config.parent()[1]["styles"] if config.start_from else []
    return sorted(drawn.union(earlier))


def _export(config: PolicyTraining, state: dict[str, Any]) -> None:
    """Write policy.pt from a checkpoint's state."""
    weights = state["mean"]["weights"] if state.get("mean") else state["policy"]
    design, facts = PolicyDesign(**dict(state["design"])), {name: state[name] for name in ("steps", "styles")}
    policy, path = restore_policy(design, weights), config.out / "policy.pt"
    policy.shun(WRONG_SIDE, config.side_weight)
    export_policy(policy, design, path, config.models().encoder, robot_range=_robot_range(config), **facts)


def _averaged(mean: dict[str, Any] | None, policy: Policy) -> dict[str, Any]:
    """The running mean of the weights, with these added."""
    weights, count = policy.state_dict(), mean["count"] + 1 if mean else 1
    earlier = mean["weights"] if mean else weights
    return {"count": count, "weights": {k: earlier[k].cpu().lerp(v.cpu(), 1 / count) for k, v in weights.items()}}


def _work(config: PolicyTraining) -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    checkpoint, models = config.checkpoint(), config.models()
    actor, design = _starting_point(config, checkpoint)
    learner = Learner(actor, config.device)
    policy = learner.policy
    optimiser = RotatedAdam((weight for weight in policy.parameters() if weight.requires_grad), memory=0.99)
    done, moments = (checkpoint["steps"], checkpoint["optimiser"]) if checkpoint else (0, {})
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})

    robots, seed = config.robots // world_size(), _FIRST_TRAINING_SEED + (config.seed << 46) + (rank() << 36) + done
    # Slowed for every edge by the guard, it would never learn which ones hide somebody.
    stages = NavigatorConfig(models=models, control=ControlConfig(slow_for_edges=False))
    task = Task(config, robots, seed, config.reward, stages, design, config.guard)
    collector = Collector(
        task, actor, config.rollout, config.discount, config.retry, seed, config.reward_scale, config.ghosts
    )
    teacher = Teacher(config.teacher, models.encoder) if config.teacher else None
    stride = robots * world_size() * config.rollout
    facts = {"config": config.model_dump(mode="json"), "design": design.model_dump()}
    styles, mean = _styles(config, checkpoint), checkpoint.get("mean") if checkpoint else None
    journal = Journal(config.out, facts["config"], done) if rank() == 0 else None
    for count, steps in enumerate(range(done + stride, config.steps + stride, stride), start=1):
        remaining = 1 - (1 - config.final_share) * (steps - stride) / config.steps
        remaining *= min(steps / min(_WARM_UP * stride, 0.1 * config.steps), 1.0)
        if rollout := learner.take(collector.collect()):
            figures = _update(learner, optimiser, rollout, config, remaining, teacher)
        learner.publish()
        if journal is None:
            continue
        journal.progress.update(stride)
        if config.average and steps > (1 - config.average) * config.steps:
            mean = _averaged(mean, policy)
        if count % _REPORT_EVERY == 0 or steps >= config.steps:
            journal.report(steps, figures, collector.tally)
            state = {"policy": policy.state_dict(), "optimiser": optimiser.state_dict()["state"], "mean": mean}
            state |= facts | {"steps": steps, "styles": styles}
            save_checkpoint(config.out / "checkpoint.pt", **state)
            _export(config, state)
    torch.set_flush_denormal(False)  # a lone worker is the caller's own process
    if journal:
        journal.close()


def _update(
    learner: Learner,
    optimiser: torch.optim.Optimizer,
    rollout: ppo.Rollout,
    config: PolicyTraining,
    remaining: float,
    teacher: Teacher | None,
) -> dict[str, float]:
    """One pass over a rollout; `remaining` is the share of the learning rate that is left."""
    policy, periods = learner.policy, rollout.discount.log() / torch.tensor(config.discount).log()
    advantage = ppo.advantages(rollout, config.trace_decay**periods)
    optimiser.param_groups[0]["lr"] = config.learning_rate * remaining
    robots, advice = rollout.hidden.shape[1], teacher.advise(rollout) if teacher else None
    for part in range(config.minibatches):
        chosen = slice(part * robots // config.minibatches, (part + 1) * robots // config.minibatches)
        loss, figures = ppo.loss(policy, rollout, advantage, chosen, config.entropy * remaining, advice)
        optimiser.zero_grad()
        loss.backward()
        learner.share_gradients()
        torch.nn.utils.clip_grad_norm_(policy.parameters(), 1.0, error_if_nonfinite=True, foreach=True)
        optimiser.step()
    return {name: value.item() for name, value in figures.items()}
