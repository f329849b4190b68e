"""The tables that go with the targets, in which mxc is measured against itself or the machine."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from statistics import median

from tools.bench.engine import MXC, Precision, Workload
from tools.bench.measurement import speedups, take_turns
from tools.bench.mxc_engine import CompiledEngine
from tools.bench.scorecard.results import Ratio, Table
from tools.bench.scorecard.rig import Rig, check_outputs, note
from tools.bench.scorecard.rows import (
    BERT,
    DEBERTA,
    EUROBERT,
    MINILM,
    PADDED_LENGTHS,
    RESNET,
    ROWS,
    UNET,
    Case,
    Kind,
)

type Selection = Callable[[str], bool]
"""Whether a case or a pass of this name is wanted."""

_MOST_ROUNDS = 3
_SAMPLE = (MINILM, BERT, DEBERTA, RESNET, UNET)
# One model of each kind, with the cheapest first.
PASS_CASES = (MINILM, replace(MINILM, lengths=PADDED_LENGTHS), RESNET, UNET, DEBERTA, EUROBERT)
_BATCH_FACTOR = 10
_LONG_LENGTHS = (1024, 4096)
_MEBIBYTE = 2**20


def _peak(rig: Rig, wanted: Selection) -> Table:
    lines = []
    rows = [row for row in ROWS.values() if row.kind is Kind.LATENCY]
    cases = [case for row in rows if row.precision is Precision.FP32 for case in row.cases]
    for case in _chosen(cases, wanted):
        report = rig.engine(rig.workload(case)).bench("--profile", "--runs", _MOST_ROUNDS)
        direct, executed = (report["work"][key] / 1e9 for key in ("flops", "executed_flops"))
        rate, peak = 1000 * executed / report["median_ms"], report["peak"]["gflop_per_s"]["f32"]
        figures = (direct, executed, report["median_ms"], rate, peak)
        share = f"{report['peak_fraction']:.0%}"
        lines.append([str(case), *(f"{figure:.1f}" for figure in figures), share])
    return Table(
        "The fraction of the FMA peak. Only the products that remain after the rewrites count; "
        "Winograd's algorithm executes fewer than direct convolution would.",
        ["Case", "Direct GFLOP", "Executed GFLOP", "ms", "GFLOP/s", "Peak GFLOP/s", "Fraction"],
        lines,
    )


def _passes(rig: Rig, wanted: Selection) -> Table:
    """A pass that -O3 adds is timed wherever it fires; another, only where it first does."""
    lines: list[list[str]] = []
    for case in PASS_CASES:
        workload = rig.workload(case)
        model = workload.export.model
        done = {line[0] for line in lines} & rig.mxc.passes(model, level=2).keys()
        for name, fires in rig.mxc.passes(model, level=3).items():
            if fires and name not in done and wanted(f"{name} {case}"):
                note(f"  {case} without {name}")
                option = f"--disable-pass={name}"
                cells = _against(rig, workload, rig.engine(workload, option))
                lines.append([name, str(case), *cells])
                rig.forget(workload, option)
    return Table(
        "The gain of each pass: how many times slower the model is when it alone is off.",
        ["Pass", "Case", "With ms", "Without ms", "Gain"],
        sorted(lines, key=lambda line: line[0]),
    )


def _threads(rig: Rig, wanted: Selection) -> Table:
    lines = []
    for case in _chosen(_SAMPLE, wanted):
        workload = replace(rig.workload(case), threads=2)
        alone = rig.engine(replace(workload, threads=1))
        lines.append([str(case), *_against(rig, workload, alone)])
    return Table("Two threads against one.", ["Case", "Two ms", "One ms", "Gain"], lines)


def _avx2(rig: Rig, wanted: Selection) -> Table:
    device = rig.engine(rig.workload(MINILM)).bench("--runs", 1)["device"]
    if "AVX3" not in device:
        return Table(f"The AVX2 path: this CPU has no wider one, and all figures are of {device}.")
    lines = []
    for case in _chosen(_SAMPLE, wanted):
        workload = rig.workload(case)
        limited = replace(rig.mxc, instruction_set="AVX2")
        narrow = CompiledEngine(limited, rig.compile(workload)[0], workload)
        lines.append([str(case), *_against(rig, workload, narrow)])
    return Table(f"The AVX2 path, against {device}.", ["Case", "Best ms", "AVX2 ms", "Gain"], lines)


def _scaling(rig: Rig, wanted: Selection) -> Table:
    cases = [replace(case, copies=n) for case in (MINILM, BERT, RESNET) for n in (1, _BATCH_FACTOR)]
    cases += [replace(case, lengths=(n,)) for case in (EUROBERT, DEBERTA) for n in _LONG_LENGTHS]
    lines = []
    for case in _chosen(cases, wanted):
        engine = rig.engine(rig.workload(case, checked=False))
        is_long = not set(case.lengths).isdisjoint(_LONG_LENGTHS)
        report = engine.bench(*(("--runs", 1, "--warm-up", 0) if is_long else ("--runs", 3)))
        figures = (report["median_ms"], report["arena_bytes"] / _MEBIBYTE, report["peak_rss_mb"])
        lines.append([str(case), *(f"{figure:.1f}" for figure in figures)])
    return Table(
        "Time and memory at ten times the batch, and on long sequences. The arena holds every "
        "activation and all scratch memory.",
        ["Case", "ms", "Arena MiB", "Peak RSS MiB"],
        lines,
    )


def _chosen(cases: list[Case] | tuple[Case, ...], wanted: Selection) -> Iterator[Case]:
    for case in cases:
        if wanted(str(case)):
            note(f"  {case}")
            yield case


def _against(rig: Rig, workload: Workload, other: CompiledEngine) -> list[str]:
    """The times of mxc as usual and of the other, in turns, and how many times faster it is."""
    check_outputs(MXC, other.outputs(), workload)
    engines = {MXC: rig.engine(workload), "other": other}
    latencies = take_turns(engines, min(rig.rounds, _MOST_ROUNDS), runs=3)
    times = [f"{median(turns):.1f}" for turns in latencies.values()]
    return [*times, str(Ratio.of(speedups(latencies, "other")))]


SECTIONS: dict[str, Callable[[Rig, Selection], Table]] = {
    "peak": _peak,
    "passes": _passes,
    "threads": _threads,
    "avx2": _avx2,
    "scaling": _scaling,
}
