"""Runs a model on rows of different sizes: groups them, pads them, and trims the results."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mxc._errors import InputError
from mxc._model import Model, TensorInfo

Row = dict[str, NDArray[Any]]


class Batcher:
    """A row holds each input or output without its first axis, along which rows are stacked."""

    def __init__(
        self,
        model: Model,
        batch_size: int,
        padding: Mapping[str, float] | None = None,
        outputs: Sequence[str] | None = None,
    ) -> None:
        if batch_size < 1:
            raise InputError(f"batch_size must be at least 1, not {batch_size}")
        self.model = model
        self.outputs = _select(model.outputs, outputs, "output")
        self._padding = dict(padding or {})
        self._batch_size = 1 if any(it.shape[:1] == (1,) for it in model.inputs) else batch_size
        # The named axes that padding lengthens, and the others.
        self._padded = _names(_select(model.inputs, list(self._padding), "input"))
        self._exact = _names([it for it in model.inputs if it.name not in self._padding])
        self._check_axes()
        for info in _select(model.inputs, list(self._padding), "input"):
            if _as_type_of(info, np.asarray(value := self._padding[info.name])) is None:
                raise InputError(f"{_describe(info)} cannot be padded with {value!r}")

    def _check_axes(self) -> None:
        batch = {axis for it in self.model.inputs for axis in it.shape[:1]}
        batch = {axis for axis in batch if axis == 1 or isinstance(axis, str)}
        for info in (*self.model.inputs, *self.outputs):
            if not info.shape or info.shape[0] not in batch or _names([info]) & batch:
                raise InputError(f"{_describe(info)} must have the batch as its first axis alone")
        for info in self.outputs if self._padded else ():
            if unknown := _names([info]) - self._padded - self._exact:
                raise InputError(
                    f"cannot tell how much of {min(unknown)!r} in {_describe(info)} is padding; "
                    "leave out that output, or `padding`"
                )

    def run(self, rows: Sequence[Mapping[str, Any]]) -> list[Row]:
        """The results are in the order of the rows."""
        arrays = [{it.name: _convert(row, it) for it in self.model.inputs} for row in rows]
        sizes = [self._sizes(row) for row in arrays]
        results: list[Row] = [{} for _ in rows]
        for batch in self._batches(arrays):
            inputs = {
                it.name: _stack([arrays[i][it.name] for i in batch], self._padding.get(it.name, 0))
                for it in self.model.inputs
            }
            outputs = self.model.run(inputs, [it.name for it in self.outputs])
            for info in self.outputs:
                for place, index in enumerate(batch):
                    kept = [slice(sizes[index].get(axis)) for axis in info.shape[1:]]
                    results[index][info.name] = outputs[info.name][(place, *kept, ...)]
        return results

    def _sizes(self, row: Row) -> dict[int | str, int]:
        """Of the named axes. Padding must not hide from the model that a row does not fit it."""
        sizes: dict[int | str, int] = {}
        for info in self.model.inputs:
            shape = row[info.name].shape
            expected = [
                sizes.setdefault(axis, size) if isinstance(axis, str) else axis
                for axis, size in zip(info.shape[1:], shape, strict=False)
            ]
            if len(shape) != len(info.shape) - 1 or list(shape) != expected:
                where = "".join(f", where {name} is {size}" for name, size in sizes.items())
                raise InputError(
                    f"a row of shape {list(shape)} is none of {_describe(info)}{where}"
                )
        return sizes

    def _batches(self, rows: Sequence[Row]) -> Iterator[list[int]]:
        """Rows go together by size, if only padded inputs differ, and none doubles in length."""
        exact = [
            [it.shape for name, it in row.items() if name not in self._padding] for row in rows
        ]
        lengths = [sum(math.prod(row[name].shape) for name in self._padding) for row in rows]
        batch: list[int] = []
        for index in sorted(range(len(rows)), key=lambda i: (exact[i], lengths[i])):
            if batch and (
                len(batch) == self._batch_size
                or exact[index] != exact[batch[0]]
                or lengths[index] > 2 * lengths[batch[0]]
            ):
                yield batch
                batch = []
            batch.append(index)
        if batch:
            yield batch


def _describe(info: TensorInfo) -> str:
    return f"{info.name!r}: {info.dtype}[{', '.join(map(str, info.shape))}]"


def _names(infos: Sequence[TensorInfo]) -> set[str]:
    return {axis for info in infos for axis in info.shape[1:] if isinstance(axis, str)}


def _select(
    infos: Sequence[TensorInfo], names: Sequence[str] | None, kind: str
) -> list[TensorInfo]:
    known = {info.name: info for info in infos}
    for name in names or ():
        if name not in known:
            raise InputError(f"the model has no {kind} {name!r}; it has {list(known)}")
    return list(infos) if names is None else [known[name] for name in names]


def numpy_dtype(info: TensorInfo) -> np.dtype[Any]:
    return np.dtype("float32" if info.dtype == "bfloat16" else info.dtype)


def _unnest(value: Any) -> Any:
    """Arrow's lists of lists come as arrays of objects."""
    nested = isinstance(value, np.ndarray) and value.dtype == object
    return [_unnest(item) for item in value] if nested else value


def _as_type_of(info: TensorInfo, array: NDArray[Any]) -> NDArray[Any] | None:
    """Floats may be rounded; any other value must stay as it is."""
    if array.dtype.kind not in "biuf":
        return None
    with np.errstate(invalid="ignore"):
        converted = array.astype(numpy_dtype(info), copy=False)
    return converted if converted.dtype.kind == "f" or np.array_equal(converted, array) else None


def _convert(row: Mapping[str, Any], info: TensorInfo) -> NDArray[Any]:
    try:
        array = np.asarray(_unnest(row[info.name]))
    except ValueError:
        raise InputError(f"a row of {_describe(info)} has lists of different lengths") from None
    if (converted := _as_type_of(info, array)) is None:
        raise InputError(
            f"a row of {_describe(info)} has a value that is missing or of another type"
        )
    return converted


def _stack(rows: Sequence[NDArray[Any]], padding: float) -> NDArray[Any]:
    longest = [max(sizes) for sizes in zip(*(row.shape for row in rows), strict=True)]
    stacked = np.full((len(rows), *longest), padding, rows[0].dtype)
    for place, row in enumerate(rows):
        stacked[place, ...][tuple(map(slice, row.shape))] = row
    return stacked
