"""Forms of ops that ONNX's own test cases leave out, against ONNX Runtime, NumPy and statistics."""

import re

import numpy as np
import onnx
import onnx.reference
import pytest
from tiny import open_session, run_mxc

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def integers(*values):
    return np.array(values, np.int64)


def save(folder, body, inputs, opset=21):
    """The first input's sizes are symbols, but for those of 1 and 2. The output is `y`."""
    graph = onnx.parser.parse_graph(f"g () => () {{ {body} }}")
    for index, (name, array) in enumerate(inputs.items()):
        shape = [f"n{size}" if index == 0 and size > 2 else size for size in array.shape]
        dtype = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        graph.input.append(onnx.helper.make_tensor_value_info(name, dtype, shape))
    graph.output.append(onnx.ValueInfoProto(name="y"))
    opsets = [onnx.helper.make_opsetid("", opset)]
    onnx.save(onnx.helper.make_model(graph, ir_version=10, opset_imports=opsets), folder / "m.onnx")
    return folder / "m.onnx"


IMAGE = floats(2, 4, 9, 7)
BOXES = np.array([[0.5, 1, 6, 8.2], [-3, -2, 12, 14], [2, 2, 2.5, 3], [20, 20, 24, 22]], np.float32)
REGIONS = {"x": IMAGE, "boxes": BOXES, "images": integers(1, 0, 1, 0)}
POOL = "kernel_shape = [3, 2], strides = [2, 2], pads = [1, 0, 1, 1]"
FRAMES = "step = Constant<value_int = 3>() size = Constant<value_int = 8>()"
CASES = {
    "roi_align_adaptive": (
        "y = RoiAlign<output_height = 3, output_width = 2>(x, boxes, images)",
        REGIONS,
    ),
    "roi_align_max": (
        """y = RoiAlign<mode = "max", output_height = 2, spatial_scale = 0.5,
                        coordinate_transformation_mode = "output_half_pixel">(x, boxes, images)""",
        REGIONS,
    ),
    "max_roi_pool": (
        "y = MaxRoiPool<pooled_shape = [3, 2]>(x, boxes)",
        {"x": IMAGE, "boxes": np.column_stack([np.float32([1, 0, 1, 0]), BOXES])},
    ),
    "indices_of_ties": (f"m, y = MaxPool<{POOL}, dilations = [2, 1]>(x)", {"x": IMAGE.round()}),
    "indices_by_column": (f"m, y = MaxPool<{POOL}, storage_order = 1>(x)", {"x": IMAGE}),
    "unpool": (
        f"m, i = MaxPool<{POOL}>(x) s = Shape(x) y = MaxUnpool<{POOL}>(m, i, s)",
        {"x": IMAGE},
    ),
    "lp_pool_ceil": (
        "y = LpPool<kernel_shape = [2, 3], strides = [2, 3], ceil_mode = 1, p = 3>(x)",
        {"x": IMAGE},
    ),
    "det": ("y = Det(x)", {"x": floats(3, 6, 6)}),
    "det_of_zero_pivots": ("y = Det(x)", {"x": np.float32([[[0, 1], [1, 0]], [[0, 1], [0, 2]]])}),
    "stft_of_rank_two": (
        f"{FRAMES} y = STFT(x, step, w, size)",
        {"x": floats(2, 40), "w": floats(8)},
    ),
    "stft_complex": (f"{FRAMES} y = STFT<onesided = 0>(x, step, , size)", {"x": floats(1, 21, 2)}),
    "dft_padded": (f"{FRAMES} y = DFT(x, size)", {"w": floats(1), "x": floats(3, 5, 2)}),
    "dft_cut": (f"{FRAMES} y = DFT<inverse = 1>(x, step)", {"w": floats(1), "x": floats(3, 5, 2)}),
    "shift_too_far": (
        'y = BitShift<direction = "LEFT">(x, n)',
        {"x": np.uint8([255, 3, 1]), "n": np.uint8([7, 8, 200])},
    ),
    "loss": (
        "y = SoftmaxCrossEntropyLoss<ignore_index = 1>(x, labels)",
        {"x": floats(3, 5), "labels": integers(4, 1, 0)},
    ),
}
# ONNX Runtime has no kernels for these.
REFERENCE_CASES = {
    "integer_gemm": (
        "y = Gemm<transB = 1, alpha = 2.0, beta = 3.0>(x, w, c)",
        {"x": integers([1, -2, 3]), "w": integers([4, 5, 6], [7, 8, -9]), "c": integers(1, 2)},
    ),
    "deform_conv_in_groups": (
        "y = DeformConv<group = 2, offset_group = 2, strides = [2, 1]>(x, w, offsets, b, mask)",
        {
            "x": IMAGE,
            "w": floats(6, 2, 3, 2),
            "offsets": floats(2, 24, 4, 6),
            "b": floats(6),
            "mask": floats(2, 12, 4, 6),
        },
    ),
}


@pytest.mark.parametrize("name", CASES | REFERENCE_CASES)
def test_another_runtime_agrees(mxc, tmp_path, name):
    body, inputs = (CASES | REFERENCE_CASES)[name]
    model = save(tmp_path, body, inputs)
    if name in CASES:
        expected = open_session(model)(inputs)["y"]
    else:
        (expected,) = onnx.reference.ReferenceEvaluator(str(model)).run(None, inputs)
    actual = run_mxc(mxc, model, inputs, tmp_path, "-O3")["y"]
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5, strict=True)


