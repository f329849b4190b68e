"""The benchmark's figures over all models, beside what an H100 is meant to reach."""

from collections.abc import Mapping
from statistics import geometric_mean

from tools.gpu_check.results import Json, Outcome, Status
from tools.gpu_check.stages import MODELS

COMPILED = "torch.compile"

_LEAST_SPEEDUP = 1.2
_MOST_BERT_MS = 0.55


def judge_targets(benchmark: Mapping[str, Outcome]) -> Json:
    """A figure is None unless every task that it rests on has passed, and been timed."""
    timed = {
        name: outcome.figures
        for name, outcome in benchmark.items()
        if outcome.status is Status.PASSED and "speedups" in outcome.figures
    }
    means = {precision: _mean_speedups(timed, precision) for precision in ("fp16", "fp32")}
    speedup = means["fp16"].get(COMPILED)
    bert_ms = timed["bert/fp16"]["median_ms"]["mxc"] if "bert/fp16" in timed else None
    return {
        "geometric_mean_speedups": means,
        "fp16_against_torch_compile": {
            "value": speedup,
            "at_least": _LEAST_SPEEDUP,
            "met": None if speedup is None else speedup >= _LEAST_SPEEDUP,
        },
        "fp16_bert_base_ms": {
            "value": bert_ms,
            "under": _MOST_BERT_MS,
            "met": None if bert_ms is None else bert_ms < _MOST_BERT_MS,
        },
    }


def _mean_speedups(timed: Mapping[str, Json], precision: str) -> dict[str, float]:
    """For each peer that was timed on every model."""
    by_peer: dict[str, list[float]] = {}
    for name, figures in timed.items():
        if name.split("/")[1] == precision:
            for peer, speedup in figures["speedups"].items():
                by_peer.setdefault(peer, []).append(speedup)
    return {
        peer: geometric_mean(each) for peer, each in by_peer.items() if len(each) == len(MODELS)
    }
