"""The Q/DQ form of ONNX under a budget, run by ONNX Runtime on samples that mxc did not see."""

from collections.abc import Iterator

from tools.accuracy import samples
from tools.accuracy.row import Result, Row
from tools.accuracy.subjects import DISTILBERT, MINILM, RESNET, Task
from tools.accuracy.trial import Trial

_TEXT_BUDGET = 0.05  # Where `compile` starts to warn.
_IMAGE_BUDGET = 0.01  # The scores share a large offset, which makes their relative errors small.


def _measure(trial: Trial) -> Iterator[Result]:
    is_image = trial.subject.task is Task.IMAGES
    budget = _IMAGE_BUDGET if is_image else _TEXT_BUDGET
    options = ("--precision=int8", trial.calibration(for_budget=True), f"--max-error={budget}")
    compiled = trial.compile("model.onnx", *options)
    # The last batch holds one sample.
    count, size = (64, 3) if is_image else (256, 15)
    error = trial.on_peer(compiled.path, samples.batches(trial.subject, count, size))
    cells = [
        str(budget),
        "{layers_in_float} of {layers}".format_map(compiled.report["budget"]),
        f"{compiled.report['int8_share']:.1%}",
        f"{compiled.report['written_error']['rel_l2']:.4f}",
        f"{error.relative_l2:.4f}",
    ]
    yield Result(cells, met=error.relative_l2 <= budget)


ROW = Row(
    "The relative L2 error of the Q/DQ form under a budget: as `compile` reports it, and on ONNX "
    "Runtime with the test samples. Target: the latter is within the budget.",
    ["Budget", "Layers in float", "In INT8", "Reported", "On ONNX Runtime"],
    [MINILM, DISTILBERT, RESNET],
    _measure,
)
