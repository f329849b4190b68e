"""Files that have `n` of something and are otherwise sound. Each function returns its path."""

import io
import json
import struct
import zipfile
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

node = helper.make_node
FLOAT, BOOL, INT64 = TensorProto.FLOAT, TensorProto.BOOL, TensorProto.INT64
value = helper.make_tensor_value_info


# The IR's text.


def text(body, inputs="%x: f32[n], %y: f32[m], %c: bool[]"):
    Path("model.mxir").write_text(f"graph({inputs}) {{\n{body}\n}}\n")
    return "model.mxir"


def text_regions(n):
    opening = "%r = if %c region() {\n" * n + "%r = neg %x\n"
    return text(opening + "yield %r } region() { yield %x }\n" * n + "yield %r")


def text_brackets(n):
    return text(f"%0 = iota {'(' * (n - 1)}n{')' * (n - 1)}  yield %0")


def text_rank(n):
    return text("yield %x", f"%x: f32[{', '.join('1' * n)}]")


def text_result_rank(n):
    return text(f"%0 = reshape %c {{shape = [{', '.join('1' * n)}]}}  yield %0")


def text_terms(n):
    inputs = ", ".join(f"%x{i}: f32[n{i}]" for i in range(n))
    return text(f"guard {' + '.join(f'n{i}' for i in range(n))} <= 1000  yield %x0", inputs)


def text_degree(n):
    return text(f"guard {'*'.join('n' * n)} <= m  yield %x")


def text_atom(n):
    """Nested divisions, as deep as they can be in `n` characters."""
    size = "n"
    while len(size) + 2 * len("floordiv(, m)") <= n:
        size = f"floordiv({size}, m)"
    name = "k" * (n - len(f"floordiv({size}, )"))
    inputs = f"%x: f32[n], %y: f32[m], %z: f32[{name}]"
    return text(f"%0 = iota floordiv({size}, {name})  yield %0", inputs)


def text_guards(n):
    return text("".join(f"guard n <= {10**6 - i}\n" for i in range(n)) + "yield %x")


def text_independent_guards(n):
    """None follows from those before it, and each takes a proof to tell."""
    steps = range(n, 0, -1)
    guards = (f"guard floordiv(n*m + {i}, {i + 2}) <= {i + 1}*min(m, n) + 9\n" for i in steps)
    return text("".join(guards) + "yield %x")


def text_chain(n):
    """The `yield` is a node too."""
    return text(
        "".join(f"%{i + 1}=sin%{i}\n" for i in range(n - 1)) + f"yield %{n - 1}", "%0: f32[2]"
    )


def text_splats(n):
    """Two constants that have `n` bytes together."""
    return text(f"%0 = constant u8[{n // 2}] splat(1)  %1 = constant u8[{n - n // 2}] random(1)"
                "  yield %0, %1")  # fmt: skip


# ONNX.


def model_of(nodes, shape=(2,), weights=None, functions=()):
    """From `x` and the bool `c` to `y`."""
    initializers = [numpy_helper.from_array(np.asarray(w), n) for n, w in (weights or {}).items()]
    inputs = [value("x", FLOAT, shape), value("c", BOOL, [])]
    graph = helper.make_graph(nodes, "test", inputs, [value("y", FLOAT, None)], initializers)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
    return helper.make_model(graph, opset_imports=opsets, functions=functions)


def save(model, appended=b""):
    Path("model.onnx").write_bytes(model.SerializeToString() + appended)
    return "model.onnx"


def field(number, payload):
    """Protobuf's library does not nest as deep as a file can, so some messages are spelt out."""
    length, size = b"", len(payload)
    while size >= 128:
        length, size = length + bytes([size % 128 + 128]), size // 128
    return bytes([number << 3 | 2]) + length + bytes([size]) + payload


def onnx_subgraphs(n):
    def branch(*nodes):
        return helper.make_graph(nodes, "branch", [], [value("y", FLOAT, None)])

    leaf = node("Neg", ["x"], ["y"])
    choice = node("If", ["c"], ["y"], else_branch=branch(leaf)).SerializeToString()
    then = onnx.AttributeProto(name="then_branch", type=onnx.AttributeProto.GRAPH)
    inner = leaf.SerializeToString()
    for _ in range(n):
        graph = branch().SerializeToString() + field(onnx.GraphProto.NODE_FIELD_NUMBER, inner)
        attribute = then.SerializeToString() + field(then.G_FIELD_NUMBER, graph)
        inner = choice + field(onnx.NodeProto.ATTRIBUTE_FIELD_NUMBER, attribute)
    return onnx_with_nodes([inner])


def onnx_with_nodes(encoded):
    nodes = b"".join(field(onnx.GraphProto.NODE_FIELD_NUMBER, each) for each in encoded)
    return save(model_of([]), field(onnx.ModelProto.GRAPH_FIELD_NUMBER, nodes))


def chain(op, n, **options):
    names = ["x", *(f"v{i}" for i in range(n - 1)), "y"]
    return [node(op, [names[i]], [names[i + 1]], **options) for i in range(n)]


