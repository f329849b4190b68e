"""The scorecard's figures, the verdicts on them, and the file that keeps them."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from statistics import geometric_mean, median
from typing import Self

from tools.bench.engine import MXC, Precision
from tools.bench.machine import Cpu
from tools.bench.measurement import speedups
from tools.bench.scorecard.rows import LARGEST_INT8_ERROR_RATIO, Case, Kind, Row


class Verdict(StrEnum):
    MET = "met"
    MISSED = "missed"
    REPORTED = "only reported"
    INCOMPLETE = "incomplete"
    NOT_MEASURED = "not measured"


@dataclass(frozen=True)
class Ratio:
    """The median over the rounds, with their range."""

    typical: float
    low: float
    high: float

    @classmethod
    def of(cls, rounds: Sequence[float]) -> Self:
        return cls(median(rounds), min(rounds), max(rounds))

    def __str__(self) -> str:
        return f"{self.typical:.2f}x ({self.low:.2f}-{self.high:.2f})"


@dataclass
class Comparison:
    title: str
    latencies_ms: dict[str, list[float]] = field(default_factory=dict)
    """For mxc and each peer on the short list, the median of its turn in each round."""
    differences: dict[str, float] = field(default_factory=dict)
    """For each engine, the largest from the expected outputs."""
    trial_ms: dict[str, float] = field(default_factory=dict)
    """For each peer, its best time in the trial that made the short list."""
    left_out: dict[str, str] = field(default_factory=dict)
    """For each peer that could not be timed, why."""
    int8_errors: dict[str, float] = field(default_factory=dict)
    """Relative L2, of mxc and of one peer."""
    counts: bool = True
    """Whether the row's target is for it."""

    @property
    def fastest_peer(self) -> str:
        peers = [name for name in self.latencies_ms if name != MXC]
        return min(peers, key=lambda peer: median(speedups(self.latencies_ms, peer)))

    @property
    def speedups(self) -> list[float]:
        return speedups(self.latencies_ms, self.fastest_peer)

    @property
    def ratio(self) -> Ratio:
        return Ratio.of(self.speedups)

    @property
    def error_ratio(self) -> float:
        (theirs,) = (error for name, error in self.int8_errors.items() if name != MXC)
        return self.int8_errors[MXC] / theirs


@dataclass(frozen=True)
class Table:
    caption: str
    header: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)


@dataclass(frozen=True)
class Setup:
    """What figures must share to stand in one table."""

    cpu: Cpu
    threads: int
    size: str
    peer_versions: dict[str, str]

    def has_instructions_for(self, precision: Precision) -> bool:
        needed = {
            Precision.INT8: {"avx_vnni", "avx512_vnni"},
            Precision.BF16: {"avx512_bf16"},
        }.get(precision)
        return not needed or not needed.isdisjoint(self.cpu.instruction_sets)


@dataclass
class Scorecard:
    setup: Setup
    rows: dict[str, list[Comparison]] = field(default_factory=dict)
    sections: dict[str, Table] = field(default_factory=dict)

    def record(self, row: Row, comparison: Comparison) -> None:
        """It replaces an earlier one of the same title, and the cases stay in the row's order."""
        by_title = {each.title: each for each in [*self.rows.get(row.name, []), comparison]}
        titles = [row.label(case) for case in row.cases]
        self.rows[row.name] = sorted(
            by_title.values(), key=lambda each: [*titles, each.title].index(each.title)
        )

    def discard(self, row: Row, case: Case) -> None:
        """So that an earlier figure cannot stand for a measurement that fails."""
        earlier = self.rows.get(row.name, [])
        self.rows[row.name] = [
            each for each in earlier if not each.title.startswith(row.label(case))
        ]

    def counted(self, row: Row) -> list[Comparison]:
        return [each for each in self.rows.get(row.name, []) if each.counts]

    def ratio(self, row: Row) -> Ratio | None:
        """What the target is for: the geometric mean of the cases, or the worst one."""
        cases = self.counted(row)
        if not cases:
            return None
        if not row.averaged:
            return min((each.ratio for each in cases), key=lambda ratio: ratio.typical)
        rounds = zip(*(each.speedups for each in cases), strict=False)
        means = [geometric_mean(one_round) for one_round in rounds]
        return Ratio(geometric_mean(each.ratio.typical for each in cases), min(means), max(means))

    def error_ratio(self, row: Row) -> float | None:
        ratios = [each.error_ratio for each in self.counted(row) if each.int8_errors]
        return geometric_mean(ratios) if ratios else None

    def verdict(self, row: Row) -> Verdict:
        ratio, cases = self.ratio(row), self.counted(row)
        if ratio is None:
            return Verdict.NOT_MEASURED
        if len(cases) < len(row.cases):
            return Verdict.INCOMPLETE
        if not self.setup.has_instructions_for(row.precision):
            return Verdict.REPORTED
        loses = row.kind is not Kind.STREAM and any(each.ratio.typical < 1 for each in cases)
        inexact = (self.error_ratio(row) or 0) > LARGEST_INT8_ERROR_RATIO
        return Verdict.MISSED if ratio.typical < row.target or loses or inexact else Verdict.MET

    def write(self, path: Path) -> None:
        partial = path.with_name(f".{path.name}.partial")
        partial.write_text(json.dumps(dataclasses.asdict(self), indent=2) + "\n")
        partial.replace(path)

    @classmethod
    def read(cls, path: Path) -> Self:
        """A file that `write` did not make is a ValueError."""
        try:
            saved = json.loads(path.read_text())
            setup = Setup(**saved["setup"] | {"cpu": Cpu(**saved["setup"]["cpu"])})
            rows = {
                name: [Comparison(**each) for each in cases]
                for name, cases in saved["rows"].items()
            }
            sections = {name: Table(**table) for name, table in saved["sections"].items()}
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path} does not hold the results of ./dev bench") from error
        return cls(setup, rows, sections)
