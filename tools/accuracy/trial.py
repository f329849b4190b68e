"""Converts and runs one model with mxc, in a scratch folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from tools.accuracy import peer, samples
from tools.accuracy.metrics import Comparison, compare
from tools.accuracy.subjects import Subject
from tools.bench.command import Mxc
from tools.bench.engine import Arrays, EngineError, read_arrays


@dataclass(frozen=True)
class Compiled:
    path: Path
    report: dict[str, Any]


@dataclass(frozen=True)
class Trial:
    subject: Subject
    source: Path
    mxc: Mxc
    threads: int
    scratch: Path

    def compile(self, name: str, *options: str) -> Compiled:
        """Writes the file `name`, whose extension chooses the format."""
        path = self.scratch / name
        arguments = (self.source, *options, "--threads", self.threads, "-o", path)
        return Compiled(path, self.mxc.report("compile", *arguments))

    def calibration(self, *, for_budget: bool = False) -> str:
        """Writes the calibration set, and returns the option that names it."""
        path = self.scratch / "calibration.npz"
        arrays = samples.calibration_set(self.subject, for_budget=for_budget)
        np.savez(path, allow_pickle=False, **arrays)
        return f"--calibrate={path}"

    def run(self, model: Path, batches: Sequence[Arrays], *options: str) -> list[Arrays]:
        inputs, outputs = self.scratch / "inputs.npz", self.scratch / "outputs.npz"
        arguments = (model, *options, "--threads", self.threads, "--inputs", inputs, "-o", outputs)
        results = []
        for batch in batches:
            np.savez(inputs, allow_pickle=False, **batch)
            self.mxc.call("run", *arguments)
            results.append(read_arrays(outputs))
        return results

    def on_peer(self, model: Path, batches: Sequence[Arrays]) -> Comparison:
        """Gives an ONNX file to the checker's full check, and then to ONNX Runtime."""
        try:
            onnx.checker.check_model(model, full_check=True)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
            raise EngineError(f"the ONNX checker: {error}") from error
        return self.against_fp32(batches, peer.run(model, batches))

    def against_fp32(self, batches: Sequence[Arrays], outputs: Sequence[Arrays]) -> Comparison:
        return compare(batches, outputs, peer.run_cached(self.source, batches))
