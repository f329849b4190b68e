"""The classifiers' decisions in INT8 under an accuracy budget."""

from collections.abc import Iterator

from tools.accuracy import samples
from tools.accuracy.row import Result, Row
from tools.accuracy.subjects import BERT_NER, DISTILBERT, IMAGE_MODELS
from tools.accuracy.trial import Trial

_LEAST_AGREEMENT = 0.99
_LEAST_SHARE = 0.8
_BUDGET = 0.01  # What the target allows.
_LOOSER_BUDGET = 0.02
_BATCH_SIZE = 16


def _under(trial: Trial, budget: float) -> tuple[list[str], float, float]:
    """Gives the cells, the agreement and the share in INT8."""
    options = (trial.calibration(for_budget=True), "--metric=top1", f"--max-error={budget}")
    compiled = trial.compile("int8.mxc", "--precision=int8", *options)
    batches = samples.batches(trial.subject, samples.TEST_SAMPLES, _BATCH_SIZE)
    error = trial.against_fp32(batches, trial.run(compiled.path, batches))
    share = compiled.report["int8_share"]
    layers = "{layers_in_float} of {layers}".format_map(compiled.report["budget"])
    cells = [str(budget), layers, f"{share:.1%}", f"{error.relative_l2:.4f}", str(error.decisions)]
    return [*cells, f"{error.top1:.2%}"], error.top1, share


def _measure(trial: Trial) -> Iterator[Result]:
    cells, agreement, share = _under(trial, _BUDGET)
    yield Result(cells, met=agreement >= _LEAST_AGREEMENT and share >= _LEAST_SHARE)
    if share < _LEAST_SHARE:  # What more INT8 would cost.
        yield Result(_under(trial, _LOOSER_BUDGET)[0], met=None)


ROW = Row(
    f"INT8 under a top-1 budget of {_BUDGET}, on {samples.TEST_SAMPLES} samples apart from the "
    f"calibration set. Target: at least {_LEAST_AGREEMENT:.0%} agreement with FP32, with at least "
    f"{_LEAST_SHARE:.0%} of the multiply-adds in INT8.",
    ["Budget", "Layers in float", "In INT8", "Relative L2", "Decisions", "Top-1 agreement"],
    [DISTILBERT, BERT_NER, *IMAGE_MODELS],
    _measure,
)
