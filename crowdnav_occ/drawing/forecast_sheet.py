"""Scenes, one to a row: what the robot remembers, what it forecasts of hidden people, and where they went."""

from pathlib import Path

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from crowdnav_occ.files import replacing
from crowdnav_occ.perception.mapping.forecast import FORECAST_CELLS, FORECAST_RESOLUTION, HORIZON_NAMES
from crowdnav_occ.perception.mapping.grids import OCCUPIED, cell_centres


def draw_forecasts(
    path: Path,
    side: float,
    now: np.ndarray,
    shadow: np.ndarray,
    decoded: np.ndarray,
    hidden: np.ndarray,
    truth: np.ndarray,
) -> None:
    """`now`, `shadow` and `decoded` are grids `side` m wide; `hidden` and `truth` are (scenes, *FORECAST_SHAPE)."""
    titles = (
        "seen now; darker: longer ago",
        "decoded from the latent",
        *(f"hidden people, {name}" for name in HORIZON_NAMES),
    )
    figure = Figure(figsize=(12.5, 0.7 + 2.25 * max(len(now), 1)), layout="constrained")
    sheet = figure.subplots(max(len(now), 1), len(titles), sharex=True, sharey=True, squeeze=False)
    fine = {"origin": "lower", "extent": (-side / 2, side / 2) * 2, "cmap": "gray_r", "vmin": 0, "vmax": 1}
    reach, centres = FORECAST_CELLS * FORECAST_RESOLUTION / 2, cell_centres(FORECAST_CELLS, FORECAST_RESOLUTION)
    coarse = {"origin": "lower", "extent": (-reach, reach) * 2, "cmap": "Oranges", "norm": PowerNorm(0.5, 0, 0.6)}
    for scene, (remembered, completed, *forecasts) in enumerate(sheet[: len(now)]):
        hits = now[scene].T == OCCUPIED
        remembered.imshow(np.where(hits, 1, shadow[scene].T / 450), **fine)
        completed.imshow(decoded[scene].T, **fine)
        for axis, chances, came in zip(forecasts, hidden[scene], truth[scene], strict=True):
            image = axis.imshow(chances.T, **coarse)
            axis.imshow(np.where(hits, 0.8, np.nan), **fine)
            axis.plot(*centres[np.argwhere(came).T], ".", color="tab:green", markersize=3)
    for axis in sheet.flat:
        axis.plot(0, 0, ">", color="tab:blue")
    for axis, title in zip(sheet[0], titles, strict=True):
        axis.set_title(title, fontsize=10)
    if len(now):
        figure.colorbar(image, ax=sheet, shrink=0.5, label="chance", ticks=[0, 0.01, 0.05, 0.1, 0.2, 0.4, 0.6])
    figure.supxlabel(
        "metres from the robot (blue); green marks the cells that people whom no beam hits did take", fontsize=10
    )
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=75)
