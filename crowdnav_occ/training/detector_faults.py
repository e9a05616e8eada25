"""What real lidars and real odometry do to a clip."""

import numpy as np

from crowdnav_occ.training.detector_clips import NOBODY, Clip, patches
from crowdnav_occ.training.detector_figures import smooth_noise


def spoil_ranges(rng: np.random.Generator, clip: Clip, where: np.ndarray | bool = True) -> None:
    """Add mixed pixels, noise and lost beams."""
    ranges, faint = clip.ranges.astype(np.float32), rng.choice([0, 0.1, 0.5])
    chance, normal = rng.random((2, *ranges.shape), np.float32), rng.standard_normal(ranges.shape, np.float32)
    side = rng.choice([-1, 1])
    with np.errstate(invalid="ignore"):
        step = np.nan_to_num(np.roll(ranges, -side, axis=1) - ranges, posinf=0, neginf=0)
        mixed = (np.abs(step) > 0.1) & (np.abs(step) < 2) & (chance[0] < rng.choice([0, 0, 0.2, 0.6]))
        ranges += mixed * step * chance[1]
        if rng.random() < 0.3:  # a wide beam gives several alike
            echo = np.roll(mixed & (step < -0.4), -side, axis=1) & (chance[0] < 0.5)
            ranges[echo] = np.roll(ranges, -side, axis=1)[echo]
        clip.labels[where & (np.abs(ranges - clip.ranges) > 0.25)] = NOBODY
        if rng.random() < 0.5:  # some drivers smooth along the scan
            normal[:] = (normal + np.roll(normal, 1, axis=1) + np.roll(normal, 2, axis=1)) / 3**0.5
        far = ranges.clip(0, 15)  # a triangulating lidar's noise grows with the square of the range
        ranges += (
            normal
            * (0.002 + 0.015 * rng.random() ** 2)
            * (1 + far * (rng.uniform(0, 0.15) + far * rng.choice([0, 0, 0, 0.08])))
        )
        # Beams are lost mostly far away and at grazing angles.
        slant = np.abs(step).clip(0, 0.3) / 0.3
        loss = rng.choice([0, 0.01, 0.03]) + faint * (slant + 0.3) * (ranges / clip.range_max).clip(0, 1)
    ranges[ranges > clip.range_max] = np.inf
    ranges[(chance[1] < loss) & np.isfinite(ranges)] = rng.choice([np.inf, np.nan])
    clip.ranges = np.where(where, ranges, clip.ranges)


def darken(rng: np.random.Generator, clip: Clip) -> None:
    """Surfaces that answer only from near or head-on, so that far walls break into fragments which slide along them."""
    with np.errstate(invalid="ignore"):
        slope = np.gradient(clip.ranges, axis=1) / (clip.ranges * np.float32(clip.angles[1] - clip.angles[0]))
        reach = np.float32(3 + 9 * rng.random() ** 1.5) * np.exp(0.35 * patches(rng, clip, rng.uniform(0.5, 4)))
        reach *= (1 + np.fmin(slope**2, 30)) ** np.float32(-rng.uniform(0.03, 0.25))
    flicker = smooth_noise(rng, clip.ranges.T.shape, rng.uniform(1, 5)).T.astype(np.float32)
    _fade(clip, clip.ranges / (reach * np.exp(rng.uniform(0.05, 0.3) * flicker)))


def _fade(clip: Clip, weakness: np.ndarray) -> None:
    """Lose the returns whose weakness is over 1."""
    clip.ranges[weakness > 1] = clip.faint_echo
    clip.ranges[weakness > 1.15] = clip.no_echo


def glaze(rng: np.random.Generator, clip: Clip) -> None:
    """A glass front or a railing: only its posts answer, or scraps that come and go, some from a second pane."""
    steps, beams = clip.ranges.shape
    glazed = np.sign(clip.angles) == rng.choice([-1, 1]) if rng.random() < 0.6 else patches(rng, clip, 8.0) > 0
    posts = rng.random() < 0.3
    flicker = smooth_noise(rng, (beams, steps), rng.uniform(2, 8)).T * (0.15 if posts else rng.uniform(0.3, 1))
    glint = patches(rng, clip, rng.uniform(0.6, 1.2) if posts else rng.uniform(0.15, 0.5)) + flicker
    dull = rng.uniform(0, 1.2) + np.fmin(clip.ranges, 20) / rng.uniform(2, 8)
    if not posts and rng.random() < 0.6:  # it answers best at one angle, so that the scraps keep pace with the robot
        dull += ((np.abs(clip.angles) - rng.uniform(0.4, 1.5)) / rng.uniform(0.15, 0.5)).clip(-3, 3) ** 2 - 0.5
    behind = glazed * (patches(rng, clip, 0.4) > 0) * rng.uniform(0, 0.12) * (not posts)
    _fade(clip, glazed * np.exp(0.3 * (dull - glint)))
    clip.ranges *= (1 + behind).astype(np.float32)


def filter_median(clip: Clip) -> None:
    """Some lidars report the median of three beams, which flattens legs and removes lone returns and lone gaps."""
    ranges = np.nan_to_num(clip.ranges, nan=1e3, posinf=1e4)
    before, after = np.roll(ranges, 1, axis=1), np.roll(ranges, -1, axis=1)
    median = np.clip(ranges, np.minimum(before, after), np.maximum(before, after))
    _take_beams(clip, np.arange(len(clip.angles)) + np.where(median == ranges, 0, np.where(median == before, -1, 1)))


def resample(rng: np.random.Generator, clip: Clip) -> None:
    """Some drivers spread fewer readings, taken at wandering angles, over a fixed number of beams."""
    steps, beams = clip.ranges.shape
    spread, phase = rng.uniform(1.1, 2.0), rng.random((steps, 1))
    source = ((np.floor(np.arange(beams) / spread + phase) - phase + 0.5) * spread).round().astype(int)
    _take_beams(clip, source)


