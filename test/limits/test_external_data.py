"""A model reads its data from its own folder, and from nowhere else."""

import os
from pathlib import Path

import extreme_files as files
import numpy as np
import onnx
import pytest

WEIGHT = np.float32([3, 4])


def save(path, location):
    model = files.model_of([files.node("Add", ["x", "w"], ["y"])])
    weight = model.graph.initializer.add(name="w", data_type=files.FLOAT, dims=[2])
    weight.data_location = onnx.TensorProto.EXTERNAL
    weight.external_data.add(key="location", value=str(location))
    Path(path).write_bytes(model.SerializeToString())
    return path


@pytest.fixture(autouse=True)
def _folders(_own_folder):
    for folder in ("model/inner", "model-blobs", "other"):
        Path(folder).mkdir(parents=True)
        WEIGHT.tofile(f"{folder}/data")


@pytest.fixture
def opens(accepts):
    def run(model):
        np.savez("inputs.npz", x=np.float32([1, 1]), c=True)
        accepts("run", model, "--inputs", "inputs.npz", "-o", "out.npz", "--threads", 1)
        assert (np.load("out.npz")["y"] == WEIGHT + 1).all()

    return run


def test_a_folder_inside_and_a_link_that_stays_inside(opens):
    Path("model/link").symlink_to("../model/inner/data")
    for location in ("inner/data", "./link"):
        opens(save("model/model.onnx", location))


def test_a_folder_that_is_given_by_a_link(opens):
    Path("alias").symlink_to("model")
    save("model/model.onnx", "inner/data")
    opens("alias/model.onnx")


def test_a_hub_cache(opens, refuses):
    Path("model/model.onnx").symlink_to("../" + save("model-blobs/graph", "model.onnx_data"))
    data = Path("model/model.onnx_data")
    data.symlink_to("../model-blobs/data")
    opens("model/model.onnx")
    data.unlink()
    data.symlink_to("../other/data")
    refuses("inspect", "model/model.onnx", saying="outside the model's folder")


@pytest.mark.parametrize(
    "location", ["../other/data", "inner/../inner/data", "{}/model/inner/data"]
)
def test_no_way_up_and_no_absolute_path(refuses, location):
    model = save("model/model.onnx", location.format(Path.cwd()))
    refuses("inspect", model, saying="must be a relative path inside the model's folder")


@pytest.mark.parametrize(
    ("target", "location"),
    [("../other/data", "link"), ("../model-blobs", "link/data"), ("../pipe", "link")],
)
def test_no_link_that_leaves(refuses, target, location):
    os.mkfifo("pipe")
    Path("model/link").symlink_to(target)
    refuses("inspect", save("model/model.onnx", location), saying="outside the model's folder")


def test_no_link_to_itself(refuses):
    Path("model/link").symlink_to("link")
    refuses("inspect", save("model/model.onnx", "link"), saying="symbolic links")


def test_no_folder(refuses):
    refuses("inspect", save("model/model.onnx", "inner"), saying="it is a folder")


def test_no_pipe_is_waited_for(refuses):
    os.mkfifo("model/pipe")
    saying = "not a regular file"
    refuses("inspect", save("model/model.onnx", "pipe"), saying=saying)
    refuses("inspect", "model/pipe", saying=saying)
    refuses("run", files.text_rank(1), "--inputs", "model/pipe", "-o", "out.npz", saying=saying)
