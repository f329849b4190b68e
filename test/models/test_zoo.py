"""Models of kinds that mxc was not tuned on run on kernels, with their references' numbers."""

import json

import numpy as np
import onnx
import pytest

from tools.bench.engine import read_arrays
from tools.models.catalog import Key
from tools.models.variants import Size
from tools.models.zoo import catalog as zoo
from tools.models.zoo import published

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


def test_decoder_with_a_past_is_checked_on_generated_inputs(mxc, tmp_path):
    """No guard says that its mask must be as long as the past and the new tokens together."""
    export = zoo.fetch(Key(Size.TINY, "gpt2-past", zoo.TRACED))
    process = mxc("compile", export.model, "-o", tmp_path / "model.mxc")
    assert process.returncode == 0, process.stderr
    assert "passed" in process.stdout
    assert "unchecked" not in process.stderr


@pytest.mark.full
def test_kokoros_excitation_has_onnx_runtimes_spectrum(mxc, tmp_path):
    """As complex numbers, in which a phase of π is one of -π.

    Its sines are of angles near 10,000, so ONNX Runtime's own spectrum moves by 1.5e-3 when 1e-7
    is added to the style.
    """
    export = zoo.fetch(Key(Size.FULL, "kokoro", zoo.PUBLISHED))
    model, path = onnx.load(export.model), tmp_path / "model.onnx"
    model.graph.output.append(onnx.helper.make_empty_tensor_value_info(published.COMPUTED))
    onnx.save(model, path)
    inputs = read_arrays(export.benchmark_inputs)
    outputs = tmp_path / "outputs.npz"
    process = mxc("run", path, "-O3", "--inputs", export.benchmark_inputs, "-o", outputs)
    path.unlink()
    assert process.returncode == 0, process.stderr
    spectra = read_arrays(outputs)[published.COMPUTED], inputs[published.PINNED]
    ours, theirs = (
        magnitude * np.exp(1j * phase)
        for magnitude, phase in (np.split(each, 2, axis=1) for each in spectra)
    )
    assert np.abs(ours - theirs).max() < 5e-3
