"""ONNX Runtime's sessions and its quantiser. The library is imported only when it is needed."""

import os
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

from tools.bench.engine import Inference, Workload, read_arrays
from tools.models import cache

type Provider = str | tuple[str, Mapping[str, object]]
"""Its name, and any options."""

_FLOAT = 1  # In ONNX's TensorProto.


def version() -> str:
    return metadata.version("onnxruntime")


def library() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime


def session_options(threads: int) -> Any:
    options = library().SessionOptions()
    options.graph_optimization_level = library().GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    return options


def open_session(
    model: Path,
    threads: int,
    settings: Mapping[str, str] | None = None,
    providers: Sequence[Provider] = ("CPUExecutionProvider",),
    sizes: Mapping[str, int] | None = None,
) -> Any:
    """`sizes` fixes named dimensions, so that what depends on them alone is computed once."""
    options = session_options(threads)
    for key, value in (settings or {}).items():
        options.add_session_config_entry(key, value)
    for name, size in (sizes or {}).items():
        options.add_free_dimension_override_by_name(name, size)
    return library().InferenceSession(model, options, list(providers))


def bind(session: Any, workload: Workload) -> Inference:
    inputs, names = read_arrays(workload.inputs), workload.export.output_names
    return lambda: dict(zip(names, session.run(names, inputs), strict=True))


def with_transformer_fusions(model: Path) -> Path:
    """A cached model after the transformer optimiser, which finds the heads' sizes itself."""

    def fill(folder: Path) -> None:
        library()
        import onnx
        from onnxruntime.transformers import optimizer

        options = optimizer.FusionOptions("bert")
        # Its shape inference copies all weights for each branch, and runs out of memory.
        if any(node.op_type == "If" for node in onnx.load(model).graph.node):
            options.enable_shape_inference = False
        fused = optimizer.optimize_model(str(model), "bert", optimization_options=options)
        fused.save_model_to_file(str(folder / model.name))

    folder = model.parent / "onnxruntime-fused"
    cache.ensure(folder, version(), fill)
    return folder / model.name


def write_in_half(model: Path, path: Path) -> Path:
    """The model as ONNX Runtime's own tools convert it to FP16, with FP32 inputs and outputs."""
    library()
    import onnx
    from onnxruntime.transformers.onnx_model import OnnxModel

    converted = OnnxModel(onnx.load(model))
    converted.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True)
    converted.save_model_to_file(str(path))
    return path


def quantized(model: Path, weights: Literal["QInt8", "QUInt8"]) -> Path:
    """A cached model after `quantize_dynamic`, per channel, with its embeddings left in float.

    Signed weights are its default, and faster; unsigned ones are exact without VNNI too.
    """

    def fill(folder: Path) -> None:
        library()
        from onnxruntime import quantization

        quantization.quantize_dynamic(
            model,
            folder / model.name,
            # It has turned each Gemm into a MatMul by then. An Attention holds its projections.
            op_types_to_quantize=["MatMul", "Attention"],
            per_channel=True,
            weight_type=quantization.QuantType[weights],
            # Shape inference stops at the ops of the transformer optimiser.
            extra_options={"DefaultTensorType": _FLOAT},
        )

    folder = model.parent / f"onnxruntime-{weights}"
    cache.ensure(folder, version(), fill)
    return folder / model.name
