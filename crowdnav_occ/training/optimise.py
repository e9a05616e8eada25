"""The optimiser of every model, and the supervised loop that the predictor and the occupancy VAE share."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

FIRST_TRAINING_EPISODE = 2**31  # far above the seeds of evaluation episodes
_LARGEST_ROTATED = 192  # a longer axis keeps plain Adam, since its eigenvectors would cost more than they save
_WARM_UP = 100


class RotatedAdam(torch.optim.Optimizer):
    """Adam run in the eigenbasis of each matrix's gradient covariance along either axis (the SOAP method).

    On networks this small it learns more for the same computing (docs/training.md). Its state is Adam's and
    the bases; where there are none yet, they start as the identity.
    """

    def __init__(self, weights: Iterable[Tensor], memory: float = 0.97) -> None:
        super().__init__(weights, {"lr": 0.0})
        self._fading = 1 - memory  # of the gradients' squares, with each update

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        rate = self.param_groups[0]["lr"]
        for weight in self.param_groups[0]["params"]:
            if weight.grad is not None:
                weight.mul_(1 - 0.01 * rate).sub_(self._direction(weight.grad, self.state[weight]), alpha=rate)

    def _direction(self, gradient: Tensor, state: dict[str, Any]) -> Tensor:
        if not state:
            state.update(step=0, exp_avg=torch.zeros_like(gradient), exp_avg_sq=torch.zeros_like(gradient))
        if "bases" not in state:
            sizes = {axis: size for axis, size in enumerate(gradient.shape) if size <= _LARGEST_ROTATED}
            sizes = sizes if gradient.ndim == 2 else {}
            state["covariances"] = {axis: gradient.new_zeros(size, size) for axis, size in sizes.items()}
            state["bases"] = {axis: torch.eye(size, device=gradient.device) for axis, size in sizes.items()}
        update = int(state["step"])
        state["step"] = update + 1
        if update % 4 == 0:
            for axis, covariance in state["covariances"].items():
                covariance.lerp_(gradient.T @ gradient if axis else gradient @ gradient.T, 0.1)
        if update % 20 == 0:
            mean = _rotate(state["exp_avg"], state["bases"], back=True)
            for axis, covariance in state["covariances"].items():
                state["bases"][axis] = torch.linalg.eigh(covariance.cpu().double())[1].to(covariance)
            state["exp_avg"] = _rotate(mean, state["bases"])
        gradient = _rotate(gradient, state["bases"])
        mean = state["exp_avg"].lerp_(gradient, 0.1)
        square = state["exp_avg_sq"].lerp_(gradient.square() + 1e-16, self._fading)
        # Just after a change of basis the squares are stale, and may be far too small.
        return _rotate((mean * square.rsqrt()).clamp_(-1, 1), state["bases"], back=True)


def _rotate(values: Tensor, bases: dict[int, Tensor], back: bool = False) -> Tensor:
    for axis, basis in bases.items():
        turn = basis.T if back else basis
        values = values @ turn if axis else turn.T @ values
    return values


def minimise(
    loss_of_batch: Callable[[], Tensor], weights: Iterable[Tensor], updates: int, rate: float, name: str
) -> None:
    """Descend with a short warm-up and then a rate that falls linearly to zero."""
    optimiser = RotatedAdam(weights)
    torch.set_flush_denormal(True)  # the moments of a dead unit decay into denormals, which are very slow
    try:
        with tqdm(range(updates), desc=name, unit="update", mininterval=1.0) as progress:
            for update in progress:
                loss = loss_of_batch()
                optimiser.param_groups[0]["lr"] = rate * min((update + 1) / _WARM_UP, 1 - update / updates)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                if update % 100 == 0:
                    progress.set_postfix(loss=f"{loss.item():.4f}", refresh=False)
    finally:
        torch.set_flush_denormal(False)
