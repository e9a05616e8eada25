"""A replay's three output files."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from crowdnav_occ.evaluation.clear_mot import GATE
from crowdnav_occ.evaluation.frames import COLOURS, Frame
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
        _page(replay, summary).dump(str(report_path), "utf-8", errors="replace")
    return summary


def _page(replay: Replay, summary: dict[str, Any]) -> jinja2.environment.TemplateStream:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("page"))
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["figure"] = lambda value, form: "none" if value is None else format(value, form)
    # No "<" is left, so no text from a bag can end the script element.
    frames = (Markup(frame.replace("<", "\\u003c")) for frame in replay.film.frames())
    name = replay.recording.bag.path.resolve().name
    page = environment.get_template("report.html")
    return page.stream(summary, film=frames, name=name, stride=replay.film.stride, colours=COLOURS, gate=GATE)


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return round(value, 6) if isinstance(value, float) else value
