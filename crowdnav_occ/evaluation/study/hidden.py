"""The study's comparison among hidden people: with the occupancy branch and without, at equal time and equal safety.

Either robot can buy safety with time. So each is tested under several speed caps, and the one without the branch is
read off its own curve at the other's trip time, and at the other's safety.
"""

from typing import Any

import numpy as np
from tabulate import tabulate

from crowdnav_occ.sim.state import Outcome

_RESAMPLES = 1000


def trips_of(results: np.ndarray) -> dict[str, list]:
    """From `RESULT`s: which had a contact or a close pass at speed, and each one's time; None after a contact."""
    contact = results["outcome"] > Outcome.TIMEOUT
    times = [None if hit else round(time, 1) for hit, time in zip(contact, results["time"].tolist(), strict=True)]
    return {"unsafe": np.flatnonzero(contact | (results["brushed"] > 0)).tolist(), "times": times}


def _table_of(runs: list[dict[str, Any]]) -> np.ndarray:
    """(unsafe or time, caps, training seeds, episodes)."""
    times = np.array([[trips["times"] for trips in run["trips"]] for run in runs], float)
    unsafe = [[np.isin(np.arange(times.shape[2]), trips["unsafe"]) for trips in run["trips"]] for run in runs]
    return np.stack([np.array(unsafe, float), times]).swapaxes(1, 2)


def _curve(table: np.ndarray) -> np.ndarray:
    """The share of unsafe trips and the mean time, under each cap."""
    return np.nansum(table, axis=(2, 3)) / np.isfinite(table).sum(axis=(2, 3)).clip(1)


def _gains(with_branch: np.ndarray, without: np.ndarray) -> tuple[float, float]:
    """Per cent fewer unsafe trips at equal time, and less time at equal safety. A curve is level beyond its ends."""
    (unsafe, time), (others_unsafe, others_time) = _curve(with_branch)[:, 0], _curve(without)
    by_time, by_safety = np.argsort(others_time), np.argsort(others_unsafe)
    unsafe_then = np.interp(time, others_time[by_time], others_unsafe[by_time])
    time_then = np.interp(unsafe, others_unsafe[by_safety], others_time[by_safety])
    return 100 * (1 - unsafe / max(unsafe_then, 1e-9)), 100 * (1 - time / max(time_then, 1e-9))


def gains_with_intervals(with_branch: list[dict[str, Any]], without: list[dict[str, Any]]) -> np.ndarray:
    """(2, 3): each of `_gains`, and its 95% interval from resampling the training seeds and the paired episodes."""
    tables, rng = (_table_of(with_branch), _table_of(without)), np.random.default_rng(0)
    draws = []
    for _ in range(_RESAMPLES):
        episodes = rng.integers(tables[0].shape[3], size=tables[0].shape[3])
        seeds = (rng.integers(table.shape[2], size=table.shape[2]) for table in tables)
        draws.append(_gains(*(table[:, :, chosen][..., episodes] for table, chosen in zip(tables, seeds, strict=True))))
    return np.column_stack([_gains(*tables), *np.percentile(draws, [2.5, 97.5], axis=0)])


def comparison(rows: dict[str, list[dict[str, Any]]]) -> str:
    """Of two rows of results, the first with the branch."""
    caps, lines = next(iter(rows.values()))[0]["recipe"]["speed_caps"], []
    for title, runs in rows.items():
        cells = (f"{100 * unsafe:.1f}% in {time:.1f} s" for unsafe, time in _curve(_table_of(runs)).T)
        lines.append([title, *cells])
    headings = ["Contact or close pass at speed", *(f"At most {cap:g} m/s" for cap in caps)]
    table = tabulate(lines, headings, "github", disable_numparse=True)
    if len(rows) != 2:
        return table
    fewer, quicker = ("{:.0f}% ({:.0f} to {:.0f})".format(*gain) for gain in gains_with_intervals(*rows.values()))
    return f"{table}\n\nWith the branch: {fewer} fewer such trips at equal time; {quicker} quicker at equal safety."
