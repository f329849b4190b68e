"""What this Python has."""

import os
import platform
from importlib import metadata, util
from pathlib import Path

from tools.gpu_check.results import Json


def describe() -> Json:
    """Raises an ImportError if it lacks a library that every model needs."""
    import torch

    return {
        "python": platform.python_version(),
        "torch": torch.__version__,
        "transformers": metadata.version("transformers"),
        "onnx": metadata.version("onnx"),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        "cuda_libraries": sorted(map(str, Path(torch.__file__).parents[1].glob("nvidia/*/lib"))),
        "onnxruntime_providers": _onnx_runtime_providers(),
    }


def _onnx_runtime_providers() -> list[str]:
    if not util.find_spec("onnxruntime"):
        return []
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return list(onnxruntime.get_available_providers())
