"""Every architecture, in every lower precision, has the right kernels and stays near PyTorch."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from tools.bench.engine import read_arrays
from tools.models import cache, catalog
from tools.models.precisions import MODES
from tools.models.variants import Size

KEYS = [
    catalog.Key(Size.TINY, model.name, model.usual_variants[0])
    for model in catalog.MODELS.values()
    if Size.TINY in model.sizes
]
DRAWN_SAMPLES = 32


@dataclass(frozen=True)
class Compiled:
    path: Path
    report: dict


def compile_model(mxc, model, path, *options):
    process = mxc("compile", model.model, *options, "--json", "-o", path)
    assert process.returncode == 0, process.stdout + process.stderr
    return Compiled(path, json.loads(process.stdout))


def write_calibration(model, path):
    """The reference's cases. A text classifier's head sees one row of each sample, and a range
    from so few would clip, so texts also get samples drawn from all over the vocabulary."""
    arrays = read_arrays(model.reference)
    if "input_ids" in model.input_names:
        [tokens] = arrays["long_input_ids"]
        drawn = np.random.default_rng(0).integers(tokens.max(), size=(DRAWN_SAMPLES, tokens.size))
        for name in model.input_names:
            arrays[f"drawn_{name}"] = arrays[f"long_{name}"].repeat(DRAWN_SAMPLES, axis=0)
        arrays["drawn_input_ids"] = drawn
    np.savez(path, **arrays)
    return path


@pytest.fixture(scope="module", params=KEYS, ids=lambda key: key.model)
def model(request):
    return cache.fetch(request.param)


@pytest.fixture(scope="module", params=MODES.values(), ids=MODES)
def mode(request):
    return request.param


@pytest.fixture(scope="module")
def fp32(mxc, model, tmp_path_factory):
    return compile_model(mxc, model, tmp_path_factory.mktemp("fp32") / "model.mxc", "--no-verify")


@pytest.fixture(scope="module")
def lowered(mxc, model, mode, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lowered")
    options = [f"--precision={mode.precision}"]
    if mode.calibrated:
        options += ["--calibrate", write_calibration(model, folder / "calibration.npz")]
    return compile_model(mxc, model, folder / "model.mxc", *options)


def test_every_op_has_a_kernel(lowered):
    assert lowered.report["fallback_ops"] == {}


def test_fusions_survive(model, lowered):
    assert {op: lowered.report["ops_after"].get(op, 0) for op in model.sites} == model.sites


def test_the_products_are_in_the_precision(mode, fp32, lowered):
    before, after = fp32.report["ops_after"], lowered.report["ops_after"]
    quantised = mode.precision == "int8"
    for op, expected in {"linear": quantised, "conv": quantised and mode.calibrated}.items():
        counts = (after.get(op, 0), after.get(f"quantized_{op}", 0))
        assert counts == ((0, before.get(op, 0)) if expected else (before.get(op, 0), 0)), op
    if not quantised:
        # A tiny model's norms and biases, which may stay in f32, are a large part of it.
        assert lowered.report["weight_bytes"] < 0.6 * fp32.report["weight_bytes"]


@pytest.mark.parametrize("engine", [[], ["--interpret"]], ids=["cpu", "interpreter"])
def test_outputs_stay_near_pytorchs(mxc, model, mode, lowered, engine, tmp_path):
    """On inputs that the calibration has not seen."""
    path = tmp_path / "outputs.npz"
    process = mxc("run", lowered.path, *engine, "--inputs", model.benchmark_inputs, "-o", path)
    assert process.returncode == 0, process.stderr
    actual = read_arrays(path)
    for name, expected in read_arrays(model.benchmark_outputs).items():
        assert (actual[name].dtype, actual[name].shape) == (expected.dtype, expected.shape)
        error = np.linalg.norm(actual[name] - expected) / np.linalg.norm(expected)
        assert error <= mode.largest_error, name
