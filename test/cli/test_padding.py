"""Skipped padding, and `--unused-padding`, through the commands."""

from pathlib import Path

import numpy as np
import pytest

ENCODER = """
symbol s in [1, 64]
graph(%ids: i64[b, s], %mask: i64[b, s]) -> ({names}) {{
  %table = constant f32[50, 32] random(1)
  %w = constant f32[32, 32] random(2, -0.3, 0.3)
  %u = constant f32[32, 32] random(3, -0.3, 0.3)
  %zero = constant f32[] [0]
  %0 = cast %mask {{dtype = bool}}
  %1 = reshape %0 {{shape = [b, 1, 1, s]}}
  %bias = select %1, %zero, -3.4e38
  %x = gather %table, %ids {{axis = 0}}
  %2 = linear %x, %w from "project"
  %k = reshape %2 {{shape = [b, s, 2, 16]}}
  %3 = attention %k, %k, %k, %bias {{scale = 0.25}} from "attend"
  %4 = reshape %3 {{shape = [b, s, 32]}}
  %5 = linear %4, %u, none, %x from "mix"
  %hidden = layer_norm %5 {{epsilon = 1e-5}} from "norm"
  %6 = slice %hidden {{axis = 1, start = 0, size = 1, step = 1}}
  %pooled = reshape %6 {{shape = [b, 32]}}
  yield {values}
}}
"""


def encoder(*outputs):
    values = ", ".join(f"%{name}" for name in outputs)
    Path("model.mxir").write_text(ENCODER.format(names=", ".join(outputs), values=values))
    return "model.mxir"


@pytest.fixture
def mask(_own_folder):
    """Writes inputs.npz: a full row, right and left padding, holes, and a row of zeros."""
    mask = np.ones((5, 32), np.int64)
    mask[1, 9:] = mask[2, :20] = mask[3, 1::3] = mask[4] = 0
    np.savez("inputs.npz", ids=np.random.default_rng(0).integers(50, size=mask.shape), mask=mask)
    return mask


@pytest.fixture
def outputs(succeeds, mask):
    def run(model, *options):
        succeeds("run", model, *options, "--inputs", "inputs.npz", "-o", "got.npz")
        return dict(np.load("got.npz"))

    return run


def test_a_classifier_is_packed_and_checked_on_irregular_masks(report):
    result = report("compile", encoder("pooled"), "-O3")
    assert (result["ops_after"]["bind"], result["ops_after"]["attention"]) == (1, 1)
    assert "skip-padding" in str(result["passes"])
    assert "i64[4, 19]" in str(result)


@pytest.mark.parametrize("options", [["-O2"], ["-O3", "--disable-pass", "skip-padding"]])
def test_it_can_be_left_out(report, options):
    assert "bind" not in report("compile", encoder("pooled"), *options)["ops_after"]


def test_onnx_is_written_with_its_padding(report):
    result = report("compile", encoder("pooled"), "-O3", "-o", "out.onnx")
    assert "bind" not in result["ops_after"]


def test_a_packed_model_cannot_become_onnx(succeeds, refuses):
    succeeds("compile", encoder("pooled"), "-O3")
    refuses("compile", "model.mxc", "-o", "out.onnx", saying="compile its source model")


def test_padded_outputs_keep_their_values(succeeds, outputs):
    model = encoder("hidden")
    np.testing.assert_allclose(
        outputs(model, "-O3")["hidden"], outputs(model, "-O0")["hidden"], atol=1e-5
    )
    assert "see --unused-padding" in succeeds("compile", model, "-O3").stdout


@pytest.mark.parametrize("dims", [[], ["--dim", "s=32"]])
def test_unused_padding_is_zeros(report, outputs, mask, dims):
    """With a length of 32, the pooled output has the shape of the mask."""
    model = encoder("hidden", "pooled")
    assert report("compile", model, "--unused-padding", *dims)["ops_after"]["bind"] == 1
    actual, exact = outputs("model.mxc"), outputs(model, "-O0")
    assert not actual["hidden"][mask == 0].any()
    np.testing.assert_allclose(actual["hidden"], exact["hidden"] * mask[..., None], atol=1e-5)
    np.testing.assert_allclose(actual["pooled"], exact["pooled"], atol=1e-5)
    assert report("inspect", "model.mxc")["metadata"] == {"mxc.unused_padding.hidden": "zeros"}


@pytest.mark.parametrize("model", [["model.mxc"], ["model.mxir", "--unused-padding"]])
def test_verify_ignores_the_padding_of_a_reference_alone(succeeds, report, outputs, model):
    succeeds("compile", encoder("hidden"), "--unused-padding")
    case = dict(np.load("inputs.npz")) | outputs("model.mxir", "-O0")
    np.savez("reference.npz", **case)
    assert report("verify", *model, "--reference", "reference.npz")["passed"]
    case["hidden"][1, 8, 0] += 1
    np.savez("reference.npz", **case)
    assert not report("verify", *model, "--reference", "reference.npz", status=1)["passed"]


def test_a_compiled_model_can_have_its_padding_declared_unused(succeeds, outputs, mask):
    succeeds("compile", encoder("hidden"), "-O3")
    assert outputs("model.mxc")["hidden"][mask == 0].all()
    assert not outputs("model.mxc", "--unused-padding")["hidden"][mask == 0].any()


def test_the_flag_says_when_it_cannot_apply(succeeds, refuses):
    model = encoder("pooled")
    refuses("compile", model, "--unused-padding", "-O2", saying="needs -O3")
    refuses("compile", model, "--unused-padding", "-o", "out.onnx", saying="compile to an .mxc")
    assert "has no effect" in succeeds("compile", model, "--unused-padding").stderr


@pytest.mark.parametrize("precision", ["fp16", "bf16", "int8"])
@pytest.mark.parametrize("compiled_first", [False, True])
def test_lower_precisions_are_packed_too(
    succeeds, report, outputs, mask, precision, compiled_first
):
    model, options = encoder("hidden"), ["--unused-padding"]
    exact = outputs(model, "-O0")["hidden"] * mask[..., None]
    if compiled_first:
        succeeds("compile", model, *options)
        model, options = "model.mxc", []
    options += [f"--precision={precision}", "--calibrate", "inputs.npz"]
    result = report("compile", model, *options, "-o", "low.mxc")
    assert (result["precision"], result["ops_after"]["bind"]) == (precision, 1)
    np.testing.assert_allclose(outputs("low.mxc")["hidden"], exact, atol=0.15)
    np.savez("reference.npz", **np.load("inputs.npz"), **outputs("model.mxir", "-O0"))
    assert report("verify", "low.mxc", "--reference", "reference.npz", "--tol", 0.15)["passed"]


def test_nodes_are_compared_before_packing(report):
    result = report("verify", encoder("hidden"), "--unused-padding", "--per-node")
    assert [entry["node"] for entry in result["nodes"]] == ["project", "attend", "mix", "norm"]
