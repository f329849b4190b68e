"""Exports a group of `aten_cases`, and records what eager PyTorch computes for it."""

import math
import warnings

import numpy as np
import torch
import torch.nn.functional as F  # noqa: N812
from torch import nn
from torch.utils import _pytree as pytree


def guarded_softmax(scores, axis, fill):
    """With axis 1 and fill 0, this is how PyTorch decomposes the weights of attention."""
    is_hidden = (scores == -math.inf).logical_not().any(axis, keepdim=True).logical_not()
    return torch.where(is_hidden, torch.full_like(scores, fill), scores.softmax(1))


NAMES = {
    "aten": torch.ops.aten,
    "attend": F.scaled_dot_product_attention,
    "F": F,
    "guarded_softmax": guarded_softmax,
    "math": math,
    "nn": nn,
    "resize": F.interpolate,
    "sample": F.grid_sample,
    "torch": torch,
}
# The first sizes are exported with, and the others run where the sizes are symbolic. PyTorch guards
# the remainders of an image's sizes in some pooling, so those differ by 6.
SIZES = [(3, 5, 9, 8), (4, 7, 15, 14)]
# The axes that have those sizes.
SYMBOLIC_AXES = {
    **dict.fromkeys(["x", "y", "i", "j", "small", "b", "c", "index", "order", "sequence"], (0, 1)),
    **dict.fromkeys(["row", "grid", "volume"], (0,)),
    "image": (0, 2, 3),
}
EDGES = [0.0, -0.0, math.inf, -math.inf, math.nan, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 0.3, 30, -80]


def make_inputs(rows, columns, height, width):
    matrix = (rows, columns)
    is_first = torch.arange(rows)[:, None] == 0
    return {
        "x": torch.randn(matrix),
        "y": torch.randn(matrix),
        "row": torch.randn(columns),
        "s": torch.tensor(-0.75),
        "k": torch.tensor(2),
        "i": torch.randint(-4, 5, matrix),
        "j": torch.randint(1, 4, matrix) * (torch.randint(2, matrix) * 2 - 1),
        "small": torch.randint(256, matrix, dtype=torch.uint8),
        "b": (torch.rand(matrix) < 0.5) | is_first & (torch.arange(columns) == 0),
        "c": torch.rand(matrix) < 0.5,
        "index": torch.randint(3, matrix),
        "order": torch.rand(matrix).argsort(),
        "edge": torch.tensor(EDGES),
        "tiny": torch.tensor([1e-30, -1e-12, 3e-8, -1e-5, 1e-3]),
        "table": torch.randn(9, 6),
        "sequence": torch.randn(rows, columns, 6),
        "image": torch.randn(rows, 4, height, width),
        "volume": torch.randn(rows, 2, 4, 5, 6),
        "grid": torch.randn(rows, 3, 5, 2) * 1.5,
    }


class Cases(nn.Module):
    def __init__(self, lines):
        super().__init__()
        self.lines = lines
        self.layers = nn.ModuleList()
        self.expressions = []
        for line in lines:
            layer, _, expression = line.rpartition(" => ")
            self.layers.append(eval(layer or "nn.Identity()", NAMES))
            self.expressions.append(compile(expression, line, "eval"))
        # Many start as zeros or ones, which would hide a missing term.
        for name, tensor in self.state_dict().items():
            if tensor.is_floating_point():
                tensor.uniform_(0.5 if name.endswith("_var") else -1, 1)
        self.eval()

    def names_read(self):
        return {name for expression in self.expressions for name in expression.co_names}

    def results(self, inputs):
        """Yields each tensor with a label."""
        for line, layer, expression in zip(self.lines, self.layers, self.expressions, strict=True):
            value = eval(expression, NAMES | inputs | {"layer": layer})
            tensors = [leaf for leaf in pytree.tree_leaves(value) if leaf is not None]
            for index, tensor in enumerate(tensors):
                yield f"tensor {index} of {line}", tensor

    def forward(self, inputs):
        return tuple(tensor for _, tensor in self.results(inputs))


def ops_of(program):
    return sorted({str(node.target) for node in program.graph.nodes if node.op == "call_function"})


@torch.no_grad()
def write_programs(lines, symbolic, folder):
    """Writes both forms' archives, and each run's inputs and outputs. Returns the manifest."""
    torch.manual_seed(0)
    module = Cases(lines)
    runs = [
        {name: value for name, value in make_inputs(*sizes).items() if name in module.names_read()}
        for sizes in (SIZES if symbolic else SIZES[:1])
    ]
    axes = {
        name: dict.fromkeys(SYMBOLIC_AXES.get(name, ()), torch.export.Dim.DYNAMIC)
        for name in runs[0]
    }
    with warnings.catch_warnings(action="ignore"):
        for number, inputs in enumerate(runs):
            labels, outputs = zip(*module.results(inputs), strict=True)
            given = {f"inputs_{name}": tensor for name, tensor in inputs.items()}
            expected = {f"output_{index}": tensor.detach() for index, tensor in enumerate(outputs)}
            np.savez(folder / f"inputs{number}.npz", **given)
            np.savez(folder / f"expected{number}.npz", **expected)
        exported = torch.export.export(
            module, (runs[0],), dynamic_shapes=(axes,) if symbolic else None
        )
        programs = {"exported": exported, "decomposed": exported.run_decompositions()}
        for form, program in programs.items():
            torch.export.save(program, folder / f"{form}.pt2")
    ops = {form: ops_of(program) for form, program in programs.items()}
    return {"labels": labels, "runs": len(runs), "ops": ops}


def core_ops():
    """The names of the ops that PyTorch tags as the Core ATen set."""
    schemas = [name for name in torch._C._dispatch_get_all_op_names() if name.startswith("aten::")]
    names = [name.removeprefix("aten::").partition(".") for name in schemas]
    ops = [getattr(getattr(torch.ops.aten, op), overload or "default") for op, _, overload in names]
    return sorted(str(op) for op in ops if torch.Tag.core in op.tags)
