"""What a job has found."""

import json
from collections.abc import Iterator, Mapping
from typing import Any


class Report(Mapping[str, Any]):
    """The keys of the command's `--json`. `str(report)` is what the command prints."""

    def __init__(self, as_json: str, as_text: str) -> None:
        self._entries: dict[str, Any] = json.loads(as_json)
        self._text = as_text.rstrip("\n")

    def __getitem__(self, key: str) -> Any:
        return self._entries[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._entries!r})"


class Verification(Report):
    """The report of `verify`. It is true only if the model has passed."""

    @property
    def passed(self) -> bool:
        return bool(self["passed"])

    def __bool__(self) -> bool:
        return self.passed
