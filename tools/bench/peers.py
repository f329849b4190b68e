"""How each peer is set up for its best latency.

A loader imports its library itself, so that a worker process holds one peer and one thread pool.
"""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata

from tools.bench import onnx_runtime
from tools.bench.engine import Arrays, Precision, Workload, read_arrays

type Inference = Callable[[], Arrays]
"""Runs a model once on its benchmark inputs."""


@dataclass(frozen=True)
class Peer:
    name: str
    distribution: str
    load: Callable[[Workload], Inference]
    precisions: tuple[Precision, ...] = (Precision.FP32,)

    def version(self) -> str:
        return metadata.version(self.distribution)


def _load_onnx_runtime(workload: Workload) -> Inference:
    export = workload.export
    model = export.model
    if workload.precision is Precision.INT8:
        model = onnx_runtime.quantized(model, "QInt8")
    session = onnx_runtime.open_session(model, workload.threads)
    inputs, names = read_arrays(export.benchmark_inputs), export.output_names
    return lambda: dict(zip(names, session.run(names, inputs), strict=True))


def _load_openvino(workload: Workload) -> Inference:
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    import openvino

    settings = {
        "INFERENCE_PRECISION_HINT": "f32",  # It would choose bf16 where the CPU has it.
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": workload.threads,
        "ENABLE_HYPER_THREADING": True,  # The hint alone caps the threads at the physical cores.
    }
    export = workload.export
    inputs = read_arrays(export.benchmark_inputs)
    core = openvino.Core()
    model = core.read_model(export.model)
    # Its CPU plug-in refuses a value of unknown rank, as an If on a dynamic size can give.
    shapes = (value.get_partial_shape() for node in model.get_ops() for value in node.outputs())
    if any(shape.rank.is_dynamic for shape in shapes):
        print("note: OpenVINO needs fixed shapes for this model", file=sys.stderr)
        model.reshape({name: array.shape for name, array in inputs.items()})
    request = core.compile_model(model, "CPU", settings).create_infer_request()

    def infer() -> Arrays:
        outputs = request.infer(inputs, share_inputs=True, share_outputs=True)
        return {name: outputs[name] for name in export.output_names}

    return infer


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
