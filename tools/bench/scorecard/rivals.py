"""The configurations of the peers, among which the fastest is looked for."""

from functools import partial
from pathlib import Path

from tools.bench import onnx_runtime, open_vino
from tools.bench.engine import EngineError, Inference, Precision, Workload, read_arrays
from tools.bench.peers import Peer
from tools.models.catalog import MODELS

# As the exports name the axes of their inputs.
_TEXT_AXES = ("batch", "sequence")
_IMAGE_AXES = ("batch", "channels", "height", "width")


def rivals_for(workload: Workload) -> list[Peer]:
    rivals = [
        Peer("OpenVINO, fixed shapes", "openvino", partial(_load_openvino, fixed=True)),
        Peer("OpenVINO", "openvino", partial(_load_openvino, fixed=False)),
    ]
    if workload.precision is Precision.BF16:
        return rivals
    rivals.append(Peer("ONNX Runtime", "onnxruntime", partial(_load_onnx_runtime, fused=False)))
    if _is_transformer(workload):
        loader = partial(_load_onnx_runtime, fused=True)
        rivals.append(Peer("ONNX Runtime, optimiser", "onnxruntime", loader))
    return rivals


def model_file(workload: Workload, *, fused: bool = False) -> Path:
    """What a peer opens. It is made on first use, and kept beside the export."""
    model = workload.export.model
    if fused:
        model = onnx_runtime.with_transformer_fusions(model)
    return onnx_runtime.quantized(model, "QInt8") if workload.precision is Precision.INT8 else model


def write_model_files(workload: Workload) -> None:
    model_file(workload)
    if _is_transformer(workload) and workload.precision is not Precision.BF16:
        model_file(workload, fused=True)


def _is_transformer(workload: Workload) -> bool:
    model = MODELS.get(workload.export.key.model)
    return not (model and model.convolutional)


def _load_onnx_runtime(workload: Workload, *, fused: bool) -> Inference:
    shape = next(iter(read_arrays(workload.inputs).values())).shape
    axes = _TEXT_AXES if len(shape) == len(_TEXT_AXES) else _IMAGE_AXES
    sizes = dict(zip(axes, shape, strict=True))
    model = model_file(workload, fused=fused)
    session = onnx_runtime.open_session(model, workload.threads, sizes=sizes)
    return onnx_runtime.bind(session, workload)


def _load_openvino(workload: Workload, *, fixed: bool) -> Inference:
    core = open_vino.open_core()
    model = core.read_model(model_file(workload))
    if fixed:
        open_vino.fix_shapes(model, workload)
    elif open_vino.needs_fixed_shapes(model):
        raise EngineError("it needs fixed shapes for this model")
    return open_vino.bind(open_vino.compile_model(core, model, workload), workload)
