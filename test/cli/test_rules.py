"""--rules: where rules run, and that a fusion runs from its body."""

import json
from pathlib import Path

import numpy as np
import pytest
from onnx_models import node, random, save, value

# A body with a product that lacks its bias, weights, a reduction, sizes, a view and a chain.
BODY = """
  %0 = linear %x, %w, none, %x {activation = gelu}
  %1 = reduce %0 {kind = sum, axes = [2]}
  %2 = sub %0, %1
  %3 = mul %2, %g
  %4 = tanh %3
  %size = dims {elements = [length], shape = [], dtype = i64}
  %5 = cast %size {dtype = f32}
  %6 = div %4, %5
  %7 = reshape %6 {shape = [batch*length, 64]}
"""
MODEL = f"""
graph(%x: f32[batch, length, 64]) -> (y) {{
  %w = constant f32[64, 64] random(1, -0.1, 0.1)
  %g = constant f32[64] random(2, -0.1, 0.1)
  {BODY}
  yield %7
}}
"""
LAYER = f"fusion layer(%x: f32[batch, length, 64], %w: constant, %g) {{{BODY}}}"
RULES = "--rules=my.mxrules"


def write_rules(*rules, name="my.mxrules"):
    Path(name).write_text("\n".join(["mxrules 1", *rules]))


@pytest.fixture
def layer():
    Path("model.mxir").write_text(MODEL)
    np.savez("inputs.npz", x=random(2, 5, 64))
    write_rules(LAYER)


@pytest.mark.parametrize("target", ["cpu", "cuda"])
@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_a_body_runs_on_kernels(report, layer, emulator, target, level):
    result = report("compile", "model.mxir", RULES, level, f"--target={target}")
    assert result["rewrites"]["layer"] == 1
    assert "fused" in result["ops_after"]
    assert "reduce" not in result["ops_after"]
    assert result["check"]["passed"]
    assert result["kernels_run"]
    assert not result["fallback_ops"]
    report("verify", "model.mxc", "--inputs=inputs.npz")


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_a_body_takes_the_kernels_of_the_nodes_in_it(report, layer, emulator, target):
    def ops(*options):
        timing = ["--inputs=inputs.npz", "--profile", "--runs=1", f"--target={target}"]
        rows = report("bench", "model.mxir", *timing, *options)["profile"]["by_kind"]
        return {row["op"] for row in rows}

    assert ops(RULES) == ops()


@pytest.mark.parametrize("target", ["cpu", "cuda"])
@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_the_precision_of_a_body_is_lowered(report, layer, emulator, target, precision):
    options = [RULES, f"--precision={precision}", f"--target={target}", "--inputs=inputs.npz"]
    result = report("compile", "model.mxir", *options)
    assert result["rewrites"]["layer"] == 1
    assert result["precision"] == precision
    assert result["kernels_run"]


def test_a_body_is_written_as_onnx(report, layer):
    result = report("compile", "model.mxir", RULES, "-o", "out.onnx")
    assert result["rewrites"]["layer"] == 1
    assert result["check"]["passed"]


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_elementwise_bodies_run(report, emulator, target):
    Path("model.mxir").write_text("""graph(%x: f32[n, 4], %column: f32[n, 1]) {
      %0 = exp %column  %1 = sub %x, %0  %2 = cos 2  %3 = floor %1  yield %3, %2 }""")
    write_rules(
        "fusion stretched(%x, %y) { %0 = exp %y  %1 = sub %x, %0 }",
        "fusion no-operands(%c: scalar) { %0 = cos %c }",
        "fusion alone(%x) { %0 = floor %x }",
    )
    result = report("compile", "model.mxir", RULES, "-O0", f"--target={target}")
    assert result["ops_after"] == {"fused": 3}
    assert result["check"]["passed"]


