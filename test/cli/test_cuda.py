"""--target=cuda: what each command does with a GPU, which is the emulator here, and without one."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from onnx_models import node, random, save
from precision_models import dense, floats, relative_l2

CUDA, FP16, INT8 = "--target=cuda", "--precision=fp16", "--precision=int8"
RUNNING_COMMANDS = [
    ["run", "--inputs", "inputs.npz", "-o", "outputs.npz"],
    ["verify", "--reference", "reference.npz"],
    ["verify"],
    ["bench", "--runs", 1],
]
each_running_command = pytest.mark.parametrize(
    "command", RUNNING_COMMANDS, ids=["run", "verify-reference", "verify", "bench"]
)

# The branch that is never taken counts as more work than the interpreter is given for the CPU.
SEEMINGLY_LARGE = """mxir 1
symbol n in [1, 8]
graph(%x: f32[n, 1024], %flag: bool[]) -> (y) {
  %y = if %flag region() {
    %rows = reshape %x {shape = [n, 1, 1024]}
    %square = broadcast %rows {shape = [n, 1024, 1024]}
    %product = matmul %square, %square
    %sums = reduce %product {kind = sum, axes = [1]}
    %flat = reshape %sums {shape = [n, 1024]}
    yield %flat
  } region() {
    %small = tanh %x
    yield %small
  }
  yield %y
}
"""


def is_emulator(device):
    return device.startswith("cuda (") and "emulat" in device.lower()


def device_in(result):
    return result["models"][0]["device"] if "models" in result else result["device"]


@pytest.mark.usefixtures("no_gpu")
class TestWithoutAGpu:
    def test_compile_says_that_the_kernels_were_not_run(self, report, succeeds, classifier):
        result = report("compile", "model.onnx", CUDA)
        assert (result["target"], result["fallback_ops"]) == ("cuda", {})
        assert (result["check"]["status"], result["check"]["device"]) == ("passed", "interpreter")
        assert result["kernels_run"] is False
        assert re.search("GPU|CUDA", result["kernels_not_run"])
        text = succeeds("compile", "model.onnx", CUDA).stdout
        assert re.search(f"kernels +NOT RUN: {re.escape(result['kernels_not_run'])}", text)

    def test_compile_needs_no_device_library(self, report, classifier, monkeypatch):
        monkeypatch.setenv("MXC_CUDA_LIBRARY", "missing.so")
        assert "missing.so" in report("compile", "model.onnx", CUDA)["kernels_not_run"]

    def test_a_skipped_check_runs_no_kernel(self, report, succeeds, classifier):
        assert report("compile", "model.onnx", CUDA, "--no-verify")["kernels_run"] is False
        assert "NOT RUN" in succeeds("compile", "model.onnx", CUDA, "--no-verify").stdout

    def test_the_cpu_is_not_affected(self, report, succeeds, classifier):
        result = report("compile", "model.onnx")
        assert (result["kernels_run"], result["kernels_not_run"]) == (True, None)
        assert result["check"]["device"].startswith("cpu (")
        assert "NOT RUN" not in succeeds("compile", "model.onnx").stdout

    @each_running_command
    def test_nothing_runs(self, succeeds, refuses, classifier, command):
        succeeds("compile", "model.onnx", CUDA)
        name, *options = command
        refuses(name, "model.mxc", *options, status=3, saying="CUDA")
        refuses(name, "model.onnx", CUDA, *options, status=3, saying="CUDA")

    @pytest.mark.parametrize(
        ("option", "device"), [("--interpret", "interpreter"), ("--target=cpu", "cpu (")]
    )
    def test_the_file_can_run_elsewhere(self, succeeds, report, classifier, option, device):
        succeeds("compile", "model.onnx", CUDA, "--tf32")
        result = report("verify", "model.mxc", option, "--reference", "reference.npz")
        assert device_in(result).startswith(device)

    def test_the_plan_lists_the_launches(self, succeeds, report, classifier):
        succeeds("compile", "model.onnx", CUDA)
        result = report("inspect", "model.mxc", "--plan")
        assert (result["target"], result["manifest"]["target"]) == ("cuda", "cuda")
        assert "<cublaslt>" in result["plan"]
        assert result["plan"] == report("inspect", "model.onnx", CUDA, "--plan")["plan"]
        assert result["plan"] != report("inspect", "model.onnx", "--plan")["plan"]

    @pytest.mark.parametrize("options", [[], ["--no-verify"], [FP16]])
    def test_an_op_without_a_kernel_is_refused_by_name(self, refuses, options):
        nodes = [node("MaxPool", ["x"], ["y"], name="in_4d", kernel_shape=[2] * 4)]
        save("pool.onnx", nodes, [floats("x", 1, 1, *[3] * 4)], [floats("y", 1, 1, *[2] * 4)])
        refuses("compile", "pool.onnx", CUDA, *options, saying=["pool.onnx", "in_4d", "axes"])

    def test_16_bit_rounding_is_measured_however_large_the_model(self, mxc, report):
        Path("large.mxir").write_text(SEEMINGLY_LARGE)
        np.savez("data.npz", x=random(8, 1024), flag=False)
        options = ["compile", "large.mxir", FP16, "--no-verify", "--calibrate", "data.npz"]
        options += ["--max-error", 0.01]
        for_cpu = report(*options)["error"]
        process = mxc(*options, CUDA, "--json")
        for_cuda = json.loads(process.stdout)["error"]
        assert (for_cpu["measured_by"], for_cuda["measured_by"]) == ("cpu", "interpreter")
        assert "slow" in process.stderr

    def test_int8_is_calibrated_and_measured_on_the_cpu(self, report, chain):
        result = report("compile", "chain.onnx", CUDA, INT8, "--calibrate", "data.npz")
        assert (result["error"]["measured_by"], result["kernels_run"]) == ("cpu", False)


@pytest.mark.usefixtures("emulator")
class TestWithAGpu:
    def test_compile_runs_the_kernels(self, report, succeeds, classifier):
        result = report("compile", "model.onnx", CUDA)
        assert (result["kernels_run"], result["kernels_not_run"]) == (True, None)
        assert result["check"]["status"] == "passed"
        assert is_emulator(result["check"]["device"])
        assert "NOT RUN" not in succeeds("compile", "model.onnx", CUDA).stdout

    @each_running_command
    def test_a_file_runs_on_its_target(self, succeeds, report, classifier, command):
        succeeds("compile", "model.onnx", CUDA)
        name, *options = command
        device = device_in(report(name, "model.mxc", *options))
        assert is_emulator(device)
        assert device in succeeds(name, "model.mxc", *options).stdout

    def test_a_file_for_the_cpu_can_move(self, succeeds, report, output, classifier):
        succeeds("compile", "model.onnx")
        assert device_in(report("verify", "model.mxc")).startswith("cpu (")
        assert is_emulator(device_in(report("verify", "model.mxc", CUDA)))
        inputs = classifier.inputs()
        actual = output("model.mxc", CUDA, **inputs)
        np.testing.assert_allclose(actual, classifier.logits(**inputs), atol=1e-5)

    @pytest.mark.parametrize("precision", [FP16, "--precision=bf16", INT8])
    def test_the_reported_error_is_the_gpus(self, report, output, classifier, precision):
        error = report("compile", "model.onnx", CUDA, precision, "--inputs", "inputs.npz")["error"]
        assert error["measured_by"] == "cuda"
        assert is_emulator(error["device"])
        inputs = classifier.inputs()
        real = relative_l2(output("model.mxc", **inputs), classifier.logits(**inputs))
        assert error["rel_l2"] == pytest.approx(real, rel=0.01)

    def test_a_budget_is_met_on_the_gpu(self, report, chain):
        np.savez("data.npz", x=chain.samples(24))
        options = [CUDA, FP16, "--calibrate", "data.npz", "--max-error", 0.005]
        result = report("compile", "chain.onnx", *options)
        assert (result["budget"]["met"], result["error"]["measured_by"]) == (True, "cuda")
        assert any(chain.FRAGILE in kept["node"] for kept in result["kept_in_float"])

    def test_nodes_are_compared_on_the_gpu(self, succeeds, classifier):
        text = succeeds("verify", "model.onnx", CUDA, FP16, "--per-node").stdout
        assert "each node by cuda (" in text

    def test_tf32_is_used_only_when_asked_for(self, report, output):
        weight, x = random(256, 64), random(8, 256)
        dense(weight)
        errors, tolerances = [], []
        for options in ([], ["--tf32"]):
            result = report("compile", "dense.onnx", CUDA, *options)
            assert result["tf32"] is report("inspect", "dense.mxc")["tf32"] is bool(options)
            errors.append(relative_l2(output("dense.mxc", x=x), x.astype(np.float64) @ weight))
            tolerances.append(result["check"]["outputs"][0]["tolerance"])
        assert errors[0] < 1e-6 < 1e-4 < errors[1] < 2e-3
        assert tolerances[1] > 10 * tolerances[0]

    def test_a_bad_index_is_named(self, refuses, classifier):
        inputs = classifier.inputs()
        inputs["input_ids"][1, 2] = classifier.VOCABULARY
        np.savez("bad.npz", **inputs)
        command = ["run", "model.onnx", CUDA, "--inputs", "bad.npz", "-o", "outputs.npz"]
        refuses(*command, saying=["embedding", str(classifier.VOCABULARY)])

    def test_bench_profiles_the_launches(self, report, classifier):
        result = report("bench", "model.onnx", CUDA, "--dim", "length=3", "--runs", 2, "--profile")
        assert "linear" in [row["op"] for row in result["profile"]["by_kind"]]
        assert result["work"]["flops"] > 0
        assert result["peak"] is result["peak_fraction"] is None

    @pytest.mark.parametrize(
        ("setting", "saying"),
        [
            ("MXC_EMULATOR_DEVICE=no-driver", "no NVIDIA driver"),
            ("MXC_EMULATOR_DEVICE=none", "no NVIDIA GPU"),
            ("MXC_EMULATOR_DEVICE=sm_75", "sm_80"),
            ("MXC_EMULATOR_MEMORY=1024", "memory"),
            ("MXC_CUDA_LIBRARY=missing.so", "missing.so"),
            ("MXC_CUDA_LIBRARY=model.onnx", "cannot load"),
        ],
    )
    def test_what_the_machine_lacks_is_said(
        self, refuses, classifier, monkeypatch, setting, saying
    ):
        monkeypatch.setenv(*setting.split("="))
        name, *options = RUNNING_COMMANDS[0]
        refuses(name, "model.onnx", CUDA, *options, status=3, saying=saying)

    def test_the_file_does_not_depend_on_the_machine(self, succeeds, classifier, monkeypatch):
        succeeds("compile", "model.onnx", CUDA, FP16, "-o", "with.mxc")
        monkeypatch.setenv("MXC_EMULATOR_DEVICE", "none")
        succeeds("compile", "model.onnx", CUDA, FP16, "-o", "without.mxc")
        assert Path("with.mxc").read_bytes() == Path("without.mxc").read_bytes()
