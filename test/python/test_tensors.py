"""Inputs of each kind, type and layout, and the outputs."""

import gc
import sys
import tracemalloc
import types

import ml_dtypes
import numpy as np
import pytest
import torch
from small_models import Layer, model_of, node, random, unary, value

import mxc

LAYER = Layer()
X = random(6, 8)
DTYPES = [
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float16",
    "float32",
    "float64",
]


@pytest.fixture(scope="module")
def negate():
    return mxc.compile(unary("Neg"))


@pytest.fixture(scope="module")
def layer():
    return mxc.compile(LAYER.proto)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def field_of_records(array):
    records = np.zeros(array.shape, [("flag", np.uint8), ("number", array.dtype)])
    records["number"] = array
    return records["number"]


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


class OldDlpack(OnlyDlpack):
    def __init__(self, array):
        super().__init__(array)
        self.__dlpack__ = lambda stream=None: array.__dlpack__()


LAYOUTS = {
    "dense": X,
    "transposed": X.T,
    "stepped": X[::2, 1::3],
    "reversed": X[::-1, ::-1],
    "broadcast": np.broadcast_to(X[0], (3, 8)),
    "one column": X[:, 2:3],
    "read-only": read_only(X),
    "byte-swapped": X.astype(">f4"),
    "byte-swapped and transposed": X.astype(">f4").T,
    "misaligned": misaligned(X),
    "field": field_of_records(X),
    "no rows": X[:0],
    "no columns": X[:, :0],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_numpy_layouts(negate, layout):
    x = LAYOUTS[layout]
    np.testing.assert_array_equal(negate(x)["y"], -x, strict=True)


@pytest.mark.parametrize("layout", ["dense", "transposed", "reversed", "broadcast", "no rows"])
def test_dlpack_layouts(negate, layout):
    x = LAYOUTS[layout]
    np.testing.assert_array_equal(negate(OnlyDlpack(x))["y"], -x, strict=True)


def test_other_kinds_of_input(negate):
    for x in (OldDlpack(X), memoryview(X), X.tolist()):
        np.testing.assert_array_equal(negate(x)["y"], -X, strict=True)
    tensor = torch.from_numpy(X)
    pending_negation = torch.complex(tensor, tensor).conj().imag
    for x in (tensor, tensor.T, tensor[1:, ::2], tensor[:0], pending_negation):
        np.testing.assert_array_equal(negate(x)["y"], (-x).numpy(), strict=True)


def test_a_reference_may_be_a_view_that_is_still_to_be_negated(negate):
    tensor = torch.from_numpy(X)
    assert mxc.verify(negate, {"x": X, "y": torch.complex(tensor, tensor).conj().imag})


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_type_keeps_its_values(dtype):
    model = mxc.compile(unary("Identity", dtype))
    assert model.inputs[0].dtype == model.outputs[0].dtype == dtype
    x = np.abs(X * 20).astype(dtype)
    for given in (x, OnlyDlpack(x), x.astype(x.dtype.newbyteorder())):
        y = model(given)["y"]
        np.testing.assert_array_equal(y, x, strict=True)
        assert y.dtype.type is x.dtype.type
        assert not np.shares_memory(x, y)
    np.testing.assert_array_equal(np.from_dlpack(model.run_dlpack({"x": x})["y"]), x, strict=True)


def test_scalars():
    model = mxc.compile(unary("Neg", rank=0))
    for x in (
        np.float32(2),
        np.array(2, np.float32),
        np.array(2, ">f4"),
        torch.tensor(2.0),
        2,
        2.0,
    ):
        np.testing.assert_array_equal(model(x)["y"], np.array(-2, np.float32), strict=True)
    assert torch.from_dlpack(model.run_dlpack({"x": 2})["y"]).equal(torch.tensor(-2.0))


def test_bfloat16():
    model = mxc.compile(unary("Neg", ml_dtypes.bfloat16))
    assert model.inputs[0].dtype == "bfloat16"
    tensor, array = torch.from_numpy(X).bfloat16(), X.astype(ml_dtypes.bfloat16)
    expected = -tensor.float().numpy()
    for x in (tensor, array, np.asfortranarray(array)):
        np.testing.assert_array_equal(model(x)["y"], expected, strict=True)
    y = model.run_dlpack({"x": tensor.T})["y"]
    assert (y.dtype, y.shape, y.device) == ("bfloat16", (8, 6), "cpu")
    assert torch.from_dlpack(y).equal(-tensor.T)


def test_any_byte_but_zero_is_true():
    model = mxc.compile(unary("Not", bool))
    x = np.uint8([[0, 1, 2], [255, 0, 4]])
    for given in (x, x.T):
        np.testing.assert_array_equal(model(given.view(bool))["y"].view(np.uint8), given == 0)


def test_another_width_is_converted_with_a_warning(negate):
    with pytest.warns(mxc.ModelWarning, match='"x" was converted from f64 to f32') as caught:
        np.testing.assert_array_equal(negate(X.astype(np.float64).T)["y"], -X.T, strict=True)
    assert caught[0].filename == __file__
    with pytest.raises(mxc.ModelWarning):  # As the filter of these tests asks.
        negate(X.astype(np.float64))


@pytest.mark.parametrize(
    ("x", "saying"),
    [
        (X.astype(np.int32), "type i32, but the model takes f32"),
        (np.full((1, 1), 1e300), "does not fit"),
        ([[1e300]], "does not fit"),
        (X[0], "rank 1"),
        (X.astype(np.complex64), "complex64"),
        (np.array([["text"]]), "<U4"),
        (None, "NoneType"),
        ([[1], [2, 3]], "inhomogeneous"),
        (torch.ones(2, 2, requires_grad=True), "detach"),
        (torch.ones(2, 2, dtype=torch.complex64), "element type"),
        (types.SimpleNamespace(__dlpack__=lambda **_: 3), "gives no tensor"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_input_is_named(negate, x, saying):
    with pytest.raises(mxc.InputError, match=f'input "x".*{saying}'):
        negate(x)
    np.testing.assert_array_equal(negate(X)["y"], -X)


def test_python_numbers_must_fit_an_integer_input():
    model = mxc.compile(unary("Identity", np.int8, rank=1))
    np.testing.assert_array_equal(model([1, -2])["y"], np.int8([1, -2]), strict=True)
    for x in ([300], [1.5]):
        with pytest.raises(mxc.InputError):
            model(x)


def test_inputs_and_outputs_by_name_and_place(layer):
    inputs = LAYER.inputs()
    x, shift = inputs.values()
    expected = layer.run(inputs)["sum"]
    for actual in (layer(x, shift), layer(x, shift=shift), layer(shift=shift, x=x)):
        np.testing.assert_array_equal(actual["sum"], expected)
    (chosen,) = layer.run(types.MappingProxyType(inputs), ["sum"]).values()
    np.testing.assert_array_equal(chosen, expected)
    for call, error, saying in [
        (lambda: layer(x), mxc.InputError, '"shift".* is missing'),
        (lambda: layer(x, shfit=shift), mxc.InputError, 'no input "shfit"'),
        (lambda: layer(x, shift, more=x), mxc.InputError, 'no input "more"'),
        (lambda: layer(x, shift, x), mxc.InputError, "takes 2 inputs"),
        (lambda: layer(x, x=x), mxc.InputError, "twice"),
        (lambda: layer(x[:, 1:], shift), mxc.InputError, "axis 1 has size 47"),
        (lambda: layer.run(inputs, ["z"]), mxc.InputError, 'no output "z"'),
        (lambda: layer.run(inputs, "y"), TypeError, "list of names"),
        (lambda: layer.run(x), TypeError, "mapping"),
        (lambda: layer.run_dlpack(inputs, stream=0), mxc.InputError, "on the CPU"),
    ]:
        with pytest.raises(error, match=saying):
            call()


def test_a_size_that_depends_on_the_data():
    x, y = value("x", np.float32, ["n"]), value("y", np.int64, [1, "found"])
    model = mxc.compile(model_of([node("NonZero", ["x"], ["y"])], [x], [y]))
    assert model([0, 3, 0, 5])["y"].tolist() == [[1, 3]]
    assert model([0, 0])["y"].shape == (1, 0)


def test_outputs_are_writable_and_outlive_later_runs_and_the_model():
    model = mxc.compile(unary("Neg"))
    array, tensor = model(X)["y"], torch.from_dlpack(model.run_dlpack({"x": X})["y"])
    model(X + 1)
    del model
    gc.collect()
    array += 1
    np.testing.assert_array_equal(array, 1 - X)
    np.testing.assert_array_equal(tensor, -X)


def test_calls_hold_on_to_nothing(negate):
    x, bad = X.copy(), X.astype(np.int32)

    def calls():
        for _ in range(300):
            negate(x)
            np.from_dlpack(negate.run_dlpack({"x": OnlyDlpack(x)})["y"])
            with pytest.raises(mxc.InputError):
                negate(bad)
        gc.collect()
        sys._clear_type_cache()  # It keeps the names of recent look-ups.
        return tracemalloc.get_traced_memory()[0], sys.getrefcount(x), sys.getrefcount(bad)

    tracemalloc.start()
    try:
        before, after = calls(), calls()
    finally:
        tracemalloc.stop()
    assert after[0] - before[0] < 3000
    assert after[1:] == before[1:]


def test_dense_inputs_are_not_copied(python):
    script = """if True:
        import resource, numpy as np, mxc
        from small_models import *
        x, y = value("x", np.float32, ["n", 64]), value("y", np.float32, [64])
        first = node("Gather", ["x", "row"], ["y"])
        model = mxc.compile(model_of([first], [x, value("row", np.int64, [])], [y]))
        class Tensor:
            __dlpack__ = np.ones((2**19, 64), np.float32).__dlpack__
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        for given in (Tensor(), np.from_dlpack(Tensor())):
            assert model(given, 5)["y"].sum() == 64
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    """
    assert int(python("-c", script).stdout) < 16 * 1024  # KiB, of 128 MiB
