"""`mxc bench --trace`."""

import json
from itertools import pairwise
from pathlib import Path

import pytest

ROUNDING = 1e-3  # In microseconds.


@pytest.fixture
def trace(succeeds):
    """Returns the file's events by category, and what it says about itself."""

    def run(*arguments):
        succeeds("bench", *arguments, "--trace", "t.json")
        whole = json.loads(Path("t.json").read_text(), parse_constant=pytest.fail)
        events = {"stage": [], "run": [], "kernel": []}
        for event in whole["traceEvents"]:
            if event["ph"] == "X":
                events[event["cat"]].append(event)
        return events, whole["otherData"]

    return run


def end(event):
    return event["ts"] + event["dur"]


def assert_nested(events):
    for row in events.values():
        assert all(end(a) <= b["ts"] + ROUNDING for a, b in pairwise(row))
    for inner, outer in (("kernel", "run"), ("run", "stage")):
        for event in events[inner]:
            assert any(it["ts"] <= event["ts"] and end(event) <= end(it) for it in events[outer])


def test_stages_runs_and_kernels(trace, classifier):
    events, about = trace("model.onnx", "--inputs", "inputs.npz", "--runs", 4, "--warm-up", 1)
    assert_nested(events)
    assert (about["model"], about["dropped_events"]) == ("model.onnx", 0)
    stages = [event["name"] for event in events["stage"]]
    assert stages[:3] == ['reading "model.onnx"', "optimising", "lowering"]
    assert {"packing weights", "timing"} <= set(stages)
    assert [event["name"] for event in events["run"]] == ["run"] * 5 + ["profiled run"] * 3
    linear = next(event["args"] for event in events["kernel"] if event["name"] == "linear")
    assert {"dense", "dense_bias"} <= set(linear["sources"])
    assert (linear["operands"][0], linear["results"]) == ("f32[2, 5, 32]", ["f32[2, 5, 40]"])
    assert linear["flops"] == 2 * 10 * 32 * 40
    assert linear["bytes"] == 4 * (10 * 32 + 32 * 40 + 40 + 10 * 40)


def test_on_a_gpu(trace, classifier, emulator):
    events, about = trace("model.onnx", "--target=cuda", "--inputs", "inputs.npz", "--runs", 1)
    assert_nested(events)
    assert about["device"].startswith("cuda")
    assert "gather" in {event["name"] for event in events["kernel"]}


def write_model(name):
    Path("m.mxir").write_text(f'graph(%x: f32[2]) -> (y) {{ %0 = exp %x from "{name}"\nyield %0 }}')


def test_names_stay_text(trace):
    write_model(r"\"}]}</script>\\\x0a\xff" + "n" * 5000)
    events, _ = trace("m.mxir", "--runs", 1)
    (source,) = events["kernel"][0]["args"]["sources"]
    assert source.startswith('"}]}</script>\\\n\ufffdn')
    assert len(source) <= 512


def test_it_is_bounded(trace):
    write_model("exp")
    events, about = trace("m.mxir", "--runs", 10_050, "--warm-up", 0)
    assert about["dropped_events"] == 50
    assert (len(events["run"]), len(events["kernel"])) == (10_003, 3)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--trace", "model.onnx"],
        ["--inputs", "inputs.npz", "--trace", "./inputs.npz"],
        ["--stream", "reference.npz", "--trace", "reference.npz"],
        ["--trace", "m.mxir", "--compare", "m.mxir"],
    ],
    ids=str,
)
def test_no_input_is_overwritten(refuses, classifier, arguments):
    write_model("exp")
    refuses("bench", "model.onnx", *arguments, saying="would overwrite")


def test_a_failure_leaves_the_old_trace(refuses, classifier):
    Path("t.json").write_text("old")
    refuses("bench", "model.onnx", "--inputs", "none.npz", "--trace", "t.json", saying="none.npz")
    refuses("bench", "model.onnx", "--trace", "no/t.json", saying="no/t.json")
