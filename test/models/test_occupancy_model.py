import numpy as np
import pytest
import torch

from crowdnav_occ.errors import InputError
from crowdnav_occ.model_file import save_model
from crowdnav_occ.perception.mapping.encoder import (
    LATENT_SIZE,
    OccupancyEncoder,
    OccupancyVAE,
    kl_from_prior,
    save_occupancy,
)
from crowdnav_occ.perception.mapping.grids import CELLS, FRAMES, RESOLUTION, GridHistory, as_squares, cell_centres
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.world import World
from crowdnav_occ.training.grids import GridExamples, complete_grids, drive


@pytest.fixture(scope="module")
def scenes():
    world = World(Scenario(place="mixed"), 70, seed=11)
    histories = drive(world, GridHistory(70))
    frames = [next(histories) for _ in range(8)][-1]
    return world, frames, complete_grids(world, CELLS, RESOLUTION)


def test_the_complete_grid_holds_what_the_lidar_hits_and_what_it_misses(scenes):
    _, frames, complete = scenes
    now = as_squares(frames[:, :, 0]) / 2
    grown = torch.max_pool2d(torch.tensor(complete).float(), 3, 1, 1).numpy() > 0
    assert grown[now == 1].mean() > 0.99
    assert complete[now == 0].mean() < 0.01
    assert complete[now == 0.5].mean() > 0.03


def test_examples_come_back_as_stored_with_every_other_one_mirrored(scenes):
    _, frames, complete = scenes
    examples = GridExamples(50, CELLS)
    assert examples.add(frames, complete) == 50
    histories, truths = examples.batch(np.array([7, 7]))
    assert (histories[0] == frames[7]).all()
    assert (as_squares(histories[1].T) == as_squares(frames[7].T)[..., ::-1]).all()
    assert (as_squares(truths) == [complete[7], complete[7][:, ::-1]]).all()


def test_the_shipped_latent_has_not_collapsed_and_decodes_the_surroundings(scenes):
    _, frames, complete = scenes
    encoder = OccupancyEncoder()
    latents = encoder.encode(frames)
    assert latents.shape == (70, LATENT_SIZE) and latents.std(0).min() > 0.2
    near = np.hypot(*np.meshgrid(cell_centres(), cell_centres())) < 2.5
    error = (encoder.decode(latents) - complete)[:, near] ** 2
    assert error.mean() < 0.5 * complete[:, near].var()


def test_a_batch_agrees_with_one_robot(scenes):
    world = scenes[0]
    batch, one = OccupancyEncoder(70), OccupancyEncoder()
    np.testing.assert_allclose(
        batch.update(world.sweeps).latents[-1], one.update(world.sweeps[-1:]).latents[0], atol=1e-4
    )
    assert (batch.grids[-1] == one.grids[0]).all()


def test_the_file_sets_the_geometry_and_the_fingerprint_follows_the_weights(tmp_path):
    network = OccupancyVAE(32)
    for name, each in {"a": network, "b": network, "c": OccupancyVAE(32)}.items():
        save_occupancy(each, tmp_path / name, 32, 0.3)
    a, b, c = (OccupancyEncoder(model=tmp_path / name) for name in "abc")
    assert a.fingerprint == b.fingerprint != c.fingerprint
    assert a.grids.shape == (1, 32, 32)
    frames = np.random.default_rng(0).integers(3, size=(5, 32 * 32, FRAMES), dtype=np.uint8)
    np.testing.assert_allclose(a.encode(frames), network(torch.from_numpy(frames)).detach(), atol=1e-5)


def test_a_model_for_another_history_is_refused(tmp_path):
    save_model(OccupancyVAE(), tmp_path / "other.pt", "occupancy", frames=8)
    with pytest.raises(InputError, match="its frames is 8"):
        OccupancyEncoder(model=tmp_path / "other.pt")


def test_kl_by_hand():
    nats = kl_from_prior(torch.tensor([0.0, 2.0, 0.0]), torch.tensor([1.0, 1.0, 4.0]).log())
    assert nats.tolist() == pytest.approx([0, 2, 1.5 - np.log(2)])
