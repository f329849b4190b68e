"""What the measurements of one run share: the exports, their inputs, and the compiled files."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tools.bench import exports, onnx_runtime
from tools.bench.command import Mxc
from tools.bench.engine import Arrays, EngineError, Precision, Workload, digest, read_arrays
from tools.bench.measurement import TOLERANCES, largest_difference, largest_relative_error
from tools.bench.mxc_engine import CompiledEngine, compile_model
from tools.bench.peer_engine import fresh_process
from tools.bench.scorecard.rows import Case
from tools.models import cache
from tools.models.variants import Size

_TINY_LENGTH_DIVISOR = 4  # The tiny models have about 150 positions.
_TURN_MS = {Size.FULL: 300, Size.TINY: 3}
_LARGEST_BF16_ERROR = 0.2  # Relative L2. It shows that an engine computes the model, no more.


@dataclass
class Rig:
    mxc: Mxc
    size: Size
    threads: int
    rounds: int
    scratch: Path
    _compiled: dict[tuple[str, ...], tuple[Path, dict[str, Any]]] = field(default_factory=dict)

    def workload(self, case: Case, *, checked: bool = True) -> Workload:
        """Unless it is `checked`, it may lack its expected outputs, which can take long."""
        export = exports.fetch(exports.usual_key(case.model, self.size))
        inputs = self.inputs(export, case.lengths)
        inputs = {name: np.concatenate([each] * case.copies) for name, each in inputs.items()}
        if _are_equal(inputs, read_arrays(export.benchmark_inputs)):
            return Workload(export, self.threads, case.precision)

        def fill(folder: Path) -> None:
            np.savez(folder / export.benchmark_inputs.name, allow_pickle=False, **inputs)
            if checked:
                in_fresh_process(write_expected, Workload(export, 0, Precision.FP32, folder))

        name = "-".join(
            map(str, (*case.lengths, f"x{case.copies}", *["unchecked"] * (not checked)))
        )
        folder = export.folder / "cases" / name
        cache.ensure(folder, digest(inputs), fill)
        return Workload(export, self.threads, case.precision, folder)

    def inputs(self, export: cache.Export, lengths: Sequence[int]) -> Arrays:
        """The export's own inputs, or sequences of their tokens, padded to the longest."""
        own = read_arrays(export.benchmark_inputs)
        if self.size is Size.TINY:
            lengths = [max(1, length // _TINY_LENGTH_DIVISOR) for length in lengths]
        if not lengths or own["input_ids"].shape == (len(lengths), *set(lengths)):
            return own
        length = np.array(lengths)[:, None]
        position = np.arange(max(lengths))
        real = position < length
        tokens = np.random.default_rng(0).choice(own["input_ids"].ravel(), real.shape)
        arrays = {
            "input_ids": tokens * real,
            "attention_mask": real,
            "token_type_ids": real & (2 * position >= length),
        }
        return {name: arrays[name].astype(np.int64) for name in own}

    def compile(self, workload: Workload, *options: str) -> tuple[Path, dict[str, Any]]:
        """Returns the file and mxc's report. One file, with dynamic shapes, serves all cases."""
        key = (workload.export.key.model, workload.precision, *options)
        if key not in self._compiled:
            path = self.scratch / f"{'-'.join(key)}.mxc"
            self._compiled[key] = path, compile_model(self.mxc, workload, path, options)
        return self._compiled[key]

    def forget(self, workload: Workload, *options: str) -> None:
        """Deletes what `compile` made of these."""
        path, _ = self._compiled.pop((workload.export.key.model, workload.precision, *options))
        path.unlink()

    def engine(self, workload: Workload, *options: str) -> CompiledEngine:
        return CompiledEngine(self.mxc, self.compile(workload, *options)[0], workload)

    def runs_per_turn(self, milliseconds: float) -> int:
        return max(1, round(_TURN_MS[self.size] / milliseconds))


def check_outputs(name: str, outputs: Arrays, workload: Workload) -> float:
    """Returns the largest difference from the expected outputs. A wrong one is an EngineError."""
    expected = read_arrays(workload.expected)
    difference = largest_difference(outputs, expected)
    if workload.precision is Precision.BF16:
        right = largest_relative_error(outputs, expected) <= _LARGEST_BF16_ERROR
    else:
        right = difference <= TOLERANCES[workload.precision]
    if not right:
        raise EngineError(f"{name}: its outputs are wrong by {difference:.1e}")
    return difference


def in_fresh_process[*Arguments, Result](
    function: Callable[[*Arguments], Result], *arguments: *Arguments
) -> Result:
    """Its memory and threads are gone before anything is timed. A failure is an EngineError."""
    with fresh_process() as worker:
        try:
            return worker.submit(function, *arguments).result()
        except Exception as error:  # The peers' errors share no narrower base.
            raise EngineError(str(error)) from error


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def write_expected(workload: Workload) -> None:
    """ONNX Runtime's FP32 outputs."""
    session = onnx_runtime.open_session(workload.export.model, workload.threads)
    np.savez(workload.expected, allow_pickle=False, **onnx_runtime.bind(session, workload)())


def _are_equal(first: Arrays, second: Arrays) -> bool:
    return all(np.array_equal(first[name], second[name]) for name in first)
