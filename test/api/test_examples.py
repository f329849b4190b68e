"""Builds the C and C++ examples against an installed tree, and checks them with ONNX Runtime."""

import subprocess

import numpy as np
import onnxruntime
import pytest


@pytest.fixture(scope="module")
def example(pytestconfig, tool, installed, tmp_path_factory):
    def build_example(language, name):
        folder = tmp_path_factory.mktemp(language)
        source = pytestconfig.rootpath / "examples" / language
        tool("CMAKE", "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={installed}")
        tool("CMAKE", "--build", folder)
        return lambda *words: subprocess.run(
            [folder / name, *words], env={}, capture_output=True, text=True
        )

    return build_example


def assert_first_values(line, model, ids, token_type):
    ids = np.array(ids, np.int64)
    ones = np.ones_like(ids)
    inputs = {"input_ids": ids, "attention_mask": ones, "token_type_ids": ones * token_type}
    (hidden,) = onnxruntime.InferenceSession(model).run(None, inputs)
    np.testing.assert_allclose(list(map(float, line.split())), hidden.ravel()[:4], atol=1e-4)


def test_the_c_example(example, demo, demo_source):
    run_model = example("c", "run_model")
    done = run_model(demo)
    assert (done.returncode, done.stderr) == (0, "")
    *_, shape, values = done.stdout.splitlines()
    assert shape.startswith("output last_hidden_state [")
    assert shape.endswith(" = 4, 64]")
    assert_first_values(values, demo_source, np.ones((4, 4)), token_type=1)

    done = run_model(demo_source)
    assert done.returncode == 1
    assert "mxc compile" in done.stderr


def test_the_cpp_example(example, demo, demo_source):
    done = example("cpp", "serve")(demo, "101 7 42 102", "101 9999", "101 9 102")
    assert (done.returncode, done.stderr) == (0, "")
    first, refused, last = done.stdout.splitlines()
    assert_first_values(first, demo_source, [[101, 7, 42, 102]], token_type=0)
    assert refused.startswith('refused: input "input_ids"')
    assert_first_values(last, demo_source, [[101, 9, 102]], token_type=0)
