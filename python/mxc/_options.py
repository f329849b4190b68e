"""The types of the arguments that `compile` and `verify` share."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypedDict

StrPath: TypeAlias = str | os.PathLike[str]
Target: TypeAlias = Literal["cpu", "cuda"]
Arrays: TypeAlias = Mapping[str, Any]
"""NumPy arrays, DLPack tensors, lists or numbers, by the model's names."""
Data: TypeAlias = StrPath | Arrays | Sequence[Arrays]
"""An .npz, its arrays, or several cases of them."""


class ModelProto(Protocol):
    """An `onnx.ModelProto`."""

    def SerializeToString(self) -> bytes: ...  # noqa: N802


class ExportedProgram(Protocol):
    """A `torch.export.ExportedProgram`."""

    @property
    def graph_signature(self) -> Any: ...


Source: TypeAlias = StrPath | bytes | ModelProto | ExportedProgram
"""A model's file, that file's contents, or the model in memory."""


class CompileOptions(TypedDict, total=False):
    """How a model is read and optimised. Each means what the command's flag does."""

    level: int | None
    """-O"""
    target: Target | None
    tf32: bool
    precision: Literal["fp32", "fp16", "bf16", "int8"] | None
    dims: Mapping[str, int | tuple[int, int]]
    """--dim: a size, or the least and the greatest."""
    unused_padding: bool
    disabled_passes: Sequence[str]
    """--disable-pass"""
    rules: Sequence[StrPath]
    """--rules"""
    plugins: Sequence[StrPath]
    """--plugin. A plug-in stays loaded for the rest of the process."""
    keep_inputs: Sequence[str]
    """--keep-input"""
    replace: Mapping[str, StrPath | ExportedProgram]
    calibration: Data | None
    """--calibrate"""
    max_error: float | None
    metric: Literal["max-abs", "rel-l2", "cosine", "top1"] | None
    keep_float: Sequence[str]
    quantize_embeddings: bool
    scales: Literal["static", "per-token"] | None
    threads: int | None
