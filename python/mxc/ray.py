"""Scores a data set with Ray Data. It needs `pip install "mxc[ray]"`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mxc._batching import Batcher, numpy_dtype
from mxc._errors import InputError
from mxc._model import Model, TensorInfo

try:
    import pyarrow as pa
    from ray.data import ActorPoolStrategy, Dataset
    from ray.data.block import BlockAccessor
except ImportError as error:
    raise ImportError(f'mxc.ray needs Ray Data: pip install "mxc[ray]" ({error})') from error

__all__ = ["score"]

# An actor groups the rows of so many batches at a time.
_BATCHES_GROUPED = 32


def score(
    dataset: Dataset,
    model: Model,
    *,
    outputs: Sequence[str] | None = None,
    padding: Mapping[str, float] | None = None,
    batch_size: int = 32,
    actors: int | None = None,
    cpus_per_actor: int = 1,
) -> Dataset:
    """Adds a column for each output. The columns named as the model's inputs feed it.

    Each actor loads the model once, from its `path`. The model must treat the rows of a batch
    apart. If an actor dies, Ray starts another, and scores the rows that were lost again.

    Args:
        outputs: Those to add; by default all.
        padding: What to lengthen each of these inputs with, where that changes no answer, as in
            `{"input_ids": 0, "attention_mask": 0}`. Without it, a batch has rows of one shape.
        batch_size: The most rows in one run.
        actors: By default, as many as there is room and work for.
        cpus_per_actor: Also the threads of each run.
    """
    if cpus_per_actor < 1:
        raise InputError(f"cpus_per_actor must be at least 1, not {cpus_per_actor}")
    batcher = Batcher(model.with_threads(cpus_per_actor), batch_size, padding, outputs)
    return dataset.map_batches(
        _Scorer,
        fn_constructor_args=(batcher,),
        batch_format="pyarrow",  # It keeps the other columns' types and nulls.
        batch_size=batch_size * _BATCHES_GROUPED,
        compute=ActorPoolStrategy(size=actors),
        num_cpus=cpus_per_actor,
        max_restarts=-1,
        max_task_retries=-1,
    )


class _Scorer:
    def __init__(self, batcher: Batcher) -> None:
        self._batcher = batcher

    def __call__(self, table: pa.Table) -> pa.Table:
        names = [info.name for info in self._batcher.model.inputs]
        if missing := [name for name in names if name not in table.column_names]:
            raise InputError(
                f"the data set lacks the inputs {missing}; it has {table.column_names}"
            )
        if taken := [it.name for it in self._batcher.outputs if it.name in table.column_names]:
            raise InputError(f"the data set already has the outputs' columns {taken}")
        columns = BlockAccessor.for_block(table).to_numpy(names)
        rows = [{name: columns[name][index] for name in names} for index in range(len(table))]
        results = self._batcher.run(rows)
        for info in self._batcher.outputs:
            table = table.append_column(info.name, _column(info, [it[info.name] for it in results]))
        return table


def _column(info: TensorInfo, rows: Sequence[NDArray[Any]]) -> pa.Array:
    """Nested lists. Their type comes from the model, so it is the same in every block."""
    axes = info.shape[1:]
    shapes = np.array([row.shape for row in rows], np.int64).reshape(len(rows), len(axes))
    column = pa.array(np.concatenate([np.empty(0, numpy_dtype(info)), *map(np.ravel, rows)]))
    for axis, size in reversed(list(enumerate(axes))):
        if isinstance(size, int) and size > 0:
            column = pa.FixedSizeListArray.from_arrays(column, size)
        else:
            lengths = np.repeat(shapes[:, axis], shapes[:, :axis].prod(axis=1))
            column = pa.LargeListArray.from_arrays(np.append(0, lengths.cumsum()), column)
    return column