def limit_heights(rng: np.random.Generator, clip: Clip) -> None:
    """A 3D lidar sees a thing's top only to the nearest ring, and not above its highest."""
    assert clip.top is not None
    clip.height, ranges = rng.uniform(0.3, 1.2), np.fmin(clip.ranges, 99)
    highest, spacing = np.tan(np.radians(rng.choice([15, 15, 22, 45]))), np.radians(rng.choice([0.5, 1.3, 2, 2]))
    slope = np.minimum(np.floor((clip.top - clip.height) / ranges / spacing) * spacing, highest)
    heads = rng.uniform(0, 0.3) * (clip.labels > NOBODY) * (rng.random(ranges.shape) < 0.6)  # the rest are shoulders
    clip.top = np.maximum(clip.height + slope * ranges - heads * (slope < highest), 0.15) + rng.normal(0, 0.04)


def _take_beams(clip: Clip, source: np.ndarray) -> None:
    flat = source.clip(0, len(clip.angles) - 1) + len(clip.angles) * np.arange(len(source))[:, None]
    clip.ranges, clip.labels = clip.ranges.take(flat), clip.labels.take(flat)
    clip.top = None if clip.top is None else clip.top.take(flat)


def add_gloss(rng: np.random.Generator, clip: Clip) -> None:
    """Glass or dark paint on one side: the wall answers only in a few patches, which travel with the robot."""
    steps, beams = clip.ranges.shape
    side = np.sign(clip.angles) == rng.choice([-1, 1])
    middles = rng.choice(clip.angles[side], 3) + rng.uniform(0.01, 0.12) * smooth_noise(rng, (steps, 3), 1.5)
    widths = rng.uniform(0.02, 0.1) * rng.uniform(-0.3, 1, (steps, 3))
    answers = (np.abs(clip.angles - middles[..., None]) < widths[..., None]).any(axis=1)
    clip.ranges[side & ~(answers & (rng.random((steps, beams)) < 0.85))] = np.inf


def add_blips(rng: np.random.Generator, clip: Clip, rate: float) -> None:
    """Grass, uneven ground and reflections: `rate` patches a sweep that flicker at one place for a moment."""
    steps, beams = clip.ranges.shape
    count, beam_step = rng.poisson(rate * steps / 2), clip.angles[1] - clip.angles[0]
    first = rng.integers(steps, size=count)
    towards, reach = rng.integers(beams, size=count), rng.uniform(0.15, 1, count) ** 0.5 * min(clip.range_max, 12)
    if rng.random() < 0.5:  # all in one band, where a tilted lidar grazes the ground
        towards = rng.normal(rng.uniform(0, beams), rng.uniform(0.1, 0.4) / beam_step, count).astype(int) % beams
        reach = rng.uniform(2.5, 7) * rng.normal(1, 0.12, count)
    places = clip.points(first, towards, reach)
    patch = np.arange(count).repeat(8)
    when = first[patch] + np.tile(np.arange(8), count)
    shown = (when < steps) & (when - first[patch] < rng.geometric(0.35, count)[patch]) & (rng.random(len(when)) < 0.8)
    patch, when = patch[shown], when[shown]
    local = (places[patch] - clip.position[when]) * np.exp(-1j * clip.yaw[when])
    local += rng.uniform(0.01, 0.15) * rng.normal(size=(len(when), 2)).view(complex)[:, 0]
    widths = rng.geometric(rng.uniform(0.15, 0.5), len(when))
    when, local = when.repeat(widths), local.repeat(widths)
    across = np.arange(len(when)) - (widths.cumsum() - widths).repeat(widths)
    beam = ((np.angle(local) - clip.angles[0]) / beam_step).astype(int) + across
    distance = np.abs(local) + rng.normal(0, rng.uniform(0.01, 0.06), len(local))
    hit = (beam >= 0) & (beam < beams) & (distance > 0.3) & (distance < clip.range_max)
    hit[hit] = ~(clip.ranges[when[hit], beam[hit]] < distance[hit])
    clip.ranges[when[hit], beam[hit]], clip.labels[when[hit], beam[hit]] = distance[hit], NOBODY


def spoil_poses(rng: np.random.Generator, clip: Clip) -> None:
    """Let the odometry lag, slip and jitter, and the robot turn during each sweep."""
    steps, beams = clip.ranges.shape
    badness = rng.choice([0, 0.3, 0.7, 1.2, 1.8])
    turns, moves = np.gradient(clip.yaw), np.gradient(clip.position)
    skew = np.outer(turns, np.linspace(-0.5, 0.5, beams)) * badness * rng.uniform(-1, 1)
    _take_beams(clip, np.arange(beams) + (skew / (clip.angles[1] - clip.angles[0])).round().astype(int))
    lag = badness * (rng.normal(0, 0.06) + rng.normal(0, 0.015, steps)) / clip.dt
    lag += badness * rng.choice([0, 0, 0.1]) * smooth_noise(rng, (steps, 1), 3.0)[:, 0] / clip.dt
    wobble = smooth_noise(rng, (steps, 1), 1.0 / clip.dt)[:, 0]
    veer = badness * np.cumsum(rng.normal(0, 0.07) * turns + 0.025 * wobble * np.abs(moves))
    slip = 1 + badness * (rng.normal(0, 0.07) + 1j * rng.normal(0, 0.04))
    travelled = np.cumsum(np.diff(clip.position, prepend=clip.position[0]) * slip * np.exp(1j * veer))
    clip.position, clip.yaw = clip.position[0] + travelled + lag * moves, clip.yaw + veer + lag * turns
