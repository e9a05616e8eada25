from pathlib import Path

import numpy as np
import pytest
import torch
from made_scans import box, legs, scan_of

from crowdnav_occ import Odometry, Robot
from crowdnav_occ.errors import InputError
from crowdnav_occ.model_file import load_model, save_model
from crowdnav_occ.perception.intake import Intake
from crowdnav_occ.perception.people import people_in
from crowdnav_occ.perception.tracker import Tracker
from crowdnav_occ.perception.tracking.classifier import PersonClassifier
from crowdnav_occ.perception.tracking.features import FEATURE_NAMES, feature_columns
from crowdnav_occ.perception.tracking.multi_object import MultiObjectTracker
from crowdnav_occ.perception.tracking.network import PersonNetwork, load_detector
from crowdnav_occ.training.detector import DetectorTraining, train

VERSION_1 = Path(__file__).parents[1] / "stored" / "detector-0.1.0.pt"
FEWER_FEATURES = VERSION_1.with_name("detector-96-features.pt")


def sweeps_of(discs_at):
    intake = Intake(Robot())
    return [intake.read(scan_of(step / 10, discs_at(step / 10), box(6, 4)), Odometry(0, 0, 0)) for step in range(20)]


def classify(model):
    """A walker's features, (steps, 1, features), and the log odds that the kernel gives them."""
    objects, features, log_odds = MultiObjectTracker(1), [], []
    classifier, tracks = PersonClassifier(objects.scenes, model), objects.scenes["tracks"][0]
    for sweeps in sweeps_of(lambda time: legs(2 - 1j, 1j, time)):
        objects.update(sweeps)
        described = tracks["described"][0]
        classifier.update()
        if described:
            features.append(feature_columns(tracks)[:1].copy())
            log_odds.append(tracks["log_odds"][0])
    assert len(log_odds) > 15
    return torch.tensor(np.array(features)), log_odds


def test_the_kernel_agrees_with_torch_over_a_sequence():
    features, log_odds = classify(None)
    network = PersonNetwork()
    network.load_state_dict(load_detector(None)[0])
    assert network(features)[:, 0].tolist() == pytest.approx(log_odds, abs=2e-3)


def test_a_version_1_detector_computes_what_it_did_and_names_only_those_who_have_moved():
    features, log_odds = classify(VERSION_1)
    network, header = load_model("detector", VERSION_1)
    today = {"speed_doubt": "speed_sigma", "left": "left_anchor", "girth": "mean_width", "elder_girth": "elder_width"}
    columns = [FEATURE_NAMES.index(today.get(name, name)) for name in header["cues"]]
    assert (network(features[..., columns]) - 0.8)[:, 0].tolist() == pytest.approx(log_odds, abs=2e-3)
    tracker = Tracker(model=VERSION_1)
    for sweeps in sweeps_of(lambda time: legs(2 - 1j, 1j, time) + legs(-2, 0, 0)):
        people = people_in(tracker.update(sweeps)[0])
    assert [(round(person.x), round(person.y)) for person in people] == [(2, 1)]


def test_a_detector_of_fewer_features_computes_what_it_did():
    features, log_odds = classify(FEWER_FEATURES)
    network, header = load_model("detector", FEWER_FEATURES)
    columns = [FEATURE_NAMES.index(name) for name in header["features"]]
    assert len(columns) < len(FEATURE_NAMES)
    assert network(features[..., columns])[:, 0].tolist() == pytest.approx(log_odds, abs=2e-3)


def test_a_detector_of_other_features_is_refused(tmp_path):
    save_model(PersonNetwork(), tmp_path / "other.pt", "detector", features=["colour"])
    with pytest.raises(InputError, match="other features"):
        Tracker(model=tmp_path / "other.pt")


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
