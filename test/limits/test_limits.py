"""Each limit of docs/limits.md: a file at it is taken, and one just past it is refused quickly."""

import subprocess
import zipfile
from pathlib import Path

import extreme_files as files
import numpy as np
import pytest
from extreme_files import node

MIB, GIB = 2**20, 2**30
ONE_THREAD = ("--threads", 1)

EXACT_LIMITS = {
    files.text_regions: (64, "levels"),
    files.text_brackets: (512, "levels"),
    files.text_rank: (32, ""),
    files.text_result_rank: (32, ""),
    files.text_terms: (256, "terms"),
    files.text_degree: (64, "factors"),
    files.text_atom: (4096, "characters"),
    files.onnx_subgraphs: (32, "levels"),
    files.onnx_calls: (64, "levels"),
    files.onnx_rank: (32, ""),
    files.onnx_result_rank: (32, ""),
    files.onnx_weight_rank: (32, ""),
    files.onnx_computed_sizes: (64, ""),
    files.onnx_unrolled_loop: (1024, "iterations"),
    files.onnx_sequence: (65536, "parts"),
    files.torch_json_depth: (256, "levels"),
    files.torch_subgraphs: (32, "levels"),
    files.torch_containers: (64, "levels"),
    files.torch_expression: (200, "levels"),
}


def the_limit(most, unit=""):
    return f"the limit is {most} {unit}".strip()


@pytest.mark.parametrize("make", EXACT_LIMITS, ids=lambda make: make.__name__)
def test_at_the_limit_and_past_it(accepts, refuses, make):
    most, unit = EXACT_LIMITS[make]
    accepts("compile", make(most), "-O3", "--no-verify", "-o", "out.mxc")
    accepts("inspect", "out.mxc", "--plan")
    refuses("inspect", make(most + 1), saying=the_limit(most, unit))


@pytest.mark.parametrize(
    "make",
    [files.text_regions, files.text_brackets, files.torch_json_depth, files.torch_expression],
)
def test_nesting_far_past_the_limit(refuses, make):
    refuses("inspect", make(100_000), saying=the_limit(*EXACT_LIMITS[make]))


def test_the_deepest_regions_run_on_a_small_stack(accepts):
    np.savez("inputs.npz", x=np.float32([1, 2]), y=np.float32([]), c=True)
    for engine in (ONE_THREAD, ["--interpret"]):
        accepts("run", files.text_regions(64), "--inputs", "inputs.npz", "-o", "out.npz", *engine)
        assert np.load("out.npz")["output0"].tolist() == [-1, -2]


def test_a_function_that_calls_itself(refuses):
    path = files.onnx_calls(1, files.chain("f0", 1, domain="local"))
    refuses("inspect", path, saying=the_limit(64, "levels"))


def test_guards(accepts, refuses):
    refuses("inspect", files.text_guards(2001), saying=the_limit(2000, "guards"))
    refuses("inspect", files.text_independent_guards(2001), saying=the_limit(2000, "guards"))
    accepts("compile", files.text_independent_guards(500))


@pytest.mark.parametrize(
    "node",
    ["softmax %x {axis = 1}", "layer_norm %x {epsilon = 0.1}", "rms_norm %x {epsilon = 0.1}"],
)
def test_an_empty_tensor_takes_no_memory_however_long_its_other_axes(accepts, node):
    np.savez("in.npz", x=np.zeros((2**40, 0), np.float32))
    model = files.text(f"%0 = {node}  yield %0", f"%x: f32[{2**40}, 0]")
    for engine in ([], ["--interpret"]):
        accepts("run", model, "--inputs", "in.npz", "-o", "out.npz", *engine)
        assert [array.shape for array in np.load("out.npz").values()] == [(2**40, 0)]


def test_nodes_in_an_onnx_file(refuses):
    refuses("inspect", files.onnx_with_nodes([b""] * 1_000_001), saying=the_limit(10**6, "nodes"))


@pytest.mark.full
def test_nodes_in_text(refuses):
    path = files.text_chain(1_000_001)
    refuses("inspect", path, saying=the_limit(10**6, "nodes"), memory=2 * GIB)


def test_calls_that_double_at_each_level(refuses):
    path = files.onnx_calls(60, files.chain("Identity", 1), calls=2)
    refuses("inspect", path, saying="expand too far; " + the_limit(10**6, "nodes"))


def test_few_nodes_that_become_many(refuses):
    weight = node("Constant", [], ["shape"], value_ints=[32768, 2])
    body = [
        weight,
        node("Expand", ["x", "shape"], ["rows"]),
        node("SplitToSequence", ["rows"], ["_"]),
    ]
    path = files.onnx_calls(10, [*body, node("Neg", ["x"], ["y"])], calls=2)
    refuses("inspect", path, saying=the_limit(10**6, "nodes"), memory=2 * GIB)


