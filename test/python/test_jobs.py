"""mxc.compile, mxc.load and mxc.verify."""

import json
import tempfile
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from small_models import Layer, model_of, node, random, sums, value

import mxc

LAYER = Layer()


@pytest.fixture
def command(request):
    return request.getfixturevalue("mxc")


@pytest.fixture
def path():
    onnx.save(LAYER.proto, "layer.onnx")
    return "layer.onnx"


def test_each_kind_of_source_compiles_in_memory_and_silently(path, tmp_path, monkeypatch, capfd):
    Path("scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", "scratch")
    for source in (path, Path(path), LAYER.proto, LAYER.proto.SerializeToString()):
        model = mxc.compile(source)
        LAYER.check(model)
        assert model.path is None
        assert model.report["check"]["status"] == "passed"
        assert "scratch" not in str(model.report) + repr(model.report)
    assert sorted(file.name for file in tmp_path.rglob("*")) == ["layer.onnx", "scratch"]
    assert capfd.readouterr() == ("", "")


def test_an_exported_program_with_a_replaced_submodule():
    def export(module):
        shapes = ({0: torch.export.Dim("n", max=9)},)
        return torch.export.export(module, (torch.randn(3, 4),), dynamic_shapes=shapes)

    network = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Linear(4, 2))
    head, x = torch.nn.Linear(4, 2), torch.randn(5, 4)
    program = export(network)
    np.testing.assert_allclose(mxc.compile(program)(x)["output"], network(x).detach(), atol=1e-5)
    replaced = mxc.compile(program, replace={"1": export(head)})
    np.testing.assert_allclose(replaced(x)["output"], head(network[0](x)).detach(), atol=1e-5)


@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ({}, ""),
        ({"level": 0}, "-O0"),
        ({"level": 3, "dims": {"n": (2, 9)}}, "-O3 --dim n=2:9"),
        ({"dims": {"n": np.int64(4)}}, "--dim n=4"),
        ({"disabled_passes": ["fuse-epilogues"]}, "--disable-pass fuse-epilogues"),
        ({"precision": "bf16", "threads": 1}, "--precision=bf16 --threads 1"),
        ({"precision": "fp16", "keep_float": ["lay*"]}, "--precision=fp16 --keep-float lay*"),
        (
            {"precision": "int8", "calibration": LAYER.inputs(200), "scales": "per-token"},
            "--precision=int8 --calibrate data.npz --scales per-token",
        ),
        (
            {"precision": "int8", "calibration": "data.npz", "max_error": 0.2, "metric": "max-abs"},
            "--precision=int8 --calibrate data.npz --max-error 0.2 --metric max-abs",
        ),
    ],
)
def test_keywords_write_what_the_flags_write(path, command, keywords, flags):
    np.savez("data.npz", **LAYER.inputs(200))
    done = command("compile", path, *flags.split(), "-o", "theirs.mxc", "--json")
    assert done.returncode == 0, done.stderr
    model = mxc.compile(path, "ours.mxc", **keywords)
    assert Path("ours.mxc").read_bytes() == Path("theirs.mxc").read_bytes()
    assert model.path == Path("ours.mxc").resolve()
    expected = json.loads(done.stdout)
    assert list(model.report) == list(expected)
    for key in ("ops_after", "level", "kept_in_float", "error", "budget"):
        assert model.report[key] == expected[key]


def test_calibration_may_be_batches_of_torch_tensors():
    batches = [LAYER.inputs(rows) for rows in (20, 30)]
    batches = [{name: torch.from_numpy(x) for name, x in batch.items()} for batch in batches]
    model = mxc.compile(LAYER.proto, precision="int8", calibration=batches)
    assert model.report["precision"] == "int8"
    LAYER.check(model, tolerance=0.1)


def test_an_onnx_output_and_its_report():
    model = mxc.compile(LAYER.proto, "out.onnx", opset=18, report="report.json")
    assert onnx.load("out.onnx").opset_import[0].version == 18
    assert json.loads(Path("report.json").read_text())["output"]["name"] == "out.onnx"
    LAYER.check(model)


def test_a_saved_model_loads_and_describes_itself():
    proto = Layer().proto
    onnx.helper.set_model_props(proto, {"author": "Zoë"})
    mxc.compile(proto).save("saved.mxc")
    model = mxc.load("saved.mxc", threads=1, check_weights=True)
    model.pack_weights()
    LAYER.check(model)
    assert model.inputs == (
        mxc.TensorInfo("x", "float32", ("n", 48)),
        mxc.TensorInfo("shift", "float32", (48,)),
    )
    assert [(info.name, info.shape) for info in model.outputs] == [
        ("y", ("n", 48)),
        ("sum", ("n", 48)),
    ]
    assert (model.metadata, model.report) == ({"author": "Zoë"}, None)
    assert model.device.startswith("cpu")
    with pytest.raises(mxc.InputError, match="give it to compile"):
        model.save("saved.onnx")


