"""The study's tables and plots, from its stored results."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import stats
from tabulate import tabulate

from crowdnav_occ.evaluation.metrics import paired_difference
from crowdnav_occ.evaluation.study.hidden import comparison
from crowdnav_occ.evaluation.study.plan import Run, Section
from crowdnav_occ.evaluation.study.running import Result
from crowdnav_occ.evaluation.tables import MEANS, RATES, table_cells

Rows = dict[str, list[Result]]  # by title, one result for each training seed

_HEADINGS: dict[Section, str] = {
    "design": "The paper's four designs",
    "visibility": "Visibility: motion only, on true positions",
    "prediction": "Prediction: motion only",
    "additions": "How the latent is learned",
    "dense": "Trained and tested among 35 people",
    "corners": "Trained and tested at a blind corner with a door, on wheels, with outlook and route",
    "hidden": "Trained and tested in aisles at 1.6 m/s, considerately, without the guard's rule for edges",
    "blanked": "The shipped policy in those aisles",
    "baselines": "Baselines",
    "stack": "The shipped stack, with route and guard",
}
# Success / collision / timeout, by the first word of a design's title.
_IN_THE_PAPER = {"Combined": "95 / 5 / 0", "Motion": "87 / 12 / 1", "Occupancy": "72", "Decoded": "75 / 9 / 16"}
_SHOWN = ("success", "collision", "timeout", "time", "path_length", "intrusion", "clearance")
_LEGEND = """Written by `crowdnav-occ study` from the JSON files beside it, which list the seeds that failed.
Brackets hold 95% intervals: Wilson's over episodes for one run, and Student's over training seeds for several.
*Less the first* is the difference in success from the table's first row, on the same episodes.
Time, path and clearance are means over successful episodes."""


def write_report(finished: list[tuple[Run, Result]], out: Path) -> str:
    """Write README.md and its plots into `out`, and return the tables."""
    sections: dict[Section, Rows] = defaultdict(lambda: defaultdict(list))
    for run, result in finished:
        sections[run.section][run.title].append(result)
    tables = [f"## {_HEADINGS[name]}\n\n{_table(name, rows)}" for name, rows in sections.items()]
    _plot_outcomes(sections).savefig(out / "outcomes.png", dpi=80)
    pictures = ["![Collisions and timeouts in each row](outcomes.png)"]
    if "design" in sections:
        _plot_learning(sections["design"]).savefig(out / "learning.png", dpi=80)
        pictures.append("![Success during training, for each design and seed](learning.png)")
    page = "\n\n".join(["# Results of the study", _LEGEND, *tables, *pictures])
    (out / "README.md").write_text(f"{page}\n", encoding="utf-8")
    return "\n\n".join(tables)


def _mean_and_interval(values: Any) -> tuple[float, float, float]:
    mean, spread = np.mean(values), stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return float(mean), float(mean - spread), float(mean + spread)


def _pooled(results: list[Result]) -> dict[str, Any]:
    summaries = [result["summary"] for result in results]
    if len(summaries) == 1:
        return summaries[0]
    rates = {key: np.clip(_mean_and_interval([each[key][0] for each in summaries]), 0, 100) for key in RATES}
    known = {key: [each[key] for each in summaries if each[key] is not None] for key in MEANS}
    return rates | {key: np.mean(values) if values else None for key, values in known.items()}


def _succeeded(result: Result) -> np.ndarray:
    return ~np.isin(np.arange(result["summary"]["episodes"]), [int(seed) for seed in result["summary"]["failed"]])


def _difference(results: list[Result], reference: list[Result]) -> str:
    pairs = [paired_difference(_succeeded(a), _succeeded(b)) for a, b in zip(results, reference, strict=False)]
    figures = pairs[0] if len(pairs) == 1 else _mean_and_interval([pair[0] for pair in pairs])
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(*figures)


def _table(section: Section, rows: Rows) -> str:
    lines, first = [], next(iter(rows.values()))
    for title, results in rows.items():
        line = {"": title, **table_cells(_pooled(results), _SHOWN)}
        if section != "stack":
            line["Less the first"] = "" if results is first else _difference(results, first)
        if section == "design":
            line["Each seed"] = ", ".join(f"{result['summary']['success'][0]:.1f}" for result in results)
            line["The paper"] = _IN_THE_PAPER[title.split()[0]]
        lines.append(line)
    recipe = first[0]["recipe"]
    training = f"{recipe['training']['steps']:,} steps of training and " if recipe["training"] else ""
    table = tabulate(lines, "keys", "github", disable_numparse=True)
    table += f"\n\n{comparison(rows)}" if recipe.get("speed_caps") else ""
    return f"{training}{recipe['episodes']:,} test episodes a run.\n\n{table}"


def _plot_outcomes(sections: dict[Section, Rows]) -> Figure:
    heights = [len(rows) + 0.5 for rows in sections.values()]
    figure = Figure(figsize=(11, 0.24 * sum(heights) + 0.5 * len(heights) + 0.6), layout="constrained")
    panels = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (name, rows) in zip(panels, sections.items(), strict=True):
        pooled = [_pooled(results) for results in rows.values()]
        collision, timeout, success = (
            np.array([each[key] for each in pooled]) for key in ("collision", "timeout", "success")
        )
        axes.barh(list(rows), collision[:, 0], color="tab:red", label="collision")
        spread = np.abs(success[:, [2, 1]] - success[:, :1]).T
        axes.barh(list(rows), timeout[:, 0], left=collision[:, 0], xerr=spread, color="tab:gray", label="timeout")
        axes.set_title(_HEADINGS[name], loc="left", fontsize="medium")
        axes.set_xlim(left=0)
        axes.invert_yaxis()
    panels[0].legend(loc="upper right")
    panels[-1].set_xlabel("% of episodes, with the 95% interval of their sum; each panel has its own scale")
    return figure


def _plot_learning(rows: Rows) -> Figure:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for index, (title, results) in enumerate(rows.items()):
        for result in results:
            steps, success = np.array(result["learning"]).T
            axes.plot(steps / 1e6, 100 * success, f"C{index}", label=title if result is results[0] else None)
    axes.set(xlabel="Million steps", ylabel="Success in training, with sampled actions, %", ylim=(0, 100))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    return figure
