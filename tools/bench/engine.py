"""What the benchmark asks of an inference engine."""

from dataclasses import dataclass
from enum import StrEnum, auto
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from tools.models.cache import Export

type Arrays = dict[str, np.ndarray[Any, Any]]

MXC = "mxc"


class EngineError(Exception):
    """An engine could not load or run a model."""


class Precision(StrEnum):
    FP32 = auto()
    FP16 = auto()
    """Only on a GPU."""
    INT8 = auto()
    """Each engine's own quantisation of the matrix products, without calibration."""


@dataclass(frozen=True)
class Workload:
    export: Export
    threads: int
    precision: Precision


class Engine(Protocol):
    """A model, loaded and bound to its benchmark inputs. It uses no CPU between calls."""

    def outputs(self) -> Arrays: ...

    def median_ms(self, runs: int) -> float:
        """Warms up, then times this many runs, with inputs and outputs in host memory."""


def read_arrays(path: Path) -> Arrays:
    with np.load(path) as archive:
        return dict(archive)