def test_causal_convolution_follows_its_formula(mxc, tmp_path):
    inputs = {"x": floats(2, 4, 6), "w": floats(4, 1, 3), "b": floats(4), "past": floats(2, 4, 2)}
    model = save(tmp_path, "y, state = CausalConvWithState(x, w, b, past)", inputs, opset=27)
    signal = np.concatenate([inputs["past"], inputs["x"]], axis=2)
    expected = sum(signal[..., t : t + 6] * inputs["w"][..., t] for t in range(3))
    actual = run_mxc(mxc, model, inputs, tmp_path, "-O3")["y"]
    np.testing.assert_allclose(actual, expected + inputs["b"][:, None], atol=1e-5)


def test_linear_attention_follows_its_formula(mxc, tmp_path):
    q, k, v = floats(3, 2, 5, 4)
    inputs = {"q": q, "k": k, "v": v}
    body = """y, state = LinearAttention<q_num_heads = 1, kv_num_heads = 1,
                                         update_rule = "linear">(q, k, v)"""
    actual = run_mxc(mxc, save(tmp_path, body, inputs, opset=27), inputs, tmp_path, "-O3")["y"]
    np.testing.assert_allclose(actual, np.tril(q @ k.swapaxes(1, 2)) @ v / np.sqrt(4), atol=1e-5)


@pytest.mark.parametrize("op", ["Atan", "Asin", "Acos", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh"])
def test_a_function_is_right_to_a_few_roundings(mxc, tmp_path, op):
    sizes = np.concatenate([np.logspace(-20, 20, 999), np.linspace(0, 2, 1001), [np.inf, np.nan]])
    inputs = {"x": np.concatenate([sizes, -sizes]).astype(np.float32)}
    actual = run_mxc(mxc, save(tmp_path, f"y = {op}(x)", inputs), inputs, tmp_path, "-O3")["y"]
    with np.errstate(all="ignore"):
        function = getattr(np, re.sub("^a", "arc", op.lower()))
        expected = function(inputs["x"].astype(np.float64)).astype(np.float32)
    np.testing.assert_allclose(actual, expected, rtol=1e-6)


def draw(mxc, folder, body, x, *options):
    return run_mxc(mxc, save(folder, body, {"x": x}), {"x": x}, folder, *options or ["-O3"])["y"]


def test_normal_noise_has_its_moments_and_no_pattern(mxc, tmp_path):
    """Each limit is five standard errors."""
    count = 200_000
    body = """a = RandomNormalLike<mean = 3.0, scale = 2.0>(x)
              b = RandomNormalLike<mean = 3.0, scale = 2.0>(x)
              y = Concat<axis = 0>(a, b)"""
    a, b = (draw(mxc, tmp_path, body, np.zeros((1, count), np.float32)) - 3) / 2
    error = 5 / np.sqrt(count)
    assert abs(a.mean()) < error
    assert abs(np.mean(a**2) - 1) < error * np.sqrt(2)
    assert abs(np.mean(a**4) - 3) < error * np.sqrt(96)
    assert abs(np.mean(a * b)) < error
    assert max(abs(np.mean(a * np.roll(a, lag))) for lag in (1, 2, 3, 256, 65536)) < error


def test_a_seed_decides_the_noise(mxc, tmp_path):
    x = np.zeros(50_000, np.float32)
    body = "y = RandomUniformLike<low = -1.0, high = 3.0, seed = {}>(x)"
    noise = draw(mxc, tmp_path, body.format(1.0), x)
    assert (abs(np.histogram(noise, bins=20, range=(-1, 3))[0] - 2500) < 250).all()
    again = draw(mxc, tmp_path, body.format(1.0), x, "-O0", "--interpret")
    np.testing.assert_allclose(again, noise, atol=1e-6)
    assert abs(np.corrcoef(noise, draw(mxc, tmp_path, body.format(2.0), x))[0, 1]) < 0.025


def test_choices_follow_their_chances(mxc, tmp_path):
    chances = np.float32([0, 0.1, 0.9, 1])
    ones = draw(mxc, tmp_path, "y = Bernoulli(x)", np.tile(chances, (10_000, 1)))
    np.testing.assert_allclose(ones.mean(axis=0), chances, rtol=0.15)
    logits = np.log(np.float32([[1, 2, 7]]))
    classes = draw(mxc, tmp_path, "y = Multinomial<sample_size = 10000>(x)", logits)
    np.testing.assert_allclose(np.bincount(classes[0]) / 10_000, [0.1, 0.2, 0.7], atol=0.025)


def test_each_op_with_a_function_body_is_supported(pytestconfig):
    listed = set(re.findall(r"`(\w+)`", (pytestconfig.rootpath / "docs/ops.md").read_text()))
    with_bodies = {
        schema.name
        for schema in onnx.defs.get_all_schemas()
        if schema.domain == "" and (schema.has_function or schema.has_context_dependent_function)
    }
    assert with_bodies
    assert with_bodies <= listed
