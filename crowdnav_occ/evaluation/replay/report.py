"""A replay's three output files."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from crowdnav_occ.drawing.frames import Frame
from crowdnav_occ.evaluation.clear_mot import GATE
from crowdnav_occ.evaluation.player.pages import write_page
from crowdnav_occ.evaluation.replay.headlines import headlines
from crowdnav_occ.evaluation.replay.session import Replay
from crowdnav_occ.files import replacing

OUTPUTS = ("summary.json", "report.html", "tracks.csv")


def write_outputs(replay: Replay, folder: Path, watch: Callable[[Frame], None] = lambda frame: None) -> dict[str, Any]:
    """Run the replay, showing each frame to `watch`. Earlier outputs stay until all the new ones are complete."""
    summary_json, report_html, tracks_csv = (replacing(folder / name) for name in OUTPUTS)
    with summary_json as summary_path, report_html as report_path, tracks_csv as tracks_path:
        with tracks_path.open("w", encoding="utf-8") as file:
            for frame in replay.frames(file):
                watch(frame)
        summary = replay.summary()
        summary_path.write_text(json.dumps(_rounded(summary), indent=2) + "\n", encoding="utf-8")
        more = {"name": replay.recording.bag.path.resolve().name, "headlines": headlines(summary), "gate": GATE}
        write_page(report_path, "replay.html", [replay.playback], summary | more)
    return summary


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return round(value, 6) if isinstance(value, float) else value
