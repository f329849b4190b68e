"""Times one model against its peers, in turns and in the same precision."""

import contextlib
import math
import os
import tempfile
from pathlib import Path
from statistics import median

from tools.bench.command import Mxc
from tools.bench.engine import MXC, Engine, EngineError, Precision, Workload, read_arrays
from tools.bench.measurement import largest_relative_error, speedups, take_turns
from tools.bench.mxc_engine import MxcEngine
from tools.bench.peer_engine import start_peer
from tools.gpu_check.results import Json, Outcome, Status
from tools.gpu_check.targets import COMPILED
from tools.gpu_check.worker import peers
from tools.models.cache import Export

_ROUNDS = 3
_RUNS_PER_TURN = 200
# Relative L2. They show that an engine computes the model; the stage `models` is the finer check.
# With random weights, the rounding of FP16 alone costs the ResNet and the UNet about 0.02.
_LARGEST_ERRORS = {Precision.FP32: 1e-3, Precision.FP16: 0.1}


def time_model(
    mxc: Mxc, export: Export, precision: Precision, provider: str | None, *, rehearsal: bool
) -> Outcome:
    """Against this provider of ONNX Runtime, or with None against PyTorch."""
    os.environ["NVIDIA_TF32_OVERRIDE"] = "0"  # For cuBLAS, cuDNN and TensorRT, whoever calls them.
    workload = Workload(export, threads=1, precision=precision)
    device = "cpu" if rehearsal else "cuda"
    rivals = [peers.onnx_runtime_peer(provider)] if provider else peers.pytorch_peers(device)
    expected = read_arrays(export.benchmark_outputs)
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        engines: dict[str, Engine] = {MXC: MxcEngine(mxc, workload, scratch, ["--target=cuda"])}
        try:
            started = {
                peer.name: stack.enter_context(start_peer(peer, workload)) for peer in rivals
            }
        except EngineError as error:
            return Outcome(Status.NOT_RUN, f"a peer cannot run the model: {error}")
        engines |= started
        errors = {
            name: largest_relative_error(engine.outputs(), expected)
            for name, engine in engines.items()
        }
        figures: Json = {
            "relative_l2": {name: e if math.isfinite(e) else None for name, e in errors.items()}
        }
        if wrong := [name for name in engines if errors[name] > _LARGEST_ERRORS[precision]]:
            reason = f"the outputs of {' and '.join(wrong)} differ from PyTorch's in FP32"
            return Outcome(Status.FAILED if MXC in wrong else Status.NOT_RUN, reason, figures)
        rounds, runs = (1, 1) if rehearsal else (_ROUNDS, _RUNS_PER_TURN)
        timing = _summarise(take_turns(engines, rounds, runs))
        if COMPILED in started:
            figures |= started[COMPILED].call(peers.count_compiler_misses)
    return Outcome(Status.PASSED, figures=figures if rehearsal else figures | timing)


def _summarise(latencies: dict[str, list[float]]) -> Json:
    return {
        "latencies_ms": latencies,
        "median_ms": {name: median(turns) for name, turns in latencies.items()},
        "speedups": {name: median(speedups(latencies, name)) for name in latencies if name != MXC},
    }
