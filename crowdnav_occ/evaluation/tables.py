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


def table_cells(summary: dict[str, Any], keys: Iterable[str]) -> dict[str, str]:
    """Some figures of a `summarise` result, by heading. Brackets hold 95% intervals."""
    cells = {}
    for key in keys:
        if key in RATES:
            cells[RATES[key]] = "{:.1f} ({:.1f}-{:.1f})".format(*summary[key])
        else:
            heading, spec = MEANS[key]
            cells[heading] = "-" if summary[key] is None else format(summary[key], spec)
    return cells


def results_table(summaries: dict[str, dict[str, Any]]) -> str:
    """One row for each named summary."""
    rows = [{"": name, **table_cells(summary, [*RATES, *MEANS])} for name, summary in summaries.items()]
    return tabulate(rows, "keys", "github", disable_numparse=True)
