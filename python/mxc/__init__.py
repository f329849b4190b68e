"""Compiles neural networks, and runs them on NumPy arrays and DLPack tensors.

model = mxc.compile("model.onnx", "model.mxc", level=3)
logits = model(input_ids=ids, attention_mask=mask)["logits"]
"""

from mxc import _native
from mxc._errors import (
    CancelledError,
    CheckError,
    Error,
    InputError,
    InternalError,
    ModelWarning,
    ResourceError,
)
from mxc._inference_session import (
    InferenceSession,
    ModelMetadata,
    get_available_providers,
    get_device,
)
from mxc._installation import get_include
from mxc._jobs import compile, verify
from mxc._model import Model, TensorInfo, load
from mxc._node_args import NodeArg
from mxc._options import CompileOptions
from mxc._reports import Report, Verification
from mxc._session_options import (
    ExecutionMode,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    set_default_logger_severity,
)
from mxc._tensor import Tensor

__version__ = _native.version()

__all__ = [
    "CancelledError",
    "CheckError",
    "CompileOptions",
    "Error",
    "ExecutionMode",
    "GraphOptimizationLevel",
    "InferenceSession",
    "InputError",
    "InternalError",
    "Model",
    "ModelMetadata",
    "ModelWarning",
    "NodeArg",
    "Report",
    "ResourceError",
    "RunOptions",
    "SessionOptions",
    "Tensor",
    "TensorInfo",
    "Verification",
    "compile",
    "get_available_providers",
    "get_device",
    "get_include",
    "load",
    "set_default_logger_severity",
    "verify",
]
