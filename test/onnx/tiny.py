"""The tiny models, and ONNX Runtime as the outside judge."""

import numpy as np
import onnxruntime

from tools.models import cache, catalog
from tools.models.variants import Size

NAMES = [name for name, model in catalog.MODELS.items() if Size.TINY in model.sizes]


def fetch(name):
    variant = catalog.MODELS[name].usual_variants[0]
    return cache.fetch(catalog.Key(Size.TINY, name, variant))


def cases_of(export):
    """The inputs and PyTorch's outputs of each reference case. Their shapes differ."""
    return [
        (
            {name: arrays[name] for name in export.input_names},
            {name: arrays[name] for name in export.output_names},
        )
        for arrays in export.cases().values()
    ]


def open_session(path, *, exact_i8=False):
    """Returns a function from inputs to outputs, both by name.

    Without VNNI, ONNX Runtime's products with i8 weights saturate unless told otherwise.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    if exact_i8:
        options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(path, options)
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))


def succeeded(process):
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def run_mxc(mxc, model, inputs, folder, *options):
    """Returns the outputs by name."""
    np.savez(folder / "inputs.npz", **inputs)
    results = folder / "outputs.npz"
    succeeded(mxc("run", model, "--inputs", folder / "inputs.npz", "-o", results, *options))
    with np.load(results) as outputs:
        return dict(outputs)


def shapes_of(arrays):
    return {name: array.shape for name, array in arrays.items()}


def relative_error(actual, expected):
    """Relative L2, over all outputs."""
    assert shapes_of(actual) == shapes_of(expected)
    a, b = (
        np.concatenate([side[name].ravel() for name in expected]) for side in (actual, expected)
    )
    return np.linalg.norm(a - b) / np.linalg.norm(b)
