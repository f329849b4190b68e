"""Plug-ins through the C API, and the examples, built against an installed tree."""

import ctypes
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/plugin"
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror")


def check_example(mxc, folder, *plugins):
    """Returns the ops that have run on a kernel of theirs."""
    options = [word for path in plugins for word in ("--plugin", path)]
    model, rules = folder / "model.mxc", EXAMPLE / "normalize.mxrules"
    done = mxc("compile", EXAMPLE / "model.mxir", "--rules", rules, *options, "-o", model, "--json")
    assert done.returncode == 0, done.stderr
    x = np.random.default_rng(0).normal(scale=40, size=(3, 384)).astype(np.float32)
    x[1] = 0
    y = 30 * np.tanh(x / 30)
    y /= np.maximum(np.linalg.norm(y, axis=1, keepdims=True), 1e-12)
    np.savez(folder / "reference.npz", x=x, y=y)
    verified = mxc("verify", model, *options, "--reference", folder / "reference.npz", "--tol=1e-6")
    assert verified.returncode == 0, verified.stdout + verified.stderr
    return [use["op"] for use in json.loads(done.stdout)["plugins"] if not use["declined"]]


def test_the_examples_build_with_cmake(mxc, tool, installed, tmp_path):
    tool("CMAKE", "-S", EXAMPLE, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={installed}")
    tool("CMAKE", "--build", tmp_path)
    plugins = [tmp_path / "libnormalize.so", tmp_path / "libcapping.so"]
    assert check_example(mxc, tmp_path, *plugins) == ["capping.soft_cap", "normalize.l2-normalize"]
    assert "libmxc" not in tool("READELF", "--dynamic", plugins[0])


@pytest.mark.parametrize("compiler", ["/usr/bin/g++", "/usr/bin/clang++"])
def test_another_compiler_needs_one_line(mxc, installed, tmp_path, compiler):
    if not Path(compiler).exists():
        pytest.skip(f"this machine has no {compiler}")
    library = tmp_path / "libnormalize.so"
    flags = ["-std=c++17", *STRICT, "-fPIC", "-shared", f"-I{installed}/include"]
    subprocess.run([compiler, *flags, EXAMPLE / "normalize.cc", "-o", library], check=True)
    assert check_example(mxc, tmp_path, library) == ["normalize.l2-normalize"]


@pytest.mark.full
def test_the_cuda_example_compiles_and_is_planned(mxc, tool, installed, tmp_path):
    nvcc = shutil.which("nvcc")
    if nvcc is None:
        pytest.skip("this machine has no nvcc")
    library = tmp_path / "libnormalize_cuda.so"
    flags = ["-std=c++17", "-arch=sm_80", "-Xcompiler=-fPIC", "-shared", f"-I{installed}/include"]
    subprocess.run([nvcc, *flags, EXAMPLE / "normalize.cu", "-o", library], check=True)
    options = ("--rules", EXAMPLE / "normalize.mxrules", "--plugin", library, "--target=cuda")
    plan = mxc("inspect", EXAMPLE / "model.mxir", *options, "--plan").stdout
    assert "normalize_cuda.l2-normalize<plugin>" in plan


def test_the_header_is_c99(tool, installed):
    flags = ["-xc", "-std=c99", *STRICT, "-fsyntax-only", f"-I{installed}/include"]
    tool("CC", *flags, "-", input="#include <mxc/plugin.h>\n")


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("dtype", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("shape", ctypes.c_int64 * 32),
        ("memory_and_flags", ctypes.c_int64),
    )

    @classmethod
    def of(cls, floats):
        return cls(floats.ctypes.data, 12, floats.ndim, floats.shape)


def use_the_c_api(library, plugin, path):
    """It runs in a process of its own, since a plug-in stays loaded."""
    api = ctypes.CDLL(library)
    api.mxc_last_error.restype = ctypes.c_char_p
    model, session = ctypes.c_void_p(), ctypes.c_void_p()
    assert api.mxc_model_load(path.encode(), None, ctypes.byref(model)) == 1
    assert b'the plug-in "trial"' in api.mxc_last_error()
    assert api.mxc_load_plugin(None) == 1
    assert api.mxc_load_plugin(path.encode()) == 1
    assert api.mxc_load_plugin(plugin.encode()) == 0
    assert api.mxc_load_plugin(plugin.encode()) == 0
    assert api.mxc_model_load(path.encode(), None, ctypes.byref(model)) == 0
    assert api.mxc_session_create(model, None, ctypes.byref(session)) == 0
    x, y, z = np.random.default_rng(0).normal(size=(3, 2, 5)).astype(np.float32)
    inputs, output = (Tensor * 2)(Tensor.of(x), Tensor.of(y)), Tensor.of(z)
    size = ctypes.c_size_t
    assert api.mxc_session_run(session, None, inputs, size(2), ctypes.byref(output), size(1)) == 0
    powers = np.exp(3 * np.tanh(x) - y)
    np.testing.assert_allclose(z, powers / powers.sum(axis=1, keepdims=True), rtol=1e-5)


def test_the_c_api_loads_one(mxc, installed, plugin, scaled_difference, tmp_path):
    model = tmp_path / "model.mxc"
    assert (
        mxc("compile", scaled_difference, "--plugin", plugin("trial"), "-o", model).returncode == 0
    )
    arguments = [installed / "lib/libmxc.so", plugin("trial"), model]
    subprocess.run([sys.executable, __file__, *arguments], check=True)


if __name__ == "__main__":
    use_the_c_api(*sys.argv[1:])
