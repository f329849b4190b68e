"""Files that are no usable model, and lines that are no usable command."""

import io
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from onnx_models import node, save, value

COMMANDS = [("compile",), ("run", "-o", "out.npz"), ("verify",), ("bench",), ("inspect",)]


def archive_of(*members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for member in members:
            archive.writestr(member, "{}")
    return buffer.getvalue()


NO_MODELS = {
    "empty": b"",
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
    "HTML": b"\n<!DOCTYPE html><html></html>",
    "checkpoint": archive_of("model/data.pkl", "model/data/0"),
    "pickle": pickle.dumps({}, protocol=2),
    "AOTInductor": archive_of("model/data/aotinductor/model/model.so"),
    "damaged": archive_of("model/models/model.json"),
    ".npz": archive_of("x.npy"),
    "zip archive": archive_of("readme.txt"),
    "safetensors": (2).to_bytes(8, "little") + b'{"weight": {}}',
    "JSON": b'{"architectures": []}',
    "a text file": b"Just some words.\n",
}


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_missing(refuses, command):
    refuses(*command, "missing.onnx", saying=["missing.onnx", "No such file"])


def test_folder(refuses):
    Path("folder").mkdir()
    refuses("compile", "folder", saying="it is a folder")


@pytest.mark.parametrize("kind", NO_MODELS)
def test_the_message_says_what_the_file_is(refuses, kind):
    Path("download").write_bytes(NO_MODELS[kind])
    refuses("compile", "download", saying=["download", kind])


@pytest.mark.parametrize("model", ["model.onnx", "model.mxc"])
@pytest.mark.parametrize("share", [0.001, 0.5, 0.999])
def test_cut(succeeds, refuses, classifier, model, share):
    succeeds("compile", "model.onnx")
    whole = Path(model).read_bytes()
    Path(model).write_bytes(whole[: int(len(whole) * share)])
    refuses("inspect", model, saying=[model, "cut"])


def test_a_damaged_weight(succeeds, refuses, classifier):
    succeeds("compile", "model.onnx")
    contents = bytearray(Path("model.mxc").read_bytes())
    contents[contents.index(classifier.weights["table"].tobytes()) + 100] ^= 1
    Path("model.mxc").write_bytes(contents)
    run = ("run", "model.mxc", "--inputs", "inputs.npz", "-o", "out.npz")
    for command in (run, ("bench", "model.mxc"), ("inspect", "model.mxc")):
        refuses(*command, "--check-weights", saying="damaged")
    refuses("verify", "model.mxc", saying="damaged")
    refuses("compile", "model.mxc", "-o", "again.mxc", saying="damaged")
    succeeds(*run)  # It does not read the whole file.


def test_cycle(refuses):
    nodes = [node("Add", ["x", "y"], ["sum"], name="first"), node("Neg", ["sum"], ["y"])]
    x, y = (value(name, np.float32, [2]) for name in "xy")
    refuses("compile", save("cycle.onnx", nodes, [x], [y]), saying=["cycle.onnx", "cycle"])


def test_missing_data_file(refuses, classifier):
    classifier.save("split.onnx", save_as_external_data=True, location="split.data")
    Path("split.data").unlink()
    refuses("compile", "split.onnx", saying="split.data")


def test_bad_ir_text(refuses):
    Path("bad.mxir").write_text("graph(%x: f32[2]) {\n  %y = frobnicate %x\n  yield %y\n}\n")
    refuses("compile", "bad.mxir", saying=["bad.mxir:2", "frobnicate"])


@pytest.mark.parametrize(
    ("line", "saying"),
    [
        ("", "a command is needed"),
        ("transmogrify model.onnx", "transmogrify"),
        ("compile", "MODEL"),
        ("compile model.onnx other.onnx", "other.onnx"),
        ("compile model.onnx --frobnicate", "--frobnicate"),
        ("compile model.onnx -O4", "0 to 3"),
        ("compile model.onnx --target=tpu", '"cuda"'),
        ("compile model.onnx --tf32", "--target=cuda"),
        ("compile model.onnx --target=cuda --tf32 -o out.onnx", ".mxc"),
        ("compile model.onnx --precision=int4", "int8"),
        ("compile model.onnx --precision=fp7", "fp7"),
        ("compile model.onnx -o out.pt2", ".pt2"),
        ("compile model.onnx --dim batch", "NAME=N"),
        ("compile model.onnx --dim batch=-1", '"-1"'),
        ("compile model.onnx --dim batch=5:2", '"2"'),
        ("compile model.onnx --dim batch=1 --dim batch=2", "twice"),
        ("compile model.onnx --keep-input nothing", "nothing"),
        ("compile model.onnx --no-verify --inputs inputs.npz", "--no-verify"),
        ("run model.onnx --inputs inputs.npz", "--output"),
        ("bench model.onnx --threads 0", "--threads"),
        ("bench model.onnx --runs 1.5", "--runs"),
        ("verify model.onnx --tol nan", "--tol"),
        ("verify model.onnx --tol -1", "--tol"),
    ],
)
def test_bad_usage(refuses, classifier, line, saying):
    refuses(*line.split(), saying=saying)


def test_help_and_version(succeeds):
    overview = succeeds("--help").stdout
    for command, *_ in COMMANDS:
        assert command in overview
        assert "--json" in succeeds(command, "--help").stdout
    assert succeeds("--version").stdout.startswith("mxc 0.")
