"""The text models skip their padding, and give PyTorch's numbers under any mask."""

import functools
import json

import numpy as np
import pytest

from tools.models import archives, cache, catalog
from tools.models.variants import Attention, Exporter, Size

CLASSIFIERS = ("distilbert", "roberta", "deberta")
BY_TOKEN = ("bert", "minilm", "eurobert")
KEYS = [
    key
    for key in catalog.select(Size.TINY, all_variants=True)
    if key.model in CLASSIFIERS + BY_TOKEN
    and (key.variant.exporter, key.variant.attention) != (Exporter.OPSET13, Attention.SDPA)
]


@functools.cache
def irregular_case(model, attention):
    """A full row, right padding, left padding, holes, one token, and no token."""
    from tools.models.pytorch import building

    network = building.build(model, Size.TINY, attention, checkpoint=None)
    inputs = network.inputs.batch([23] * 6)
    mask = inputs["attention_mask"]
    mask[1, 9:] = mask[2, :15] = mask[3, 1::3] = mask[4, 1:] = mask[5] = 0
    return {name: each.numpy() for name, each in (inputs | network.evaluate(inputs)).items()}


def check_packed(mxc, model, export, tmp_path):
    """`model` is a file with the same network as `export`."""
    key = export.key
    compiled, inputs, outputs = (tmp_path / name for name in ("model.mxc", "in.npz", "out.npz"))
    option = "--unused-padding" if key.model in BY_TOKEN else "-O3"
    process = mxc("compile", model, option, "--json", "-o", compiled)
    assert process.returncode == 0, process.stdout + process.stderr
    assert json.loads(process.stdout)["ops_after"]["bind"] == 1

    case = irregular_case(key.model, key.variant.attention)
    np.savez(inputs, **{name: case[name] for name in export.input_names})
    process = mxc("run", compiled, "--inputs", inputs, "-o", outputs)
    assert process.returncode == 0, process.stderr
    # For the row with no token, the export itself is the reference.
    process = mxc("run", model, "-O0", "--inputs", inputs, "-o", tmp_path / "plain.npz")
    assert process.returncode == 0, process.stderr
    plain = np.load(tmp_path / "plain.npz")
    for name, actual in np.load(outputs).items():
        real = case["attention_mask"][..., None] if actual.ndim == 3 else 1
        np.testing.assert_allclose(actual[:-1], (case[name] * real)[:-1], rtol=0, atol=1e-3)
        np.testing.assert_allclose(actual, plain[name] * real, rtol=0, atol=1e-3)


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_onnx_exports(mxc, key, tmp_path):
    export = cache.fetch(key)
    check_packed(mxc, export.model, export, tmp_path)


@pytest.mark.parametrize("form", archives.Form)
@pytest.mark.parametrize("name", CLASSIFIERS + BY_TOKEN)
def test_archives(mxc, name, form, tmp_path):
    exported = archives.fetch(name, Size.TINY)
    check_packed(mxc, exported.model(form), exported.onnx, tmp_path)
