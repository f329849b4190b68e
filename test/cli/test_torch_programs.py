"""What a torch.export program can do besides calling ops gives PyTorch's numbers."""

from collections import namedtuple

import numpy as np
import pytest
import torch
from torch import nn
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import scan, while_loop
from torch_programs import DYNAMIC, Binary, Function, assert_matches, give, random, save

FORMS = [
    pytest.param(False, id="exported"),
    pytest.param(True, id="decomposed", marks=pytest.mark.full),
]


def writes_in_place(_, x):
    y = x * 2
    before = y[0]
    y.add_(1).relu_()
    y /= 3
    return y, before


def writes_through_views(_, x):
    y = x + 1
    row, flat = y[1], y.view(-1)
    y[:, 1:3] *= 2
    y.t()[0].fill_(7)
    y[:, ::2] += x[:, 1::2]
    left, right = y.chunk(2, dim=1)
    left.sub_(right)
    y[0, 3] = 5
    return y, row, flat * 1, left


def writes_to_views_and_copies(_, x):
    y = x + 1
    y.reshape(-1).mul_(2)
    y.t().reshape(-1).zero_()
    y.contiguous().add_(1)
    y.t().contiguous().add_(10)
    y.to(torch.float32).add_(100)
    y.to(torch.float32, copy=True).add_(1000)
    y.double().neg_()
    y.clone().zero_()
    return y


def writes_in_blocks(_, x):
    y = x + 1
    with torch.no_grad():
        row = y[0]
        y[1] += 2
    with torch.autocast("cpu", enabled=False):
        row.mul_(3)
    return y, row


