"""Models of one node each, for the ops of ONNX Runtime's own domain."""

from dataclasses import dataclass, field

import numpy as np
import onnx
from onnx import helper, numpy_helper

B, S, P, HEADS, WIDTH = 3, 5, 2, 2, 8
HEAD = WIDTH // HEADS
_random = np.random.default_rng(0)


def reals(*shape):
    return _random.normal(0, 0.7, shape).astype(np.float32)


def integers(limit, *shape, dtype=np.int32):
    return _random.integers(0, limit, shape).astype(dtype)


def u8(*shape):
    return integers(256, *shape, dtype=np.uint8)


def i8(*shape):
    """Small enough that ONNX Runtime's sums of pairs cannot saturate."""
    return integers(120, *shape, dtype=np.int8) - 60


def f32(*values):
    return np.array(values, np.float32).squeeze()


@dataclass
class Case:
    """The first input is fed, and the others are stored in the model."""

    op: str
    inputs: list
    attributes: dict = field(default_factory=dict)
    outputs: tuple = ("y",)
    domain: str = "com.microsoft"
    opset: int = 17

    def save(self, path):
        names = ["" if array is None else f"x{i}" for i, array in enumerate(self.inputs)]
        first = self.inputs[0]
        graph = helper.make_graph(
            [helper.make_node(self.op, names, self.outputs, domain=self.domain, **self.attributes)],
            self.op,
            [
                helper.make_tensor_value_info(
                    "x0", helper.np_dtype_to_tensor_dtype(first.dtype), first.shape
                )
            ],
            [helper.make_empty_tensor_value_info(name) for name in self.outputs if name],
            [
                numpy_helper.from_array(np.asarray(array), name)
                for name, array in zip(names[1:], self.inputs[1:], strict=True)
                if name
            ],
        )
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path)
        return path


def tokens(length=S, width=WIDTH):
    return reals(B, length, width)


def heads(length):
    return reals(B, HEADS, length, HEAD)


def attention(*context, columns=3 * WIDTH, outputs=("y",), **attributes):
    inputs = [tokens(), reals(WIDTH, columns), reals(columns), *context]
    return Case("Attention", inputs, {"num_heads": HEADS} | attributes, outputs)


def multi_head(*inputs, outputs=("y",), **attributes):
    return Case("MultiHeadAttention", list(inputs), {"num_heads": HEADS} | attributes, outputs)


