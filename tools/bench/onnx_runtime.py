"""ONNX Runtime's sessions and its quantiser. The library is imported only when it is needed."""

import os
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

from tools.models import cache

type Provider = str | tuple[str, Mapping[str, object]]
"""Its name, and any options."""


def version() -> str:
    return metadata.version("onnxruntime")


def open_session(
    model: Path,
    threads: int,
    settings: Mapping[str, str] | None = None,
    providers: Sequence[Provider] = ("CPUExecutionProvider",),
) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    for key, value in (settings or {}).items():
        options.add_session_config_entry(key, value)
    return onnxruntime.InferenceSession(model, options, list(providers))


def write_in_half(model: Path, path: Path) -> Path:
    """The model as ONNX Runtime's own tools convert it to FP16, with FP32 inputs and outputs."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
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
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        from onnxruntime import quantization

        quantization.quantize_dynamic(
            model,
            folder / model.name,
            op_types_to_quantize=["MatMul"],  # It has turned each Gemm into one by then.
            per_channel=True,
            weight_type=quantization.QuantType[weights],
        )

    folder = model.parent / f"onnxruntime-{weights}"
    cache.ensure(folder, version(), fill)
    return folder / model.name
