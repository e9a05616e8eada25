"""What the checks have to say."""

from collections.abc import Iterable
from typing import Any

from crowdnav_occ.config import merge
from crowdnav_occ.errors import InputError
from crowdnav_occ.settings import Settings


class Advice:
    """`settings` are the given ones with `changes`. `problems` are the robot's to fix; `findings` only inform."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.namespace = settings, ""
        self.changes: dict[str, Any] = {}
        self.problems: list[str] = []
        self.findings: list[str] = []

    def set(self, group: str, key: str, value: Any) -> None:
        try:
            changed = self.settings.updated({group: {key: value}})
        except InputError as error:
            self.problems.append(f"What was heard cannot be used: {error}.")
            return
        if changed != self.settings:
            self.settings, self.changes = changed, merge(self.changes, {group: {key: value}})

    def set_topics(self, key: str, topics: list[str]) -> None:
        if set(self.configured(key)) != set(topics):
            names = [topic.removeprefix(f"{self.namespace}/") for topic in topics]
            self.set("topics", key, names[0] if len(names) == 1 else names)

    def configured(self, key: str) -> list[str]:
        """The full names of the topics that the settings give."""
        names = self.settings.topics.named(key).values()
        return [name if name.startswith("/") else f"{self.namespace}/{name}" for name in names]

    def by_likelihood(self, topics: Iterable[str], key: str) -> list[str]:
        """The configured names first, then those with the usual name in them, then the shortest."""
        endings = tuple("/" + name.lstrip("/") for name in self.settings.topics.named(key).values())
        return sorted(topics, key=lambda name: (not name.endswith(endings), key not in name, len(name), name))