def rotary(x, positions, half=HEAD // 2, **attributes):
    inputs = [x, np.array(positions, np.int64), reals(9, half), reals(9, half)]
    return Case("RotaryEmbedding", inputs, attributes)


def embedding(*optional, segments=True, outputs=("y", "index")):
    inputs = [integers(11, B, S), integers(2, B, S) if segments else None, reals(11, WIDTH)]
    inputs += [reals(9, WIDTH), reals(2, WIDTH) if segments else None, reals(WIDTH), reals(WIDTH)]
    return Case("EmbedLayerNormalization", [*inputs, *optional], {}, outputs)


def conv(activation, *parameters, residual=None):
    attributes = {"activation": activation, "pads": [1, 1, 1, 1]}
    attributes |= {"activation_params": parameters} if parameters else {}
    return Case("FusedConv", [reals(2, 3, 5, 4), reals(6, 3, 3, 3), reals(6), residual], attributes)


def gemm(activation, **attributes):
    attributes |= {"activation": activation, "transB": 1}
    return Case("FusedGemm", [reals(B, 4), reals(S, 4), reals(S)], attributes)


def quantized(*shape):
    return [u8(*shape), f32(0.021), u8()]


REQUANTIZED = [f32(0.037), np.uint8(101)]
PRESENT = ("y", "keys", "values")
WITH_SUM = ("y", "", "", "sum")
ENDS = np.array([5, 2, 4], np.int32)
LEFT_PADDED = np.array([[0, 0, 1, 1, 1], [1, 1, 1, 1, 1], [0, 0, 0, 0, 1]], np.int32)
PAST = reals(2, B, HEADS, P, HEAD)
COLUMN_SCALES = np.abs(reals(3 * WIDTH)) / 40

ACCEPTED = {
    "attention": attention(),
    "attention-no-bias": Case("Attention", [tokens(), reals(WIDTH, 24)], {"num_heads": HEADS}),
    "attention-ends": attention(ENDS),
    "attention-ends-and-starts": attention(np.array([*ENDS, 1, 0, 3], np.int32)),
    "attention-flags": attention(LEFT_PADDED, scale=0.3),
    "attention-mild-filter": attention(LEFT_PADDED, mask_filter_value=-1.5),
    "attention-flags-by-query": attention(integers(2, B, S, S) | np.eye(S, dtype=np.int32)),
    "attention-bias": attention(ENDS, None, reals(1, HEADS, S, S)),
    "attention-sizes": attention(columns=18, qkv_hidden_sizes=[4, 4, 10]),
    "attention-causal": attention(LEFT_PADDED, unidirectional=1, mask_filter_value=-3.0),
    "attention-causal-padding-only": attention(
        LEFT_PADDED, unidirectional=1, mask_filter_value=float(np.finfo(np.float32).min)
    ),
    "attention-past": attention(ENDS + P, PAST, outputs=("y", "present"), unidirectional=1),
    "q-attention": Case(
        "QAttention",
        [u8(B, S, WIDTH), i8(WIDTH, 24), reals(24), f32(0.01), COLUMN_SCALES, ENDS, u8()],
        {"num_heads": HEADS},
    ),
    "multi-head": multi_head(tokens(), tokens(7), tokens(7, 12), reals(28)),
    "multi-head-ends": multi_head(tokens(), tokens(), tokens(), None, ENDS, reals(B, 1, S, S)),
    "multi-head-flags": multi_head(tokens(), tokens(), tokens(), None, LEFT_PADDED, scale=0.3),
    "multi-head-cached": multi_head(tokens(), heads(7), heads(7), reals(24)),
    "multi-head-past": multi_head(
        *(tokens(), tokens(), tokens(), reals(24), None, None, heads(P), heads(P)),
        outputs=PRESENT,
        unidirectional=1,
    ),
    "rotary": rotary(tokens(), integers(9, B, S)),
    "rotary-offset": rotary(heads(S), [3], interleaved=1),
    "rotary-part": rotary(tokens(width=12), [0], num_heads=2, rotary_embedding_dim=4),
    "skip-norm": Case(
        "SkipLayerNormalization",
        [tokens(), tokens(), reals(WIDTH), reals(WIDTH), reals(WIDTH)],
        {"epsilon": 0.1},
        WITH_SUM,
    ),
    "skip-norm-shared": Case("SkipLayerNormalization", [tokens(), reals(S, WIDTH), reals(WIDTH)]),
    "skip-rms": Case(
        "SkipSimplifiedLayerNormalization",
        [tokens(), tokens(), reals(WIDTH), reals(WIDTH)],
        outputs=WITH_SUM,
    ),
    "rms": Case("SimplifiedLayerNormalization", [tokens(), reals(WIDTH)], domain="", opset=13),
    "early-norm": Case(
        "LayerNormalization", [tokens(), reals(WIDTH), reals(WIDTH)], domain="", opset=13
    ),
    "embedding": embedding(LEFT_PADDED, outputs=("y", "index", "sum")),
    "embedding-bare": embedding(segments=False),
    "embedding-positions": embedding(None, integers(9, 1, S)),
    "gelu": Case("Gelu", [tokens()]),
    "bias-gelu": Case("BiasGelu", [tokens(), reals(WIDTH)]),
    "fast-gelu": Case("FastGelu", [3 * tokens(), reals(WIDTH)]),
    "quick-gelu": Case("QuickGelu", [tokens()]),
    "quick-gelu-silu": Case("QuickGelu", [tokens()], {"alpha": 1.0}),
    "matmul": Case("FusedMatMul", [reals(4, 4, 4), reals(4, 4)], {"alpha": 0.3, "transA": 1}),
    "matmul-vector": Case("FusedMatMul", [tokens(), reals(WIDTH)], {"transB": 1}),
    "matmul-batches": Case(
        "FusedMatMul",
        [reals(3, 3, 3, 3), reals(3, 3, 3, 3)],
        {"transBatchA": 1, "transBatchB": 1, "transB": 1},
    ),
    "gemm-tanh": gemm("Tanh", alpha=0.5),
    "gemm-elu": gemm("Elu", activation_alpha=0.7),
    "gemm-selu": gemm("Selu", activation_alpha=0.7, activation_gamma=1.3),
    "gemm-hard-sigmoid": gemm("HardSigmoid", activation_alpha=0.7, activation_beta=0.3),
    "conv-relu": conv("Relu", residual=reals(2, 6, 5, 4)),
    "conv-sigmoid": conv("Sigmoid"),
    "conv-leaky": conv("LeakyRelu", 0.2),
    "conv-clip": conv("Clip", -0.5, 1.5),
    "conv-hard-swish": conv("HardSwish"),
    "dynamic-matmul": Case(
        "DynamicQuantizeMatMul", [tokens(), i8(WIDTH, 24), COLUMN_SCALES, None, reals(24)]
    ),
    "dynamic-matmul-batched": Case(
        "DynamicQuantizeMatMul", [tokens(), u8(B, WIDTH, 4), f32(0.01), u8()]
    ),
    "integer-matmul": Case(
        "MatMulIntegerToFloat",
        [u8(B, S, WIDTH), u8(WIDTH, 24), f32(0.01), COLUMN_SCALES, u8(), u8(24), reals(24)],
    ),
    "q-gemm": Case(
        "QGemm",
        [*quantized(B, 4), *quantized(S, 4), integers(9000, S)],
        {"transB": 1, "alpha": 0.5},
    ),
    "q-gemm-requantized": Case("QGemm", [*quantized(B, 4), *quantized(4, S), None, *REQUANTIZED]),
    "q-add": Case("QLinearAdd", [*quantized(B, S), *quantized(S), *REQUANTIZED]),
    "q-mul": Case("QLinearMul", [*quantized(B, S), *quantized(B, 1), *REQUANTIZED]),
    "q-sigmoid": Case("QLinearSigmoid", [i8(B, S), f32(0.05), None, f32(0.009), np.int8(-9)]),
    "q-leaky": Case("QLinearLeakyRelu", [*quantized(B, S), *REQUANTIZED], {"alpha": 0.3}),
    "q-concat": Case(
        "QLinearConcat", [*REQUANTIZED, *quantized(B, 2), *quantized(B, S)], {"axis": -1}
    ),
    "q-global-pool": Case("QLinearGlobalAveragePool", [*quantized(2, 3, 5, 4), *REQUANTIZED]),
    "q-global-pool-last": Case(
        "QLinearGlobalAveragePool", [*quantized(2, 3, 5, 4), *REQUANTIZED], {"channels_last": 1}
    ),
    "q-pool": Case(
        "QLinearAveragePool",
        [*quantized(2, 3, 5, 4), *REQUANTIZED],
        {"kernel_shape": [3, 3], "strides": [2, 1], "pads": [1, 0, 1, 0]},
    ),
}

REFUSED = {
    "do_rotary": attention(do_rotary=1),
    "past_present_share_buffer": attention(None, PAST, past_present_share_buffer=1),
    "a mask with 4 axes": attention(integers(2, B, 1, S, S)),
    "one entry for each row": attention(integers(S, 3 * B + 2)),
    "packed keys": multi_head(reals(B, S, HEADS, 3, HEAD)),
    "a new key for each query": multi_head(tokens(), tokens(7), tokens(7), unidirectional=1),
    "split into heads": multi_head(tokens(), heads(7), heads(7), outputs=PRESENT),
    '"scores"': multi_head(tokens(), tokens(), tokens(), outputs=(*PRESENT, "scores")),
    "is_packed_batching": rotary(tokens(), [0], is_packed_batching=1),
    "the mean": Case("SkipLayerNormalization", [tokens(), tokens(), reals(8)], {}, ("y", "mean")),
    '"ScaledTanh"': gemm("ScaledTanh"),
    "does not take 1 parameters": conv("Clip", 0.0),
}
"""By words that the refusal must have."""
