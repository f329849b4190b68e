"""What the benchmark asks of an inference engine."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum, auto
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from tools.models.cache import Export

type Arrays = dict[str, np.ndarray[Any, Any]]
type Inference = Callable[[], Arrays]
"""Runs a model once on its benchmark inputs."""

MXC = "mxc"


class EngineError(Exception):
    """An engine could not load or run a model."""


class Precision(StrEnum):
    FP32 = auto()
    FP16 = auto()
    """Only on a GPU."""
    BF16 = auto()
    INT8 = auto()
    """Each engine's own quantisation of the matrix products, without calibration."""


@dataclass(frozen=True)
class Workload:
    export: Export
    threads: int
    precision: Precision
    data: Path | None = None
    """A folder with inputs and expected outputs, named as the export's, to use in their place."""

    @property
    def inputs(self) -> Path:
        return (self.data or self.export.folder) / self.export.benchmark_inputs.name

    @property
    def expected(self) -> Path:
        return (self.data or self.export.folder) / self.export.benchmark_outputs.name


class Engine(Protocol):
    """A model, loaded and bound to its benchmark inputs. It uses no CPU between calls."""

    def outputs(self) -> Arrays: ...

    def median_ms(self, runs: int) -> float:
        """Warms up, then times this many runs, with inputs and outputs in host memory."""


def read_arrays(path: Path) -> Arrays:
    with np.load(path) as archive:
        return dict(archive)


def digest(*batches: Arrays) -> str:
    result = hashlib.sha256()
    for batch in batches:
        for name, array in sorted(batch.items()):
            result.update(f"{name} {array.dtype} {array.shape}".encode())
            result.update(array.tobytes())
    return result.hexdigest()[:16]
