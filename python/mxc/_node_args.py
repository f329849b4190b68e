"""Inputs and outputs, as ONNX Runtime describes them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from mxc._model import TensorInfo

Declared: TypeAlias = Mapping[str, tuple[int, Sequence[int | str] | None]]
"""From a name to what an ONNX file says of it: the number of its element type, and any shape."""

_TYPE_NAMES = {
    1: "float",
    2: "uint8",
    3: "int8",
    4: "uint16",
    5: "int16",
    6: "int32",
    7: "int64",
    9: "bool",
    10: "float16",
    11: "double",
    12: "uint32",
    13: "uint64",
    16: "bfloat16",
}
_RESPELLED = {"float32": "float", "float64": "double"}


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    """As in "tensor(float)"."""
    shape: list[int | str | None]


def describe_input(info: TensorInfo, declared: Declared, overrides: Mapping[str, int]) -> NodeArg:
    """As the file declares it, though mxc may know more."""
    _, shape = declared.get(info.name, (0, None))
    return NodeArg(
        info.name,
        _type_of(info, declared),
        [_spell(dim, overrides) for dim in (info.shape if shape is None else shape)],
    )


def describe_output(info: TensorInfo, declared: Declared, names: Mapping[str, str]) -> NodeArg:
    """As the file declares it, but for what follows from the graph: sizes, and missing names."""
    if info.name not in declared:
        return NodeArg(info.name, _type_of(info, declared), list(info.shape))
    _, shape = declared[info.name]
    if shape is None or (info.dtype and len(shape) != len(info.shape)):
        shape = [""] * len(info.shape)
    if info.dtype:
        pairs = zip(shape, info.shape, strict=True)
        shape = [own if isinstance(own, int) else dim or names.get(own, "") for dim, own in pairs]
    return NodeArg(info.name, _type_of(info, declared), [_spell(dim, {}) for dim in shape])


def declared_names(inputs: Sequence[TensorInfo], declared: Declared) -> dict[str, str]:
    """The file's name for each of mxc's dimensions, or a blank where it has none or several."""
    names: dict[str, str] = {}
    for info in inputs:
        _, shape = declared.get(info.name, (0, None))
        for own, dim in zip(info.shape, shape or (), strict=False):
            if isinstance(own, str) and isinstance(dim, str):
                names[own] = dim if names.get(own, dim) == dim else ""
    return names


def _type_of(info: TensorInfo, declared: Declared) -> str:
    number, _ = declared.get(info.name, (0, None))
    return f"tensor({_TYPE_NAMES.get(number) or _RESPELLED.get(info.dtype, info.dtype)})"


def _spell(dim: int | str, overrides: Mapping[str, int]) -> int | str | None:
    return dim if isinstance(dim, int) else overrides.get(dim, dim or None)
