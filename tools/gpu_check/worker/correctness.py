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
from tools.models.precisions import MODES, TF32

# A deep model with random weights can exceed a precision's limit by rounding alone. The kernels may
# then have this many times the error that the same file has without them...
_MARGIN = 2
# ...unless that is so large that wrong kernels would pass too.
_MOST_TELLING_ERROR = 0.25

type Cases = dict[str, Arrays]


def check_model(mxc: Mxc, export: Export, precision: str) -> Outcome:
    cases = _cases_of(export)
    with tempfile.TemporaryDirectory() as folder:
        compiled, reference = Path(folder, "model.mxc"), Path(folder, "reference.npz")
        arrays = {f"{case}_{name}": each for case in cases for name, each in cases[case].items()}
        np.savez(reference, allow_pickle=False, **arrays)
        options, limit = _options_and_limit(export, precision)
        # `compile` refuses a model in which anything would be left to the CPU.
        mxc.call(
            "compile", export.model, "-O3", "--target=cuda", *options, "--no-verify", "-o", compiled
        )

        def verify(*engine: str) -> Json:
            """With this tolerance, only a wrong shape, a NaN or an infinity is an EngineError."""
            report = mxc.report("verify", compiled, "--reference", reference, "--tol=1e38", *engine)
            return dict(report["models"][0])

        report = verify()
        error = _relative_error(report, cases)
        figures = {
            "device": report["device"],
            "max_abs_diff": report["max_abs_diff"],
            "relative_error": error,
        }
        if precision == "fp32":
            return _judge("largest difference", report["max_abs_diff"], limit, figures)
        if error > limit and precision != "tf32":
            # The CPU computes 16-bit graphs in f32.
            engine = "--target=cpu" if precision == "int8" else "--interpret"
            own = figures["relative_error_without_kernels"] = _relative_error(verify(engine), cases)
            limit = max(limit, _MARGIN * own)
            if own > _MOST_TELLING_ERROR and error <= limit:
                reason = f"{precision} itself loses too much of this model to judge the kernels"
                return Outcome(Status.NOT_RUN, reason, figures)
        return _judge("relative error", error, limit, figures)


def _judge(name: str, value: float, limit: float, figures: Json) -> Outcome:
    failures = [] if value <= limit else [f"the {name} is {value:.2e}, of at most {limit:.2e}"]
    return Outcome.judged(failures, figures | {"limit": limit})


def _options_and_limit(export: Export, precision: str) -> tuple[list[object], float]:
    if precision == "fp32":
        return [], TOLERANCES[Precision.FP32]
    if precision == "tf32":
        return ["--tf32"], TF32.largest_error
    options: list[object] = [f"--precision={precision}"]
    if precision == "int8" and "pixel_values" in export.input_names:
        return [*options, "--calibrate", export.reference], MODES["calibrated-int8"].largest_error
    return options, MODES[precision].largest_error


def _cases_of(export: Export) -> Cases:
    """The reference's cases, the benchmark's, and one shape three times with its rows moved.

    All run in one session, so that a CUDA graph is recorded, and replayed on other values.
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
