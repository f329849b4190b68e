"""Measures the chosen rows and sections, and saves each result as it comes."""

import argparse
import contextlib
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from tools.bench.engine import EngineError, Precision
from tools.bench.machine import describe_cpu
from tools.bench.peers import PEERS
from tools.bench.scorecard import chart, contest, int8_error, report, rivals, start_up, stream
from tools.bench.scorecard.results import Comparison, Scorecard, Setup
from tools.bench.scorecard.rig import Rig, in_fresh_process, note
from tools.bench.scorecard.rows import ROWS, Case, Kind, Row
from tools.bench.scorecard.sections import PASS_CASES, SECTIONS
from tools.models.cache import NotExportableError
from tools.models.variants import Size


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the table of targets")
    group.add_argument(
        "--rows",
        nargs="*",
        choices=ROWS,
        metavar="ROW",
        help="%(choices)s; default all, or none with --sections",
    )
    group.add_argument(
        "--sections",
        nargs="*",
        choices=SECTIONS,
        metavar="SECTION",
        help="further tables: %(choices)s; with none named, all",
    )
    group.add_argument(
        "--match", nargs="+", metavar="TEXT", help="only the cases or passes with one of these"
    )
    group.add_argument(
        "--merge", action="store_true", help="keep what --json's file has and is not measured again"
    )
    group.add_argument("--svg", type=Path, metavar="FILE", help="also draw the table here")
    group.add_argument(
        "--prepare", action="store_true", help="only make the exports and the peers' files"
    )
    group.add_argument("--size", type=Size, choices=Size, help="tiny tries the script out")


def is_asked_for(options: argparse.Namespace) -> bool:
    values = (options.rows, options.sections, options.match, options.svg, options.size)
    return options.merge or options.prepare or any(value is not None for value in values)


def open_scorecard(options: argparse.Namespace) -> Scorecard:
    """Raises a ValueError if the file to merge with cannot take this run's figures."""
    versions = {PEERS[name].name: PEERS[name].version() for name in ("onnxruntime", "openvino")}
    setup = Setup(describe_cpu(), options.threads, options.size or Size.FULL, versions)
    if options.merge and not options.json:
        raise ValueError("--merge needs --json")
    if not options.merge or not options.json.exists():
        return Scorecard(setup)
    card = Scorecard.read(options.json)
    if card.setup != setup and (_rows(options) or _sections(options)):
        raise ValueError(f"{options.json} is from another setup: {report.describe_setup(card)}")
    return card


def run(card: Scorecard, options: argparse.Namespace) -> list[str]:
    """Returns what failed."""
    failures: list[str] = []
    start = time.monotonic()

    def wanted(title: str) -> bool:
        return any(text.lower() in title.lower() for text in options.match or [""])

    @contextlib.contextmanager
    def step(title: str) -> Iterator[None]:
        note(f"[{time.monotonic() - start:3.0f} s] {title}")
        try:
            yield
        except (EngineError, NotExportableError, OSError) as error:
            failures.append(f"{title}: {error}")
            note(f"  failed: {error}")
        if options.json and not options.prepare:
            card.write(options.json)

    rows = [row for row in _rows(options) if _can_measure(card.setup, row)]
    cases = [(row, case) for row in rows for case in row.cases if wanted(str(case))]
    with tempfile.TemporaryDirectory(prefix="mxc-bench-") as scratch:
        rig = Rig(
            options.mxc, Size(card.setup.size), options.threads, options.rounds, Path(scratch)
        )
        if options.prepare:
            for case in dict.fromkeys([*(case for _, case in cases), *PASS_CASES]):
                with step(f"{case.precision.name} {case}"):
                    _prepare(rig, case)
            return failures
        for row, case in cases:
            with step(f"{row.name}: {case}"):
                card.discard(row, case)
                for comparison in _measure(rig, row, case):
                    card.record(row, comparison)
                    note(f"  {comparison.ratio} against {comparison.fastest_peer}")
        for name in _sections(options):
            with step(name):
                card.sections.pop(name, None)
                card.sections[name] = SECTIONS[name](rig, wanted)
    print(report.markdown(card))
    if options.svg:
        options.svg.write_text(chart.svg(card))
    return failures


def _rows(options: argparse.Namespace) -> list[Row]:
    if options.rows is None:
        return list(ROWS.values()) if options.sections is None else []
    return [row for row in ROWS.values() if row.name in options.rows]


def _sections(options: argparse.Namespace) -> list[str]:
    return [] if options.sections is None else list(options.sections or SECTIONS)


def _can_measure(setup: Setup, row: Row) -> bool:
    return row.precision is not Precision.BF16 or setup.has_instructions_for(row.precision)


def _prepare(rig: Rig, case: Case) -> None:
    workload = rig.workload(case)
    in_fresh_process(rivals.write_model_files, workload)
    if case.precision is Precision.INT8:
        int8_error.prepare(workload)


def _measure(rig: Rig, row: Row, case: Case) -> list[Comparison]:
    if row.kind is Kind.START_UP:
        return start_up.measure(rig, case)
    return [(stream.measure if row.kind is Kind.STREAM else contest.measure)(rig, case)]
