"""From opening a model's file to its first answer, in a fresh process each time.

No engine pays for starting its process or loading its libraries, and all files are in the page
cache.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tools.bench import onnx_runtime, open_vino
from tools.bench.engine import MXC, Arrays, Engine, Inference, Workload
from tools.bench.measurement import take_turns
from tools.bench.mxc_engine import CompiledEngine
from tools.bench.scorecard.results import Comparison
from tools.bench.scorecard.rig import Rig, check_outputs, in_fresh_process
from tools.bench.scorecard.rows import Case

type _Opener = Callable[[Workload, Path], Callable[[], Inference]]
"""Loads a library, and returns what opens the model. The path is a folder for its cache."""

_MOST_ROUNDS = 3  # A round takes long, and the ratios are far apart.


def measure(rig: Rig, case: Case) -> list[Comparison]:
    """Against the peers on the `.onnx`; then, with no target, against their own caches."""
    workload = rig.workload(case)
    plain = {"ONNX Runtime": _onnx_runtime, "OpenVINO": _openvino}
    cached = {"ONNX Runtime, saved model": _saved_onnx_runtime, "OpenVINO, cache": _cached_openvino}
    engines: dict[str, Engine] = {MXC: _MxcStart(rig.engine(workload))}
    for name, opener in (plain | cached).items():
        engines[name] = _PeerStart(opener, workload, rig.scratch)
    # These runs also fill the caches.
    differences = {
        name: check_outputs(name, engine.outputs(), workload) for name, engine in engines.items()
    }
    latencies = take_turns(engines, min(rig.rounds, _MOST_ROUNDS), runs=1)
    return [
        Comparison(
            title,
            {name: latencies[name] for name in (MXC, *peers)},
            {name: differences[name] for name in (MXC, *peers)},
            counts=peers is plain,
        )
        for title, peers in ((str(case), plain), (f"{case}, against the peers' caches", cached))
    ]


@dataclass(frozen=True)
class _MxcStart:
    engine: CompiledEngine

    def outputs(self) -> Arrays:
        return self.engine.outputs()

    def median_ms(self, runs: int) -> float:
        report = self.engine.bench("--runs", runs, "--warm-up", 0)
        return float(report["load_ms"] + report["first_run_ms"])


@dataclass(frozen=True)
class _PeerStart:
    opener: _Opener
    workload: Workload
    folder: Path

    def outputs(self) -> Arrays:
        return in_fresh_process(self._start)[1]

    def median_ms(self, runs: int) -> float:
        del runs  # A process starts only once.
        return in_fresh_process(self._start)[0]

    def _start(self) -> tuple[float, Arrays]:
        open_model = self.opener(self.workload, self.folder)
        start = time.perf_counter()
        infer = open_model()
        outputs = infer()
        milliseconds = 1000 * (time.perf_counter() - start)
        return milliseconds, {name: each.copy() for name, each in outputs.items()}


def _onnx_runtime(workload: Workload, _: Path) -> Callable[[], Inference]:
    onnx_runtime.library()
    model, threads = workload.export.model, workload.threads
    return lambda: onnx_runtime.bind(onnx_runtime.open_session(model, threads), workload)


def _saved_onnx_runtime(workload: Workload, folder: Path) -> Callable[[], Inference]:
    """The optimised graph, with its weights packed beforehand in a file that is mapped."""
    library = onnx_runtime.library()
    saved = folder / "optimised.onnx"
    if not saved.exists():
        options = onnx_runtime.session_options(workload.threads)
        options.optimized_model_filepath = str(saved)
        options.log_severity_level = 3  # It warns that the file is for this CPU alone.
        for key, value in (
            ("session.optimized_model_external_initializers_file_name", f"{saved.name}.data"),
            ("session.save_external_prepacked_constant_initializers", "1"),
        ):
            options.add_session_config_entry(key, value)
        library.InferenceSession(workload.export.model, options)
    options = onnx_runtime.session_options(workload.threads)
    options.graph_optimization_level = library.GraphOptimizationLevel.ORT_DISABLE_ALL
    return lambda: onnx_runtime.bind(library.InferenceSession(saved, options), workload)


def _openvino(workload: Workload, _: Path, cache: Path | None = None) -> Callable[[], Inference]:
    core = open_vino.open_core()
    if cache:
        core.set_property({"CACHE_DIR": str(cache)})
    model = str(workload.export.model)
    return lambda: open_vino.bind(open_vino.compile_model(core, model, workload), workload)


def _cached_openvino(workload: Workload, folder: Path) -> Callable[[], Inference]:
    return _openvino(workload, folder, cache=folder / "openvino")
