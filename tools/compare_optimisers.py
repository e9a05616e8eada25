"""RotatedAdam against torch's AdamW and Muon, on short runs of the occupancy VAE and of PPO."""

import contextlib
import io
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from crowdnav_occ.perception.mapping.networks import OccupancyVAE
from crowdnav_occ.training import occupancy, optimise, policy
from crowdnav_occ.training.journal import learning_curve


class Muon(torch.optim.AdamW):
    """Muon for the matrices, which are all that it takes, and AdamW for the rest."""

    def __init__(self, weights, **_):
        weights = list(weights)
        super().__init__([weight for weight in weights if weight.ndim != 2])
        self._muon = torch.optim.Muon(
            [weight for weight in weights if weight.ndim == 2], weight_decay=0.01, adjust_lr_fn="match_rms_adamw"
        )

    def zero_grad(self):
        super().zero_grad()
        self._muon.zero_grad()

    def step(self):
        self._muon.param_groups[0]["lr"] = self.param_groups[0]["lr"]
        super().step()
        self._muon.step()


OPTIMISERS = {
    "RotatedAdam": optimise.RotatedAdam,
    "AdamW": lambda weights, **_: torch.optim.AdamW(weights, betas=(0.9, 0.99), fused=True),
    "Muon": Muon,
}
UPDATES = {"RotatedAdam": 1100, "AdamW": 1300, "Muon": 800}  # of the VAE, for about the same computing


def vae_loss(examples, optimiser, rate, updates):
    """The mean over the last 100 updates."""
    losses = []

    def minimise(loss_of_batch, weights, *_):
        def recorded():
            losses.append((loss := loss_of_batch()).item())
            return loss

        optimise.minimise(recorded, weights, updates, rate, "")

    torch.manual_seed(0)
    with patch.object(optimise, "RotatedAdam", optimiser), patch.object(occupancy, "minimise", minimise):
        occupancy.fit(OccupancyVAE(), examples, occupancy.OccupancyTraining(out="."))
    return f"loss {np.mean(losses[-100:]):.1f}"


def ppo_success(optimiser, rate):
    """The study's network, which has no prior to lean on, with the true people; over the last 32 updates."""
    options = {"place": "benchmark", "tracks": "in_range", "occupancy": "none", "outlook": False, "reward": "paper"}
    options |= {"reward_scale": 0.1, "trace_decay": 0.8, "entropy": 0.03, "lidar": {"period": 0.25, "beams": 90}}
    with tempfile.TemporaryDirectory() as out, patch.object(policy, "RotatedAdam", optimiser):
        policy.train(policy.PolicyTraining(out=out, steps=2**20, robots=256, workers=1, learning_rate=rate, **options))
        success, seconds = (learning_curve(Path(out), name)[-1][1] for name in ("success", "time_to_goal"))
    return f"{success:.1%} success in {seconds:.1f} s"


def report(title, run, *arguments):
    started = time.process_time()
    with contextlib.redirect_stderr(io.StringIO()):
        figure = run(*arguments)
    print(f"{title}: {figure} ({time.process_time() - started:.0f} s of CPU)", flush=True)


if __name__ == "__main__":
    torch.set_num_threads(1)
    examples = occupancy.collect(occupancy.OccupancyTraining(out=".", examples=50_000))
    for name, optimiser in OPTIMISERS.items():
        for rate in (7e-3, 2e-2):
            report(f"VAE, {name} at {rate}", vae_loss, examples, optimiser, rate, UPDATES[name])
        for rate in (8e-3,):
            report(f"PPO, {name} at {rate}", ppo_success, optimiser, rate)
