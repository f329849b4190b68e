"""mxc verify --bisect."""

import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

NORMS = """graph(%x: f32[b, 128]) -> (y) {
  %w = constant f32[128, 128] random(1, -0.1, 0.1)
  %0 = matmul %x, %w from "first"
  %1 = tanh %0 from "tanh"
  %2 = mul %1, SCALE from "scale"
  %3 = rms_norm %2 {epsilon = 1e-12} from "NAME"
  yield %3 }"""
WRONG_EPSILON = """mxrules 1
simplification sloppy(%x) { %0 = rms_norm %x {epsilon = 1e-12} }
=> { %1 = rms_norm %x {epsilon = EPSILON} }"""


def plant(*, epsilon, scale=2, name="norm", rules="my.mxrules"):
    Path("m.mxir").write_text(NORMS.replace("SCALE", str(scale)).replace("NAME", name))
    Path(rules).write_text(WRONG_EPSILON.replace("EPSILON", str(epsilon)))
    return "verify", "m.mxir", "--bisect", "--rules", rules


@pytest.fixture
def status_of_test(mxc):
    """Runs a lit test's command, from another folder."""
    tools = Path(mxc("--version").args[0]).parent

    def run(path):
        line = Path(path).read_text().splitlines()[0].removeprefix("// RUN: ")
        words = [str(Path(path).resolve()) if it == "%s" else it for it in shlex.split(line)]
        return subprocess.run([tools / words[0], *words[1:]], cwd="/", check=False).returncode

    return run


def test_the_reproducer_fails_until_the_rule_is_mended(report, status_of_test):
    result = report(*plant(epsilon=0.1, rules="my rules.mxrules"), status=1)
    found = result["rewrite"]
    assert (result["passed"], result["culprit"]) == (False, "rewrite")
    assert (found["rule"], found["nodes"]) == ("sloppy", ["norm"])
    assert (found["before"]["passed"], found["after"]["passed"]) == (True, False)
    assert (found["reproducer"]["file"], found["reproducer"]["nodes"]) == ("m.repro.mxir", 1)
    assert status_of_test("m.repro.mxir") == 1
    plant(epsilon=2e-12, rules="my rules.mxrules")
    assert status_of_test("m.repro.mxir") == 0


def test_neighbours_are_added_where_the_fault_needs_them(report, status_of_test):
    found = report(*plant(epsilon=1e-7, scale=1e-4), "-o", "out.mxir", status=1)["rewrite"]
    assert not found["reproducer"]["real_activations"]
    assert '"scale"' in Path("out.mxir").read_text()
    assert '"tanh"' not in Path("out.mxir").read_text()
    assert status_of_test("out.mxir") == 1


def test_real_values_are_kept_where_the_fault_needs_them(report, status_of_test):
    np.savez("in.npz", x=np.linspace(-1e-4, 1e-4, 256, dtype=np.float32).reshape(2, 128))
    found = report(*plant(epsilon=1e-8), "--inputs=in.npz", status=1)["rewrite"]
    assert found["reproducer"]["real_activations"]
    assert status_of_test("m.repro.mxir") == 1


def test_a_name_cannot_become_a_command_of_the_test(report, status_of_test):
    report(*plant(epsilon=0.1, name="RUN: echo"), status=1)
    assert Path("m.repro.mxir").read_text().count("RUN:") == 1
    assert status_of_test("m.repro.mxir") == 1


def test_a_path_cannot_become_a_command_of_the_test(report):
    Path("a\nRUN: echo").mkdir()
    found = report(*plant(epsilon=0.1, rules="a\nRUN: echo/my.mxrules"), status=1)["rewrite"]
    assert found["rule"] == "sloppy"
    assert "line break" in found["reproducer"]["reason"]
    assert not Path("m.repro.mxir").exists()


def test_a_right_model_has_no_culprit(report, classifier):
    for options in ([], ["--reference=reference.npz"]):
        result = report("verify", "model.onnx", "--bisect", *options)
        assert (result["passed"], result["culprit"]) == (True, "none")
    assert not list(Path().glob("*.mxir"))


def test_a_wrong_reference_is_not_blamed_on_a_rewrite(report, classifier):
    arrays = dict(np.load("reference.npz"))
    outputs = set(arrays) - set(classifier.inputs())
    np.savez("off.npz", **arrays | {name: arrays[name] + 1 for name in outputs})
    result = report("verify", "model.onnx", "--bisect", "--reference=off.npz", status=1)
    assert (result["culprit"], result["rewrite"]) == ("source", None)


def test_a_kernels_error_is_not_blamed_on_a_rewrite(report):
    # In f32, a sum of 1e8, -1e8 and many ones loses some of the ones.
    Path("m.mxir").write_text("""graph(%x: f32[1, 64], %y: f32[64, 1]) {
      %0 = matmul %x, %y from "product"  yield %0 }""")
    x = np.array([[1e8, *[1] * 62, -1e8]], np.float32)
    np.savez("in.npz", x=x, y=np.ones((64, 1), np.float32))
    result = report("verify", "m.mxir", "--bisect", "--inputs=in.npz", status=1)
    assert (result["culprit"], result["kernel"]["node"]) == ("kernel", "product")
    assert result["interpreted"]["passed"]


def test_a_failed_compilation_points_here(mxc):
    plant(epsilon=0.1)
    process = mxc("compile", "m.mxir", "--rules=my.mxrules")
    assert process.returncode == 1
    assert "verify --bisect" in process.stderr


def test_what_cannot_be_bisected(succeeds, refuses):
    command = plant(epsilon=0.1)
    refuses(*command, "--precision=int8", saying="--per-node")
    refuses(*command, "-o", "m.mxir", saying="would overwrite")
    refuses(*command, "m.mxir", saying="one model")
    refuses("verify", "m.mxir", "-o", "out.mxir", saying="--bisect")
    succeeds("compile", "m.mxir")
    refuses("verify", "m.mxc", "--bisect", saying="give its source model")


def test_a_plugins_pass_that_looks_at_users(
    report, plugin, pytestconfig, monkeypatch, status_of_test
):
    monkeypatch.setenv("TRIAL_PASS", "fuse-elementwise")
    monkeypatch.setenv("TRIAL_FAULT", "pass-is-wrong")
    model = pytestconfig.rootpath / "test/plugin/scaled_difference.mxir"
    found = report("verify", model, "--bisect", "--plugin", plugin("trial"), status=1)["rewrite"]
    assert (found["pass"], found["node"]) == ("negate-twice", "subtract")
    assert status_of_test(found["reproducer"]["file"]) == 1
