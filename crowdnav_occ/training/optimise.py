"""The supervised training loop that the predictor and the occupancy VAE share."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor
from tqdm import tqdm

FIRST_TRAINING_EPISODE = 2**31  # far above the seeds of evaluation episodes
_LARGEST_ROTATED = 128  # a longer axis keeps plain Adam, since its eigenvectors would cost more than they save
_WARM_UP = 100


class RotatedAdam:
    """Adam for one weight, run in the eigenbasis of its gradients' covariance along each axis (the SOAP method).

    On networks this small it needs several times fewer updates than Adam, and each costs a quarter more.
    """

    def __init__(self, weight: Tensor) -> None:
        self.weight = weight
        self.mean, self.square = torch.zeros_like(weight), torch.zeros_like(weight)
        axes = [axis for axis, size in enumerate(weight.shape) if weight.ndim == 2 and size <= _LARGEST_ROTATED]
        self.covariances = {axis: torch.zeros(weight.shape[axis], weight.shape[axis]) for axis in axes}
        self.bases = {axis: torch.eye(weight.shape[axis]) for axis in axes}

    def _rotate(self, values: Tensor, back: bool = False) -> Tensor:
        for axis, basis in self.bases.items():
            turn = basis.T if back else basis
            values = values @ turn if axis else turn.T @ values
        return values

    @torch.no_grad()
    def step(self, gradient: Tensor, rate: float, update: int) -> None:
        if update % 4 == 0:
            for axis, covariance in self.covariances.items():
                covariance.lerp_(gradient.T @ gradient if axis else gradient @ gradient.T, 0.1)
        if update % 20 == 0:
            mean = self._rotate(self.mean, back=True)
            self.bases = {
                axis: torch.linalg.eigh(matrix.double())[1].float() for axis, matrix in self.covariances.items()
            }
            self.mean = self._rotate(mean)
        gradient = self._rotate(gradient)
        self.mean.lerp_(gradient, 0.1)
        self.square.lerp_(gradient.square() + 1e-16, 0.03)
        # Just after a change of basis the squares are stale, and may be far too small.
        direction = self._rotate((self.mean * self.square.rsqrt()).clamp_(-1, 1), back=True)
        self.weight.mul_(1 - 0.01 * rate).sub_(direction, alpha=rate)


def minimise(
    loss_of_batch: Callable[[], Tensor], weights: Iterable[Tensor], updates: int, rate: float, name: str
) -> None:
    """Descend with a short warm-up and then a rate that falls linearly to zero."""
    weights = list(weights)
    optimisers = [RotatedAdam(weight) for weight in weights]
    torch.set_flush_denormal(True)  # the moments of a dead unit decay into denormals, which are very slow
    try:
        with tqdm(range(updates), desc=name, unit="update", mininterval=1.0) as progress:
            for update in progress:
                loss = loss_of_batch()
                for optimiser, gradient in zip(optimisers, torch.autograd.grad(loss, weights), strict=True):
                    optimiser.step(gradient, rate * min((update + 1) / _WARM_UP, 1 - update / updates), update)
                if update % 100 == 0:
                    progress.set_postfix(loss=f"{loss.item():.4f}", refresh=False)
    finally:
        torch.set_flush_denormal(False)
