"""`mxc bench --compare`. Its statistics are tested in test/compiler/timing_test.cc."""

from pathlib import Path

import numpy as np
import pytest

MODEL = """graph(%x: f32[n, 8], %z: f32[n, 8]) -> (y) {
  %0 = sub %x, %z
  %1 = tanh %0
  %2 = neg %1
  yield %2
}
"""
RULES = """mxrules 1
simplification swap(%a, %b) {
  %0 = sub %a, %b
  %1 = tanh %0
  %2 = neg %1
} => {
  %3 = sub %b, %a
  %4 = tanh %3
}
"""
QUICK = ["--runs", 6, "--warm-up", 0]


@pytest.fixture(autouse=True)
def _files(_own_folder):
    Path("m.mxir").write_text(MODEL)
    Path("r.mxrules").write_text(RULES)


@pytest.fixture
def sides(report):
    """Returns the description and the number of launches of each side."""

    def run(*arguments):
        result = report("bench", "m.mxir", *arguments, *QUICK)["compare"]
        return [(result[it]["description"], result[it]["launches"]) for it in ("first", "second")]

    return run


def test_figures(report, succeeds):
    result = report("bench", "m.mxir", "--compare", "-O0", *QUICK)
    compared = result["compare"]
    assert result["median_ms"] == compared["first"]["median_ms"]
    assert (compared["rounds"], compared["max_abs_diff"]) == (6, 0)
    assert 0 < compared["ratio_low"] <= compared["ratio"] <= compared["ratio_high"]
    faster = (
        "first" if compared["ratio_low"] > 1 else "second" if compared["ratio_high"] < 1 else None
    )
    assert compared["faster"] == faster
    assert "95% interval" in succeeds("bench", "m.mxir", "--compare", "-O0", *QUICK).stdout


def test_few_rounds_give_no_verdict(report, succeeds):
    arguments = ["bench", "m.mxir", "--runs", 5, "--compare", "-O0"]
    compared = report(*arguments)["compare"]
    assert [compared[key] for key in ("ratio_low", "ratio_high", "faster")] == [None] * 3
    assert "too few rounds" in succeeds(*arguments).stdout


def test_the_second_is_the_first_with_changes(sides):
    assert sides("-O2", "--compare", "-O0") == [("m.mxir -O2", 1), ("m.mxir -O0", 3)]
    assert sides("-O3", "--compare", "--disable-pass", "fuse-elementwise") == [
        ("m.mxir -O3", 1),
        ("m.mxir -O3 --disable-pass fuse-elementwise", 3),
    ]


def test_with_and_without_rules(sides):
    plain, ruled = ("m.mxir -O1", 3), ("m.mxir -O1 --rules r.mxrules", 2)
    assert sides("-O1", "--rules", "r.mxrules", "--compare") == [ruled, plain]
    assert sides("-O1", "--compare", "--rules", "r.mxrules") == [plain, ruled]


def test_the_side_without_a_plugin_has_none_of_its_kernels(
    report, refuses, plugin, scaled_difference, monkeypatch
):
    """A wrong kernel on both sides would agree with itself."""
    orders = [
        ["--plugin", plugin("trial"), "--compare"],
        ["--compare", "--plugin", plugin("trial")],
    ]
    for order in orders:
        assert report("bench", scaled_difference, *order, *QUICK)["compare"]["max_abs_diff"] < 1e-5
    monkeypatch.setenv("TRIAL_FAULT", "wrong")
    for order in orders:
        refuses("bench", scaled_difference, *order, "--tol", 1e-6, saying="not timed", status=1)


def test_another_precision_has_its_own_options(sides):
    _, (second, _) = sides(
        "--precision=int8", "--scales=per-token", "--compare", "--precision=bf16"
    )
    assert second == "m.mxir --precision=bf16"


def test_two_files(sides, succeeds):
    succeeds("compile", "m.mxir", "-O0")
    assert sides("--compare", "m.mxc") == [("m.mxir", 1), ("m.mxc", 3)]
    reordered = MODEL.replace("%x: f32[n, 8], %z: f32[n, 8]", "%z: f32[n, 8], %x: f32[n, 8]")
    for text in (reordered, MODEL.replace("%x", "%other")):
        Path("compare").write_text(text)
        assert sides("--compare", "compare")[1] == ("compare", 1)


def test_outputs_must_agree(refuses, report):
    Path("wrong.mxir").write_text(MODEL.replace("neg", "abs"))
    refuses("bench", "m.mxir", "--compare", "wrong.mxir", saying=['"y"', "not timed"], status=1)
    allowed = report("bench", "m.mxir", "--compare", "wrong.mxir", "--tol", 2, *QUICK)
    assert 0.1 < allowed["compare"]["max_abs_diff"] <= 2


def test_unused_padding_is_no_difference(report):
    Path("a.mxir").write_text("""graph(%x: f32[b, n, 2, 4], %mask: bool[b, n]) -> (y) {
      %keys = reshape %mask {shape = [b, 1, 1, n]}
      %zero = constant f32[] [0]
      %low = constant f32[] [-inf]
      %bias = select %keys, %zero, %low
      %0 = attention %x, %x, %x, %bias {scale = 0.5}
      yield %0
    }""")
    np.savez("in.npz", x=np.ones((1, 3, 2, 4), np.float32), mask=[[True, True, False]])
    arguments = ["a.mxir", "--inputs", "in.npz", "--compare", "--unused-padding", *QUICK]
    assert report("bench", *arguments)["compare"]["max_abs_diff"] < 1e-5


def test_a_gpu_against_the_cpu(report, emulator):
    compared = report("bench", "m.mxir", "--compare", "--target=cuda", *QUICK)["compare"]
    assert [compared[side]["device"][:3] for side in ("first", "second")] == ["cpu", "cud"]


@pytest.mark.parametrize(
    ("arguments", "saying"),
    [
        (["--compare"], "--compare needs a second model"),
        (["--compare=-O3"], "compare"),
        (["--compare", "-O1", "--compare", "-O3"], "--compare is given once"),
        (["--compare", "missing.onnx"], "missing.onnx"),
        (["--compare", "m.mxir", "extra"], "extra"),
        (["--compare", "--dim", "n=5"], "--compare"),
        (["--tol", 1], "--tol is the difference"),
    ],
    ids=str,
)
def test_bad_usage(refuses, arguments, saying):
    refuses("bench", "m.mxir", *arguments, saying=saying)


def test_other_inputs(refuses):
    Path("other.mxir").write_text("graph(%x: f32[n, 8]) -> (y) { yield %x }")
    refuses("bench", "m.mxir", "--compare", "other.mxir", saying="the first has the inputs")
