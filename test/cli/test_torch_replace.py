"""--replace swaps a submodule where that is certain to mean what it does in PyTorch."""

import json
from pathlib import Path

import pytest
import torch
from torch import nn
from torch_programs import DYNAMIC, Binary, Function, assert_matches, random, save

ROWS = {0: DYNAMIC}
REPLACE = ("--replace", "part=new.pt2")


def save_new(module, *inputs, **options):
    options.setdefault("dynamic_shapes", (ROWS,) * len(inputs))
    save(module, *inputs, path="new.pt2", **options)
    return module


def save_model(body, part, **options):
    module = Function(body, part=part, last=nn.Linear(4, 2))
    save(module, random(3, 4), dynamic_shapes=(ROWS,), **options)
    return module


def twice(module, x):
    return module.last(module.part(module.part(x + 1)).view(x.shape[0], 4))


def also_in_a_block(module, x):
    with torch.no_grad():
        y = module.part(x)
    return twice(module, y)


@pytest.mark.parametrize(("body", "decompose"), [(twice, True), (also_in_a_block, False)])
def test_each_call_is_replaced(succeeds, body, decompose):
    old = Function(lambda module, x: module.linear(x).view(x.shape[0], 4), linear=nn.Linear(4, 4))
    module = save_model(body, old, decompose=decompose)
    module.part = save_new(nn.Sequential(nn.Linear(4, 6), nn.Tanh(), nn.Linear(6, 4)), random(2, 4))
    assert_matches(succeeds, module, *REPLACE, x=random(5, 4))


def test_several_modules_and_a_last_one_of_another_size(succeeds):
    part = nn.Sequential(nn.ReLU(), Function(lambda _, x: torch.special.airy_ai(x)))
    module = save_model(lambda module, x: module.last(module.part(x)), part)
    module.part[1] = save_new(nn.Tanh(), random(2, 4))
    module.last = nn.Linear(4, 7)
    save(module.last, random(2, 4), path="last.pt2", dynamic_shapes=(ROWS,))
    options = ["--replace", "part.1=new.pt2", "--replace", "last=last.pt2"]
    succeeds("compile", "model.pt2", *options, "--report", "report.json")
    assert_matches(succeeds, module, model="model.mxc", x=random(5, 4))
    report = json.loads(Path("report.json").read_text())
    assert report["options"]["replace"] == {"part.1": "new.pt2", "last": "last.pt2"}
    assert {file["name"] for file in report["source"]["data_files"]} == {"new.pt2", "last.pt2"}


def test_two_inputs_need_a_preserved_signature(succeeds, refuses):
    def body(module, x):
        first, second = module.part(y=x.exp(), x=x)
        return first - 2 * second

    old = Binary(lambda _, x, y: (y * x, x - y))
    new = save_new(Binary(lambda _, x, y: (x / y, y + 1)), random(2, 4), random(2, 4))
    save_model(body, old)
    saying = ["ambiguous", "preserve_module_call_signature"]
    refuses("compile", "model.pt2", *REPLACE, saying=saying)
    module = save_model(body, old, preserve_module_call_signature=("part",))
    module.part = new
    assert_matches(succeeds, module, *REPLACE, x=random(5, 4))


@pytest.mark.parametrize(
    ("new", "inputs", "saying"),
    [
        (nn.Linear(5, 4), [random(2, 5)], "takes only the size 5 on axis 1"),
        (nn.Linear(4, 5), [random(2, 4)], "the rest of the model takes the size 4 on axis 1"),
        (nn.ReLU(), [random(2, 4).double()], "takes f64"),
        (nn.ReLU(), [random(2, 4, 1)], "3 axes"),
        (Function(lambda _, x: x.long()), [random(2, 4)], "the module gave f32"),
        (Function(lambda _, x: (x + 1, x + 2)), [random(2, 4)], "the new one gives 2"),
        (Binary(lambda _, x, y: x + y), [random(2, 4)] * 2, "the new one takes 2"),
    ],
)
def test_types_that_do_not_fit_are_refused(refuses, new, inputs, saying):
    save_model(lambda module, x: module.last(module.part(x)), nn.Linear(4, 4))
    save_new(new, *inputs)
    refuses("compile", "model.pt2", *REPLACE, saying=['"part"', saying])


def test_the_new_modules_range_joins_the_contract(refuses, report):
    save_model(lambda module, x: module.part(x), nn.Linear(4, 4))
    save_new(nn.ReLU(), random(2, 4), dynamic_shapes=({0: torch.export.Dim("rows", max=6)},))
    assert report("inspect", "model.pt2", *REPLACE)["dimensions"]["x_0"]["max"] == 6
    save_new(nn.ReLU(), random(2, 4), dynamic_shapes=None)
    refuses("compile", "model.pt2", *REPLACE, saying="export it with that axis dynamic")


@pytest.mark.parametrize(
    ("body", "part", "saying"),
    [
        (lambda m, x: m.part(x) + m.part.bias, nn.Linear(4, 4), '"part.bias" from outside'),
        (lambda m, x: m.part(x + 1), nn.ReLU(inplace=True), "writes to the module's input"),
        (
            lambda m, x: torch.cond(x.sum() > 0, m.part, torch.neg, (m.part(x),)),
            nn.Linear(4, 4),
            "from outside",
        ),
        (
            lambda m, x: torch.cond(x.sum() > 0, m.part, torch.neg, (m.part(x),)),
            nn.ReLU(),
            "may be a call of it",
        ),
        (lambda m, x: m.last(x), nn.ReLU(), 'outermost modules are: "last"'),
    ],
)
def test_what_might_keep_the_old_module_is_refused(refuses, body, part, saying):
    save_model(body, part)
    save_new(nn.Tanh(), random(2, 4))
    refuses("compile", "model.pt2", *REPLACE, saying=saying)


def test_bad_usage(refuses, classifier):
    save_model(lambda module, x: module.part(x), nn.ReLU())
    save_new(nn.Tanh(), random(2, 4))
    refuses("compile", "model.onnx", *REPLACE, saying="--replace is for a .pt2")
    refuses("compile", "model.pt2", "--replace", "part", saying="PATH=NEW.pt2")
    refuses("compile", "model.pt2", *REPLACE, *REPLACE, saying="twice")
    refuses("compile", "model.pt2", "--replace", "part=model.onnx", saying="no archive")
    refuses("compile", "model.pt2", *REPLACE, "--report", "new.pt2", saying="would overwrite")
