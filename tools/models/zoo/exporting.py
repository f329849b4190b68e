"""Writes a zoo model's ONNX file, and the arrays that go with it."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from tools.models.pytorch.exporting import write_reference
from tools.models.variants import Exporter, Size
from tools.models.zoo.networks import ZooNetwork, build, checkpoint_of


def write_export(name: str, size: Size, exporter: Exporter, folder: Path) -> dict[str, Any]:
    """Fills `folder` with one export, and returns the entries for its manifest."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    network = build(name, size)
    _write_onnx(network, exporter, folder / "model.onnx")
    write_reference(network, network.inputs.cases(), network.input_names, folder / "reference.npz")
    timed = network.inputs.benchmark()
    for file, tensors in {"benchmark.npz": timed, "expected.npz": network.evaluate(timed)}.items():
        np.savez(folder / file, **{key: each.contiguous().numpy() for key, each in tensors.items()})
    return {
        "checkpoint": checkpoint_of(name, size),
        "input_names": network.input_names,
        "output_names": network.output_names,
    }


def _write_onnx(network: ZooNetwork, exporter: Exporter, path: Path) -> None:
    axes = network.inputs.axes
    options: dict[str, Any]
    if exporter is Exporter.DYNAMO:
        options = {"dynamo": True, "dynamic_shapes": {"tensors": tuple(axes.values())}}
    else:
        options = {"dynamo": False, "opset_version": 17, "dynamic_axes": axes}
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            network,
            tuple(network.inputs.example().values()),
            path,
            input_names=network.input_names,
            output_names=network.output_names,
            verbose=False,
            **options,
        )