def onnx_calls(n, body=None, calls=1, name=""):
    """Functions `n` deep. Each calls the next `calls` times, and the last has `body`."""
    bodies = [chain(f"f{i + 1}", calls, domain="local", name=name) for i in range(n - 1)]
    functions = [
        helper.make_function("local", f"f{i}", ["x"], ["y"], nodes, [helper.make_opsetid("", 17)])
        for i, nodes in enumerate([*bodies, body or chain("Neg", 1)])
    ]
    return save(model_of(chain("f0", 1, domain="local"), functions=functions))


def onnx_rank(n):
    return save(model_of(chain("Neg", 1), [1] * n))


def onnx_result_rank(n):
    return save(model_of([node("Reshape", ["x", "shape"], ["y"])], [1], {"shape": [1] * n}))


def onnx_weight_rank(n):
    return save(model_of([node("Neg", ["w"], ["y"])], weights={"w": np.ones([1] * n, "f")}))


def onnx_computed_sizes(n):
    nodes = []
    for i in range(n):
        nodes += [
            node("NonZero", [f"v{i}" if i else "x"], [f"places{i}"]),
            node("Cast", [f"places{i}"], [f"row{i}"], to=FLOAT),
            node("Squeeze", [f"row{i}", "first"], [f"v{i + 1}" if i + 1 < n else "y"]),
        ]
    return save(model_of(nodes, weights={"first": [0]}))


def onnx_unrolled_loop(n):
    """Its value grows, so it has to be unrolled."""
    body = helper.make_graph(
        [node("Concat", ["before", "x"], ["after"], axis=0)],
        "body",
        [value("i", INT64, []), value("go", BOOL, []), value("before", FLOAT, None)],
        [value("go", BOOL, []), value("after", FLOAT, None)],
    )
    return save(model_of([node("Loop", ["n", "", "x"], ["y"], body=body)], weights={"n": n}))


def onnx_sequence(n):
    nodes = [node("SplitToSequence", ["x"], ["parts"]), node("SequenceAt", ["parts", "at"], ["y"])]
    return save(model_of(nodes, [n], {"at": 0}))


# PyTorch's archives.

ARCHIVES = Path(__file__).parents[1] / "data/torch"
PROGRAM, WEIGHTS = "models/model.json", "data/weights/model_weights_config.json"


def archive_with(member, edit, source="network", compression=zipfile.ZIP_STORED):
    """`edit` takes the member's bytes, and gives new ones."""
    with (
        zipfile.ZipFile(ARCHIVES / f"{source}.pt2") as old,
        zipfile.ZipFile("model.pt2", "w", compression) as new,
    ):
        for name in old.namelist():
            new.writestr(name, edit(old.read(name)) if name.endswith(member) else old.read(name))
    return "model.pt2"


def archive_with_tree(member, edit, source="network"):
    def rewrite(contents):
        tree = json.loads(contents)
        edit(tree)
        return json.dumps(tree)

    return archive_with(member, rewrite, source)


def torch_with_field(contents):
    return archive_with(PROGRAM, lambda old: b'{"extra": ' + contents + b"," + old[1:])


def torch_json_depth(n):
    return torch_with_field(b"[" * (n - 1) + b"]" * (n - 1))


def torch_subgraphs(n):
    """Each wraps the next, as `with torch.no_grad()` does. None computes anything."""

    def edit(program):
        nodes = []
        for _ in range(n):
            graph = {"inputs": [], "outputs": [], "nodes": nodes}
            arguments = [{"as_bool": False}, {"as_graph": {"name": "inner", "graph": graph}}]
            nodes = [
                {
                    "target": "torch.ops.higher_order.wrap_with_set_grad_enabled",
                    "inputs": [{"name": "", "arg": argument} for argument in arguments],
                    "outputs": [],
                    "metadata": {},
                }
            ]
        program["graph_module"]["graph"]["nodes"] += nodes

    return archive_with_tree(PROGRAM, edit)


def torch_containers(n):
    def edit(program):
        tree = {"type": None, "context": None, "children_spec": []}
        for _ in range(n):
            tree = {"type": "builtins.tuple", "context": "null", "children_spec": [tree]}
        root = program["graph_module"]["module_call_graph"][0]
        root["signature"]["out_spec"] = json.dumps([1, tree])

    return archive_with_tree(PROGRAM, edit)


def torch_expression(n):
    guard = "(" * n + "True" + ")" * n
    return archive_with_tree(PROGRAM, lambda program: program.update(guards_code=[guard]))


def torch_repeated_weight(n):
    """Its strides show one f32 element `n` times."""

    def edit(table):
        record = next(iter(table["config"].values()))["tensor_meta"]
        record.update(sizes=[{"as_int": n}], strides=[{"as_int": 0}])

    return archive_with_tree(WEIGHTS, edit)


# Zip archives in general.


def claim_size(path, member, size, padding=0):
    """Makes the directory say that a compressed member has `size` bytes, after adding `padding`."""
    with zipfile.ZipFile(path, "a") as archive:
        next(it for it in archive.filelist if it.filename.endswith(member)).file_size = size
        archive.comment = b"changed"  # Or the directory would not be written again.
        if padding:
            archive.writestr(archive.namelist()[0] + ".padding", bytes(padding))
    return path


def npz_rank(n):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({'1, ' * n}), }}\n".encode()
    with zipfile.ZipFile("inputs.npz", "w") as archive:
        contents = io.BytesIO()
        contents.write(b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + bytes(4))
        archive.writestr("x.npy", contents.getvalue())
    return "inputs.npz"
