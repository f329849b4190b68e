"""`mxc bench`: its figures, its inputs and its profile."""

from pathlib import Path

import numpy as np
import pytest
from onnx_models import node, random, save, value


def test_figures(report, classifier):
    result = report("bench", "model.onnx", "--inputs", "inputs.npz", "--runs", 7, "--threads", 1)
    assert (result["runs"], result["threads"]) == (7, 1)
    assert 0 < result["min_ms"] <= result["median_ms"] <= result["max_ms"]
    assert result["load_ms"] > 0
    assert result["peak_rss_mb"] > 1
    assert "i64[2, 5]" in result["inputs"]
    assert "profile" not in result


@pytest.mark.parametrize(
    ("dims", "shape"),
    [([], "[1, 128]"), (["batch=3", "length=7"], "[3, 7]"), (["length=1:64"], "[1, 64]")],
)
def test_dim_picks_the_sizes(succeeds, report, classifier, dims, shape):
    succeeds("compile", "model.onnx")
    options = [f"--dim={dim}" for dim in dims]
    for model in ("model.onnx", "model.mxc"):
        assert f"i64{shape}" in report("bench", model, "--runs", 1, *options)["inputs"]


def test_profile(succeeds, report, classifier):
    profile = report("bench", "model.onnx", "--profile", "--runs", 1)["profile"]
    assert {"gather", "linear"} <= {row["op"] for row in profile["by_kind"]}
    assert "embedding" in {row["source"] for row in profile["by_source"]}
    for rows in profile.values():
        shares = [row["share"] for row in rows]
        assert shares == sorted(shares, reverse=True)
        assert sum(shares) == pytest.approx(1)

    text = succeeds("bench", "model.onnx", "--profile", "--runs", 1).stdout
    for fragment in (
        "median",
        "peak memory",
        "GFLOP/s in f32",
        "of the peak",
        "linear",
        "embedding",
    ):
        assert fragment in text


def row_of(result, op):
    (row,) = (row for row in result["profile"]["by_kind"] if row["op"] == op)
    return row


def test_rates_follow_from_the_work_and_the_peaks(report):
    inputs, outputs = [value("x", np.float32, ["n", 40])], [value("y", np.float32, None)]
    save("m.onnx", [node("MatMul", ["x", "w"], ["y"])], inputs, outputs, {"w": random(40, 24)})
    result = report("bench", "m.onnx", "--dim=n=7", "--profile", "--runs=1")
    row, peak = row_of(result, "linear"), result["peak"]
    flops, size = 2 * 7 * 40 * 24, 4 * (7 * 40 + 40 * 24 + 7 * 24)
    assert result["work"] == {"flops": flops, "executed_flops": flops, "bytes": size}
    assert row["gflop_per_s"] == pytest.approx(flops / row["ms"] / 1e6)
    assert row["gb_per_s"] == pytest.approx(size / row["ms"] / 1e6)
    fractions = {
        "compute": row["gflop_per_s"] / peak["gflop_per_s"]["f32"],
        "memory": row["gb_per_s"] / peak["gb_per_s"],
    }
    assert row["peak_fraction"] == pytest.approx(max(fractions.values()))
    assert row["peak_fraction"] == pytest.approx(fractions[row["bound"]])
    whole = flops / result["median_ms"] / 1e6 / peak["gflop_per_s"]["f32"]
    assert result["peak_fraction"] == pytest.approx(whole)

    quantized = report("bench", "m.onnx", "--dim=n=7", "--profile", "--runs=1", "--precision=int8")
    assert quantized["work"]["flops"] == flops
    assert {"i16", "u8i8"} & quantized["peak"]["gflop_per_s"].keys()


def test_work_is_counted_at_the_sizes_that_ran(report):
    nodes = [
        node("Compress", ["x", "keep"], ["kept"], axis=0),
        node("MatMul", ["kept", "w"], ["y"]),
    ]
    inputs = [value("x", np.float32, ["n", 40]), value("keep", np.bool_, ["n"])]
    save("m.onnx", nodes, inputs, [value("y", np.float32, None)], {"w": random(40, 24)})
    np.savez("inputs.npz", x=random(9, 40), keep=np.arange(9) % 3 == 0)
    result = report("bench", "m.onnx", "--inputs=inputs.npz", "--profile", "--runs=1")
    assert row_of(result, "linear")["flops"] == 2 * 3 * 40 * 24


def test_winograd_executes_fewer_products(report):
    nodes = [node("Conv", ["x", "w"], ["y"], pads=[1] * 4)]
    inputs, outputs = [value("x", np.float32, [1, 64, 32, 32])], [value("y", np.float32, None)]
    save("m.onnx", nodes, inputs, outputs, {"w": random(64, 64, 3, 3)})
    row = row_of(report("bench", "m.onnx", "-O3", "--profile", "--runs=1"), "conv")
    assert row["flops"] == 2 * 32 * 32 * 64 * 64 * 9
    saving = {"winograd_2x2": 2.25, "winograd_4x4": 4}[row["kernel"].removesuffix("_sparse")]
    assert row["executed_flops"] == pytest.approx(row["flops"] / saving)


def test_a_stream_is_timed_case_by_case(succeeds, report, refuses, classifier):
    inputs = classifier.inputs()
    cases = {f"n{n}_{name}": each[:, :n] for n in (4, 2, 3) for name, each in inputs.items()}
    np.savez("stream.npz", **cases)
    command = ["bench", "model.onnx", "--stream=stream.npz", "--runs=1", "--warm-up=0"]
    stream = report(*command)["stream"]
    assert [request["case"] for request in stream] == ["n2", "n3", "n4"]
    assert all(request["first_ms"] > 0 and request["warm_ms"] > 0 for request in stream)
    assert "3 requests" in succeeds(*command).stdout

    np.savez("stream.npz", **cases | {"n3_input_ids": inputs["input_ids"][:, :3] + 10**6})
    refuses(*command, saying=["stream.npz", '"n3"', "out of range"])


def test_the_instruction_set_can_be_limited(report, refuses, classifier, monkeypatch):
    monkeypatch.setenv("MXC_CPU_ISA", "SSE2")
    assert report("bench", "model.onnx", "--profile", "--runs=1")["device"] == "cpu (SSE2)"
    monkeypatch.setenv("MXC_CPU_ISA", "MMX")
    refuses("bench", "model.onnx", status=3, saying=['"MMX"', "MXC_CPU_ISA", "SSE2"])


def test_asks_for_inputs_that_it_cannot_make(refuses):
    Path("far.mxir").write_text("""
        graph(%x: i64[n]) -> (y) {
          %table = constant f32[4] [1, 2, 3, 4]
          %index = add %x, 1000
          %y = gather %table, %index {axis = 0}
          yield %y
        }""")
    refuses("bench", "far.mxir", saying=["far.mxir", "--inputs"])
