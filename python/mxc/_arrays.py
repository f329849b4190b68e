"""Makes arrays of the values that cannot be read where they lie."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mxc._errors import InputError


def dense_array(value: object, wanted: str) -> NDArray[Any]:
    """An aligned, row-major array in this machine's byte order. `wanted` is the model's type."""
    array = _numeric_array(value)
    if isinstance(value, list | tuple | int | float) and wanted != "bfloat16":
        array = _adopt_type(array, np.dtype(wanted))
    return np.require(array, array.dtype.newbyteorder("="), ["C", "A"])


def bfloat16_bits(array: NDArray[Any]) -> NDArray[np.uint16] | None:
    """The bits of an array of ml_dtypes' bfloat16, which has no buffer of its own."""
    return array.view(np.uint16) if array.dtype.name == "bfloat16" else None


def host_array(value: Any, name: str) -> NDArray[Any]:
    """An array that an .npz can hold."""
    # PyTorch exports a view that is still to be negated as if it were not.
    value = value.resolve_neg() if hasattr(value, "resolve_neg") else value
    try:
        is_foreign = hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)
        array = np.from_dlpack(value) if is_foreign else _numeric_array(value)
    except (BufferError, RuntimeError, ValueError) as error:
        raise InputError(f"{name} cannot become a NumPy array: {error}") from error
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def _numeric_array(value: object) -> NDArray[Any]:
    array = np.asarray(value)
    if array.dtype.name != "bfloat16" and (array.dtype.kind not in "biuf" or array.itemsize > 8):
        kind = f"an array of {array.dtype}" if array is value else f"a {type(value).__name__}"
        raise ValueError(f"it is {kind}, and not a tensor of a supported type")
    return array


def _adopt_type(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Python's numbers have no width. They take the model's, if they fit it."""
    with np.errstate(all="ignore"):
        converted = array.astype(dtype)
    if dtype.kind == "f":
        fits = np.array_equal(np.isfinite(converted), np.isfinite(array))
    else:
        fits = np.array_equal(converted, array)
    return converted if fits else array
