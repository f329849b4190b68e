"""--disable-pass."""

import json
from pathlib import Path

import numpy as np
from onnx_models import node, random, save, value

OFF = "--disable-pass=fuse-epilogues"


def test_the_pass_is_left_out_and_recorded(report, classifier):
    assert "linear" in report("compile", "model.onnx")["ops_after"]
    result = report("compile", "model.onnx", OFF, "--disable-pass=fuse-rope", "--report=r.json")
    assert "linear" not in result["ops_after"]
    assert result["check"]["passed"]
    disabled = ["fuse-epilogues", "fuse-rope"]
    assert not set(disabled) & {effect["pass"] for effect in result["passes"]}
    assert result["disabled_passes"] == disabled
    assert json.loads(Path("r.json").read_text())["options"]["disable_pass"] == disabled
    assert report("inspect", "model.mxc")["manifest"]["disabled-passes"] == ",".join(disabled)


def test_an_unknown_name_lists_the_passes(refuses, classifier):
    refuses("compile", "model.onnx", "--disable-pass=fuse", saying=['"fuse"', "fuse-attention"])


def test_it_says_when_it_has_no_effect(succeeds, classifier):
    assert "no effect" not in succeeds("compile", "model.onnx", OFF).stderr
    assert "no effect" in succeeds("inspect", "model.mxc", OFF).stderr
    assert "no effect" in succeeds("inspect", "model.onnx", "-O1", OFF).stderr
    assert "no effect" in succeeds("inspect", "model.onnx", "--disable-pass=cse").stderr


def test_a_file_that_each_run_specialises_keeps_it(succeeds, report):
    nodes = [node("MatMul", ["x", "weight"], ["z"]), node("ReduceSum", ["z", "axes"], ["y"])]
    inputs = [value("x", np.float32, [3, 4]), value("axes", np.int64, ["count"])]
    save("model.onnx", nodes, inputs, [value("y", np.float32, None)], {"weight": random(4, 5)})
    np.savez("inputs.npz", x=random(3, 4), axes=[0])

    def ops(*options):
        succeeds("compile", "model.onnx", *options)
        result = report("bench", "model.mxc", "--inputs=inputs.npz", "--profile", "--runs=1")
        return {row["op"] for row in result["profile"]["by_kind"]}

    assert "linear" in ops()
    assert "linear" not in ops(OFF)
