import re
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from crowdnav_occ.control.policy.manoeuvres import COUNT, MANOEUVRES, STRAIGHT_ON
from crowdnav_occ.drawing.painter import RGB
from crowdnav_occ.errors import InputError
from crowdnav_occ.settings import load_settings
from crowdnav_occ.sim.environment import ENVIRONMENT_ID
from crowdnav_occ.sim.state import Outcome

STAND = int(np.argmin(MANOEUVRES["share"]))
RAW = {"actions": "velocity", "scan": True}


def play(environment, action, seed):
    steps = [environment.reset(seed=seed)]
    while len(steps) == 1 or not any(steps[-1][2:4]):
        steps.append(environment.step(action))
    return steps[1:]


@pytest.mark.parametrize(
    "settings", [{}, {"place": "mixed", "reward": "paper"}, {"scenario": "head_on", "guard": True, **RAW}]
)
def test_passes_gymnasiums_checker_without_a_warning(settings):
    environment = gymnasium.make(ENVIRONMENT_ID, **settings).unwrapped
    environment.reset()
    environment.step(environment.action_space.sample())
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


@pytest.mark.parametrize("action", [[1, 0], [np.nan, 0, 0], 1, "abc"])
def test_an_impossible_velocity_is_refused(action):
    environment = gymnasium.make(ENVIRONMENT_ID, disable_env_checker=True, actions="velocity")
    environment.reset()
    with pytest.raises(InputError, match="three finite numbers"):
        environment.step(action)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"plase": "lobby"}, "'place'"),
        ({"reward": "fast"}, "lost_time"),
        ({"actions": "twist"}, "'velocity'"),
        ({"guard": "no"}, "True or False"),
        ({"robot": "jakal"}, "jackal"),
        ({"place": "mixed", "scan": True}, "the lidar differs"),
    ],
)
def test_an_unknown_setting_is_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        gymnasium.make(ENVIRONMENT_ID, **settings)


def test_a_velocity_is_a_share_of_a_presets_limits_and_the_scan_is_raw():
    environment = gymnasium.make(ENVIRONMENT_ID, robot="turtlebot4", place="plaza", people=0, **RAW)
    environment.reset(seed=0)
    world, robot = environment.unwrapped.task.world, load_settings("turtlebot4").robot
    for _ in range(15):
        observation, *_ = environment.step(np.array([7.0, 1.0, -0.5], np.float32))
    assert world.velocities()[0] == pytest.approx([robot.max_speed, 0, -0.5 * robot.max_turn_rate], abs=1e-3)
    ranges = world.reading()[0].ranges
    assert observation["scan"].tolist() == [np.minimum(np.nan_to_num(ranges), 8.0).tolist()]


def test_the_guard_keeps_a_reckless_agent_off_the_walls():
    def drive(guard):
        environment = gymnasium.make(ENVIRONMENT_ID, place="corridor", people=0, actions="velocity", guard=guard)
        environment.reset(seed=1)
        for _ in range(60):
            *_, info = environment.step(np.array([1, 0, 0.15], np.float32))
            yield info["outcome"], info["guarded"]

    assert {outcome for outcome, _ in drive(True)} == {Outcome.RUNNING} and any(guarded for _, guarded in drive(True))
    assert (Outcome.HIT_OBSTACLE, False) in drive(False)


def test_each_robot_of_a_vector_is_drawn_as_it_is_alone():
    settings = {"hardware": "cart", "place": "corridor", "render_mode": "rgb_array", "scan": True}
    vector, single = gymnasium.make_vec(ENVIRONMENT_ID, 2, **settings), gymnasium.make(ENVIRONMENT_ID, **settings)
    together, alone = vector.reset(seed=3)[0]["scan"], single.reset(seed=4)[0]["scan"]
    assert alone.shape == (2, 540) and (together[1] == alone).all()
    first, second = vector.render()
    assert (second == single.render()).all() and (first != second).any()
    cart = (second[26:-26] == RGB["robot"]).all(axis=2).sum() / 40**2  # 40 pixels to the metre, between the captions
    assert cart == pytest.approx(0.9 * 0.58, rel=0.2)


def test_stable_baselines_make_vec_env_and_the_batch_play_the_same_episodes():
    make_vec_env = pytest.importorskip("stable_baselines3.common.env_util").make_vec_env
    from crowdnav_occ.sim.stable_baselines import CrowdNavVecEnv

    def first_endings(envs):
        envs.seed(5)
        envs.reset()
        assert envs.render().shape[-1] == 3
        endings = {}
        while len(endings) < 2:
            observations, rewards, dones, infos = envs.step(np.array([STRAIGHT_ON, STAND]))
            for row in np.flatnonzero(dones):
                info = infos[row]
                assert info["terminal_observation"] in envs.observation_space
                assert (observations["robot"][row] != info["terminal_observation"]["robot"]).any()
                endings.setdefault(
                    row, (info["outcome"], info["time"], info["TimeLimit.truncated"], round(rewards[row], 3))
                )
        return endings

    batched = first_endings(CrowdNavVecEnv(2, people=0, render_mode="rgb_array"))
    assert batched == first_endings(
        make_vec_env(f"crowdnav_occ.sim.environment:{ENVIRONMENT_ID}", 2, env_kwargs={"people": 0})
    )
    assert [ending[::2] for ending in batched.values()] == [(Outcome.SUCCESS, False), (Outcome.TIMEOUT, True)]


def test_the_manuals_examples_run(capsys):
    *examples, learner = re.findall(
        r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/gymnasium.md").read_text(), re.S
    )
    exec("\n".join(examples), {})
    assert capsys.readouterr().out.split()[0] in Outcome.__members__
    pytest.importorskip("stable_baselines3")
    exec(learner.replace("200_000", "2048"), names := {})
    assert names["model"].num_timesteps == 2048
