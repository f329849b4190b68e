"""From a .pt2, every architecture gives PyTorch's numbers and is fused as it is from ONNX."""

import json

import pytest

from tools.models import archives
from tools.models.archives import Form
from tools.models.variants import Size

TOLERANCE = 1e-3
# The ops that do nearly all of the work. The exporters spell masks and positions differently.
FUSIONS = (
    "attention",
    "conv",
    "gelu",
    "layer_norm",
    "linear",
    "matmul",
    "rms_norm",
    "rope",
    "softmax",
)

MODELS = [
    *(pytest.param((name, Size.TINY), id=f"tiny/{name}") for name in archives.NAMES),
    pytest.param(("bert", Size.FULL), id="full/bert", marks=pytest.mark.full),
]


@pytest.fixture(scope="module", params=MODELS)
def exported(request):
    return archives.fetch(*request.param)


def report_of(process):
    assert process.returncode == 0, process.stdout + process.stderr
    return json.loads(process.stdout)


@pytest.mark.parametrize("form", Form)
@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_matches_pytorch(mxc, exported, form, level):
    model, reference = exported.model(form), exported.reference
    report = report_of(mxc("verify", model, level, "--reference", reference, "--json"))
    assert report["max_abs_diff"] <= TOLERANCE


@pytest.mark.parametrize("form", Form)
def test_is_fused_as_from_onnx(mxc, exported, form):
    archive, onnx = (
        report_of(mxc("inspect", model, "-O3", "--json"))
        for model in (exported.model(form), exported.onnx.model)
    )
    assert archive["fallback_ops"] == {}
    assert {op: archive["ops"].get(op, 0) for op in FUSIONS} == {
        op: onnx["ops"].get(op, 0) for op in FUSIONS
    }
