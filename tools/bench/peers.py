"""How each peer is set up for its best latency.

A loader imports its library itself, so that a worker process holds one peer and one thread pool.
"""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata

from tools.bench import onnx_runtime, open_vino
from tools.bench.engine import Arrays, Inference, Precision, Workload


@dataclass(frozen=True)
class Peer:
    name: str
    distribution: str
    load: Callable[[Workload], Inference]
    precisions: tuple[Precision, ...] = (Precision.FP32,)

    def version(self) -> str:
        return metadata.version(self.distribution)


def _load_onnx_runtime(workload: Workload) -> Inference:
    model = workload.export.model
    if workload.precision is Precision.INT8:
        model = onnx_runtime.quantized(model, "QInt8")
    return onnx_runtime.bind(onnx_runtime.open_session(model, workload.threads), workload)


def _load_openvino(workload: Workload) -> Inference:
    core = open_vino.open_core()
    model = core.read_model(workload.export.model)
    if open_vino.needs_fixed_shapes(model):
        print("note: OpenVINO needs fixed shapes for this model", file=sys.stderr)
        open_vino.fix_shapes(model, workload)
    return open_vino.bind(open_vino.compile_model(core, model, workload), workload)


def _load_pytorch(workload: Workload) -> Inference:
    os.environ |= {"TRANSFORMERS_VERBOSITY": "error", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    import torch

    from tools.models.pytorch.building import build

    torch.set_num_threads(workload.threads)
    key = workload.export.key
    network = build(key.model, key.size, key.variant.attention, workload.export.checkpoint)
    inputs = network.inputs.benchmark()

    def infer() -> Arrays:
        with torch.inference_mode():
            return {name: tensor.numpy() for name, tensor in network.evaluate(inputs).items()}

    return infer


PEERS = {
    "onnxruntime": Peer(
        "ONNX Runtime", "onnxruntime", _load_onnx_runtime, (Precision.FP32, Precision.INT8)
    ),
    "openvino": Peer("OpenVINO", "openvino", _load_openvino),
    "pytorch": Peer("PyTorch", "torch", _load_pytorch),
}
"""By their names on the command line."""
