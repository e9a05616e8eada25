"""`crowdnav-occ train MODEL`: rebuild a shipped model."""

import argparse

from crowdnav_occ.commands.jobs import Job, add_jobs, start

JOBS = {
    "detector": Job("training.detector", "DetectorTraining", "the people detector"),
    "predictor": Job("training.predictor", "PredictorTraining", "the trajectory predictor"),
    "occupancy": Job("training.occupancy", "OccupancyTraining", "the occupancy VAE"),
    "policy": Job("training.policy", "PolicyTraining", "the driving policy, by PPO"),
    "recipe": Job("training.recipe", "Recipe", "a policy like the shipped one, from nothing"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_jobs(parser, JOBS, "MODEL")


def run(args: argparse.Namespace) -> None:
    module, config = start(args)
    written = module.train(config)
    if written:
        print(f"wrote {written}")
