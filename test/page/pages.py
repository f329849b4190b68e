"""Models to draw, and a reader of the page's data."""

import json
import re
from html.parser import HTMLParser
from types import SimpleNamespace

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

KINDS = ("node", "repeat", "part", "inlet", "outlet")


def save(path, nodes, weights=None, *, source="x"):
    def value(name):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", 8])

    initializers = [numpy_helper.from_array(it, name) for name, it in (weights or {}).items()]
    graph = helper.make_graph(
        nodes, "test", [value(source)], [value(nodes[-1].output[0])], initializers
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def stack(path, name=lambda layer, part: f"/body/block.{layer}/{part}", layers=12):
    """Layers of x = softmax(x + tanh(x · w + b) · v)."""
    random = np.random.default_rng(0)
    nodes, weights, x = [], {}, "x"
    for i in range(layers):
        for letter, shape in {"w": (8, 24), "b": (24,), "v": (24, 8)}.items():
            weights[f"{letter}{i}"] = random.normal(size=shape).astype(np.float32)
        last = x
        for op, part, others in [
            ("MatMul", "up", [f"w{i}"]),
            ("Add", "bias", [f"b{i}"]),
            ("Tanh", "squash", []),
            ("MatMul", "down", [f"v{i}"]),
            ("Add", "residual", [x]),
            ("Softmax", "norm", []),
        ]:
            nodes.append(helper.make_node(op, [last, *others], [f"{part}{i}"], name(i, part)))
            last = f"{part}{i}"
        x = last
    return save(path, nodes, weights)


def markup_names(address="127.0.0.1"):
    """`address` is that of a server of the test's own, if a browser is to open the page."""
    return [
        "</script><script>document.title = 'ran'</script>",
        f"<img src=http://{address}/image onerror=\"document.title = 'ran'\">",
        f"</style><link rel=stylesheet href=http://{address}/style>",
        "<!--<script>",
        "]]>--></svg>&lt;",
        "\"double\" 'single' `back` \\ ${x} {data}",
        "line\u2028break \U0001f600",
        "__proto__",
        "constructor",
        "long" * 25_000,
        "not UTF-8 ????",
    ]


def marked_up(path, names):
    """The input and each node have one of the names, with bytes that are no text for `????`."""
    values = [names[0], *(f"v{i}" for i in range(len(names) - 1)), names[1]]
    ops = ["Softmax", "Sin", "Cos", "Tanh", "Exp", "Sigmoid", "Erf"]
    nodes = [
        helper.make_node(ops[i % len(ops)], [values[i]], [values[i + 1]], name)
        for i, name in enumerate(names)
    ]
    save(path, nodes, source=values[0])
    path.write_bytes(path.read_bytes().replace(b"????", b"\xff\xc0\x00\x1b"))
    return path


def as_shown(name):
    return name.replace("????", r"\xff\xc0\x00\x1b")


def tangle(path, count, reach):
    """No stretch repeats. A third of the nodes also read a value up to `reach` nodes back."""
    random = np.random.default_rng(0)
    lines = ["graph(%v0: f32[4]) -> (y) {"]
    for i in range(1, count + 1):
        op = random.choice(["add", "mul", "sub", "sin", "cos", "tanh", "exp", "erf", "abs"])
        far = f", %v{random.integers(max(0, i - reach), i)}" if op in ("add", "mul", "sub") else ""
        lines.append(f"  %v{i} = {op} %v{i - 1}{far}")
    path.write_text("\n".join([*lines, f"  yield %v{count}", "}"]))
    return path


CONTROL_FLOW = """graph(%x: f32[n, 4], %c: bool[]) -> (y) {
  %a = if %c region() {
    %t = sin %x from "taken"
    yield %t
  } region() {
    %l = for %x {size = 3} region(%i: i64[], %s: f32[n, 4]) {
      %u = cos %s from "looped"
      yield %u
    } from "loop"
    yield %l
  } from "choice"
  yield %a
}"""


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.html = path.read_text(encoding="utf-8")
        self.tags = []
        self.feed(self.html)
        self.data = json.loads(self.inline('<script id="data" type="application/json">', "script"))
        self.before, self.after = (self._graph(self.data[it]) for it in ("before", "after"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def inline(self, start, tag):
        return re.search(f"{start}(.*?)</{tag}>", self.html, re.DOTALL)[1]

    def _graph(self, packed):
        if packed is None:
            return None
        text = self.data["texts"].__getitem__
        nodes = [
            SimpleNamespace(
                op=text(op), name=text(name), sources=[*map(text, sources)], reads=reads
            )
            for op, name, _, sources, reads, *_ in packed["entries"]
        ]
        sheets = [
            SimpleNamespace(
                first=first,
                end=end,
                layout=packed["layouts"][layout],
                boxes=[
                    SimpleNamespace(kind=KINDS[kind], first=a, end=b, labels=labels, sheets=inner)
                    for kind, a, b, labels, inner, *_ in boxes
                ],
            )
            for first, end, layout, boxes in packed["sheets"]
        ]
        repeats = [box for sheet in sheets for box in sheet.boxes if box.kind == "repeat"]
        return SimpleNamespace(
            nodes=nodes,
            sheets=sheets,
            repeats=[len(box.sheets) for box in repeats],
            plain_layouts=packed["plain_layouts"],
        )
