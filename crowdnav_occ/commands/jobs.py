"""Subcommands that are each a module with a flat `Config`. Only the chosen one is imported."""

import argparse
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

from crowdnav_occ.config import Config, add_options, from_options


class Job(NamedTuple):
    module: str  # within this package
    config: str  # the name of its class of options
    summary: str


class _LazyParser(argparse.ArgumentParser):
    """Learns its options when it is first asked to parse."""

    def __init__(self, job: Job, **settings: Any) -> None:
        super().__init__(description=job.summary, **settings)
        self._job = job

    def parse_known_args(self, args: Sequence[str] | None = None, namespace: Any = None) -> Any:  # type: ignore[override]
        if self.get_default("job") is None:
            module = import_module(f"crowdnav_occ.{self._job.module}")
            config = getattr(module, self._job.config)
            add_options(self, config)
            self.set_defaults(job=(module, config))
        return super().parse_known_args(args, namespace)


def add_jobs(parser: argparse.ArgumentParser, jobs: dict[str, Job], metavar: str) -> None:
    subparsers = parser.add_subparsers(required=True, metavar=metavar, parser_class=_LazyParser)
    for name, job in jobs.items():
        subparsers.add_parser(name, help=job.summary, job=job)


def start(args: argparse.Namespace) -> tuple[ModuleType, Config]:
    """The chosen job's module, and its checked options."""
    module, config = args.job
    return module, from_options(args, config)
