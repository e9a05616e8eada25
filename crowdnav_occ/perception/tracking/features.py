"""What the person classifier is told about a track at each sweep. All are of order one, and free of any frame."""

from typing import Annotated

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from crowdnav_occ.records import Record, dtype_of

Feature = Annotated[float, "f4"]
PROFILE_POINTS = 5
# Where a track's cutout samples the ranges: m to the side of its centre, across the beams.
CUTOUT_OFFSETS = (-1.1, -0.75, -0.5, -0.36, -0.26, -0.18, -0.1, -0.03, 0.03, 0.1, 0.18, 0.26, 0.36, 0.5, 0.75, 1.1)


class SegmentFeatures(Record):
    width: Feature
    depth: Feature  # between its ends, along the beams
    points: Feature
    bulge: Feature
    roughness: Feature
    rims: Feature  # how many of its ends are its own edges
    standout: Feature  # in front of its nearer neighbour
    appeared: Feature  # see `Segment`
    passed: Feature
    stayed: Feature
    blank: Feature
    rides: Feature  # it keeps its range and bearing, as a part of the robot does
    off_line: Feature  # from the line through the returns on either side, on which a dark wall's fragments lie
    faint: Feature  # width of the beams beside it that have no reading, as some lidars report a weak echo
    shadow: Feature  # width of the gaps beside it in what is behind, which its dark parts make
    profile: Annotated[np.ndarray, "f4", PROFILE_POINTS]  # its ranges about their mean, from end to end


class Features(Record):
    dt: Feature  # since the last features
    seen: Feature  # by this sweep
    two: Feature  # as two segments
    round: Feature
    apart: Feature  # those two
    apart_along: Feature  # the line of travel
    hidden: Feature  # this line and the next few are as in `TrackState`
    absent: Feature
    age: Feature
    speed: Feature
    speed_sigma: Feature
    travel: Feature
    error_along: Feature  # of the filter's prediction
    error_across: Feature
    left_anchor: Feature
    passed_anchor: Feature
    motion: Feature
    paired: Feature
    radius: Feature
    distance: Feature  # from the lidar
    spacing: Feature  # of the beams there
    noise: Feature
    crowding: Feature  # other segments within a metre
    wall_near: Feature  # nearness of the returns beside it
    robot_speed: Feature
    robot_turn: Feature
    relative_speed: Feature
    returns: Feature  # how much of the view has any
    mean_width: Feature
    elder_near: Feature  # the nearest older track that moves, whose hand, bag or other leg this may be
    elder_width: Feature
    elder_alike: Feature  # in velocity
    elder_single: Feature  # it shows one leg
    error: Feature  # the size of the prediction's error, which shows someone who stands swaying
    neighbour_near: Feature  # the nearest other segment
    neighbour_width: Feature
    clutter: Feature  # other segments within 2.5 m
    scene_size: Feature  # segments in the whole sweep
    scene_appeared: Feature  # their means, which show when the odometry is bad
    scene_stayed: Feature
    whole: Feature  # these two are as in `TrackState`
    presence: Feature
    mean_speed: Feature  # as the crow flies, since it was first seen
    with_robot: Feature  # its velocity along the robot's, as a wall's fragments have
    in_line: Feature  # with the walls in view, as their far fragments and a glass front's posts are
    layered: Feature  # the sweep was a cloud, so the next two mean something
    top: Feature  # height of its highest point
    headroom: Feature  # how far above that the lidar can see there
    main: SegmentFeatures  # the wider segment
    other: SegmentFeatures  # the second leg, or the same again
    cutout: Annotated[np.ndarray, "f4", len(CUTOUT_OFFSETS)]  # ranges round it, less its own


def _column_names(record: np.dtype, prefix: str = "") -> list[str]:
    names = []
    for name in record.names or ():
        if record[name].names:
            names += _column_names(record[name], f"{name}_")
        elif record[name].shape:
            names += [f"{prefix}{name}_{index}" for index in range(record[name].shape[0])]
        else:
            names.append(prefix + name)
    return names


FEATURE_NAMES = tuple(_column_names(dtype_of(Features)))


def feature_columns(tracks: np.ndarray) -> np.ndarray:
    """The features of an array of `TrackState`, as a float32 view with a last axis of `FEATURE_NAMES`."""
    return structured_to_unstructured(tracks["features"], copy=False)
