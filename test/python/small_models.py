"""ONNX models in memory."""

import numpy as np
from onnx import helper, numpy_helper

node = helper.make_node


def value(name, dtype, shape):
    code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, code, shape)


def model_of(nodes, inputs, outputs, **weights):
    initializers = [numpy_helper.from_array(np.asarray(w), name) for name, w in weights.items()]
    graph = helper.make_graph(nodes, "small", inputs, outputs, initializers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)


def random(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)


def unary(op, dtype=np.float32, rank=2):
    shape = list("abcd"[:rank])
    return model_of(
        [node(op, ["x"], ["y"])], [value("x", dtype, shape)], [value("y", dtype, shape)]
    )


class Layer:
    """sum = x · weight + shift; y = relu(sum)"""

    def __init__(self, width=48, seed=0):
        self.width = width
        self.weight = random(width, width, seed=seed) / np.float32(np.sqrt(width))
        nodes = [
            node("MatMul", ["x", "weight"], ["product"], name="layer"),
            node("Add", ["product", "shift"], ["sum"]),
            node("Relu", ["sum"], ["y"]),
        ]
        shape = ["n", width]
        self.proto = model_of(
            nodes,
            [value("x", np.float32, shape), value("shift", np.float32, [width])],
            [value("y", np.float32, shape), value("sum", np.float32, shape)],
            weight=self.weight,
        )

    def inputs(self, rows=3):
        return {"x": random(rows, self.width), "shift": random(self.width)}

    def outputs(self, inputs):
        total = inputs["x"] @ self.weight + inputs["shift"]
        return {"y": np.maximum(total, 0), "sum": total}

    def check(self, model, rows=3, tolerance=1e-4):
        inputs = self.inputs(rows)
        actual = model.run(inputs)
        assert list(actual) == ["y", "sum"]
        for name, expected in self.outputs(inputs).items():
            np.testing.assert_allclose(actual[name], expected, atol=tolerance)


def sums():
    """Its graph depends on the value of `axes`."""
    return model_of(
        [node("ReduceSum", ["x", "axes"], ["y"], keepdims=0)],
        [value("x", np.float32, ["n", 4, 5]), value("axes", np.int64, ["count"])],
        [value("y", np.float32, None)],
    )


def repeated_sines():
    """y = sin(sin(... x)), `count` times: a run as long as wanted."""
    arguments = [value("i", np.int64, []), value("go", bool, []), value("v", np.float32, [4096])]
    body = helper.make_graph(
        [node("Identity", ["go"], ["again"]), node("Sin", ["v"], ["w"])],
        "body",
        arguments,
        [value("again", bool, []), value("w", np.float32, [4096])],
    )
    return model_of(
        [node("Loop", ["count", "", "x"], ["y"], body=body)],
        [value("count", np.int64, []), value("x", np.float32, [4096])],
        [value("y", np.float32, [4096])],
    )


def sine_inputs(count):
    return {"count": np.int64(count), "x": np.ones(4096, np.float32)}


ENDLESS = 2**31 - 1