def test_each_place_is_a_pass(report, layer):
    write_rules(LAYER, "fusion early(%x) before fuse-norms { %0 = sin %x }")
    write_rules("fusion other(%x) { %0 = cos %x }", name="my rules.mxrules")
    options = [RULES, "--rules=my rules.mxrules", "--report=r.json"]
    passes = [effect["pass"] for effect in report("compile", "model.mxir", *options)["passes"]]
    assert passes[passes.index("fuse-norms") - 1] == "rules-my-before-fuse-norms"
    assert passes[: passes.index("fuse-elementwise")][-2:] == ["rules-my", "rules-my-rules"]
    recorded = json.loads(Path("r.json").read_text())["options"]["rules"]
    assert recorded == ["my.mxrules", "my rules.mxrules"]
    result = report("compile", "model.mxir", RULES, "--disable-pass=rules-my")
    assert "layer" not in result["rewrites"]


def test_a_rule_that_never_fires_is_named(succeeds, layer):
    assert "never fired" not in succeeds("compile", "model.mxir", RULES).stderr
    write_rules(LAYER, "fusion idle(%x) { %0 = sin %x }")
    warning = succeeds("compile", "model.mxir", RULES).stderr
    assert "the rule idle never fired; `mxc explain`" in warning


def test_a_rule_with_a_built_in_name_is_counted_apart(succeeds, report):
    Path("model.mxir").write_text(
        "graph(%x: f32[4]) -> (y) { %0 = sigmoid %x  %1 = mul %x, %0  %2 = sin %1  yield %2 }"
    )
    write_rules("fusion silu(%x) { %0 = cos %x }")
    assert "the rule silu never fired" in succeeds("compile", "model.mxir", RULES).stderr
    write_rules("fusion silu(%x) { %0 = sin %x }")
    assert "never fired" not in succeeds("compile", "model.mxir", RULES).stderr
    counts = report("compile", "model.mxir", RULES)["rewrites"]
    assert counts["silu"] == counts["rules-my/silu"] == 1


def test_a_rule_may_move_an_op_along_a_long_chain(report):
    chain = "".join(f"%{i + 1} = sin %{i}\n" for i in range(400))
    Path("model.mxir").write_text(
        f"graph(%x: f32[4]) -> (y) {{ %0 = abs %x  {chain} %y = neg %400  yield %y }}"
    )
    write_rules("fusion hoist(%x) { %0 = sin %x  %1 = neg %0 } => { %2 = neg %x  %3 = sin %2 }")
    assert report("compile", "model.mxir", RULES, "-O0")["rewrites"]["hoist"] == 400


def test_a_compiled_model_is_not_rewritten(succeeds, layer):
    succeeds("compile", "model.mxir")
    assert "--rules has no effect" in succeeds("inspect", "model.mxc", RULES).stderr


def test_a_file_that_each_run_specialises_cannot_carry_rules(succeeds, refuses):
    nodes = [node("Sin", ["x"], ["z"]), node("ReduceSum", ["z", "axes"], ["y"])]
    inputs = [value("x", np.float32, [3, 4]), value("axes", np.int64, ["count"])]
    save("model.onnx", nodes, inputs, [value("y", np.float32, None)], {})
    np.savez("inputs.npz", x=random(3, 4), axes=[0])
    write_rules("simplification wrong(%x) { %0 = sin %x } => { %1 = sub %x, %x }")
    refuses("compile", "model.onnx", RULES, saying="cannot carry --rules")
    succeeds("compile", "model.onnx")
    for model in ["model.onnx", "model.mxc"]:
        process = succeeds("run", model, RULES, "--inputs=inputs.npz", "-o", "got.npz")
        assert "no effect" not in process.stderr
        assert not np.load("got.npz")["y"].any()


def test_a_pattern_with_too_many_ways_is_stopped(refuses):
    sums = "".join(f"%{i + 1} = add %{i}, %p{i}\n" for i in range(40))
    parameters = ", ".join(f"%p{i}" for i in range(40))
    doubling = "".join(f"%{i + 1} = add %{i}, %{i}\n" for i in range(40))
    Path("model.mxir").write_text(f"graph(%0: f32[2]) {{ {doubling} yield %40 }}")
    write_rules(f"fusion slow(%0: i8, {parameters}) {{ {sums} }}")
    saying = ["the rule slow (my.mxrules:2)", "too many ways"]
    refuses("compile", "model.mxir", RULES, "-O0", saying=saying)
