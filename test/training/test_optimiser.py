import copy

import torch

from crowdnav_occ.training.optimise import RotatedAdam


def descend(optimiser, weight, updates):
    """Fit a matrix to inputs whose variances span four decades, along no axis. Returns the last loss."""
    generator = torch.Generator().manual_seed(0)
    mixing = torch.logspace(0, -2, 12)[:, None] * torch.linalg.qr(torch.randn(12, 12, generator=generator))[0]
    wanted = torch.randn(6, 12, generator=generator)
    for update in updates:
        inputs = torch.randn(64, 12, generator=generator.manual_seed(update + 1)) @ mixing
        loss = (inputs @ (weight - wanted).T).square().mean()
        optimiser.param_groups[0]["lr"] = 0.05 * (1 - update / 300)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return loss.item()


def fresh(kind):
    weight = torch.zeros(6, 12, requires_grad=True)
    return kind([weight]), weight


def test_it_needs_fewer_updates_than_adam_where_inputs_are_correlated():
    assert descend(*fresh(RotatedAdam), range(300)) < descend(*fresh(torch.optim.AdamW), range(300)) / 5


def test_its_saved_state_carries_a_run_on_exactly():
    (optimiser, weight), (resumed, twin) = fresh(RotatedAdam), fresh(RotatedAdam)
    descend(optimiser, weight, range(30))
    resumed.load_state_dict(copy.deepcopy(optimiser.state_dict()))
    twin.data.copy_(weight)
    assert descend(resumed, twin, range(30, 70)) == descend(optimiser, weight, range(30, 70))


def test_no_element_of_a_vector_moves_by_more_than_the_rate():
    weight = torch.zeros(3, requires_grad=True)
    optimiser = RotatedAdam([weight])
    optimiser.param_groups[0]["lr"], weight.grad = 0.1, torch.tensor([1e6, -1e-3, 0.0])
    optimiser.step()
    assert weight.sign().tolist() == [-1, 1, 0] and weight.abs().max() <= 0.1
