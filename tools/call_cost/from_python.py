"""The cost of one call from Python, through both of mxc's interfaces and ONNX Runtime's."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

import mxc

_CALLS_A_ROUND = 5000


def measure(
    onnx_path: Path, mxc_path: Path, x: NDArray[np.float32], rounds: int
) -> dict[str, list[float]]:
    """For y = Relu(x), the nanoseconds of one call in each round. The interfaces take turns."""
    model = mxc.load(mxc_path, threads=1)
    ours, theirs = (_open(library, onnx_path) for library in (mxc, onnxruntime))
    feed = {"x": x}
    y = np.empty_like(x)
    binding = theirs.io_binding()
    binding.bind_cpu_input("x", x)
    binding.bind_ortvalue_output("y", onnxruntime.OrtValue.ortvalue_from_numpy(y))
    calls: dict[str, Callable[[], Any]] = {
        "mxc, Model.run": lambda: model.run(feed)["y"],
        "mxc, InferenceSession.run": lambda: ours.run(None, feed)[0],
        "ONNX Runtime, InferenceSession.run": lambda: theirs.run(None, feed)[0],
        "ONNX Runtime, bound beforehand": lambda: theirs.run_with_iobinding(binding) or y,
    }
    for call in calls.values():
        np.testing.assert_array_equal(call(), np.maximum(x, 0))
        _time(call)  # Warms it up.
    times: dict[str, list[float]] = {label: [] for label in calls}
    for _ in range(rounds):
        for label, call in calls.items():
            times[label].append(_time(call))
    return times


def _open(library: Any, path: Path) -> Any:
    options = library.SessionOptions()
    options.intra_op_num_threads = 1
    return library.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def _time(call: Callable[[], Any]) -> float:
    start = time.perf_counter_ns()
    for _ in range(_CALLS_A_ROUND):
        call()
    return (time.perf_counter_ns() - start) / _CALLS_A_ROUND
