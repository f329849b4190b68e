"""Writes a zoo model as a torch.export archive, with its reference."""

import contextlib
import dataclasses
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import nn

from tools.models.pytorch.inputs import Tensors
from tools.models.variants import Size
from tools.models.zoo.networks import ZooNetwork, build


class _ByName(nn.Module):
    def __init__(self, network: ZooNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, given: Tensors) -> Tensors:
        outputs = self.network(*(given[name] for name in self.network.input_names))
        return dict(zip(self.network.output_names, outputs, strict=True))


def _accepted_cases(
    network: ZooNetwork, program: torch.export.ExportedProgram
) -> dict[str, Tensors]:
    """PyTorch fixes an LSTM's length, and a pool's remainders, but no model's batch."""
    inputs = network.inputs
    other_batches = tuple((batch, *inputs.traced[1:]) for batch in (1, 3))
    cases = dataclasses.replace(inputs, checked=inputs.checked + other_batches).cases()
    module = program.module()
    accepted = {}
    for case, tensors in cases.items():
        with contextlib.suppress(AssertionError):  # A guard has failed.
            module(tensors)
            accepted[case] = tensors
    if len(accepted) < len(other_batches):
        raise RuntimeError(f"the exported program takes only the sizes {list(accepted)}")
    return accepted


def write_archive(name: str, size: Size, folder: Path) -> None:
    """An axis that PyTorch cannot keep dynamic gets the size of the example."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    network = build(name, size)
    example = network.inputs.example()
    shapes = torch.export.ShapesCollection()
    for key, axes in network.inputs.axes.items():
        shapes[example[key]] = dict.fromkeys(axes, torch.export.Dim.AUTO)
    with warnings.catch_warnings(action="ignore"):
        program = torch.export.export(_ByName(network), (example,), dynamic_shapes=shapes)
        torch.export.save(program, folder / "model.pt2")
    arrays: dict[str, Any] = {}
    for case, inputs in _accepted_cases(network, program).items():
        tensors = {f"given_{key}": each for key, each in inputs.items()} | network.evaluate(inputs)
        arrays |= {f"{case}_{key}": each.contiguous().numpy() for key, each in tensors.items()}
    np.savez(folder / "reference.npz", **arrays)
