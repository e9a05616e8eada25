"""Summaries of driving as a Markdown table."""

from collections.abc import Iterable
from typing import Any

from tabulate import tabulate

RATES = {"success": "Success %", "collision": "Collision %", "at_fault": "At fault %", "timeout": "Timeout %"}
MEANS = {
    "time": ("Time s", ".1f"),
    "path_length": ("Path m", ".1f"),
    "clearance": ("Clearance m", ".2f"),
    "intrusion": ("Intrusion %", ".1f"),
    "jerk": ("Jerk m/s³", ".1f"),
    "guarded": ("Guarded %", ".1f"),
}
MANNERS = {
    "brushed": ("Brushed %", ".1f"),
    "lost_ground": ("Lost ground %", ".1f"),
    "cut_through": ("Cut through %", ".1f"),
    "blocked": ("Blocked %", ".1f"),
    "kept_right": ("Kept right %", ".0f"),
    "slowness": ("Slowness", ".2f"),
    "detour": ("Detour", ".2f"),
    "turning": ("Turning °/m", ".0f"),
    "imposed": ("Imposed m", ".1f"),
    "slowed": ("Slowed %", ".1f"),
}
_ALL_RATES = RATES | {"clean": "Clean %"}


def table_cells(summary: dict[str, Any], keys: Iterable[str]) -> dict[str, str]:
    """Some figures of a `summarise` result, by heading. Brackets hold 95% intervals."""
    cells = {}
    for key in keys:
        if key in _ALL_RATES:
            cells[_ALL_RATES[key]] = "{:.1f} ({:.1f}-{:.1f})".format(*summary[key])
        else:
            heading, spec = (MEANS | MANNERS)[key]
            cells[heading] = "-" if summary[key] is None else format(summary[key], spec)
    return cells


def results_table(summaries: dict[str, dict[str, Any]], keys: Iterable[str] = (*RATES, *MEANS)) -> str:
    """One row for each named summary."""
    rows = [{"": name, **table_cells(summary, keys)} for name, summary in summaries.items()]
    return tabulate(rows, "keys", "github", disable_numparse=True)
