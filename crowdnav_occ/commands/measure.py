"""`crowdnav-occ measure STUDY`: the figures of the learned stages, as a table."""

import argparse

from tabulate import tabulate

from crowdnav_occ.commands.jobs import Job, add_jobs, start

JOBS = {
    "tracker": Job("evaluation.tracking_error", "TrackingError", "tracking error in simulation"),
    "detector": Job("evaluation.detection", "Detection", "precision against recall of naming people"),
    "predictor": Job("evaluation.tracked_prediction", "TrackedPrediction", "prediction error on simulated tracks"),
    "eth-ucy": Job("evaluation.five_fold", "FiveFold", "the predictor's architecture on the five ETH/UCY folds"),
    "occupancy": Job("evaluation.hidden_people", "HiddenPeople", "the forecast of hidden people, against simple rules"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_jobs(parser, JOBS, "STUDY")


def run(args: argparse.Namespace) -> None:
    module, config = start(args)
    rows = [{"": name, **row} for name, row in module.measure(config).items()]
    print(tabulate(rows, headers="keys", tablefmt="github", floatfmt=".3f"))