def test_an_input_with_a_default_is_fed_only_if_it_is_kept():
    x, w, y = (value(name, np.float32, [2]) for name in "xwy")
    proto = model_of([node("Add", ["x", "w"], ["y"])], [x, w], [y], w=np.float32([1, 1]))
    with pytest.raises(mxc.InputError, match="default value"):
        mxc.compile(proto)(x=[1, 2], w=[5, 5])
    assert mxc.compile(proto, keep_inputs=["w"])(x=[1, 2], w=[5, 5])["y"].tolist() == [6, 7]


def test_a_model_that_is_specialised_by_value():
    with pytest.warns(mxc.ModelWarning, match="unchecked") as caught:
        model = mxc.compile(sums(), "sums.mxc")
    assert [warning.filename for warning in caught] == [__file__]
    assert model.outputs == (mxc.TensorInfo("y", "", ()),)
    x = random(3, 4, 5)
    # More than it keeps, and then the first again.
    for axes in [[0], [1], [2], [-1], [-2], [-3], [0, 1], [0, 2], [1, 2], [2, 0], [0]]:
        np.testing.assert_allclose(model(x, axes)["y"], x.sum(tuple(axes)), atol=1e-5)
    with pytest.raises(mxc.InputError, match="axis"):
        model(x, [7])
    checked = mxc.compile(sums(), inputs={"x": x, "axes": [1]})
    assert checked.report["check"]["status"] == "passed"


def test_a_failed_check_raises_with_its_report_and_writes_nothing():
    with pytest.raises(mxc.CheckError, match="nothing was written") as caught:
        mxc.compile(
            LAYER.proto, "out.mxc", precision="int8", calibration=LAYER.inputs(200), max_error=1e-9
        )
    assert caught.value.report["budget"]["met"] is False
    assert not Path("out.mxc").exists()


@pytest.mark.parametrize(
    ("keywords", "error", "saying"),
    [
        ({"level": 4}, mxc.InputError, "level must be from 0 to 3"),
        ({"level": 2.5}, TypeError, "level cannot be 2.5"),
        ({"levle": 3}, TypeError, "unexpected keyword argument 'levle'"),
        ({"precision": "fp8"}, mxc.InputError, '"int8", not "fp8"'),
        ({"threads": 0}, mxc.InputError, "threads must be"),
        ({"dims": {"n": (3, 2)}}, mxc.InputError, "least and the greatest"),
        ({"dims": {"m": 1}}, mxc.InputError, '"m"'),
        ({"disabled_passes": "cse"}, TypeError, "disabled_passes cannot be"),
        ({"disabled_passes": ["nothing"]}, mxc.InputError, "fuse-epilogues"),
        ({"max_error": float("nan")}, mxc.InputError, "finite"),
        ({"unused_padding": True, "level": 2}, mxc.InputError, "-O3"),
        ({"tf32": True}, mxc.InputError, "cuda"),
        ({"inputs": {"x": "text"}}, mxc.InputError, r"inputs\['x'\]"),
        ({"expect_sha256": "0" * 64}, mxc.InputError, "SHA-256"),
        ({"output": "/dev/full"}, mxc.ResourceError, "space"),
    ],
)
def test_bad_options(keywords, error, saying):
    with pytest.raises(error, match=saying):
        mxc.compile(LAYER.proto, **keywords)


def test_bad_sources(path):
    with pytest.raises(TypeError, match="not a Linear"):
        mxc.compile(torch.nn.Linear(1, 1))
    with pytest.raises(mxc.InputError, match=r"^<model>: this is not an ONNX model"):
        mxc.compile(b"no model")
    with pytest.raises(mxc.InputError, match=r"missing\.mxc"):
        mxc.load("missing.mxc")
    with pytest.raises(mxc.InputError, match="compile it"):
        mxc.load(path)


def test_damaged_weights_are_found_on_request():
    contents = bytearray(mxc.compile(LAYER.proto, "layer.mxc").path.read_bytes())
    contents[-100] ^= 1
    Path("damaged.mxc").write_bytes(contents)
    with pytest.raises(mxc.InputError, match="damaged"):
        mxc.load("damaged.mxc", check_weights=True)


def test_verify_gives_a_report_whose_truth_is_the_verdict(path):
    inputs = LAYER.inputs()
    right = inputs | LAYER.outputs(inputs)
    wrong = right | {"y": right["y"] + np.float32(0.01)}
    np.savez("right.npz", **right)
    assert mxc.verify(path)
    assert mxc.verify(path, "right.npz", interpret=True)["models"][0]["device"] == "interpreter"
    assert mxc.verify(mxc.compile(path), right).passed
    assert mxc.verify(path, LAYER.outputs(inputs), inputs=inputs)
    failed = mxc.verify(LAYER.proto, [right, wrong])
    assert not failed
    assert failed["max_abs_diff"] == pytest.approx(0.01, abs=1e-4)
    assert mxc.verify(path, wrong, tol=0.02)
    nodes = mxc.verify(path, precision="int8", per_node=True)["nodes"]
    assert "layer" in {name for entry in nodes for name in entry["source_nodes"]}
