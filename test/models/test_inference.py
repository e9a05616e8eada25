"""One robot's networks are played from tapes, which have to agree with torch."""

from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from crowdnav_occ import NavigatorConfig
from crowdnav_occ.control.policy.features import Observation
from crowdnav_occ.control.policy.network import INPUT_SIZES, Policy, PolicyDesign
from crowdnav_occ.inference.runner import Runner, infer
from crowdnav_occ.pipeline import Pipeline

STORED = Path(__file__).parents[1] / "stored"


def assert_agrees(runner, method, *inputs):
    assert runner.tape
    for played, computed in zip(runner(*inputs), infer(method, *inputs, chunk=64), strict=True):
        np.testing.assert_allclose(played, computed, rtol=1e-5, atol=1e-5 * max(np.abs(computed).max(), 1))


def noise(rng, runner):
    return [rng.uniform(-1, 1, place.shape).astype(np.float32) for place in runner.tape.inputs]


@pytest.mark.parametrize("policy", [None, STORED / "policy-0.1.0.pt"], ids=["shipped", "format 1"])
def test_each_stage_plays_a_tape_that_agrees_with_its_network(policy):
    rng, pipeline = np.random.default_rng(0), Pipeline(NavigatorConfig(models={"policy": policy}))
    occupancy, predictor, actor = pipeline.occupancy.forward, pipeline.predictor.forward, pipeline.planner.scorer.act
    for rows in (1, 7, 24):
        assert_agrees(occupancy, occupancy.method, rng.integers(0, 256, occupancy.tape.inputs[0].shape, np.uint8))
        assert_agrees(predictor, predictor.method, *(array[:rows] for array in noise(rng, predictor)))
        inputs = noise(rng, actor)
        inputs[1][..., 0] = np.arange(8) < rows - 1  # nobody, some people, and a full house
        assert_agrees(actor, actor.method, *inputs)


@pytest.mark.parametrize("design", [{"outlook": False}, {"motion": False, "occupancy": "none"}, {"width": 13}])
def test_other_designs_of_policy_are_recorded_too(design):
    torch.manual_seed(0)
    policy = Policy(PolicyDesign(**design))
    rest = np.zeros((1, INPUT_SIZES["latent"]), np.float32), np.zeros((1, policy.gru.hidden_size), np.float32)
    runner = Runner(policy.act, [*Observation.zeros(1, outlook=policy.uses_outlook), *rest], 8)
    inputs = noise(np.random.default_rng(0), runner)
    inputs[1][..., 0] = 1
    assert_agrees(runner, policy.act, *inputs)


@pytest.mark.parametrize("seed", range(12))
def test_layers_of_any_size_are_recorded(seed):
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    rows, channels, width, size, stride = rng.integers(1, [4, 7, 11, 4, 3]).tolist()
    front = nn.Sequential(nn.Conv2d(channels, width, size, stride, size // 2, bias=seed % 2), nn.ReLU(inplace=True))
    maps = rng.normal(size=(rows, channels, 5, 7)).astype(np.float32)
    flat = front(torch.from_numpy(maps))[0].numel()
    network = nn.Sequential(front, nn.Flatten(), nn.Linear(flat, width + 4), nn.LayerNorm(width + 4), nn.SiLU())
    assert_agrees(Runner(network, [maps], 8), network, maps)


def test_a_change_in_place_shows_in_every_view_but_no_copy():
    def method(x):
        doubled = 2 * x
        view, copy = doubled[:, 1:], doubled.clone()
        doubled[:, :2].relu_()
        return view, copy

    x = np.array([[-1, -2, -3]], np.float32)
    assert [part.tolist() for part in Runner(method, [x], 8)(x)] == [[[0, -6]], [[-2, -4, -6]]]


@pytest.mark.parametrize(
    "method",
    [
        lambda x: x.cumsum(1),
        lambda x: x if x.sum(1).item() > 0 else -x,
        lambda x: x * x.numpy().max().item(),
        lambda x: x.sum(1, keepdim=True),
        lambda x: x.expand(2, -1).softmax(0)[:1],
        lambda x: torch.ones(1, 3).add_(x),
        lambda x: nn.functional.pad(x, (1, 1), value=2.0),
    ],
)
def test_what_a_tape_cannot_do_is_left_to_torch(method):
    x = np.array([[-1, -2, -3]], np.float32)
    runner = Runner(method, [np.ones_like(x)], 8)
    assert runner.tape is None and runner(x)[0].tolist() == method(torch.from_numpy(x)).tolist()


def test_a_number_that_is_not_finite_is_not_lost():
    x = np.array([[np.nan, -1.0]], np.float32)
    assert np.isnan(Runner(lambda x: x.relu().softmax(1), [x], 8)(x)[0]).all()


def test_torch_uses_one_thread_and_gives_its_caller_the_rest_back():
    threads = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        (seen,) = infer(lambda x: x + torch.get_num_threads(), np.zeros(1), chunk=1)
        assert (seen.item(), torch.get_num_threads()) == (1, 3)
    finally:
        torch.set_num_threads(threads)
