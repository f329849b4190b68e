"""`import mxc as ort`."""

import pickle
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from small_models import Layer, model_of, node, random, sums, value

import mxc

LAYER = Layer()
CONTENTS = LAYER.proto.SerializeToString()


def described_model():
    proto = Layer().proto
    proto.producer_name, proto.domain, proto.model_version = "tests", "org.example", 7
    proto.doc_string, proto.graph.doc_string = "A layer.", "Its graph."
    onnx.helper.set_model_props(proto, {"labels": "a,b"})
    return proto


def oddly_declared_model():
    """Sizes without names, names that turn out equal or constant, and a default value."""
    nodes = [
        node("Add", ["a", "b"], ["sum"]),
        node("Mul", ["sum", "scale"], ["scaled"]),
        node("Greater", ["a", "b"], ["greater"]),
        node("Shape", ["ids"], ["sizes"]),
        node("Cast", ["ids"], ["half"], to=onnx.TensorProto.FLOAT16),
    ]
    inputs = [
        value("a", np.float64, ["rows", 3]),
        value("b", np.float64, ["other rows", 3]),
        value("scale", np.float64, []),
        value("ids", np.int32, [None, -1, "length"]),
    ]
    outputs = [
        value("scaled", np.float64, ["rows", "columns"]),
        value("greater", bool, [None, None]),
        value("sizes", np.int64, None),
        value("half", np.float16, [None, None, None]),
    ]
    return model_of(nodes, inputs, outputs, scale=np.float64(2))


def test_one_script_gives_the_same_with_either_import(python, pytestconfig):
    odd = {"a": np.ones((2, 3)), "b": np.eye(2, 3), "ids": np.ones((1, 2, 3), np.int32)}
    demo = pytestconfig.rootpath / "examples/demo"
    reference = np.load(demo / "reference.npz")
    encoder = onnx.load(demo / "encoder.onnx")
    tokens = {
        it.name: reference[next(key for key in reference if key.endswith(it.name))]
        for it in encoder.graph.input
    }
    cases = {
        "described": (described_model(), LAYER.inputs()),
        "bytes": (LAYER.proto, LAYER.inputs(1)),
        "odd": (oddly_declared_model(), odd),
        "sums": (sums(), {"x": random(3, 4, 5), "axes": np.int64([1])}),
        "encoder": (encoder, tokens),
    }
    for name, (proto, inputs) in cases.items():
        onnx.save(proto, f"{name}.onnx")
        np.savez(f"{name}.npz", **inputs)

    script = Path(__file__).with_name("ordinary_script.py").read_text()
    seen = []
    for library in ("onnxruntime", "mxc"):
        Path("script.py").write_text(
            script.replace("import onnxruntime as", f"import {library} as")
        )
        python("script.py", "seen", *(f"{name}.onnx" for name in cases))
        seen.append(pickle.loads(Path("seen").read_bytes()))
    theirs, ours = seen
    for name, (described, results) in theirs.items():
        assert ours[name][0] == described
        for actual, expected in zip(ours[name][1], results, strict=True):
            np.testing.assert_allclose(actual, expected, atol=1e-4, strict=True)


@pytest.mark.parametrize("ort", [onnxruntime, mxc])
def test_an_overridden_dimension(ort):
    options = ort.SessionOptions()
    options.add_free_dimension_override_by_name("n", 3)
    session = ort.InferenceSession(CONTENTS, options)
    assert session.get_inputs()[0].shape == session.get_outputs()[0].shape == [3, 48]
    with pytest.raises(ValueError, match="shift"):
        session.run(None, {"x": random(3, 48)})


def test_the_levels():
    levels = []
    for level in mxc.GraphOptimizationLevel:
        assert int(getattr(onnxruntime.GraphOptimizationLevel, level.name)) == level
        options = mxc.SessionOptions()
        options.graph_optimization_level = level
        levels.append(mxc.InferenceSession(CONTENTS, options).model.report["level"])
    assert levels == [0, 1, 2, 3, 3]


def test_a_compiled_model_is_loaded_as_it_is():
    path = mxc.compile(LAYER.proto, "layer.mxc").path
    for source, expected in [(path, path), (path.read_bytes(), None)]:
        session = pickle.loads(pickle.dumps(mxc.InferenceSession(source)))
        assert session.model.path == expected
        assert session.get_inputs()[0] == mxc.NodeArg("x", "tensor(float)", ["n", 48])
        LAYER.check(session.model)


def options_with(**settings):
    options = mxc.SessionOptions()
    for name, setting in settings.items():
        if callable(getattr(options, name)):
            getattr(options, name)(*setting)
        else:
            setattr(options, name, setting)
    return {"sess_options": options}


@pytest.mark.parametrize(
    ("arguments", "saying"),
    [
        (options_with(enable_profiling=True), "enable_profiling"),
        (options_with(optimized_model_filepath="out.onnx"), "optimized_model_filepath"),
        (options_with(execution_mode=mxc.ExecutionMode.ORT_PARALLEL), "execution_mode"),
        (options_with(inter_op_num_threads=4), "inter_op_num_threads"),
        (options_with(log_severity_level=0), "log_severity_level"),
        (options_with(add_session_config_entry=("session.x", "1")), "session.x"),
        (options_with(add_free_dimension_override_by_name=("batch", 1)), "batch"),
        ({"providers": ["TensorrtExecutionProvider", "CPUExecutionProvider"]}, "no Tensorrt"),
        ({"providers": ["CUDAExecutionProvider"]}, "not available"),
        ({"providers": [("CPUExecutionProvider", {"arena": 1})]}, "arena"),
        ({"providers": ["CPUExecutionProvider"], "provider_options": [{"arena": 1}]}, "arena"),
        ({"provider_options": [{"arena": 1}]}, "provider_options"),
        ({"disabled_optimizers": ["ConstantFolding"]}, "disabled_optimizers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_honoured_gives_a_warning(arguments, saying, no_gpu):
    with pytest.warns(mxc.ModelWarning, match=saying) as caught:
        session = mxc.InferenceSession(CONTENTS, **arguments)
    assert caught[0].filename == __file__
    assert session.get_providers() == ["CPUExecutionProvider"]


def test_an_unknown_option_is_an_error():
    for options in (mxc.SessionOptions(), mxc.RunOptions()):
        with pytest.raises(AttributeError):
            options.only_execute_path_to_fetches = True
