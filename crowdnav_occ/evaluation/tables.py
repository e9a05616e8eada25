"""Summaries of driving as a Markdown table."""

from typing import Any

from tabulate import tabulate

_RATES = {"success": "Success %", "collision": "Collision %", "at_fault": "At fault %", "timeout": "Timeout %"}
_MEANS = {
    "time": ("Time s", ".1f"),
    "path_length": ("Path m", ".1f"),
    "clearance": ("Clearance m", ".2f"),
    "intrusion": ("Intrusion %", ".1f"),
    "jerk": ("Jerk m/s³", ".1f"),
    "guarded": ("Guarded %", ".1f"),
}


def results_table(summaries: dict[str, dict[str, Any]]) -> str:
    """One row for each named result of `summarise`. Brackets hold 95% intervals."""
    rows = [
        [
            name,
            *("{:.1f} ({:.1f}-{:.1f})".format(*summary[key]) for key in _RATES),
            *("-" if summary[key] is None else format(summary[key], spec) for key, (_, spec) in _MEANS.items()),
        ]
        for name, summary in summaries.items()
    ]
    headers = ["", *_RATES.values(), *(title for title, _ in _MEANS.values())]
    return tabulate(rows, headers, "github", disable_numparse=True)
