"""A plug-in's kernel for a fusion: it runs, it is checked, and it may decline."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from onnx_models import node, save, value

OP = "trial.scaled-difference"


@pytest.fixture
def trial(plugin):
    return ("--plugin", plugin("trial"))


@pytest.fixture
def trial_gpu(plugin, monkeypatch):
    monkeypatch.setenv("MXC_CUDA_LIBRARY", str(plugin("trial_gpu")))
    return ("--plugin", plugin("trial_gpu"), "--target=cuda")


def case(rows, seed=0):
    x, y = np.random.default_rng(seed).normal(size=(2, rows, 5)).astype(np.float32)
    powers = np.exp(3 * np.tanh(x) - y)
    return {"x": x, "y": y}, powers / powers.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("rows", [0, 1, 7])
def test_the_kernel_runs(succeeds, output, trial, scaled_difference, rows):
    succeeds("compile", scaled_difference, *trial, "-o", "model.mxc")
    inputs, expected = case(rows)
    for threads in ("1", "3"):
        actual = output("model.mxc", *trial, "--threads", threads, **inputs)
        np.testing.assert_allclose(actual, expected, rtol=1e-5)


def test_the_reports_name_it(succeeds, report, trial, scaled_difference):
    use = {"plugin": "trial", "version": "1.0", "op": OP, "nodes": 1, "declined": None}
    compiled = report("compile", scaled_difference, *trial, "-o", "model.mxc")
    inspected = report("inspect", "model.mxc", *trial, "--plan")
    for each in (compiled, inspected):
        assert each["plugins"] == [use | {"first_node": "scale"}]
    assert inspected["ops"] == {"tanh": 1, OP: 1, "softmax": 1}
    assert f"{OP}<plugin>(" in inspected["plan"]
    assert "(version 1.0): 1 node on its kernel" in succeeds("inspect", "model.mxc", *trial).stdout


FAULTS = {
    "wrong": "differs from the fusion's body in result 0",
    "leaves-one-out": "nan where",
    "reads-past": "nan where",
    "writes-past": "writes past the end of result 0",
    "writes-before": "writes 4 bytes before the start of result 0",
    "writes-operand": "writes to operand 2",
    "writes-past-scratch": "writes past the end of its scratch",
    "throws": r'fails: "out of\x0aluck"',
    "throws-a-number": "no std::exception",
    "throws-in-a-loop": "fails: in the loop",
    "nests-loops": "`parallel_for` inside `parallel_for`",
    "mistakes-the-type": "elements for another type",
    "mistakes-the-operands": "an operand that the node lacks",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_compile_blames_a_faulty_kernel(refuses, trial, scaled_difference, monkeypatch, fault):
    monkeypatch.setenv("TRIAL_FAULT", fault)
    saying = [f'{OP} "scale"', 'the cpu kernel of the plug-in "trial"', FAULTS[fault]]
    refuses("compile", scaled_difference, *trial, "-o", "model.mxc", saying=saying, status=1)


@pytest.mark.parametrize("reference", [(), ("--reference", "reference.npz")])
def test_verify_blames_it(succeeds, refuses, trial, scaled_difference, monkeypatch, reference):
    inputs, expected = case(3)
    np.savez("reference.npz", z=expected, **inputs)
    succeeds("compile", scaled_difference, *trial, "-o", "model.mxc")
    succeeds("verify", "model.mxc", *trial, *reference)
    monkeypatch.setenv("TRIAL_FAULT", "writes-past")
    refuses("verify", "model.mxc", *trial, *reference, saying=[OP, "writes past"], status=1)


def test_bisect_checks_it_too(succeeds, refuses, trial, scaled_difference, monkeypatch):
    succeeds("verify", scaled_difference, *trial, "--bisect")
    monkeypatch.setenv("TRIAL_FAULT", "writes-operand")
    saying = [OP, "writes to operand"]
    refuses("verify", scaled_difference, *trial, "--bisect", saying=saying, status=1)


def test_a_compiled_kernel_is_not_compared_with_itself(succeeds, refuses, trial, scaled_difference):
    succeeds("compile", scaled_difference, *trial, "-o", "model.mxc")
    refuses("bench", "model.mxc", *trial, "--compare", saying="cannot run without")


def test_a_file_that_each_run_specialises_needs_it(succeeds, refuses, trial, monkeypatch):
    nodes = [
        node("Mul", ["x", "k"], ["scaled"]),
        node("Sub", ["scaled", "y"], ["difference"]),
        node("ReduceSum", ["difference", "axes"], ["z"]),
    ]
    ports = [value(name, np.float32, [3, 5]) for name in "xy"] + [value("axes", np.int64, ["n"])]
    save("model.onnx", nodes, ports, [value("z", np.float32, None)], {"k": np.float32(3)})
    inputs = case(3)[0]
    expected = (3 * inputs["x"] - inputs["y"]).sum(axis=0, keepdims=True)
    np.savez("reference.npz", axes=[0], z=expected, **inputs)
    succeeds("compile", "model.onnx", *trial)
    succeeds("compile", "model.mxc", *trial, "-o", "again.mxc")
    for model in ("model.mxc", "again.mxc"):
        refuses("inspect", model, saying='needs version "1.0" of the plug-in "trial"')
    verify = ("verify", "model.mxc", *trial, "--reference", "reference.npz")
    succeeds(*verify)
    monkeypatch.setenv("TRIAL_FAULT", "writes-operand")
    refuses(*verify, saying=[OP, "writes to operand"], status=1)


def test_nodes_that_differ_only_in_their_bodies_stay_apart(output, trial, monkeypatch):
    Path("model.mxir").write_text(f"""graph(%x: f32[2]) -> (z) {{
      %0 = {OP} %x region(%a: f32[2]) {{ %1 = mul %a, 3  yield %1 }}
      %2 = {OP} %x region(%b: f32[2]) {{ %3 = mul %b, 5  yield %3 }}
      %4 = sub %0, %2
      yield %4
    }}""")
    monkeypatch.setenv("TRIAL_FAULT", "declines")
    assert output("model.mxir", *trial, x=np.float32([1, 2])).tolist() == [-2, -4]


def test_a_small_result_is_checked_on_its_own_scale(refuses, trial, monkeypatch):
    Path("model.mxir").write_text(
        "graph(%x: f32[4], %y: f32[4]) -> (z) { %0 = mul %x, 3  %1 = sub %0, %y  yield %1 }"
    )
    np.savez("inputs.npz", x=np.full(4, 1e-3, np.float32), y=np.zeros(4, np.float32))
    monkeypatch.setenv("TRIAL_FAULT", "slightly-wrong")
    refuses("verify", "model.mxir", *trial, "--inputs", "inputs.npz", saying="differs", status=1)


def test_a_kernel_in_a_loop_is_checked(succeeds, refuses, trial, monkeypatch):
    Path("model.mxir").write_text("""graph(%x: f32[n], %y: f32[n]) -> (z) {
      %0 = for %x {size = 3} region(%i: i64[], %state: f32[n]) {
        %1 = mul %state, 0.5
        %2 = sub %1, %y
        yield %2
      }
      yield %0
    }""")
    succeeds("verify", "model.mxir", *trial)
    monkeypatch.setenv("TRIAL_FAULT", "wrong")
    refuses("verify", "model.mxir", *trial, saying=[OP, "differs"], status=1)


def test_a_failure_at_run_time_names_it(refuses, trial, scaled_difference, monkeypatch):
    np.savez("inputs.npz", **case(2)[0])
    monkeypatch.setenv("TRIAL_FAULT", "throws-in-a-loop")
    arguments = ("run", scaled_difference, *trial, "--inputs", "inputs.npz", "-o", "out.npz")
    refuses(*arguments, saying=[OP, "in the loop"])


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("declines", "it needs a better mood"), ("lacks-the-cpu", "has no cpu kernel for it")],
)
def test_the_body_runs_aloud(
    succeeds, report, trial, scaled_difference, monkeypatch, fault, reason
):
    monkeypatch.setenv("TRIAL_FAULT", fault)
    (use,) = report("compile", scaled_difference, *trial, "-o", "model.mxc")["plugins"]
    assert reason in use["declined"]
    assert "fused<blocks>" in report("inspect", "model.mxc", *trial, "--plan")["plan"]
    inputs, expected = case(3)
    np.savez("inputs.npz", **inputs)
    assert reason in succeeds("run", "model.mxc", *trial, "--inputs=inputs.npz", "-oo.npz").stderr
    np.testing.assert_allclose(np.load("o.npz")["z"], expected, rtol=1e-5)


def test_a_kernel_that_no_node_uses_is_named(succeeds, trial):
    Path("model.mxir").write_text("graph(%x: f32[4]) -> (z) { %0 = neg %x  yield %0 }")
    assert f"no node uses the kernel {OP}" in succeeds("compile", "model.mxir", *trial).stderr
    succeeds("verify", "model.mxc")


@pytest.mark.parametrize("precision", ["fp16", "bf16", "int8"])
def test_it_survives_a_lower_precision(report, trial, scaled_difference, precision):
    options = (f"--precision={precision}", "-O3", "-o", "model.mxc")
    (use,) = report("compile", scaled_difference, *trial, *options)["plugins"]
    assert (use["op"], use["declined"]) == (OP, None)


def test_what_its_body_needs_stays_in_f32(report, trial, monkeypatch):
    """In f16, an angle near 1000 has lost its fraction."""
    Path("model.mxir").write_text("""graph(%x: f32[4]) -> (z) {
      %0 = add %x, 1000.3 from "angle"
      %1 = trial.scaled-difference %0 region(%a: f32[4]) { %2 = sin %a  yield %2 }
      yield %1
    }""")
    monkeypatch.setenv("TRIAL_FAULT", "declines")
    options = ("--precision=fp16", "-o", "half.mxir")
    report("compile", "model.mxir", *trial, *options)
    assert "f16" not in Path("half.mxir").read_text()


def test_on_the_cpu_it_gets_f16_as_f32(report, trial, scaled_difference):
    Path("half.mxir").write_text(scaled_difference.read_text().replace("f32", "f16"))
    assert report("compile", "half.mxir", *trial)["plugins"][0]["declined"] is None


def test_onnx_gets_the_body(succeeds, trial, scaled_difference):
    succeeds("compile", scaled_difference, *trial, "-o", "model.onnx")
    inputs, expected = case(3)
    (actual,) = onnxruntime.InferenceSession("model.onnx").run(None, inputs)
    np.testing.assert_allclose(actual, expected, rtol=1e-5)


def test_its_text_reads_back(succeeds, refuses, trial, scaled_difference):
    succeeds("compile", scaled_difference, *trial, "-o", "fused.mxir")
    assert f" = {OP} %y, " in Path("fused.mxir").read_text()
    succeeds("verify", "fused.mxir", *trial)
    refuses("verify", "fused.mxir", saying='load the plug-in "trial"')


@pytest.mark.parametrize("fault", ["", "waits"])
def test_a_cuda_kernel_runs(succeeds, report, trial_gpu, scaled_difference, monkeypatch, fault):
    monkeypatch.setenv("TRIAL_FAULT", fault)
    (use,) = report("compile", scaled_difference, *trial_gpu, "-o", "model.mxc")["plugins"]
    assert use["declined"] is None
    # The second run of a shape is captured, and the third replayed.
    cases = {}
    for number in range(4):
        inputs, expected = case(7, seed=number)
        cases |= {f"{number}_{name}": it for name, it in (inputs | {"z": expected}).items()}
    np.savez("reference.npz", **cases)
    succeeds("verify", "model.mxc", *trial_gpu, "--reference", "reference.npz")


@pytest.mark.parametrize(
    ("fault", "saying"),
    [
        ("wrong", "differs from the fusion's body"),
        ("writes-past", "writes past the end of result 0"),
        ("cannot-be-captured", "nan where"),
        ("waits-in-a-capture", "captur"),
    ],
)
def test_a_cuda_kernel_is_checked(
    refuses, trial_gpu, scaled_difference, monkeypatch, fault, saying
):
    monkeypatch.setenv("TRIAL_FAULT", fault)
    saying = ['the cuda kernel of the plug-in "trial_gpu"', saying]
    refuses("verify", scaled_difference, *trial_gpu, saying=saying, status=1)


def test_cuda_runs_the_body_of_a_cpu_kernel(report, emulator, trial, scaled_difference):
    compiled = report("compile", scaled_difference, *trial, "--target=cuda", "-o", "model.mxc")
    assert compiled["plugins"][0]["declined"] == "the plug-in has no cuda kernel for it"


# CUDA has a kernel of its own for a sum and its norm.
NORM = """graph(%x: T[n, 8], %y: T[n, 8], %g: T[8]) -> (z) {
  %k = constant T[] [3]
  %0 = NAME.scaled-difference %y, %k, %x, %g region(%a: T[n, 8], %b: T[], %c: T[n, 8], %d: T[8]) {
    %1 = add %a, %c
    %2 = layer_norm %1, %d {epsilon = 1e-5}
    yield %2
  }
  yield %0
}"""


def test_a_back_end_leaves_the_body_to_the_check(refuses, trial_gpu):
    Path("model.mxir").write_text(NORM.replace("T[", "f32[").replace("NAME", "trial_gpu"))
    refuses("verify", "model.mxir", *trial_gpu, saying="differs from the fusion's body", status=1)


def test_a_back_end_adapts_a_declined_body(succeeds, report, trial_gpu):
    Path("model.mxir").write_text(NORM.replace("T[", "f16[").replace("NAME", "trial_gpu"))
    assert "it needs f32" in succeeds("verify", "model.mxir", *trial_gpu).stderr
    assert report("inspect", "model.mxir", *trial_gpu, "--plan")["plan"].count("<") == 1
