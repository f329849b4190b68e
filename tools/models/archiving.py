"""Writes a model's torch.export archives, and PyTorch's outputs for them."""

import warnings

import torch
from torch import nn

from tools.models.archives import Archives, Form
from tools.models.pytorch.building import build
from tools.models.pytorch.exporting import write_reference
from tools.models.pytorch.inputs import Tensors
from tools.models.pytorch.network import Network


class _ByName(nn.Module):
    """An archive has the names of keyword arguments, and the keys of a returned dictionary."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(
        self,
        input_ids: torch.Tensor | None = None,
        attention_mask: torch.Tensor | None = None,
        token_type_ids: torch.Tensor | None = None,
        pixel_values: torch.Tensor | None = None,
    ) -> Tensors:
        given = (input_ids, attention_mask, token_type_ids, pixel_values)
        inputs = [tensor for tensor in given if tensor is not None]
        # The ONNX exports give all inputs the same dimensions too.
        for tensor in inputs[1:]:
            for axis in self.network.inputs.dynamic_axes:
                torch._check(tensor.shape[axis] == inputs[0].shape[axis])
        outputs = self.network(*inputs)
        return dict(zip(self.network.output_names, outputs, strict=True))


def _accepts(module: nn.Module, inputs: Tensors) -> bool:
    """A trace holds only for sizes like its own, such as images that halve evenly."""
    try:
        module(**inputs)
    except AssertionError as error:
        if "Guard failed" not in str(error):
            raise
        return False
    return True


def write_archives(archives: Archives) -> None:
    key = archives.onnx.key
    network = build(key.model, key.size, key.variant.attention, archives.onnx.checkpoint)
    example = network.inputs.example()
    axes = dict.fromkeys(network.inputs.dynamic_axes, torch.export.Dim.DYNAMIC)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.export.export(
            _ByName(network), (), example, dynamic_shapes=dict.fromkeys(example, axes)
        )
        torch.export.save(program, archives.model(Form.EXPORTED))
        torch.export.save(program.run_decompositions(), archives.model(Form.DECOMPOSED))
        module = program.module()
        cases = network.inputs.cases()
        cases = {name: inputs for name, inputs in cases.items() if _accepts(module, inputs)}
    write_reference(network, cases, network.input_names, archives.reference)
