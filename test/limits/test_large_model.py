"""A model with more than 4 GB of weights, most of them in one tensor."""

import os
import subprocess
import time
from pathlib import Path

import extreme_files as files
import numpy as np
import onnx
import pytest
from extreme_files import node, value

GIB = 2**30
ROWS, WIDTH, CLASSES = 1_100_000, 1024, 4096
FOUR_GIB_ROW = 4 * GIB // (4 * WIDTH)
# On both sides of the offsets 2³¹ and 2³². The table is 0 elsewhere, as in row 1.
MARKED = np.array([0, FOUR_GIB_ROW // 2 - 1, FOUR_GIB_ROW // 2, FOUR_GIB_ROW - 1, FOUR_GIB_ROW, -1])


def save_model(table_rows, dense):
    """Embeds `ids`, applies a dense layer, and scores the result against every row of the table."""
    data = np.memmap("source.data", np.float32, "w+", shape=(ROWS + CLASSES, WIDTH))
    data[:ROWS][MARKED] = table_rows
    data[ROWS:] = dense
    data.flush()
    weights = []
    for name, first, rows in (("table", 0, ROWS), ("dense", ROWS, CLASSES)):
        weight = onnx.TensorProto(name=name, data_type=files.FLOAT, dims=[rows, WIDTH])
        weight.data_location = onnx.TensorProto.EXTERNAL
        weight.external_data.add(key="location", value="source.data")
        weight.external_data.add(key="offset", value=str(4 * WIDTH * first))
        weights.append(weight)
    nodes = [
        node("Gather", ["table", "ids"], ["embedded"]),
        node("Gemm", ["embedded", "dense"], ["classes"], transB=1),
        node("Gemm", ["embedded", "table"], ["scores"], transB=1),
    ]
    outputs = [value(name, files.FLOAT, None) for name in ("classes", "scores")]
    graph = onnx.helper.make_graph(nodes, "large", [value("ids", files.INT64, ["n"])], outputs)
    graph.initializer.extend(weights)
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)])
    Path("source.onnx").write_bytes(model.SerializeToString())


@pytest.fixture
def measured(mxc):
    """Runs mxc, and prints its time and peak resident size, for pytest's -s."""

    def run(*arguments):
        start = time.monotonic()
        with subprocess.Popen([mxc("--version").args[0], *arguments]) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        seconds, peak = time.monotonic() - start, usage.ru_maxrss / 2**20
        print(f"mxc {' '.join(arguments)}: {seconds:.1f} s, {peak:.2f} GiB")

    return run


@pytest.mark.full
@pytest.mark.parametrize(("output", "weights"), [("out.mxc",) * 2, ("out.onnx", "out.onnx.data")])
def test_it_compiles_and_runs(measured, output, weights):
    random = np.random.default_rng(0)
    table_rows = random.standard_normal((len(MARKED), WIDTH), np.float32) / 32
    dense = random.standard_normal((CLASSES, WIDTH), np.float32)
    save_model(table_rows, dense)
    np.savez("inputs.npz", ids=np.append(MARKED % ROWS, 1))

    measured("compile", "source.onnx", "--inputs", "inputs.npz", "-o", output)
    Path("source.data").unlink()
    assert 4 * ROWS * WIDTH < Path(weights).stat().st_size < 4.3 * GIB
    measured("run", output, "--check-weights", "--inputs", "inputs.npz", "-o", "out.npz")

    embedded = np.vstack([table_rows, np.zeros(WIDTH)])
    scores = np.zeros((len(embedded), ROWS))
    scores[:, MARKED] = embedded @ table_rows.T
    with np.load("out.npz") as got:
        np.testing.assert_allclose(got["classes"], embedded @ dense.T, rtol=0, atol=1e-5)
        np.testing.assert_allclose(got["scores"], scores, rtol=0, atol=1e-5)


def test_the_interpreter_multiplies_a_large_weight_in_bands(accepts):
    random = np.random.default_rng(0)
    x = random.integers(-3, 4, (2, 3, 64), np.int8).astype(np.float32)
    w = random.integers(-3, 4, (2, 64, 140_001), np.int8).astype(np.float32)
    np.savez("inputs.npz", x=x, w=w)
    model = files.text("%y = matmul %x, %w  yield %y", "%x: f32[2, 3, 64], %w: f32[2, 64, n]")
    accepts("run", model, "--interpret", "--inputs", "inputs.npz", "-o", "out.npz")
    assert (np.load("out.npz")["output0"] == x @ w).all()
