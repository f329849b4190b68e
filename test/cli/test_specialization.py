"""Models whose graphs depend on the values of small inputs."""

import numpy as np
import pytest
from onnx_models import node, random, save, value

X = random(3, 4, 5)


def sums(path, weight, **options):
    nodes = [
        node("ReduceSum", ["x", "axes"], ["sum"], keepdims=0),
        node("ReduceMax", ["weight"], ["scale"], keepdims=0),
        node("Mul", ["sum", "scale"], ["y"]),
    ]
    inputs = [value("x", np.float32, ["n", 4, 5]), value("axes", np.int64, ["count"])]
    return save(path, nodes, inputs, [value("y", np.float32, None)], {"weight": weight}, **options)


@pytest.fixture
def model():
    np.savez("inputs.npz", x=X, axes=[1])
    return sums("model.onnx", np.float32([2]))


@pytest.mark.parametrize("weight_size", [1, 5000])
def test_a_compiled_file_runs_for_any_values(succeeds, output, tmp_path, weight_size):
    sums("model.onnx", np.full(weight_size, 2, np.float32))
    done = succeeds("compile", "model.onnx")
    assert 'for the values of "axes"' in done.stdout
    assert "unchecked" in done.stderr
    (tmp_path / "model.onnx").unlink()
    for axes in ([0], [-1, 1]):
        expected = 2 * X.sum(tuple(axes))
        np.testing.assert_allclose(output("model.mxc", x=X, axes=axes), expected, atol=1e-5)


def test_compile_checks_the_values_that_it_is_given(model, report, output):
    result = report("compile", model, "--inputs", "inputs.npz")
    assert result["specialized_for"] == '"axes"'
    assert result["check"]["passed"]
    np.testing.assert_allclose(output("model.mxc", x=X, axes=[2]), 2 * X.sum(2), atol=1e-5)


def test_the_options_stay_with_the_file(model, succeeds, refuses):
    succeeds("compile", model, "--dim", "n=2")
    refuses("run", "model.mxc", "--inputs", "inputs.npz", "-o", "out.npz", saying="size 3")


def test_each_case_gets_its_own_graph(model, report):
    lists = [[0], [1], [2], [-1], [-2], [-3], [0, 1], [0, 2], [1, 2], [0], [1, 2]]
    arrays = {"x": X}
    for i, axes in enumerate(lists):
        arrays |= {f"case{i:02}_axes": axes, f"case{i:02}_y": 2 * X.sum(tuple(axes))}
    np.savez("reference.npz", **arrays)
    assert report("verify", model, "--reference", "reference.npz")["passed"]


@pytest.mark.parametrize("command", ["verify", "bench"])
def test_values_are_never_made_up(model, succeeds, refuses, command):
    refuses(command, model, saying=['depends on the values of "axes"', "--inputs"])
    succeeds(command, model, "--inputs", "inputs.npz", *(["--runs", 1] * (command == "bench")))


def test_inspect_names_the_inputs(model, succeeds, refuses):
    assert 'values of "axes"' in succeeds("inspect", model).stderr
    refuses("inspect", model, "--plan", saying='values of "axes"')


@pytest.mark.parametrize("option", ["-o=out.onnx", "-o=out.mxir", "--precision=fp16"])
def test_other_outputs_are_refused(model, refuses, option):
    refuses("compile", model, *option.split("="), saying=['values of "axes"', "initializers"])


def test_external_data_is_refused_when_compiling(refuses, output):
    sums("model.onnx", np.full(5000, 2, np.float32), save_as_external_data=True)
    refuses("compile", "model.onnx", saying="external data")
    np.testing.assert_allclose(output("model.onnx", x=X, axes=[0]), 2 * X.sum(0), atol=1e-5)


def test_a_bad_value_is_refused(model, refuses):
    np.savez("bad.npz", x=X, axes=[3])
    refuses("run", model, "--inputs", "bad.npz", "-o", "out.npz", saying="axis 3 is out of range")
