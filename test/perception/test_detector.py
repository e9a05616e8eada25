import numpy as np
import pytest
import torch
from made_scans import box, legs, scan_of

from crowdnav_occ import Odometry, Robot
from crowdnav_occ.errors import InputError
from crowdnav_occ.model_file import load_model
from crowdnav_occ.perception.intake import Intake
from crowdnav_occ.perception.people import people_in
from crowdnav_occ.perception.tracker import Tracker
from crowdnav_occ.perception.tracking.classifier import Judge
from crowdnav_occ.perception.tracking.features import CueReader
from crowdnav_occ.perception.tracking.multi_object import Follower
from crowdnav_occ.training.detector import DetectorTraining, train


def sweeps_of(discs_at):
    intake = Intake(Robot())
    return [intake.read(scan_of(step / 10, discs_at(step / 10), box(6, 4)), Odometry(0, 0, 0)) for step in range(20)]


def test_the_kernel_agrees_with_torch_over_a_sequence():
    follower = Follower(1)
    judge, reader, cues, beliefs = Judge(follower), CueReader(follower), [], []
    for sweeps in sweeps_of(lambda time: legs(2 - 1j, 1j, time)):
        follower.update(sweeps)
        judge.update(sweeps["stamp"][0])
        cues.append(reader.read(sweeps["stamp"][0])[:1].copy())
        beliefs.append(follower.bodies["belief"][0, 0])
    assert load_model("detector")[0](torch.tensor(np.array(cues)))[:, 0].tolist() == pytest.approx(beliefs, abs=1e-3)


def test_a_short_training_tells_a_walker_from_a_post(tmp_path):
    tracker = Tracker(model=train(DetectorTraining(out=tmp_path, clips=30, updates=120)))
    for sweeps in sweeps_of(lambda time: [*legs(2 - 1j, 1j, time), (-2 + 0j, 0.06)]):
        people = people_in(tracker.update(sweeps)[0])
    assert [(round(person.x), round(person.y)) for person in people] == [(2, 1)]


def test_missing_recordings_and_models_are_named(tmp_path):
    with pytest.raises(InputError, match=r"has no negative_2\.bag"):
        train(DetectorTraining(out=tmp_path, data=tmp_path))
    with pytest.raises(InputError, match=r"detector model .* no such file"):
        Tracker(model=tmp_path / "detector.pt")
