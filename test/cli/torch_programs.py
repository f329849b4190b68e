"""Small PyTorch modules, and the means to export, edit and check their archives."""

import json
import warnings
import zipfile
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils._pytree import tree_leaves, tree_map_only

DYNAMIC = torch.export.Dim.DYNAMIC


class Function(nn.Module):
    """A module of one input, made of `body(module, x)` and its parts."""

    def __init__(self, body, **parts):
        super().__init__()
        self.body = body
        for name, part in parts.items():
            setattr(self, name, part)
        self.eval()

    def forward(self, x):
        return self.body(self, x)


class Binary(Function):
    def forward(self, x, y):
        return self.body(self, x, y)


def random(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def save(module, *inputs, path="model.pt2", decompose=False, draft=False, **options):
    export = torch.export.draft_export if draft else torch.export.export
    with warnings.catch_warnings(action="ignore"):
        program = export(module, tree_map_only(torch.Tensor, torch.clone, inputs), **options)
        torch.export.save(program.run_decompositions() if decompose else program, path)


def give(**inputs):
    """Writes the inputs, and returns the arguments that run a model on them."""
    np.savez("given.npz", **{name: np.asarray(value) for name, value in inputs.items()})
    return ["--inputs", "given.npz", "-o", "got.npz"]


def assert_matches(succeeds, module, *options, model="model.pt2", tolerance=1e-5, **inputs):
    """Compares all outputs, in order, with eager PyTorch's."""
    succeeds("run", model, *options, *give(**inputs))
    with torch.no_grad():
        outputs = tree_leaves(module(*tree_map_only(torch.Tensor, torch.clone, [*inputs.values()])))
    with np.load("got.npz") as got:
        assert len(got) == len(outputs)
        for (name, actual), expected in zip(got.items(), outputs, strict=True):
            expected = torch.as_tensor(expected).detach().numpy()
            np.testing.assert_allclose(
                actual, expected, rtol=0, atol=tolerance, strict=True, err_msg=name
            )


def repack(edit, compression=zipfile.ZIP_STORED, path="model.pt2"):
    """Lets `edit` change the members, given as bytes by their paths below the top folder."""
    with zipfile.ZipFile(path) as archive:
        members = {name.split("/", 1)[1]: archive.read(name) for name in archive.namelist()}
    edit(members)
    Path(path).unlink()
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, contents in members.items():
            archive.writestr(f"top/{name}", contents)


def edit_json(edit, member="models/model.json"):
    def rewrite(members):
        tree = json.loads(members[member])
        edit(tree)
        members[member] = json.dumps(tree)

    repack(rewrite)
