"""Runs models on ONNX Runtime, which gives the FP32 references and the INT8 to compare with."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tools.bench import onnx_runtime
from tools.bench.engine import Arrays, EngineError, digest, read_arrays
from tools.models import cache


class Session:
    """A model on one thread, with integer products that are exact on any CPU."""

    def __init__(self, model: Path) -> None:
        # Without VNNI, its products of unsigned and signed bytes would saturate.
        exact = {"session.x64quantprecision": "1"}
        self._session = _checked(onnx_runtime.open_session, model, 1, exact)
        self._names = [output.name for output in self._session.get_outputs()]

    def run(self, inputs: Arrays) -> Arrays:
        outputs = _checked(self._session.run, self._names, inputs)
        return dict(zip(self._names, outputs, strict=True))


def run(model: Path, batches: Sequence[Arrays]) -> list[Arrays]:
    session = Session(model)
    return [session.run(batch) for batch in batches]


def run_cached(model: Path, batches: Sequence[Arrays]) -> list[Arrays]:
    """Keeps the outputs beside `model`, which must be in the cache, and go when it is remade."""

    def fill(folder: Path) -> None:
        for index, outputs in enumerate(run(model, batches)):
            np.savez(folder / f"{index}.npz", allow_pickle=False, **outputs)

    folder = model.parent / "outputs" / digest(*batches)
    cache.ensure(folder, onnx_runtime.version(), fill)
    return [read_arrays(folder / f"{index}.npz") for index in range(len(batches))]


def _checked(function: Any, *arguments: object) -> Any:
    try:
        return function(*arguments)
    except Exception as error:  # Its errors share no narrower base.
        raise EngineError(f"ONNX Runtime: {error}") from error
