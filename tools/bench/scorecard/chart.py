"""The scorecard as an SVG picture: a bar for each case, from the fastest peer's speed.

It has no background, and colours that stand out on light and on dark pages alike.
"""

import math
from collections.abc import Iterator
from html import escape

from tools.bench.scorecard.report import verdict_text
from tools.bench.scorecard.results import Comparison, Scorecard, Verdict
from tools.bench.scorecard.rows import ROWS, Kind, Row

_WIDTH = 860
_LEFT, _RIGHT = 410, 845  # Of the plot.
_TOP = 76
_LINE = 19
_GAP = 7  # Between rows.
_BAR = 11
_INK, _FASTER, _SLOWER, _TARGET = "#768390", "#2f81f7", "#e5534b", "#c98510"
_BOLD = 'font-weight="bold"'
_TICKS = (0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32)


class _Scale:
    """Logarithmic, so that twice as fast and half as fast are equally far from a tie."""

    def __init__(self, ratios: list[float]) -> None:
        self._low, self._high = min(0.9, *ratios) / 1.02, max(2, *ratios) * 1.02
        self.ticks = [tick for tick in _TICKS if self._low <= tick <= self._high]

    def __call__(self, ratio: float) -> float:
        share = math.log(ratio / self._low) / math.log(self._high / self._low)
        return round(_LEFT + share * (_RIGHT - _LEFT), 1)


def svg(card: Scorecard) -> str:
    rows = [row for row in ROWS.values() if row.kind is not Kind.STREAM and card.counted(row)]
    ratios = [each.ratio for row in rows for each in card.rows[row.name]]
    ends = [end for ratio in ratios for end in (ratio.low, ratio.high)]
    scale = _Scale([1, *ends, *(row.target for row in rows)])
    shapes: list[str] = []
    y = _TOP
    for row in rows:
        shapes += _row(card, row, scale, y)
        y += _LINE * (1 + len(card.rows[row.name])) + _GAP
    setup = card.setup
    peers = " and ".join(setup.peer_versions)
    legend = "Whiskers: the range of the rounds. Amber: the target. The scale is logarithmic."
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{y}" '
            f'viewBox="0 0 {_WIDTH} {y}" font-family="Helvetica, Arial, sans-serif" '
            f'font-size="13" fill="{_INK}" role="img">',
            "<title>mxc's speed, as a ratio to the fastest peer</title>",
            _text(8, 18, f"mxc against the faster of {peers}", 'font-size="16" font-weight="bold"'),
            _text(8, 37, f"{setup.cpu.name}, {setup.threads} threads. {legend}", 'font-size="12"'),
            *_axis(scale, y - _LINE),
            *shapes,
            "</svg>\n",
        ]
    )


def _axis(scale: _Scale, bottom: int) -> Iterator[str]:
    for tick in scale.ticks:
        x = scale(tick)
        yield _text(x, _TOP - 18, f"{tick:g}x", 'font-size="12" text-anchor="middle"')
        yield _line((x, _TOP - 12), (x, bottom), _INK, f'opacity="{1 if tick == 1 else 0.25}"')


def _row(card: Scorecard, row: Row, scale: _Scale, y: int) -> Iterator[str]:
    cases, ratio = card.rows[row.name], card.ratio(row)
    yield _text(8, y, row.title + (", geometric mean" if row.averaged else ""), _BOLD)
    if ratio and row.averaged:
        yield _figure(ratio.typical, y, _BOLD)
    verdict = card.verdict(row)
    judged = verdict in (Verdict.MET, Verdict.MISSED)
    label = f"target {row.target:g}x {verdict}" if judged else verdict_text(card, row)
    yield _text(_WIDTH - 8, y, label, f'text-anchor="end" fill="{_TARGET if judged else _INK}"')
    for index, case in enumerate(cases, start=1):
        yield from _bar(case, scale, y + index * _LINE)
    if judged:
        x = scale(row.target)
        bottom = y + len(card.counted(row)) * _LINE + 5
        yield _line((x, y + 5), (x, bottom), _TARGET, 'stroke-width="2"')


def _bar(case: Comparison, scale: _Scale, y: int) -> Iterator[str]:
    ratio, middle = case.ratio, y - 4.5
    start, end = sorted((scale(1), scale(ratio.typical)))
    colour = _FASTER if ratio.typical >= 1 else _SLOWER
    yield _text(20, y, case.title)
    yield (
        f'<rect x="{start}" y="{middle - _BAR / 2}" width="{end - start:.1f}" height="{_BAR}" '
        f'fill="{colour}" opacity="{0.85 if case.counts else 0.45}"/>'
    )
    yield _line((scale(ratio.low), middle), (scale(ratio.high), middle), _INK, 'stroke-width="1.5"')
    yield _figure(ratio.typical, y)


def _figure(ratio: float, y: int, style: str = "") -> str:
    return _text(_LEFT - 8, y, f"{ratio:.2f}x", f'text-anchor="end" {style}')


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" {style}>{escape(text)}</text>'


def _line(start: tuple[float, float], end: tuple[float, float], colour: str, style: str) -> str:
    return f'<path d="M{start[0]} {start[1]}L{end[0]} {end[1]}" stroke="{colour}" {style}/>'
