"""What a torch.export program assumes is checked on each run, and shown by `inspect`."""

import pytest
import torch
from torch import nn
from torch.export import Dim
from torch_programs import DYNAMIC, Binary, Function, assert_matches, edit_json, give, random, save

ADDS_SUMS = Binary(lambda _, x, y: x.sum() + y.sum())


def test_ranges_and_equalities(succeeds, refuses, report):
    rows = Dim("rows", min=3, max=9)
    save(ADDS_SUMS, random(4, 2), random(4), dynamic_shapes=({0: rows, 1: DYNAMIC}, {0: rows}))
    assert report("inspect", "model.pt2")["dimensions"].keys() == {"x_0", "x_1"}
    # PyTorch records a minimum of 2 for the second axis, and takes 1.
    assert_matches(succeeds, ADDS_SUMS, x=random(3, 1), y=random(3))
    for x, y, saying in [
        (2, 2, 'input "x": axis 0 has size 2, but x_0 must be from 3 to 9'),
        (10, 10, 'input "x": axis 0 has size 10, but x_0 must be from 3 to 9'),
        (4, 5, 'input "y": axis 0 has size 5, but x_0 is 4'),
    ]:
        refuses("run", "model.pt2", *give(x=random(x, 2), y=random(y)), saying=saying)


def test_derived_dimensions(succeeds, refuses):
    half = Dim("half", max=8)
    save(ADDS_SUMS, random(6), random(4), dynamic_shapes=({0: 2 * half}, {0: half + 1}))
    assert_matches(succeeds, ADDS_SUMS, x=random(16), y=random(9))
    for x, y, saying in [(7, 4, "x_0 = 7"), (8, 4, 'input "y"'), (18, 10, "to 16")]:
        refuses("run", "model.pt2", *give(x=random(x), y=random(y)), saying=saying)


def test_squeeze_refuses_a_run_that_would_change_the_rank(succeeds, refuses):
    module = Function(lambda _, x: x.squeeze(0) + 1)
    save(module, random(4, 3), dynamic_shapes=({0: DYNAMIC},))
    assert_matches(succeeds, module, x=random(2, 3))
    refuses("run", "model.pt2", *give(x=random(1, 3)), saying="x_0 must be at least 2")


def test_dim_narrows_a_range_and_cannot_widen_it(succeeds, refuses, report):
    save(ADDS_SUMS, random(4), random(3), dynamic_shapes=({0: Dim("rows", max=9)}, None))
    assert report("inspect", "model.pt2", "--dim", "x_0=1")["inputs"][0]["shape"] == [1]
    given = give(x=random(6), y=random(3))
    refuses("run", "model.pt2", "--dim", "x_0=2:5", *given, saying="from 2 to 5")
    refuses("compile", "model.pt2", "--dim", "x_0=10", saying="from 0 to 9")
    refuses("compile", "model.pt2", "--dim", "rows=3", saying='it has "x_0"')


def test_a_branch_on_sizes_becomes_a_guard(succeeds, refuses):
    def body(_, x, y):
        n = x.shape[0]
        return x * 2 if n % 2 == 0 and n != 6 and n > y.shape[0] and n / 4 < 2.6 else x

    module = Binary(body)
    save(module, random(8), random(3), dynamic_shapes=({0: DYNAMIC}, {0: DYNAMIC}))
    assert "L['x'].size()[0] != 6" in succeeds("inspect", "model.pt2").stdout
    assert_matches(succeeds, module, x=random(10), y=random(2))
    for x, y, saying in [(5, 2, "% 2"), (6, 2, "!= 6"), (4, 4, "y_0 = 4"), (12, 2, "2.6")]:
        refuses("run", "model.pt2", *give(x=random(x), y=random(y)), saying=saying)


@pytest.mark.parametrize(
    "guard",
    [
        "N - 2 - 1 == 2 * -N + 3 ** 2",
        "not N < 4 and (N <= 4 or N > 2 ** 3 ** 2)",
        "(1 if N == 4 else 0) > 0",
        "math.floor(torch.sym_float(N) / 3) + math.ceil(N / 3) + N // -3 == 1 and N % -3 == -2",
        "max(N, 4) == min(abs(-N), 4) * round(1.25e0)",
    ],
)
def test_guards_mean_what_they_do_in_python(mxc, guard):
    save(Function(lambda _, x: x + 1), random(4), dynamic_shapes=({0: DYNAMIC},))
    code = guard.replace("N", "L['x'].size()[0]")
    edit_json(lambda program: program["guards_code"].append(code))
    statuses = [mxc("run", "model.pt2", *give(x=random(size))).returncode for size in (3, 4, 5)]
    assert statuses == [2, 0, 2]


@pytest.mark.parametrize(
    "guard",
    ["sin(3) > 0", "L['y'] > 0", "1 < 2 < 3", "(" * 300, "1 +"],
    ids=lambda guard: guard[:12],
)
def test_a_guard_that_cannot_be_read_is_not_ignored(refuses, guard):
    save(Function(lambda _, x: x + 1), random(4))
    edit_json(lambda program: program["guards_code"].append(guard))
    refuses("compile", "model.pt2", saying="the guard")


class Draft(nn.Module):
    def forward(self, x):
        if x.sum().item() > 2:
            return x * 2
        return x


def test_a_draft_checks_the_branch_that_it_assumed(succeeds, refuses, report):
    line = "if x.sum().item() > 2:"
    save(Draft(), torch.tensor([1, 2]), draft=True)
    succeeds("compile", "model.pt2", "-O3")
    for model in ("model.pt2", "model.mxc"):
        assert line in succeeds("inspect", model).stdout
        assertions = report("inspect", model)["assertions"]
        assert any("test_torch_contract.py:" in text and "2 < u0" in text for text in assertions)
        assert_matches(succeeds, Draft(), model=model, x=torch.tensor([3, 0]))
        refuses("run", model, *give(x=[1, 1]), saying=line)


def test_a_draft_that_lost_its_assumption_is_refused(refuses):
    save(Function(lambda _, x: x * 2 if x.max() > 0 else x), torch.ones(2), draft=True)
    refuses("compile", "model.pt2", saying=["does not say which", "torch.cond"])


def test_the_models_own_assertions(succeeds, refuses):
    def body(_, x):
        torch._assert_async(x[0] > 0, "the first is positive")
        torch.sym_constrain_range(x[1].item(), min=2, max=5)
        return x + 1

    save(Function(body), torch.tensor([1, 3]))
    assert_matches(succeeds, Function(body), x=torch.tensor([7, 5]))
    refuses("run", "model.pt2", *give(x=[0, 3]), saying="the first is positive")
    refuses("run", "model.pt2", *give(x=[1, 1]), saying="does not hold")
    refuses("run", "model.pt2", *give(x=[1, 6]), saying="does not hold")


def test_inspect_counts_ops_before_and_after_decomposition(succeeds, report):
    save(nn.Sequential(nn.Linear(4, 4), nn.ReLU(), nn.Linear(4, 2)), random(3, 4))
    found = report("inspect", "model.pt2")
    assert (found["format"], found["source_ops"]) == ("pt2", {"aten.linear": 2, "aten.relu": 1})
    assert found["decomposed_ops"] == report("inspect", "model.pt2", "-O0")["ops"]
    text = succeeds("inspect", "model.pt2").stdout
    assert "2 aten.linear, 1 aten.relu" in text
    assert "decomposed" in text
