from pathlib import Path

import numpy as np
import pytest
import torch
from driving import box, staged
from made_scans import sweep_of

from crowdnav_occ.errors import InputError
from crowdnav_occ.model_file import save_model
from crowdnav_occ.perception.mapping.encoder import OccupancyEncoder, save_occupancy
from crowdnav_occ.perception.mapping.forecast import FORECAST_SHAPE, LATENT_SIZE
from crowdnav_occ.perception.mapping.grids import CELLS, RESOLUTION, as_squares, cell_centres
from crowdnav_occ.perception.mapping.memory import LAYERS
from crowdnav_occ.perception.mapping.networks import OccupancyVAE, kl_from_prior
from crowdnav_occ.settings import ModelFiles
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.scene import Scene
from crowdnav_occ.sim.world import World
from crowdnav_occ.training.grids import complete_grids
from crowdnav_occ.training.occupancy import GridExamples
from crowdnav_occ.training.occupancy_examples import Driver, Examples

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def scenes():
    world, encoder = World(Scenario(place="mixed"), 70, seed=11), OccupancyEncoder(70)
    driver = Driver(world, 0)
    for _ in range(24):
        encoder.reset(driver.step())
        latents = encoder.update(world.sweeps).latents
    return world, encoder, latents, complete_grids(world, CELLS, RESOLUTION, np.arange(70))


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    torch.manual_seed(0)
    network, path = OccupancyVAE(), tmp_path_factory.mktemp("untrained") / "occupancy.pt"
    save_occupancy(network, path, CELLS, RESOLUTION)
    return network, path


def test_the_complete_grid_holds_what_the_lidar_hits_and_what_it_misses(scenes):
    now, complete = scenes[1].grids, scenes[3]
    grown = torch.max_pool2d(torch.tensor(complete).float(), 3, 1, 1).numpy() > 0
    assert grown[now == 1].mean() > 0.99
    assert complete[now == 0].mean() < 0.01
    assert complete[now == 0.5].mean() > 0.03


def test_examples_come_back_as_stored_with_every_other_one_mirrored():
    rng, examples = np.random.default_rng(0), GridExamples(5, CELLS)
    layers, complete = (
        rng.integers(256, size=(9, CELLS**2, len(LAYERS)), dtype=np.uint8),
        rng.random((9, CELLS, CELLS)) < 0.5,
    )
    visits = np.zeros((9, *FORECAST_SHAPE[1:]), np.uint8)
    visits[3, 5, 2] = 0b010011
    assert examples.add(Examples([layers, complete], visits), most=5) == 5
    read, truths, people = (each.numpy() for each in examples.batch(np.array([3, 3])))
    assert (read[0] == layers[3]).all()
    assert (as_squares(read[1].T, block=1) == as_squares(layers[3].T, block=1)[..., ::-1]).all()
    assert (as_squares(truths) == [complete[3], complete[3][:, ::-1]]).all()
    marked = np.argwhere(people.reshape(2, 2, *FORECAST_SHAPE)).tolist()
    assert marked == [[row, *chance, 5, j] for row, j in ((0, 2), (1, 21)) for chance in ((0, 0), (0, 1), (1, 1))]


def test_the_shipped_latent_has_not_collapsed(scenes):
    assert scenes[2].shape == (70, LATENT_SIZE) and scenes[2].std(0).min() > 0.2


def test_the_shipped_forecast_puts_hidden_people_in_a_side_aisle_and_not_behind_a_plain_wall():
    shelves = [*box(-6, 1, 2, 9), *box(3.4, 1, 9, 9), *box(-6, -9, 9, -1)]
    hidden = OccupancyEncoder().update(staged(Scene((0, 0), (8, 0), shelves)).sweeps).hidden[0, 1]
    assert hidden[18, 17:21].mean() > max(0.01, 4 * hidden[18, 3:7].mean())  # 2.6 m ahead, 2 to 3.6 m to either side


@pytest.mark.xfail(strict=True, reason="it leaves 56% of the variance: the encoder is spent mostly on the forecast")
def test_the_shipped_latent_decodes_the_surroundings(scenes):
    _, encoder, latents, complete = scenes
    near = np.hypot(*np.meshgrid(cell_centres(), cell_centres())) < 2.5
    error = (encoder.decode(latents) - complete)[:, near] ** 2
    assert error.mean() < 0.5 * complete[:, near].var()


def test_a_batch_agrees_with_one_robot_and_with_the_network(scenes, untrained):
    world, (network, path) = scenes[0], untrained
    batch, one = OccupancyEncoder(70, path), OccupancyEncoder(model=path)
    encoded = batch.update(world.sweeps)
    for many, single in zip(encoded, one.update(world.sweeps_of(69)), strict=True):
        np.testing.assert_allclose(many[-1], single[0], atol=1e-4)
    assert (batch.grids[-1] == one.grids[0]).all()
    latents, chances = (each.detach() for each in network(torch.from_numpy(batch.memory.layers)))
    np.testing.assert_allclose(encoded.latents, latents, atol=1e-5)
    np.testing.assert_allclose(np.stack([encoded.anyone, encoded.hidden], 1).reshape(70, -1), chances, atol=1e-6)


def test_a_cell_of_the_forecast_depends_on_the_memory_round_it(untrained):
    empty, post = (
        OccupancyEncoder(model=untrained[1]).update(sweep_of(discs)).hidden for discs in ([], [(4.0, -4.0, 0.3)])
    )
    change = np.abs(post - empty)[0].sum(0)
    assert np.unravel_index(change.argmax(), change.shape) == pytest.approx((22, 2), abs=2)


def test_the_file_sets_the_geometry_and_the_fingerprint_follows_the_weights(tmp_path):
    network = OccupancyVAE(32, 0.3)
    for name, each in {"a": network, "b": network, "c": OccupancyVAE(32, 0.3)}.items():
        save_occupancy(each, tmp_path / name, 32, 0.3)
    a, b, c = (OccupancyEncoder(model=tmp_path / name) for name in "abc")
    assert a.fingerprint == b.fingerprint != c.fingerprint
    assert a.grids.shape == (1, 32, 32) and a.update(sweep_of([])).hidden.shape == (1, *FORECAST_SHAPE)


def test_a_model_for_another_memory_is_refused(tmp_path):
    save_model(OccupancyVAE(), tmp_path / "other.pt", "occupancy", layers=["hit"])
    with pytest.raises(InputError, match=r"its layers is \['hit'\]"):
        OccupancyEncoder(model=tmp_path / "other.pt")


def test_a_policy_without_an_encoder_gets_that_of_format_1_whose_latents_are_unchanged():
    encoder = OccupancyEncoder(model=ModelFiles(policy=STORED / "policy-0.1.0.pt").encoder)
    for step in range(5):
        encoded = encoder.update(
            sweep_of([(2.0, 1 - 0.2 * step, 0.3)], 0.25 * step, (0.173 * step, 0.031 * step, 0.11 * step))
        )
    assert encoder.fingerprint == "cc81fd21ae964769" and not encoded.anyone.any() and not encoded.hidden.any()
    assert encoded.latents[0, :4] == pytest.approx(
        [-1.1043, 0.4131, 0.9066, -0.1447], abs=1e-3
    )  # as the code of its day gave them


def test_kl_by_hand():
    nats = kl_from_prior(torch.tensor([0.0, 2.0, 0.0]), torch.tensor([1.0, 1.0, 4.0]).log())
    assert nats.tolist() == pytest.approx([0, 2, 1.5 - np.log(2)])
