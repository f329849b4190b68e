"""The scorecard as Markdown."""

from statistics import median

from tools.bench.engine import MXC, Precision
from tools.bench.scorecard.results import Comparison, Ratio, Scorecard, Table, Verdict
from tools.bench.scorecard.rows import LARGEST_INT8_ERROR_RATIO, ROWS, STREAM_ALLOWANCE, Kind, Row
from tools.bench.table import markdown_table
from tools.models.variants import Size

_LACKS = {Precision.INT8: "no VNNI", Precision.BF16: "no BF16"}


def markdown(card: Scorecard) -> str:
    tables = [_targets(card), _int8_errors(card), _trials(card)]
    tables = [table for table in tables if table.rows] + list(card.sections.values())
    parts = [describe_setup(card)]
    for table in tables:
        parts += [table.caption, markdown_table(table.header, table.rows) if table.rows else ""]
    return "\n\n".join(filter(None, parts))


def describe_setup(card: Scorecard) -> str:
    setup = card.setup
    versions = ", ".join(f"{peer} {version}" for peer, version in setup.peer_versions.items())
    warning = " Tiny models: these figures mean nothing." if setup.size == Size.TINY else ""
    return f"{setup.cpu}. Threads: {setup.threads}. {versions}.{warning}"


def verdict_text(card: Scorecard, row: Row) -> str:
    verdict = card.verdict(row)
    if verdict is Verdict.INCOMPLETE or card.setup.has_instructions_for(row.precision):
        return verdict
    return f"{verdict}: {_LACKS[row.precision]}"


def _targets(card: Scorecard) -> Table:
    lines = []
    for row in ROWS.values():
        ratio, cases = card.ratio(row), card.rows.get(row.name, [])
        rule = ", geometric mean" if row.averaged else ", each" if len(row.cases) > 1 else ""
        target = f"+{STREAM_ALLOWANCE:.0%}" if row.kind is Kind.STREAM else f"{row.target:.2f}x"
        measured = _ratio_text(row, ratio) if ratio else ""
        verdict = verdict_text(card, row)
        lines.append([f"**{row.title}**{rule}", target, measured, verdict, "", "", ""])
        lines += [_case_line(row, case) for case in cases]
    return Table(
        "How many times faster mxc is than the fastest peer: the median round, with the range.",
        ["Case", "Target", "Measured", "Verdict", "mxc ms", "Peer ms", "Fastest peer"],
        lines,
    )


def _case_line(row: Row, case: Comparison) -> list[str]:
    peer = case.fastest_peer
    loses = case.counts and row.kind is not Kind.STREAM and case.ratio.typical < 1
    times = [f"{median(case.latencies_ms[name]):.1f}" for name in (MXC, peer)]
    measured = _ratio_text(row, case.ratio)
    return [f"- {case.title}", "", measured, "under 1.00x" if loses else "", *times, peer]


def _ratio_text(row: Row, ratio: Ratio) -> str:
    if row.kind is not Kind.STREAM:
        return str(ratio)
    typical, low, high = (
        f"{1 / each - 1:+z.1%}" for each in (ratio.typical, ratio.high, ratio.low)
    )
    return f"{typical} ({low} to {high})"


def _int8_errors(card: Scorecard) -> Table:
    row = ROWS["int8"]
    lines = [
        [case.title, *map("{:.4f}".format, case.int8_errors.values()), f"{case.error_ratio:.2f}"]
        for case in card.counted(row)
    ]
    if mean := card.error_ratio(row):
        lines.append(["**Geometric mean**", "", "", f"{mean:.2f}"])
    return Table(
        f"INT8's relative L2 error. Target: a mean ratio of at most {LARGEST_INT8_ERROR_RATIO}.",
        ["Case", "mxc", "ONNX Runtime", "Ratio"],
        lines,
    )


def _trials(card: Scorecard) -> Table:
    cases = [
        (row.precision, case)
        for row in ROWS.values()
        for case in card.counted(row)
        if case.trial_ms
    ]
    peers = sorted({peer for _, case in cases for peer in case.trial_ms | case.left_out})

    def cell(case: Comparison, peer: str) -> str:
        if peer in case.trial_ms:
            return f"{case.trial_ms[peer]:.1f}"
        return "fails" if peer in case.left_out else ""

    return Table(
        "Each configuration's best milliseconds in the trial, and mxc's largest difference from "
        "the FP32 reference.",
        ["Case", *peers, "mxc diff"],
        [
            [
                f"{precision.name} {case.title}",
                *(cell(case, peer) for peer in peers),
                f"{case.differences[MXC]:.1e}",
            ]
            for precision, case in cases
        ],
    )
