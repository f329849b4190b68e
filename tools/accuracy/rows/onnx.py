"""Each form of ONNX that mxc writes, run by ONNX Runtime at shapes that mxc was not given."""

from collections.abc import Iterator, Sequence

from tools.accuracy import samples
from tools.accuracy.metrics import Comparison
from tools.accuracy.row import Result, Row
from tools.accuracy.rows import fp16, int8
from tools.accuracy.subjects import FLAN_T5, IMAGE_MODELS, TEXT_MODELS, Task
from tools.accuracy.trial import Trial
from tools.bench.engine import Arrays, Precision
from tools.bench.measurement import TOLERANCES

_FILE = "model.onnx"


def _write_and_run(trial: Trial, batches: Sequence[Arrays], *options: str) -> Comparison:
    return trial.on_peer(trial.compile(_FILE, "--no-verify", *options).path, batches)


def _result(form: str, error: Comparison, target: str, met: bool | None) -> Result:
    figures = [f"{error.max_abs:.1e}", f"{error.relative_l2:.1e}", f"{error.cosine:.7f}"]
    return Result([form, *figures, target], met)


def _float_forms(trial: Trial, batches: Sequence[Arrays]) -> Iterator[Result]:
    error = _write_and_run(trial, batches)
    tolerance = TOLERANCES[Precision.FP32]
    yield _result("FP32", error, f"difference <= {tolerance}", error.max_abs <= tolerance)

    error = _write_and_run(trial, batches, "--precision=fp16")
    least = fp16.least_cosine(trial.subject)
    yield _result("FP16", error, f"cosine >= {least}", error.cosine >= least)


def _text_forms(trial: Trial) -> Iterator[Result]:
    batches = samples.batches(trial.subject, int8.TEXTS, int8.BATCH_SIZE)
    theirs = int8.peer_error(trial, batches)
    for form, options in {"dynamic": [], "Q/DQ": [trial.calibration()]}.items():
        error = _write_and_run(trial, batches, "--precision=int8", *options)
        yield _result(f"INT8, {form}", error, f"L2 <= {theirs:.1e}", error.relative_l2 <= theirs)


def _image_form(trial: Trial, batches: Sequence[Arrays]) -> Result:
    """Without a budget nothing bounds its error, which is shown beside mxc's on the same file."""
    options = ("--precision=int8", "--scales=static", trial.calibration())
    error = _write_and_run(trial, batches, *options)
    ours = trial.against_fp32(batches, trial.run(trial.scratch / _FILE, batches))
    return _result("INT8, Q/DQ", error, f"none; in mxc L2 is {ours.relative_l2:.1e}", met=None)


def _measure(trial: Trial) -> Iterator[Result]:
    subject = trial.subject
    # The last batch holds one sample.
    count, size = (4, 3) if subject.task is Task.IMAGES else (15, 7)
    batches = samples.batches(subject, count, size)
    yield from _float_forms(trial, batches)
    if subject in TEXT_MODELS:
        yield from _text_forms(trial)
    if subject in IMAGE_MODELS:
        yield _image_form(trial, batches)


ROW = Row(
    "Written `.onnx` files, which pass the checker's full check, on ONNX Runtime against the "
    "source. On text, INT8's target is the error of `quantize_dynamic`.",
    ["Form", "Largest difference", "Relative L2", "Cosine", "Target"],
    [*TEXT_MODELS, FLAN_T5, *IMAGE_MODELS],
    _measure,
)
