"""What each task came to, and the file that keeps it."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum, auto
from pathlib import Path
from typing import Any, Self

type Json = dict[str, Any]


class Status(StrEnum):
    PASSED = auto()
    FAILED = auto()
    NOT_RUN = auto()
    INCOMPLETE = auto()
    """Of several tasks: some passed, and the others were not run."""


def overall(statuses: Iterable[Status]) -> Status:
    found = set(statuses) or {Status.NOT_RUN}
    if Status.FAILED in found:
        return Status.FAILED
    return found.pop() if len(found) == 1 else Status.INCOMPLETE


@dataclass(frozen=True)
class Outcome:
    status: Status
    reason: str | None = None
    """Why it did not pass."""
    figures: Json = field(default_factory=dict)

    @classmethod
    def from_json(cls, entry: Json) -> Self:
        figures = {key: value for key, value in entry.items() if key not in ("status", "reason")}
        return cls(Status(entry["status"]), entry["reason"], figures)

    def to_json(self) -> Json:
        return {"status": self.status, "reason": self.reason} | self.figures


NOT_YET = Outcome(Status.NOT_RUN, "it has not been asked for")


@dataclass
class Results:
    subject: Json
    """The build and the device. Results of different subjects are never merged."""
    machine: Json = field(default_factory=dict)
    stages: dict[str, dict[str, Outcome]] = field(default_factory=dict)

    @classmethod
    def resume(cls, path: Path, subject: Json) -> Self:
        """Raises a ValueError if the file holds anything but earlier results for `subject`."""
        if not path.exists():
            return cls(subject)
        try:
            saved = json.loads(path.read_bytes())
            changed = [key for key in subject if saved["subject"][key] != subject[key]]
            stages = {
                name: {task: Outcome.from_json(entry) for task, entry in stage["tasks"].items()}
                for name, stage in saved["stages"].items()
            }
            results = cls(subject, dict(saved["machine"]), stages)
        except (AttributeError, KeyError, OSError, TypeError, ValueError) as error:
            raise ValueError(f"{path} holds no results of gpu-check") from error
        if changed:
            raise ValueError(f"{path} holds results for another {' and '.join(changed)}")
        return results

    def status_of(self, stage: str) -> Status:
        return overall(outcome.status for outcome in self.stages[stage].values())

    def reasons_of(self, stage: str) -> list[str]:
        return list(
            dict.fromkeys(each.reason for each in self.stages[stage].values() if each.reason)
        )

    def to_json(self) -> Json:
        complete = overall(map(self.status_of, self.stages)) is Status.PASSED
        return {
            "passed": complete and not self.subject["rehearsal"],
            "subject": self.subject,
            "machine": self.machine,
            "stages": {
                name: {
                    "status": self.status_of(name),
                    "reasons": self.reasons_of(name),
                    "tasks": {task: outcome.to_json() for task, outcome in tasks.items()},
                }
                for name, tasks in self.stages.items()
            },
        }


def write_json(path: Path, contents: Json) -> None:
    """The file appears whole or not at all."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_text(json.dumps(contents, indent=2, allow_nan=False) + "\n")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
