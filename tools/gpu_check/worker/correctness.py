"""Compares one model, compiled for cuda in one precision, with PyTorch's outputs in FP32."""

import math
import tempfile
from pathlib import Path

import numpy as np

from tools.bench.command import Mxc
from tools.bench.engine import Arrays, Precision, read_arrays
from tools.bench.measurement import TOLERANCES
from tools.gpu_check.results import Json, Outcome, Status
from tools.models.cache import Export
from tools.models.precisions import is_calibrated, largest_error

# A deep model with random weights can exceed a precision's limit by rounding alone. The kernels may
# then have this many times the error that it has without them...
_MARGIN = 1.5
# ...unless that is so large that wrong kernels could pass too.
_MOST_TELLING_ERROR = 1 / 3

type Cases = dict[str, Arrays]


class _Trial:
    """Compiles one model, and runs all its cases in one session."""

    def __init__(self, mxc: Mxc, export: Export, scratch: Path) -> None:
        self._mxc = mxc
        self._export = export
        self._cases = _cases_of(export)
        self._compiled = scratch / "model.mxc"
        self._reference = scratch / "reference.npz"
        arrays = {
            f"{case}_{name}": array
            for case, arrays in self._cases.items()
            for name, array in arrays.items()
        }
        np.savez(self._reference, allow_pickle=False, **arrays)

    def compile(self, precision: str) -> None:
        """mxc refuses a model in which anything would be left to the CPU."""
        options: list[object] = ["-O3", "--target=cuda", "--no-verify", "-o", self._compiled]
        options.append("--tf32" if precision == "tf32" else f"--precision={precision}")
        if is_calibrated(self._export, precision):
            options += ["--calibrate", self._export.reference]
        self._mxc.call("compile", self._export.model, *options)

    def measure(self, *engine: str) -> Json:
        """Only a wrong shape, a NaN or an infinity is an EngineError."""
        options = ["--reference", self._reference, "--tol=1e38", *engine]
        (report,) = self._mxc.report("verify", self._compiled, *options)["models"]
        return {
            "device": report["device"],
            "max_abs_diff": report["max_abs_diff"],
            "relative_error": _relative_error(report, self._cases),
        }

    def error_without_kernels(self, precision: str) -> float:
        if precision == "tf32":  # Only a GPU has it, but fp16 has its significand.
            self.compile("fp16")
        # The CPU computes 16-bit graphs in f32.
        engine = "--target=cpu" if precision == "int8" else "--interpret"
        return float(self.measure(engine)["relative_error"])


def check_model(mxc: Mxc, export: Export, precision: str) -> Outcome:
    with tempfile.TemporaryDirectory() as scratch:
        trial = _Trial(mxc, export, Path(scratch))
        trial.compile(precision)
        figures = trial.measure()
        if precision == "fp32":
            return _judge("max_abs_diff", TOLERANCES[Precision.FP32], figures)
        limit = largest_error(export, precision)
        if figures["relative_error"] <= limit:
            return _judge("relative_error", limit, figures)
        own = figures["relative_error_without_kernels"] = trial.error_without_kernels(precision)
    outcome = _judge("relative_error", max(limit, _MARGIN * own), figures)
    if outcome.status is Status.PASSED and own > _MOST_TELLING_ERROR:
        reason = f"{precision} itself loses too much of this model to judge the kernels"
        return Outcome(Status.NOT_RUN, reason, figures)
    return outcome


def _judge(key: str, limit: float, figures: Json) -> Outcome:
    figures = figures | {"limit": limit}
    if figures[key] <= limit:
        return Outcome(Status.PASSED, figures=figures)
    return Outcome(Status.FAILED, f"{key} is {figures[key]:.2e}, of at most {limit:.2e}", figures)


def _cases_of(export: Export) -> Cases:
    """The reference's cases, the benchmark's, and one shape three times with its rows moved.

    A CUDA graph is thus recorded, and replayed on other values.
    """
    cases = export.cases()
    batch = next(arrays for arrays in cases.values() if len(arrays[export.input_names[0]]) > 2)
    for shift in (1, 2):
        cases[f"rolled{shift}"] = {name: np.roll(each, shift, 0) for name, each in batch.items()}
    benchmark = read_arrays(export.benchmark_inputs) | read_arrays(export.benchmark_outputs)
    return cases | {"benchmark": benchmark}


def _relative_error(report: Json, cases: Cases) -> float:
    """Σ|actual - expected| / Σ|expected| over all cases, of the worst output."""
    sums: dict[str, list[float]] = {}
    for output in report["outputs"]:
        totals = sums.setdefault(output["name"], [0, 0])
        totals[0] += output["mean_abs_diff"] * math.prod(output["shape"])
        totals[1] += float(np.abs(cases[output["case"]][output["name"]]).sum())
    return max(difference / size for difference, size in sums.values())
