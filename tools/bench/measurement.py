"""Checks and times all the engines on one model."""

import contextlib
import math
import statistics
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tools.bench.command import Mxc
from tools.bench.engine import MXC, Arrays, Engine, Precision, Workload, read_arrays
from tools.bench.mxc_engine import MxcEngine
from tools.bench.peer_engine import start_peer
from tools.bench.peers import Peer

# INT8 outputs need only be finite: their error means something on natural inputs alone.
TOLERANCES = {Precision.FP32: 1e-3, Precision.INT8: sys.float_info.max}

_TURN_MS = 500
_FEWEST_RUNS = 3


@dataclass(frozen=True)
class Measurement:
    model: str
    variant: str
    checkpoint: str | None
    runs_per_turn: int
    latencies_ms: dict[str, list[float]]
    """For each engine, the median of its turn in each round."""
    differences: dict[str, float]
    """For each engine, its largest absolute difference from the export's PyTorch outputs."""
    weights_mb: float
    peak_rss_mb: float
    load_ms: float
    passes_ms: float

    def speedups(self, peer: str) -> list[float]:
        return speedups(self.latencies_ms, peer)

    def inaccurate_engines(self, tolerance: float) -> list[str]:
        return [name for name, difference in self.differences.items() if difference > tolerance]


def measure(command: Mxc, peers: Sequence[Peer], workload: Workload, rounds: int) -> Measurement:
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mxc-bench-")))
        mxc = MxcEngine(command, workload, scratch)
        engines: dict[str, Engine] = {MXC: mxc}
        engines |= {peer.name: stack.enter_context(start_peer(peer, workload)) for peer in peers}

        outputs = {name: engine.outputs() for name, engine in engines.items()}
        runs = max(_FEWEST_RUNS, round(_TURN_MS / engines[peers[0].name].median_ms(1)))
        latencies = take_turns(engines, rounds, runs)

    expected = read_arrays(workload.export.benchmark_outputs)
    return Measurement(
        model=workload.export.key.model,
        variant=str(workload.export.key.variant),
        checkpoint=workload.export.checkpoint,
        runs_per_turn=runs,
        latencies_ms=latencies,
        differences={name: largest_difference(each, expected) for name, each in outputs.items()},
        weights_mb=workload.export.model_bytes / 2**20,
        peak_rss_mb=max(mxc.peak_rss_mb),
        load_ms=statistics.median(mxc.load_ms),
        passes_ms=mxc.passes_ms,
    )


def take_turns(engines: Mapping[str, Engine], rounds: int, runs: int) -> dict[str, list[float]]:
    """Gives each engine one turn a round; a different one starts each round."""
    latencies: dict[str, list[float]] = {name: [] for name in engines}
    order = deque(engines)
    for _ in range(rounds):
        for name in order:
            latencies[name].append(engines[name].median_ms(runs))
        order.rotate()
    return latencies


def speedups(latencies: Mapping[str, list[float]], peer: str) -> list[float]:
    """How many times faster than `peer` mxc was in each round."""
    return [theirs / ours for theirs, ours in zip(latencies[peer], latencies[MXC], strict=True)]


def largest_difference(actual: Arrays, expected: Arrays) -> float:
    return _largest(lambda gap, _: np.abs(gap).max(), actual, expected)


def largest_relative_error(actual: Arrays, expected: Arrays) -> float:
    """The relative L2 error of the worst output."""
    return _largest(lambda gap, size: np.linalg.norm(gap) / np.linalg.norm(size), actual, expected)


def _largest(figure: Callable[[Any, Any], Any], actual: Arrays, expected: Arrays) -> float:
    """Infinite where an output is missing, has another shape or holds a NaN."""
    largest = 0.0
    for name, reference in expected.items():
        if name not in actual or actual[name].shape != reference.shape:
            return math.inf
        difference = float(figure(actual[name] - reference, reference))
        largest = max(largest, math.inf if math.isnan(difference) else difference)
    return largest
