import re
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from crowdnav_occ.control.policy.manoeuvres import COUNT, MANOEUVRES, STRAIGHT_ON
from crowdnav_occ.errors import InputError
from crowdnav_occ.sim.environment import ENVIRONMENT_ID
from crowdnav_occ.sim.state import Outcome

STAND = int(np.argmin(MANOEUVRES["share"]))


def play(environment, action, seed):
    steps = [environment.reset(seed=seed)]
    while len(steps) == 1 or not any(steps[-1][2:4]):
        steps.append(environment.step(action))
    return steps[1:]


@pytest.mark.parametrize("settings", [{}, {"place": "mixed", "reward": "paper"}])
def test_passes_gymnasiums_checker_without_a_warning(settings):
    environment = gymnasium.make(ENVIRONMENT_ID, **settings).unwrapped
    environment.reset()
    environment.step(STRAIGHT_ON)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", module="gymnasium")
        check_env(environment)


def test_arriving_terminates_and_waiting_truncates():
    environment = gymnasium.make(ENVIRONMENT_ID, people=0, reward="paper")
    _, reward, terminated, truncated, info = play(environment, STRAIGHT_ON, 3)[-1]
    assert (reward, terminated, truncated, info["is_success"], info["seed"]) == (10, True, False, True, 3)
    _, reward, terminated, truncated, info = play(environment, STAND, 3)[-1]
    assert (reward, terminated, truncated, info["outcome"], info["time"]) == (0, False, True, Outcome.TIMEOUT, 49)


def test_the_vector_plays_the_same_episodes_as_the_single_one_and_resets_on_the_next_step():
    vector = RecordEpisodeStatistics(gymnasium.make_vec(ENVIRONMENT_ID, 3))
    single = gymnasium.make(ENVIRONMENT_ID)
    vector.reset(seed=5)
    steps = [vector.step(np.full(3, STRAIGHT_ON)) for _ in range(80)]
    assert all(step[0] in vector.observation_space for step in steps)
    for row in range(3):
        episode = play(single, STRAIGHT_ON, 5 + row)
        for alone, together in zip(episode, steps, strict=False):
            for name, array in alone[0].items():
                np.testing.assert_allclose(array, together[0][name][row], atol=1e-3)
            assert alone[1:4] == pytest.approx([column[row] for column in together[1:4]], abs=1e-4)
        assert steps[len(episode) - 1][4]["episode"]["l"][row] == len(episode)
        _, rewards, terminated, truncated, info = steps[len(episode)]
        assert (rewards[row], terminated[row], truncated[row], info["time"][row]) == (0, False, False, 0)
        assert info["seed"][row] not in (5, 6, 7)


def test_a_seed_fixes_the_later_episodes_too():
    vector = gymnasium.make_vec(ENVIRONMENT_ID, 2)

    def seeds_after(seed):
        vector.reset(seed=seed)
        return [vector.step([STRAIGHT_ON, STRAIGHT_ON])[4]["seed"].tolist() for _ in range(80)][-1]

    assert seeds_after(1) == seeds_after([1, 2]) != seeds_after(7)


@pytest.mark.parametrize("action", [-1, COUNT, 0.5, [1, 2]])
def test_an_impossible_action_is_refused(action):
    environment = gymnasium.make(ENVIRONMENT_ID, disable_env_checker=True)
    environment.reset()
    with pytest.raises(InputError, match="whole number"):
        environment.step(action)


@pytest.mark.parametrize(("settings", "cause"), [({"plase": "lobby"}, "'place'"), ({"reward": "fast"}, "lost_time")])
def test_an_unknown_setting_is_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        gymnasium.make(ENVIRONMENT_ID, **settings)


def test_the_manuals_examples_run(capsys):
    examples = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/gymnasium.md").read_text(), re.S)
    exec("\n".join(examples), {})
    assert capsys.readouterr().out.split()[0] in Outcome.__members__
