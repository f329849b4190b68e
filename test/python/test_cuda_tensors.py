"""Tensors in a GPU's memory, on the emulator."""

import ctypes

import numpy as np
import pytest
from small_models import Layer, random, sums, unary

import mxc

X = random(6, 8)
CUDA = 2


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("rank", ctypes.c_int32),
        ("dtype", ctypes.c_int32),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
    )


class Foreign:
    """Another library's view of a matrix on the GPU. It records the streams that are to wait."""

    def __init__(self, tensor, transposed=False, device=0):
        self.tensor, self.transposed, self.device = tensor, transposed, device
        self.streams = []

    def __dlpack_device__(self):
        return CUDA, self.device

    def __dlpack__(self, *, stream, max_version):
        self.streams.append(stream)
        capsule = self.tensor.__dlpack__()
        address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = address_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        view = DLTensor.from_address(address)
        view.device[1] = self.device
        for pair in (view.shape, view.strides) if self.transposed else ():
            pair[0], pair[1] = pair[1], pair[0]
        return capsule


@pytest.fixture
def emulator(pytestconfig, monkeypatch):
    """With a default stream, which it otherwise lacks; see test/api/gpu.h."""
    path = str(pytestconfig.rootpath / "build/test/lib/libmxc_api_test_gpu.so")
    monkeypatch.setenv("MXC_CUDA_LIBRARY", path)
    ctypes.CDLL(path)["_ZN3mxc7testing3gpu18add_default_streamEv"]()


@pytest.fixture
def negate(emulator):
    return mxc.compile(unary("Neg"), target="cuda")


def test_host_arrays(emulator):
    layer = Layer()
    model = mxc.compile(layer.proto, "layer.mxc", target="cuda")
    assert model.device.startswith("cuda")
    assert model.report["kernels_run"]
    layer.check(model)
    assert mxc.load("layer.mxc", target="cpu").device.startswith("cpu")
    session = mxc.InferenceSession("layer.mxc", providers=mxc.get_available_providers())
    assert session.get_providers() == ["CUDAExecutionProvider"]


def test_an_output_stays_on_the_device_and_feeds_the_next_run(negate):
    y = negate.run_dlpack({"x": X})["y"]
    assert (y.device, y.__dlpack_device__()) == ("cuda", (CUDA, 0))
    given = Foreign(y)
    np.testing.assert_array_equal(negate(given)["y"], X)
    again = negate.run_dlpack({"x": given}, stream=0)["y"]
    np.testing.assert_array_equal(negate(again)["y"], -X)
    assert given.streams == [1, 1]  # The default stream.


def test_a_strided_tensor(negate):
    given = Foreign(negate.run_dlpack({"x": X})["y"], transposed=True)
    np.testing.assert_array_equal(negate(given)["y"], X.T)


def test_a_model_that_is_specialised_by_a_value_on_the_device(emulator):
    x = random(3, 4, 5)
    axes = mxc.compile(unary("Neg", np.int64, rank=1), target="cuda").run_dlpack({"x": [-1]})["y"]
    model = mxc.compile(sums(), target="cuda", verify=False)
    np.testing.assert_allclose(model(x, axes)["y"], x.sum(1), atol=1e-5)


def test_the_wrong_device_is_an_error(negate):
    y = negate.run_dlpack({"x": X})["y"]
    with pytest.raises(mxc.InputError, match="on a GPU, but the model runs on the CPU"):
        mxc.compile(unary("Neg"))(y)
    with pytest.raises(mxc.InputError, match="on GPU 1"):
        negate(Foreign(y, device=1))


def test_without_a_gpu_a_model_compiles_but_does_not_run(no_gpu, python):
    script = """if True:
        import mxc, pytest, small_models
        assert mxc.get_available_providers() == ["CPUExecutionProvider"]
        model = mxc.compile(small_models.unary("Neg"), "gpu.mxc", target="cuda")
        assert model.report["kernels_not_run"] and model.inputs[0].name == "x"
        pytest.raises(mxc.ResourceError, model, [[1.0]])
        pytest.raises(mxc.ResourceError, mxc.load, "gpu.mxc")
    """
    python("-c", script)
