"""Writes a page as one file that works offline."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2

from crowdnav_occ import __version__
from crowdnav_occ.drawing.frames import COLOURS, HIDDEN_AFTER
from crowdnav_occ.drawing.hidden_spots import CHANCES
from crowdnav_occ.evaluation.player.events import KINDS
from crowdnav_occ.evaluation.player.playback import Playback
from crowdnav_occ.evaluation.player.wording import counted


def write_page(path: Path, template: str, playbacks: Iterable[Playback], values: dict[str, Any]) -> None:
    """Fill a template in `page`. All text is escaped, and `tojson` leaves nothing that could end a script."""
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("page"))
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["figure"] = lambda value, form: "none" if value is None else format(value, form)
    environment.filters["counted"] = counted
    kinds = [{"name": name, "label": kind.label, "colour": kind.colour} for name, kind in KINDS.items()]
    shared = {"colours": COLOURS, "kinds": kinds, "hidden_after": HIDDEN_AFTER, "version": __version__}
    shared["spot_percents"] = tuple(round(100 * chance) for chance in CHANCES)
    page = environment.get_template(template).stream(values | shared, runs=(each.data() for each in playbacks))
    page.dump(str(path), "utf-8", errors="replace")
