"""ONNX's own test cases, which check the importer and the reference interpreter from outside.

Each case either gives the expected outputs, or is refused with a reason and exit status 2.
"""

import json
import re
import shutil
from pathlib import Path

import onnx
import pytest

DATA = Path(onnx.__file__).parent / "backend/test/data"
TOLERANCES = ["--tol", "1e-5", "--rtol", "1e-3"]
REFUSAL = re.compile(
    "unsupported op|not supported|only tensors are supported|must be (known|fixed) when compiling"
    "|cannot run these ops"
)

# These expect values at odds with the specification's text, and are left out.
AT_ODDS = {
    # align_corners uses the fractional output length. The text, PyTorch and ONNX Runtime use the
    # whole one.
    "test_resize_downsample_scales_cubic_align_corners",
    "test_resize_downsample_scales_linear_align_corners",
    # A result beyond i8 wraps. The text saturates, as does ONNX Runtime.
    *(f"test_qlinearmatmul_{rank}D_int8_float{bits}" for rank in (2, 3) for bits in (16, 32)),
    # The indices count in the inferred shape, not in the given one that MaxPool's input had.
    "test_maxunpool_export_with_output_shape",
}
# These expect NumPy's random numbers. test_decomposed_ops.py checks the distributions.
NOISY = re.compile("test_bernoulli")

# The published share is of the node cases on plain tensors whose names do not speak of chance.
COUNTED = 1359
UNCOUNTED_NAME = re.compile("random|bernoulli|training")
INTEGER_TYPES = [f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
COUNTED_TYPES = {
    getattr(onnx.TensorProto, name)
    for name in ("BOOL", "FLOAT16", "FLOAT", "DOUBLE", *INTEGER_TYPES)
}

# How many cases pass in each form, so that refusing more of them is a failure.
FLOORS = {"shipped": 1473, "frozen": 1032, "symbolic": 1395}
# How many fewer each engine may pass. CUDA, here on the emulator, refuses ConvInteger.
ENGINES = {"-O0 --interpret": 0, "-O3": 0, "-O3 --target=cuda": 2}


def load_cases():
    """Yields each case's folder and model."""
    for folder in sorted([*DATA.glob("node/*"), *DATA.glob("simple/*")]):
        yield folder, onnx.load(folder / "model.onnx")
    # PyTorch's results add groups, dilations and three spatial axes. They are for opset 6, in which
    # these ops mean what they do in opset 7.
    for folder in sorted(DATA.glob("pytorch-converted/*")):
        if re.search("Conv|Pool|Pad", folder.name):
            model = onnx.load(folder / "model.onnx")
            model.opset_import[0].version = 7
            yield folder, model


def is_counted(folder, model):
    values = [*model.graph.input, *model.graph.output]
    return (
        folder.parent.name == "node"
        and not UNCOUNTED_NAME.search(folder.name)
        and all(node.domain == "" for node in model.graph.node)
        and all(value.type.tensor_type.elem_type in COUNTED_TYPES for value in values)
    )


def fed_inputs(model):
    initializers = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in initializers]


def freeze_later_inputs(model, data):
    """Makes all inputs but the first constants, as axes, pads and scales are in real models."""
    for index, value in list(enumerate(fed_inputs(model)))[1:]:
        path = data / f"input_{index}.pb"
        tensor = onnx.load_tensor(path)
        tensor.name = value.name
        model.graph.initializer.append(tensor)
        path.unlink()


def forget_sizes(value):
    """Sizes of 1 stay, because exporters know those and ranks depend on them."""
    for axis, dim in enumerate(value.type.tensor_type.shape.dim):
        if dim.dim_value != 1:
            dim.dim_param = f"size{axis}"


def has_form(model, form):
    inputs = fed_inputs(model)
    if form == "shipped":
        return True
    are_tensors = all(value.type.HasField("tensor_type") for value in inputs)
    return are_tensors and len(inputs) >= (2 if form == "frozen" else 1)


@pytest.fixture(scope="module", params=list(FLOORS))
def cases(request, tmp_path_factory):
    """The form's name, a folder with a subfolder for each case in that form, and those counted."""
    form = request.param
    root = tmp_path_factory.mktemp(form)
    counted = set()
    for source, model in load_cases():
        if is_counted(source, model):
            counted.add(source.name)
        if source.name in AT_ODDS or NOISY.match(source.name) or not has_form(model, form):
            continue
        folder = shutil.copytree(source / "test_data_set_0", root / source.name)
        if form != "shipped":
            freeze_later_inputs(model, folder)
        if form == "symbolic":
            forget_sizes(fed_inputs(model)[0])
        onnx.save(model, folder / "model.onnx")
    return form, root, counted


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.usefixtures("emulator")
def test_each_case_is_right_or_refused(mxc, cases, engine):
    form, root, counted = cases
    names = sorted(folder.name for folder in root.iterdir())
    models = [f"{name}/model.onnx" for name in names]
    references = [f"--reference={name}" for name in names]
    done = mxc("verify", *models, *references, *engine.split(), *TOLERANCES, "--json", cwd=root)
    # The status is the highest of the models', and each form has cases that are refused.
    assert done.returncode == 2, done.stderr[-2000:]

    results = dict(zip(names, json.loads(done.stdout)["models"], strict=True))
    faults = {
        name: result.get("error") or f"differs by {result['max_abs_diff']}"
        for name, result in results.items()
        if not (result["passed"] or REFUSAL.search(result.get("error", "")))
    }
    assert not faults, "\n".join(f"{name}: {fault}" for name, fault in faults.items())
    passed = {name for name, result in results.items() if result["passed"]}
    print(f"{len(passed)} right, of which {len(passed & counted)} are among the {COUNTED} counted")
    assert len(passed) >= FLOORS[form] - ENGINES[engine]
    if form == "shipped":
        assert len(counted) == COUNTED
        assert len(passed & counted) >= 0.97 * COUNTED
