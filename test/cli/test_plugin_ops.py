"""The ops and the passes that a plug-in adds."""

from pathlib import Path

import numpy as np
import onnx
import pytest

PAIRS = """graph(%x: f32[n]) -> (y) {
  %sums, %positive = trial.pair_sums %x, 10 {weights = [1, 0.5], negate = true} from "pairs"
  %0 = neg %sums
  %1 = select %positive, %sums, %0
  yield %1
}"""
TWICE = "graph(%x: f32[n]) -> (y) { %0 = trial.twice %x  yield %0 }"


@pytest.fixture
def trial(plugin):
    return ("--plugin", plugin("trial"))


def test_an_op_with_an_evaluator(report, output, refuses, trial):
    Path("model.mxir").write_text(PAIRS)
    assert report("compile", "model.mxir", *trial)["fallback_ops"] == {"trial.pair_sums": 1}
    assert report("inspect", "model.mxc", *trial)["outputs"][0]["shape"] == ["floordiv(n, 2)"]
    assert output("model.mxc", *trial, x=np.float32([1, 2, -30, 4])).tolist() == [12, 18]
    assert output("model.mxc", *trial, x=np.float32([])).tolist() == []
    np.savez("odd.npz", x=np.float32([1, 2, 3]))
    refuses("run", "model.mxc", *trial, "--inputs=odd.npz", "-oo.npz", saying="an even length")


def test_it_needs_more_for_cuda_and_onnx(refuses, trial):
    Path("model.mxir").write_text(PAIRS)
    refuses("compile", "model.mxir", *trial, "--target=cuda", saying=['"pairs"', "no cuda kernel"])
    refuses("compile", "model.mxir", *trial, "-o", "model.onnx", saying="ONNX has no such op")


@pytest.mark.parametrize(
    ("old", "new", "saying"),
    [
        ("f32[n]", "f32[n, 2]", "needs a vector"),
        ("f32[n]", "f32[3]", "an even length"),
        ("weights = [1, 0.5], ", "", "needs the attribute weights"),
        ("%x, 10", "%x, 10, 1", "at most 2 operands"),
    ],
)
def test_its_type_rule_refuses(refuses, trial, old, new, saying):
    Path("model.mxir").write_text(PAIRS.replace(old, new))
    refuses("inspect", "model.mxir", *trial, saying=["trial.pair_sums", saying])


def test_a_type_rule_invents_no_symbol(refuses, trial, monkeypatch):
    Path("model.mxir").write_text(PAIRS)
    monkeypatch.setenv("TRIAL_FAULT", "invents-a-symbol")
    refuses("inspect", "model.mxir", *trial, saying='no value has the dimension "q"')


def test_an_op_with_a_decomposition(succeeds, output, emulator, trial):
    Path("model.mxir").write_text(TWICE)
    assert "trial.twice" not in succeeds("compile", "model.mxir", *trial, "-o", "m.onnx").stderr
    x = np.float32([1, 2])
    assert output("m.onnx", x=x).tolist() == [2, 4]
    for target in ("cpu", "cuda"):
        assert output("model.mxir", *trial, f"--target={target}", x=x).tolist() == [2, 4]


@pytest.mark.parametrize(
    ("fault", "saying"),
    [
        ("itself", "which its plug-in does not define before it"),
        ("its-result", "a result of the node that it replaces"),
        ("another-type", "f32[n] with one of type i32[n]"),
        ("nothing", "too few results"),
    ],
)
def test_a_faulty_decomposition(refuses, trial, monkeypatch, fault, saying):
    Path("model.mxir").write_text(TWICE)
    monkeypatch.setenv("TRIAL_FAULT", f"decomposes-into-{fault}")
    refuses("inspect", "model.mxir", *trial, saying=["the decomposition of trial.twice", saying])


def save_onnx(more=""):
    text = f"""<ir_version: 9, opset_import: ["": 17, "org.trial": 1, "trial": 1]>
    model(float[n] x) => (float[m] y) {{
      doubled = org.trial.Twice(x)
      y, positive = trial.pair_sums<weights = [1.0, 0.5], negate = 1{more}>(doubled)
    }}"""
    onnx.save(onnx.parser.parse_model(text), "model.onnx")


def test_onnx_nodes_import_as_them(output, refuses, trial):
    save_onnx()
    assert output("model.onnx", *trial, x=np.float32([1, 2, 3, 4])).tolist() == [-4, -10]
    refuses("inspect", "model.onnx", saying=["unsupported ops", "org.trial.Twice"])
    save_onnx(", mode = 1")
    refuses("inspect", "model.onnx", *trial, saying='"mode"')


@pytest.fixture
def with_pass(trial, scaled_difference, monkeypatch):
    monkeypatch.setenv("TRIAL_PASS", "simplify")
    return (scaled_difference, *trial, "-O0")


def test_a_pass_runs_unless_it_is_disabled(report, with_pass):
    compiled = report("compile", *with_pass, "-o", "model.mxc")
    assert (compiled["ops_after"]["neg"], compiled["rewrites"]["negate-twice"]) == (2, 1)
    disabled = report("compile", *with_pass, "-o", "model.mxc", "--disable-pass=negate-twice")
    assert "neg" not in disabled["ops_after"]


def test_it_needs_a_place(refuses, with_pass, monkeypatch):
    monkeypatch.setenv("TRIAL_PASS", "nowhere")
    refuses("inspect", *with_pass, saying=["libtrial.so", 'there is no pass "nowhere"'])


PASS_FAULTS = {
    "forges-a-handle": "a value that this call did not give it",
    "mixes-handles": "a value that this call did not give it",
    "uses-a-later-value": 'not defined in front of tanh "before"',
    "makes-a-cycle": 'not defined in front of its user mul "scale"',
    "changes-a-type": "f32[n, 5] with one of type f32[]",
    "adds-a-guard": "may not add a guard",
    "misspells": "softmax has no attribute axes",
    "makes-a-yield": "cannot make a node of yield",
}


@pytest.mark.parametrize("fault", PASS_FAULTS)
def test_it_cannot_corrupt_the_graph(refuses, with_pass, monkeypatch, fault):
    monkeypatch.setenv("TRIAL_FAULT", f"pass-{fault}")
    refuses("inspect", *with_pass, saying=['the pass "negate-twice"', PASS_FAULTS[fault]])


def test_a_handle_ends_with_its_call(report, with_pass, scaled_difference, monkeypatch):
    monkeypatch.setenv("TRIAL_FAULT", "pass-keeps-a-handle")
    first, second = report("verify", scaled_difference, *with_pass, status=2)["models"]
    assert first["passed"]
    assert "a value that this call did not give it" in second["error"]


def test_a_wrong_pass_fails_the_check(mxc, with_pass, monkeypatch):
    monkeypatch.setenv("TRIAL_FAULT", "pass-is-wrong")
    assert mxc("verify", *with_pass).returncode == 1
    bisected = mxc("verify", *with_pass, "--bisect")
    assert bisected.returncode == 1
    assert "negate-twice" in bisected.stdout
