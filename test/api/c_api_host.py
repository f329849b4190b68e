"""A process that loads some runtimes in a given order, and runs one model on each of them in turns.

usage: c_api_host.py mxc,torch,onnxruntime LIBRARY MODEL.mxc
"""

import ctypes
import os
import sys
from pathlib import Path

import numpy as np

CHANNELS, GROUPS, SIDE = 32, 2, 12
X, WEIGHT, KERNEL = (
    np.random.default_rng(seed).standard_normal(shape, np.float32)
    for seed, shape in enumerate(
        [(1, CHANNELS, SIDE, SIDE), (SIDE, SIDE), (CHANNELS, CHANNELS // GROUPS, 3, 3)]
    )
)


def write_model(path):
    """A grouped convolution, which mxc gives to oneDNN, and a product, which it does not."""
    from onnx import TensorProto, helper, numpy_helper, save

    nodes = [
        helper.make_node("Conv", ["x", "kernel"], ["c"], group=GROUPS, pads=[1] * 4),
        helper.make_node("MatMul", ["c", "weight"], ["y"]),
    ]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, X.shape) for name in "xy")
    weights = [numpy_helper.from_array(KERNEL, "kernel"), numpy_helper.from_array(WEIGHT, "weight")]
    graph = helper.make_graph(nodes, "model", [x], [y], weights)
    save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)


def expected():
    padded = np.pad(X[0], [(0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))
    windows, kernel = (a.reshape(GROUPS, -1, *a.shape[1:]) for a in (windows, KERNEL))
    return np.einsum("gchwij,gfcij->gfhw", windows, kernel).reshape(X.shape) @ WEIGHT


def open_mxc(library, model_path):
    mxc = ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
    os.chdir("/")  # `library` may be a relative path.
    mxc.mxc_last_error.restype = ctypes.c_char_p
    capsule_pointer = ctypes.pythonapi.PyCapsule_GetPointer
    capsule_pointer.restype = ctypes.c_void_p

    def check(status):
        assert status == 0, mxc.mxc_last_error()

    def view(array):
        capsule = array.__dlpack__(max_version=(1, 0))
        source = capsule_pointer(ctypes.py_object(capsule), b"dltensor_versioned")
        tensor = (ctypes.c_int64 * 35)()  # An mxc_tensor.
        check(mxc.mxc_tensor_from_dlpack(ctypes.c_void_p(source), tensor))
        return tensor

    model, session = ctypes.c_void_p(), ctypes.c_void_p()
    check(mxc.mxc_model_load(bytes(model_path), None, ctypes.byref(model)))
    check(mxc.mxc_session_create(model, None, ctypes.byref(session)))
    check(mxc.mxc_session_set_threads(session, 2))

    def run():
        y, one = np.empty_like(X), ctypes.c_size_t(1)
        check(mxc.mxc_session_run(session, None, view(X), one, view(y), one))
        return y

    return run


def open_torch(_library, _model_path):
    import torch

    torch.set_num_threads(3)
    x, kernel, weight = map(torch.from_numpy, (X, KERNEL, WEIGHT))

    def run():
        assert torch.get_num_threads() == 3
        return (torch.conv2d(x, kernel, padding=1, groups=GROUPS) @ weight).numpy()

    return run


def open_onnxruntime(_library, model_path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    session = onnxruntime.InferenceSession(model_path.with_suffix(".onnx"), options)
    return lambda: session.run(None, {"x": X})[0]


def main(order, library, model_path):
    openers = {"mxc": open_mxc, "torch": open_torch, "onnxruntime": open_onnxruntime}
    runs = {}
    for name in order.split(","):
        runs[name] = openers[name](library, Path(model_path))
        for opened, run in runs.items():
            np.testing.assert_allclose(run(), expected(), atol=1e-3, err_msg=opened)


if __name__ == "__main__":
    main(*sys.argv[1:])
