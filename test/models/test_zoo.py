"""Models of kinds that mxc was not tuned on run on kernels, with their references' numbers."""

import json

import numpy as np
import pytest

from tools.bench import onnx_runtime
from tools.bench.engine import read_arrays
from tools.models.catalog import Key
from tools.models.variants import Size
from tools.models.zoo import catalog as zoo

TOLERANCE = 1e-3
ARCHIVE = "archive"


def subjects():
    """Only the tiny models' traced exports are quick to make."""
    for model in zoo.MODELS.values():
        for size in model.sizes:
            forms = list(model.variants if size is Size.TINY else model.usual_variants)
            for form in forms + [ARCHIVE] * (zoo.TRACED in forms):
                marks = [] if (size, form) == (Size.TINY, zoo.TRACED) else [pytest.mark.full]
                yield pytest.param(
                    (size, model.name, form), id=f"{size}/{model.name}/{form}", marks=marks
                )


@pytest.fixture(scope="module", params=list(subjects()))
def model(request):
    """The model's file, which has its reference beside it."""
    size, name, form = request.param
    if form == ARCHIVE:
        return zoo.fetch_archive(name, size)
    return zoo.fetch(Key(size, name, form)).model


def report_of(process):
    assert process.returncode == 0, process.stdout + process.stderr
    return json.loads(process.stdout)


def test_compiled_model_matches_its_reference(mxc, model, tmp_path):
    compiled = tmp_path / "model.mxc"
    report = report_of(mxc("compile", model, "-O3", "--no-verify", "--json", "-o", compiled))
    assert report["fallback_ops"] == {}
    reference = model.with_name("reference.npz")
    verdict = report_of(mxc("verify", compiled, "--reference", reference, "--json"))
    compiled.unlink()  # pytest keeps its folders, and the full sizes add up to gigabytes.
    assert verdict["max_abs_diff"] <= TOLERANCE


def test_every_op_has_a_cuda_kernel(mxc, model):
    report_of(mxc("inspect", model, "-O3", "--target=cuda", "--plan", "--json"))


@pytest.mark.full
def test_kokoro_with_its_excitation_is_as_loud_as_in_onnx_runtime(mxc, tmp_path):
    """Rounding decides the waveform itself; see tools/models/zoo/published.py."""
    export = zoo.fetch(Key(Size.FULL, "kokoro", zoo.PUBLISHED))
    inputs = read_arrays(export.benchmark_inputs) | {"source_scale": np.ones(1, np.float32)}
    (expected,) = onnx_runtime.open_session(export.model, threads=1).run(None, inputs)
    np.savez(tmp_path / "inputs.npz", **inputs)
    outputs = tmp_path / "outputs.npz"
    process = mxc("run", export.model, "-O3", "--inputs", tmp_path / "inputs.npz", "-o", outputs)
    assert process.returncode == 0, process.stderr
    actual = read_arrays(outputs)["waveform"]
    assert actual.shape == expected.shape
    assert actual.std() == pytest.approx(expected.std(), rel=0.1)
