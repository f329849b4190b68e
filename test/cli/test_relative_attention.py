"""What -O3 makes of attention with a table of positions and an outer product for a mask."""

from pathlib import Path

import numpy as np
import pytest

# The table has rows for the distances from -4 to 3.
MODEL = """
graph(%x: f32[batch, length, 2, 8], %mask: i64[batch, length]) -> (y) {
  %j = iota length
  %i = reshape %j {shape = [length, 1]}
  %distance = sub %i, %j
  %rows = broadcast %distance {shape = [batch, 2, length, length]}
  %heads = transpose %x {permutation = [0, 2, 1, 3]}
  %table = constant f32[2, 8, 4] random(1)
  %products = matmul %heads, %table
  %term = gather_elements %products, %rows {axis = 3}
  %keys = reshape %mask {shape = [batch, 1, 1, length]}
  %queries = reshape %mask {shape = [batch, 1, length, 1]}
  %both = mul %keys, %queries
  %keep = cast %both {dtype = bool}
  %bias = select %keep, %term, 0
  %y = attention %x, %x, %x, %bias, %keep {scale = 0.25, masked_score = -3e38}
  yield %y
}
"""


def save_inputs(mask):
    mask = np.array(mask, np.int64)
    x = np.random.default_rng(0).standard_normal((*mask.shape, 2, 8), np.float32)
    np.savez("inputs.npz", x=x, mask=mask)


@pytest.fixture(autouse=True)
def _model(_own_folder):
    Path("model.mxir").write_text(MODEL)
    save_inputs([[1, 1, 1, 0], [0, 0, 0, 0], [0, 2, 0, -(2**31)]])


def run(succeeds, model, *options):
    succeeds("run", model, *options, "--inputs=inputs.npz", "-o", "y.npz")
    with np.load("y.npz") as outputs:
        return outputs["y"]


@pytest.mark.parametrize("output", ["out.mxc", "out.onnx"])
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-5), ("fp16", 1e-2)])
def test_any_mask_keeps_its_numbers(succeeds, report, output, precision, tolerance):
    options = ["-O3", f"--precision={precision}", "--inputs=inputs.npz", "-o", output]
    ops = report("compile", "model.mxir", *options)["ops_after"]
    assert ops["attention"] == 1
    assert ("gather_elements" in ops) == (output == "out.onnx")
    expected = run(succeeds, "model.mxir", "-O0")
    np.testing.assert_allclose(run(succeeds, output), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("level", ["-O2", "-O3"])
def test_a_row_outside_the_table_is_an_error(refuses, level):
    save_inputs([[1, 1, 1, 1, 1]])
    refuses("run", "model.mxir", level, "--inputs=inputs.npz", "-o", "y.npz", saying="index 4")


def test_a_mask_whose_product_wraps_is_an_error(refuses):
    save_inputs([[1, 2**32]])
    refuses("run", "model.mxir", "-O3", "--inputs=inputs.npz", "-o", "y.npz", saying="its square")
