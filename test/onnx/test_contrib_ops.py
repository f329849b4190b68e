"""ONNX Runtime's own ops, one by one and in models that its optimisers have rewritten."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
import tiny
from contrib_cases import ACCEPTED, REFUSED
from converters import static, to_dynamic
from onnxruntime.quantization import QuantFormat, QuantType
from onnxruntime.transformers import optimizer
from tiny import cases_of, open_session, relative_error, run_mxc, succeeded

from tools.models import cache, catalog
from tools.models.variants import Size

FUSED_OPS = ("attention", "layer_norm", "rms_norm", "gelu", "rope", "linear", "conv", "softmax")


def assert_close(actual, expected, tolerance):
    assert actual.keys() == expected.keys()
    for name, array in expected.items():
        np.testing.assert_allclose(
            actual[name], array, rtol=0, atol=tolerance, equal_nan=False, strict=True, err_msg=name
        )


def write_standard_onnx(mxc, source, target):
    succeeded(mxc("compile", source, "-O3", "-o", target))
    onnx.checker.check_model(target, full_check=True)
    assert {node.domain for node in onnx.load(target).graph.node} == {""}
    return target


@pytest.mark.parametrize("name", ACCEPTED)
def test_op_matches_onnx_runtime(mxc, name, tmp_path):
    model = ACCEPTED[name].save(tmp_path / "model.onnx")
    inputs = {"x0": ACCEPTED[name].inputs[0]}
    expected = open_session(model)(inputs)
    assert_close(run_mxc(mxc, model, inputs, tmp_path, "-O3"), expected, 2e-5)
    written = write_standard_onnx(mxc, model, tmp_path / "written.onnx")
    assert_close(open_session(written, exact_i8=True)(inputs), expected, 2e-5)


@pytest.mark.parametrize("words", REFUSED)
def test_what_is_unsupported_is_named(mxc, words, tmp_path):
    model = REFUSED[words].save(tmp_path / "model.onnx")
    process = mxc("compile", model, "-o", tmp_path / "model.mxc")
    assert process.returncode == 2
    assert words in process.stderr


def optimise_in_session(source, target):
    """The level above this one writes layouts that suit only the CPU at hand."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(source, options)


def optimise_transformer(source, target):
    optimizer.optimize_model(str(source), "bert", opt_level=0).save_model_to_file(str(target))


def report_on(mxc, model, folder):
    return json.loads(succeeded(mxc("compile", model, "-O3", "--json", "-o", folder / "model.mxc")))


def own_ops_in(model):
    return {node.op_type for node in onnx.load(model).graph.node if node.domain == "com.microsoft"}


def assert_same_model(mxc, export, optimised, cases, folder):
    assert own_ops_in(optimised)
    before, after = (report_on(mxc, model, folder) for model in (export.model, optimised))
    assert after["fallback_ops"] == {}
    for op in FUSED_OPS:
        assert after["ops_after"].get(op) == before["ops_after"].get(op), op
    written = open_session(write_standard_onnx(mxc, optimised, folder / "written.onnx"))
    for inputs, expected in cases:
        assert_close(run_mxc(mxc, folder / "model.mxc", inputs, folder), expected, 1e-3)
        assert_close(written(inputs), expected, 1e-3)


@pytest.mark.parametrize(
    ("name", "optimise"),
    [
        *((name, optimise_in_session) for name in ("bert", "eurobert", "cnn", "resnet", "vit")),
        *((name, optimise_transformer) for name in ("bert", "eurobert")),
    ],
)
def test_optimised_model_gets_the_same_fusions(mxc, name, optimise, tmp_path):
    export = tiny.fetch(name)
    optimise(export.model, tmp_path / "optimised.onnx")
    assert_same_model(mxc, export, tmp_path / "optimised.onnx", cases_of(export), tmp_path)


@pytest.mark.full
def test_published_model_with_fused_attention(mxc, tmp_path):
    """The optimiser does not know the attention that today's transformers exports."""
    (key,) = catalog.select(Size.FULL, ["minilm-xenova"])
    export, optimised = cache.fetch(key), tmp_path / "optimised.onnx"
    optimise_transformer(export.model, optimised)
    assert {"Attention", "EmbedLayerNormalization"} <= own_ops_in(optimised)
    # It turns the mask into a length, and so changes the results for padding on the left.
    theirs = open_session(optimised)
    cases = [(inputs, theirs(inputs)) for inputs, _ in cases_of(export)]
    assert_same_model(mxc, export, optimised, cases, tmp_path)


def quantise_and_optimise(source, target, inputs):
    to_dynamic(source, target.with_name("quantised.onnx"), inputs)
    optimise_in_session(target.with_name("quantised.onnx"), target)


@pytest.mark.parametrize(
    ("name", "convert", "own_op"),
    [
        ("bert", quantise_and_optimise, "DynamicQuantizeMatMul"),
        ("resnet", static(QuantFormat.QOperator, activation_type=QuantType.QUInt8), "QLinearAdd"),
    ],
    ids=["dynamic", "operators"],
)
def test_quantised_model_runs_on_integer_kernels(mxc, name, convert, own_op, tmp_path):
    """The two runtimes must be closer to each other than the conversion is to its source."""
    export, converted = tiny.fetch(name), tmp_path / "converted.onnx"
    inputs, source_outputs = cases_of(export)[0]
    convert(export.model, converted, inputs)
    assert own_op in own_ops_in(converted)
    report = report_on(mxc, converted, tmp_path)
    assert report["fallback_ops"] == {}
    assert not {"linear", "conv", "matmul"} & report["ops_after"].keys()
    expected = open_session(converted, exact_i8=True)(inputs)
    actual = run_mxc(mxc, tmp_path / "model.mxc", inputs, tmp_path)
    assert relative_error(actual, expected) < relative_error(expected, source_outputs)
    write_standard_onnx(mxc, converted, tmp_path / "written.onnx")
