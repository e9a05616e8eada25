"""Trains and tests the runs of the study. A run's result is `NAME.json`, and its models are under `runs/NAME`."""

import hashlib
import json
import multiprocessing
import shlex
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from crowdnav_occ.errors import InputError
from crowdnav_occ.evaluation.episodes import run_episodes
from crowdnav_occ.evaluation.metrics import summarise
from crowdnav_occ.evaluation.study.hidden import trips_of
from crowdnav_occ.evaluation.study.plan import Run
from crowdnav_occ.files import replacing
from crowdnav_occ.model_file import model_path
from crowdnav_occ.perception.prediction.predictor import PlainPredictor, save_predictor
from crowdnav_occ.settings import ModelFiles, NavigatorConfig
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.training import occupancy, policy
from crowdnav_occ.training.journal import learning_curve, source_commit
from crowdnav_occ.training.workers import exit_with_parent

Result = dict[str, Any]


def _recipe(run: Run) -> dict[str, Any]:
    """Everything that decides a run's result, apart from the code."""
    recipe = {name: value for name, value in asdict(run).items() if name not in ("name", "section", "title")}
    if run.training is None and run.driver in ("stack", "policy"):
        recipe["shipped_policy"] = hashlib.sha256(model_path("policy").read_bytes()).hexdigest()[:16]
    return recipe


def stored_result(run: Run, out: Path) -> Result | None:
    path = out / f"{run.name}.json"
    if not path.exists():
        return None
    try:
        result = json.loads(path.read_bytes())
        changed = [name for name, value in _recipe(run).items() if result["recipe"].get(name) != value]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path}: damaged, or not a result of the study; delete it to run it again") from None
    if changed:
        raise InputError(f"{path} was made with other {changed[0]}; delete it, or choose another --out")
    return result


def complete(runs: list[Run], out: Path, jobs: int) -> None:
    """Carry out the runs, `jobs` at a time."""
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), exit_with_parent) as pool:
        pending = {pool.submit(_carry_out, run, out): run for run in runs}
        try:
            for done, future in enumerate(as_completed(pending), start=1):
                print(f"{done}/{len(runs)} {pending[future].name}: {future.result():.1f}% success", flush=True)
        except BaseException:
            for worker in multiprocessing.active_children():  # or the pool would first finish all that is queued
                worker.terminate()
            raise


def _carry_out(run: Run, out: Path) -> float:
    if (finished := stored_result(run, out)) is not None:  # by another command, since this one started
        return finished["summary"]["success"][0]
    torch.set_num_threads(1)
    folder = out / "runs" / run.name
    models = _train(run, folder) if run.training else ModelFiles()
    scenario, seeds = Scenario(**run.scenario), range(run.episodes)
    unruled = {"slow_for_edges": False, "caution": run.caution or 0.0}
    controls = [unruled | {"speed_cap": cap} for cap in run.speed_caps or ()] or [{}]
    configs = (NavigatorConfig(models=models).updated({"control": control}) for control in controls)
    results = [run_episodes(scenario, run.driver, seeds, config, run.route) for config in configs]
    summary = summarise(results[0])
    result: Result = {"recipe": _recipe(run), "commit": source_commit(), "replay": _replay_command(run, models, out)}
    result |= {"summary": summary, "learning": learning_curve(folder, "success") if run.training else None}
    if run.speed_caps:
        result["trips"] = list(map(trips_of, results))
    with replacing(out / f"{run.name}.json") as scratch:
        scratch.write_text(json.dumps(result) + "\n")
    return summary["success"][0]


def _train(run: Run, folder: Path) -> ModelFiles:
    predictor = None if run.forecast == "learned" else folder / "predictor.pt"
    if predictor:
        save_predictor(PlainPredictor(moving=run.forecast == "constant"), predictor)
    encoder = folder / "occupancy.pt" if run.teacher else None
    settings: dict[str, Any] = {"place": "benchmark"} | run.scenario | (run.training or {})
    if encoder and not encoder.exists():
        # The shipped encoder's budget, less in a trial that trains its policy on fewer steps than that has examples.
        usual = occupancy.OccupancyTraining(out=folder, objective="teacher")
        share = min(settings["steps"] / usual.examples, 1.0)
        occupancy.train(
            usual.updated({name: int(getattr(usual, name) * share) + 1 for name in ("examples", "updates")})
        )
    settings |= {"predictor_model": predictor, "occupancy_model": encoder}
    policy.train(policy.PolicyTraining(**settings, out=folder, workers=1))
    return ModelFiles(policy=folder / "policy.pt", predictor=predictor, occupancy=encoder)


def _replay_command(run: Run, models: ModelFiles, out: Path) -> str:
    """To be run in the study's folder, with a seed added."""
    files = {"policy": models.policy, "predictor_model": models.predictor, "occupancy_model": models.occupancy}
    options = run.scenario | {"driver": run.driver, "route": str(run.route).lower()}
    options |= {name: path.relative_to(out) for name, path in files.items() if path}
    words = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", str(value))]
    return shlex.join(["crowdnav-occ", "simulate", *words, "--seed"])