def test_constants_that_text_computes(accepts, refuses):
    accepts("inspect", files.text_splats(2 * GIB))
    refuses("compile", files.text_splats(2 * GIB + 1000), saying=the_limit(2 * GIB, "bytes"))


def test_a_weight_that_strides_repeat(refuses):
    path = files.torch_repeated_weight((2 * GIB + MIB) // 4)
    refuses("compile", path, saying=the_limit(2 * GIB, "bytes"))


@pytest.mark.full
def test_names_that_grow_with_their_calls(refuses):
    path = files.onnx_calls(20, calls=2, name="n" * 10_000)
    refuses("inspect", path, saying=the_limit(2 * GIB, "bytes"), memory=3 * GIB)


def test_a_huge_fill_is_never_folded(accepts):
    nodes = [node("ConstantOfShape", ["shape"], ["fill"]), node("Add", ["fill", "x"], ["y"])]
    path = files.save(files.model_of(nodes, weights={"shape": [2**40, 2]}))
    accepts("compile", path, "-O3", "--no-verify")
    assert Path("model.mxc").stat().st_size < 1000


def test_folding_stops_when_it_has_added_too_much(mxc):
    """Each product is as large as the weight, which stays: 64 MiB."""
    lines = ["%w = constant f32[8388608, 2] splat(1)"]
    for i in range(40):
        lines += [f"%m{i} = constant f32[2, 2] splat({i})", f"%{i} = matmul %w, %m{i}"]
    path = files.text("\n".join(lines) + "\nyield %w, " + ", ".join(f"%{i}" for i in range(40)))
    optimizer = mxc("--version").args[0].with_name("mxc-opt")
    folded = subprocess.check_output([optimizer, path, "--pass=fold-constants"], text=True)
    assert folded.count("= matmul") == 40 - 2 * GIB // (64 * MIB)


def test_values_in_json(refuses):
    path = files.torch_with_field(b"[" + b"0," * 50_000_000 + b"0]")
    refuses("inspect", path, saying=the_limit(50_000_000, "values"))


def padded_program(spaces):
    return files.archive_with(
        files.PROGRAM, lambda old: old + b" " * spaces, compression=zipfile.ZIP_DEFLATED
    )


def test_how_far_a_model_inflates(accepts, refuses):
    accepts("inspect", padded_program(16 * MIB))
    path = padded_program(24 * MIB)
    refuses("inspect", path, saying=the_limit(100 * Path(path).stat().st_size + 16 * MIB, "bytes"))


def run_on(inputs):
    model = files.text("%0 = reduce %x {kind = sum, axes = [0]}  yield %0", "%x: f32[n]")
    return ("run", model, "--inputs", inputs, "-o", "out.npz", *ONE_THREAD)


def test_how_far_arrays_inflate(accepts, refuses):
    np.savez_compressed("inputs.npz", x=np.zeros(10**7, np.float32))
    accepts(*run_on("inputs.npz"))
    path = files.claim_size("inputs.npz", "x.npy", GIB + 8 * MIB)
    refuses(*run_on(path), saying=the_limit(100 * Path(path).stat().st_size + GIB, "bytes"))


def test_the_most_that_is_inflated(refuses):
    """The archives are large enough for the ratio to be no obstacle."""
    np.savez_compressed("inputs.npz", x=np.float32([1]))
    path = files.claim_size("inputs.npz", "x.npy", 16 * GIB + 1, padding=170 * MIB)
    refuses(*run_on(path), saying=the_limit(16 * GIB, "bytes"))
    path = files.claim_size(padded_program(0), files.PROGRAM, 16 * GIB + 1, padding=170 * MIB)
    refuses("inspect", path, saying=the_limit(16 * GIB, "bytes"))


def test_the_rank_of_an_array(accepts, refuses):
    line = ("run", files.text_rank(32), "--inputs", "inputs.npz", "-o", "out.npz", *ONE_THREAD)
    files.npz_rank(32)
    accepts(*line)
    files.npz_rank(33)
    refuses(*line, saying=the_limit(32))


@pytest.mark.parametrize(
    ("size", "saying"), [(64 * GIB + 4, f"arena is {64 * GIB}"), (2 * GIB, "memory")]
)
def test_the_arena(refuses, size, saying):
    """The second is within the limit, but not within the process's cap."""
    model = files.text(
        f"%0 = broadcast %x {{shape = [{size // 4}]}}  %1 = scan %0 {{kind = sum, axis = 0}}"
        "  %2 = reduce %1 {kind = sum, axes = [0]}  yield %2",
        "%x: f32[1]",
    )
    np.savez("inputs.npz", x=np.float32([1]))
    line = ("run", model, "--inputs", "inputs.npz", "-o", "out.npz", *ONE_THREAD)
    refuses(*line, saying=saying, status=3)
