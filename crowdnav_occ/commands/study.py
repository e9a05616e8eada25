"""`crowdnav-occ study`: train and test the paper's experiments, and write their tables and plots."""

import argparse
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import Field

from crowdnav_occ.config import add_options, from_options
from crowdnav_occ.errors import InputError
from crowdnav_occ.evaluation.study.plan import Budget, Run, plan
from crowdnav_occ.evaluation.study.report import write_report
from crowdnav_occ.evaluation.study.running import complete, stored_result


class Options(Budget):
    out: Path = Field(description="folder for the results; those already in it are kept, and training resumes")
    only: tuple[str, ...] = Field(default=("*",), description="names of runs, which may have wildcards: 'motion-*'")
    jobs: int = Field(default=2, ge=1, le=256, description="runs at a time, one core each")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, Options)


def run(args: argparse.Namespace) -> None:
    options = from_options(args, Options)
    runs, out = plan(options), options.out
    chosen: dict[str, Run] = {}
    for pattern in options.only:
        matches = {run.name: run for run in runs if fnmatchcase(run.name, pattern)}
        if not matches:
            raise InputError(f"--only {pattern}: the runs are {', '.join(run.name for run in runs)}")
        chosen |= matches
    out.mkdir(parents=True, exist_ok=True)
    finished = {run.name for run in runs if stored_result(run, out)}
    if (out / "README.md").exists() and not finished:
        raise InputError(f"--out {out}: the report would replace its README.md; choose a folder of its own")
    complete([run for name, run in chosen.items() if name not in finished], out, options.jobs)
    print(write_report([(run, result) for run in runs if (result := stored_result(run, out))], out))
    print(f"\nWrote {out / 'README.md'}")