def computes_with_sizes(_, x):
    n = x.shape[0]
    return (
        x.new_ones(n // 2 + n % 3, torch.sym_max(n, 4)),
        x * torch.sym_float(n) ** 0.5 + n / 8,
        x + (7 - 2 * n) // 3 + (-n) % 4 + n // -2,
        x.numel(),
    )


def draws_and_ignores(_, x):
    torch.rand([])
    return x + 1


def takes_items(_, x):
    count = (x > 0).sum().item()
    return x.new_ones(count + 1, 2), x * x.max().item() + (1 - count) // 2, x[x > 0].sum() / 4


def branches(module, x):
    def inner(x):
        return torch.cond(x[0, 0] > 0, torch.sin, torch.cos, (x,))

    y = torch.cond(x.sum() > 0, lambda x: inner(x) + x.shape[0], module.linear, (x,))
    return torch.cond(x.shape[0] > 3, lambda y: y * 2, lambda y: y - 1, (y,))


def branches_to_other_sizes(_, x):
    return torch.cond(x.sum() > 0, lambda x: x[:1] * 2, lambda x: x + 1, (x,)).exp()


def loops(module, x):
    return while_loop(
        lambda step, y: step < x.shape[0],
        lambda step, y: (step + 1, module.linear(y).tanh()),
        (torch.tensor(0), x + 1),
    )


def scans(_, x):
    total, products = scan(lambda total, row: (total + row, total * row), x[0].clone(), x)
    return total, products, map_rows(lambda row, total: row - total, x, total)


@pytest.mark.parametrize("decompose", FORMS)
@pytest.mark.parametrize(
    "body",
    [
        writes_in_place,
        writes_through_views,
        writes_to_views_and_copies,
        writes_in_blocks,
        computes_with_sizes,
        draws_and_ignores,
        takes_items,
        branches,
        branches_to_other_sizes,
        loops,
    ],
)
def test_matches_pytorch_at_other_sizes(succeeds, body, decompose):
    module = Function(body, linear=nn.Linear(4, 4).requires_grad_(False))
    save(module, random(5, 4), dynamic_shapes=({0: DYNAMIC},), decompose=decompose)
    for level in ("-O0", "-O3"):
        succeeds("compile", "model.pt2", level)
        for x in (random(2, 4), -random(2, 4), random(7, 4).abs(), -random(7, 4).abs()):
            assert_matches(succeeds, module, model="model.mxc", x=x)


def test_scan_and_map(succeeds):
    save(Function(scans), random(5, 4))
    assert_matches(succeeds, Function(scans), x=random(5, 4))


def test_autocast_rounds_products_as_pytorch_does(succeeds):
    def body(module, x):
        with torch.autocast("cpu", dtype=torch.bfloat16):
            y = module.linear(x)
        return y.float()

    # The weight is 1 in bfloat16, and the result then exactly 0.
    module = Function(body, linear=nn.Linear(2, 1, bias=False))
    module.linear.weight.data = torch.tensor([[1.001, -1.0]])
    save(module, torch.ones(3, 2))
    assert_matches(succeeds, module, x=torch.ones(3, 2))


class Stored(nn.Module):
    def __init__(self):
        super().__init__()
        storage = random(40, 64)
        self.embedding = nn.Embedding(40, 64, _weight=storage)
        self.decoder = nn.Linear(64, 40, bias=False)
        self.decoder.weight = self.embedding.weight
        self.transposed = nn.Parameter(random(64, 3).t())
        self.register_buffer("offset", storage[7])
        self.register_buffer("spaced", storage[1:4, ::16], persistent=False)
        self.register_buffer("repeated", torch.arange(3.0).expand(2, 3))
        self.register_buffer("mask", torch.tensor([True, False, True]))
        self.register_buffer("nothing", torch.zeros(0))
        self.constant = random(3)

    def forward(self, ids):
        hidden = self.embedding(ids) / 64
        return (
            self.decoder(hidden),
            (hidden + self.offset) @ self.transposed.t() * self.mask + self.constant,
            self.repeated @ self.spaced + self.nothing.sum(),
        )


def test_weights_of_every_kind(succeeds, report):
    module, ids = Stored(), torch.tensor([3, 39, 0])
    save(module, ids)
    assert_matches(succeeds, module, ids=ids)
    table_bytes = module.embedding.weight.nbytes
    assert table_bytes < report("inspect", "model.pt2", "-O0")["weight_bytes"] < 2 * table_bytes


Pair = namedtuple("Pair", ["first", "second"])
torch.utils._pytree._register_namedtuple(Pair, serialized_type_name="test.Pair")


class Nested(nn.Module):
    def forward(self, X, batch, doubles, count, *, scale):  # noqa: N803
        y = (X + batch["ids"][0] + batch["ids"][1]) * scale * (2 if doubles else 1) + count
        return {"logits": y, "parts": [None, Pair(y.sum(), X.shape[0])]}


@pytest.mark.parametrize("strict", [False, True])
def test_nested_inputs_and_outputs_have_the_users_names(succeeds, report, strict):
    inputs = (random(3), {"ids": [random(1), -random(1)]}, True, 5)
    sizes = [{0: DYNAMIC}, {"ids": [None, None]}, None, DYNAMIC, None]
    save(Nested(), *inputs, kwargs={"scale": random(1)}, dynamic_shapes=sizes, strict=strict)
    assert report("inspect", "model.pt2")["frozen_inputs"] == ["doubles"]
    one = np.ones(1, np.float32)
    given = give(X=np.float32([1, 2]), batch_ids_0=one, batch_ids_1=2 * one, count=7, scale=3 * one)
    succeeds("run", "model.pt2", *given)
    assert {name: array.tolist() for name, array in np.load("got.npz").items()} == {
        "logits": [31, 37],
        "parts_1_first": 68,
        "parts_1_second": 2,
    }


@pytest.mark.parametrize("decompose", [False, True])
def test_a_write_to_an_input_is_an_output(succeeds, decompose):
    save(Binary(lambda _, x, y: x[0].add_(y) * 2), random(2, 1), random(1), decompose=decompose)
    succeeds("run", "model.pt2", *give(x=np.float32([[1], [2]]), y=np.float32([4])))
    got = {name: array.tolist() for name, array in np.load("got.npz").items()}
    assert got == {"output": [10], "x_updated": [[5], [2]]}


@pytest.mark.parametrize("decompose", [False, True])
def test_a_write_to_a_buffer_is_refused(refuses, decompose):
    module = Function(lambda module, x: x + module.steps[:1].add_(1))
    module.register_buffer("steps", torch.zeros(2))
    save(module, random(3), decompose=decompose)
    refuses("compile", "model.pt2", saying=['writes to its own "steps"', "no state"])


@pytest.mark.parametrize(
    "view",
    [
        lambda y: torch.einsum("i->i", y),
        lambda y: torch.meshgrid(y, y * 2, indexing="ij")[0],
        lambda y: torch.broadcast_tensors(y, y * 2)[0],
    ],
)
def test_a_write_that_might_leave_a_view_stale_is_refused(refuses, view):
    def body(_, x):
        y = x + 1
        shown = view(y)
        y.neg_()
        return shown

    save(Function(body), random(3))
    refuses("compile", "model.pt2", saying=["aten.neg_", "a view or a copy", "run_decompositions"])


def test_unsupported_ops_are_listed_at_once_with_their_modules(refuses):
    inverse = Function(lambda _, x: torch.linalg.inv(x))
    module = Function(
        lambda module, x: torch.linalg.det(module.layers(x)),
        layers=nn.Sequential(inverse, nn.ReLU(), Function(inverse.body)),
    )
    save(module, random(3, 3))
    saying = [
        "2 unsupported ops",
        'aten.linalg_inv.default: 2 nodes, in "layers.0", "layers.2"',
        "aten.linalg_det.default: 1 node, in the model's own forward",
    ]
    refuses("compile", "model.pt2", saying=saying)


def test_an_error_while_running_names_the_module_and_the_node(refuses):
    module = Function(lambda module, x: module.table(x), table=nn.Embedding(4, 2))
    save(module, torch.tensor([1]))
    refuses("run", "model.pt2", *give(x=[4]), saying='"table/embedding"')
