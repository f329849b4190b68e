"""Branches, loops, recurrent layers and sizes that only a run knows, against ONNX Runtime."""

import json

import numpy as np
import onnx
import pytest
from tiny import open_session, succeeded

HUGE = np.iinfo(np.int64)


def floats(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def ints(values):
    return np.array(values, np.int64)


def parse(graph):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> main {graph}')


# Each is a graph, and lists of values for its inputs.
CASES = {
    "reshape": (
        "(float[a, b, c] x, int64[3] to) => (float[] y) { y = Reshape(x, to) }",
        [(floats(2, 3, 4), ints(to)) for to in ([4, 3, 2], [0, -1, 2], [-1, 0, 0], [1, 1, -1])],
    ),
    "reshape_partly_known": (
        """(float[n, 12] x, int64[1] k) => (float[] y) <int64[1] open = {-1}, int64[1] copy = {0}> {
          to = Concat<axis = 0>(copy, k, open)
          y = Reshape(x, to)
        }""",
        [(floats(2, 12), ints([k])) for k in (3, 0, 1)],
    ),
    "reshape_to_a_count": (
        """(float[n] x) => (float[] y) <float zero = {0}> {
          mask = Greater(x, zero)
          picked = Compress(x, mask)
          ones = Cast<to = 7>(mask)
          count = ReduceSum(ones)
          y = Reshape(picked, count)
        }""",
        [(floats(9),), (-np.abs(floats(2)),)],
    ),
    "expand": (
        "(float[a, b] x, int64[3] to) => (float[] y) { y = Expand(x, to) }",
        [(floats(3, 1), ints(to)) for to in ([2, 1, 4], [1, 3, 1], [0, 1, 0])],
    ),
    "slice": (
        """(float[n] x, int64[1] a, int64[1] b) => (float[] up, float[] down)
           <int64[1] axis = {0}, int64[1] two = {2}, int64[1] back = {-3}> {
          up = Slice(x, a, b, axis, two)
          down = Slice(x, b, a, axis, back)
        }""",
        [
            (floats(n), ints([a]), ints([b]))
            for n in (1, 9)
            for a, b in [(1, 6), (-4, -1), (5, 2), (HUGE.min, HUGE.max), (-100, 100), (9, 9)]
        ],
    ),
    "pad": (
        "(float[n, 3] x, int64[4] pads) => (float[] y) { y = Pad(x, pads) }",
        [(floats(4, 3), ints(pads)) for pads in ([1, 0, 2, 3], [-1, 1, 2, -2], [0, 0, 0, 0])],
    ),
    "range": (
        """(int64 a, int64 b, int64 step) => (int64[] whole, float[] real) <float k = {0.3}> {
          whole = Range(a, b, step)
          low = Cast<to = 1>(a)
          high = Cast<to = 1>(b)
          real = Range(low, high, k)
        }""",
        [tuple(map(ints, it)) for it in [(0, 7, 2), (5, -4, -3), (3, 3, 1), (4, 3, 2), (0, 1, -2)]],
    ),
    "durations": (
        """(float[n] x) => (float[] y) <int64 zero = {0}, int64 one = {1}, int64[1] axis = {0},
                                        int64[1] two = {2}> {
          grown = Exp(x)
          whole = Ceil(grown)
          sum = ReduceSum<keepdims = 0>(whole)
          total = Cast<to = 7>(sum)
          length = Unsqueeze(total, axis)
          twice = Mul(length, two)
          times = Range(zero, total, one)
          repeated = Tile(times, two)
          ones = ConstantOfShape<value = float[1] {1}>(twice)
          real = Cast<to = 1>(repeated)
          y = Add(real, ones)
        }""",
        [(floats(n),) for n in (0, 1, 7)],
    ),
    "masked": (
        """(float[n, 3] x) => (int64[] where, float[] y) <float zero = {0}> {
          mask = Greater(x, zero)
          where = NonZero(mask)
          again = NonZero(mask)
          rows = Transpose(again)
          picked = GatherND(x, rows)
          negated = Neg(picked)
          targets = Transpose(where)
          y = ScatterND(x, targets, negated)
        }""",
        [(floats(5, 3),), (-np.abs(floats(2, 3)),)],
    ),
    "top_k": (
        """(float[2, n] x, int64[1] k) => (float[] values, int64[] places) {
          whole = Round(x)
          values, places = TopK<largest = 0>(whole, k)
        }""",
        [(floats(2, 40), ints([k])) for k in (1, 7, 40)],
    ),
    "unique": (
        """(float[n, 2] x) => (float[] y, int64[] first, int64[] inverse, int64[] counts) {
          whole = Ceil(x)
          y, first, inverse, counts = Unique<axis = 0, sorted = 0>(whole)
        }""",
        [(floats(n, 2),) for n in (1, 40)],
    ),
    "suppression": (
        """(float[b, n, 4] boxes, float[b, 3, n] scores, int64[1] most) => (int64[] y)
           <float[1] overlap = {0.2}, float[1] least = {-0.5}> {
          y = NonMaxSuppression(boxes, scores, most, overlap, least)
        }""",
        [(floats(2, 30, 4), floats(2, 3, 30), ints([most])) for most in (0, 3, HUGE.max)],
    ),
    "branches_of_two_shapes": (
        """(float[n] x, bool flag) => (float[] y) <float zero = {0}> {
          z = If(flag) <
            then_branch = a () => (float[] twice) { twice = Concat<axis = 0>(x, x) },
            else_branch = b () => (float[] some) {
              mask = Greater(x, zero)
              some = Compress(x, mask)
            }>
          y = Exp(z)
        }""",
        [(floats(n), np.array(flag)) for n in (1, 6) for flag in (True, False)],
    ),
    "counted_loop": (
        """(float[n] x, int64 trips, bool go) => (float[] y) {
          y = Loop(trips, go, x) <body = g (int64 i, bool on, float[n] v) => (bool o, float[n] w) {
            o = Identity(on)
            step = Cast<to = 1>(i)
            w = Add(v, step)
          }>
        }""",
        [(floats(3), ints(n), np.array(go)) for n in (-1, 0, 4) for go in (True, False)],
    ),
    "early_exit": (
        """(float[2] x, int64 trips) => (float[] y, float[] all) <bool yes = {1}, float top = {9}> {
          y, all = Loop(trips, yes, x) <
            body = g (int64 i, bool on, float[2] v) => (bool o, float[2] w, float[2] shown) {
              w = Add(v, v)
              size = ReduceL1<keepdims = 0>(w)
              o = Less(size, top)
              shown = Neg(w)
            }>
        }""",
        [(floats(2) * scale, ints(n)) for scale in (0.1, 50) for n in (2, HUGE.max)],
    ),
    "growing_state": (
        """(float[n] x, int64 trips) => (float[] y) <bool yes = {1}> {
          y = Loop(trips, yes, x) <body = g (int64 i, bool on, float[a] v) => (bool o, float[b] w) {
            o = Identity(on)
            w = Concat<axis = 0>(v, x)
          }>
        }""",
        [(floats(2), ints(n)) for n in (0, 3)],
    ),
    "nested": (
        """(float[n] x, int64 trips) => (float[] y, float[] sums)
           <bool yes = {1}, float zero = {0}, int64 two = {2}, float half = {0.5}> {
          y, sums = Loop(trips, yes, x) <
            body = g (int64 i, bool on, float[n] v) => (bool o, float[n] w, float sum) {
              o = Identity(on)
              early = Less(i, two)
              some = If(early) <
                then_branch = a () => (float[] positive) {
                  mask = Greater(v, zero)
                  positive = Compress(v, mask)
                },
                else_branch = b () => (float[] both) { both = Concat<axis = 0>(v, x) }>
              sum = ReduceSum<keepdims = 0>(some)
              w = Sub(v, half)
            }>
        }""",
        [(floats(n), ints(4)) for n in (1, 8)],
    ),
    "scan": (
        """(float[2] start, float[2, n] x) => (float[] last, float[] all) {
          last, all = Scan(start, x) <
            num_scan_inputs = 1, scan_input_axes = [-1], scan_input_directions = [1],
            scan_output_axes = [1], scan_output_directions = [1],
            body = g (float[2] s, float[2] row) => (float[2] next, float[2] shown) {
              next = Sub(row, s)
              shown = Tanh(next)
            }>
        }""",
        [(floats(2), floats(2, n)) for n in (1, 5)],
    ),
}


def recurrent(op, gates, attributes):
    """Bidirectional, with every optional input."""
    shapes = {"w": (2, gates * 5, 4), "r": (2, gates * 5, 5), "b": (2, gates * 10)}
    states = {"h": (2, 3, 5)} | ({"c": (2, 3, 5), "p": (2, 15)} if op == "LSTM" else {})
    declared = ", ".join(f"float{list(shape)} {name}" for name, shape in (shapes | states).items())
    outputs = ["y", "last"] + (["cell"] if op == "LSTM" else [])
    graph = f"""(float[t, 3, 4] x, int32[3] lengths, {declared})
        => ({", ".join(f"float[] {name}" for name in outputs)}) {{
      {", ".join(outputs)} = {op}<hidden_size = 5, direction = "bidirectional", {attributes}>
          (x, w, r, b, lengths, {", ".join(states)})
    }}"""
    weights = [floats(*shape) / (2 + i) for i, shape in enumerate((shapes | states).values())]
    runs = [(floats(max(n), 3, 4), np.array(n, np.int32), *weights) for n in ([6, 2, 5], [1, 1, 1])]
    return graph, runs


CASES |= {
    "lstm": recurrent("LSTM", 4, "clip = 0.9"),
    "coupled_lstm": recurrent("LSTM", 4, "input_forget = 1"),
    "gru": recurrent("GRU", 3, "linear_before_reset = 1"),
    "resetting_gru": recurrent(
        "GRU",
        3,
        """activations = ["HardSigmoid", "Softsign", "Sigmoid", "ScaledTanh"],
           activation_alpha = [0.3, 0.7], activation_beta = [0.4, 1.5]""",
    ),
    "rnn": recurrent("RNN", 1, 'activations = ["LeakyRelu", "Elu"], activation_alpha = [0.2, 0.5]'),
}
# Their graphs depend on the value of an input, so only an .mxc can hold them.
SPECIALISED = {"growing_state"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Has NAME.onnx, and NAME.npz with the inputs and ONNX Runtime's outputs of each run."""
    root = tmp_path_factory.mktemp("control")
    for name, (graph, runs) in CASES.items():
        model = parse(graph)
        onnx.save(model, root / f"{name}.onnx")
        session = open_session(root / f"{name}.onnx")
        arrays = {}
        for index, values in enumerate(runs):
            inputs = dict(zip((it.name for it in model.graph.input), values, strict=True))
            arrays |= {f"run{index}_{key}": it for key, it in (inputs | session(inputs)).items()}
        np.savez(root / f"{name}.npz", **arrays)
    return root


def failures(mxc, folder, models, *options):
    references = [f"--reference={name}.npz" for name in models]
    done = mxc("verify", *models.values(), *references, *options, "--json", cwd=folder)
    results = zip(models, json.loads(done.stdout)["models"], strict=True)
    return {
        name: it.get("error", it.get("max_abs_diff")) for name, it in results if not it["passed"]
    }


@pytest.mark.usefixtures("emulator")
@pytest.mark.parametrize("engine", ["-O0 --interpret", "-O3", "--target=cuda"])
def test_each_engine_agrees(mxc, folder, engine):
    models = {name: f"{name}.onnx" for name in CASES}
    assert not failures(mxc, folder, models, *engine.split(), "--tol", "2e-5")


def test_compiled_files_agree(mxc, folder):
    for name in CASES:
        succeeded(mxc("compile", f"{name}.onnx", cwd=folder))
    assert not failures(mxc, folder, {name: f"{name}.mxc" for name in CASES}, "--tol", "2e-5")


def test_half_precision_stays_close(mxc, folder):
    models = {name: f"{name}.onnx" for name in ("lstm", "gru", "scan", "branches_of_two_shapes")}
    assert not failures(mxc, folder, models, "--precision=fp16", "--interpret", "--tol", "2e-2")


def test_calibration_sees_past_a_computed_size(mxc, tmp_path):
    model = parse("""
      (float[1, 8, 6, 6] x) => (float[] y) <int64[1] start = {0}, int64[1] axis = {3}> {
        flat = ReduceSum<keepdims = 0>(x)
        size = Abs(flat)
        whole = Cast<to = 7>(size)
        count = Unsqueeze(whole, start)
        end = Add(count, axis)
        part = Slice(x, start, end, axis)
        y = Conv(part, w)
      }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(floats(8, 8, 3, 3), "w"))
    onnx.save(model, tmp_path / "model.onnx")
    np.savez(tmp_path / "data.npz", x=floats(20, 8, 6, 6) / 8)
    options = ["--precision=int8", "--calibrate=data.npz", "--json"]
    report = json.loads(succeeded(mxc("compile", "model.onnx", *options, cwd=tmp_path)))
    assert report["ops_after"]["quantized_conv"] == 1
    assert report["int8_share"] == 1
    assert report["error"]["rel_l2"] < 0.03


@pytest.mark.parametrize(
    ("graph", "saying"),
    [
        (
            """(float[n] x) => (float[] y) {
              trips = Size(x)
              y = Loop(trips, "", x) <body = g (int64 i, bool b, float[a] v) => (bool b, float w) {
                w = Concat<axis = 0>(v, x)
              }>
            }""",
            "depends on n; fix that with --dim",
        ),
        (
            """(float[n] x) => (float[] y) <bool yes = {1}> {
              y = Loop("", yes, x) <body = g (int64 i, bool on, float[n] v) => (bool on, float w) {
                w = Neg(v)
              }>
            }""",
            "has not ended after",
        ),
        (
            """(float[n] x) => (float[] y) <float low = {0}, float high = {-3}> {
              step = ReduceSum<keepdims = 0>(x)
              y = Range(low, high, step)
            }""",
            "divided by zero",
        ),
    ],
    ids=["growing", "endless", "no_step"],
)
def test_refusals(mxc, tmp_path, graph, saying):
    onnx.save(parse(graph), tmp_path / "model.onnx")
    np.savez(tmp_path / "inputs.npz", x=np.zeros(3, np.float32))
    done = mxc("run", "model.onnx", "--inputs=inputs.npz", "-o", "out.npz", cwd=tmp_path)
    assert done.returncode == 2
    assert saying in done.stderr


def test_per_node_says_what_it_skips(mxc, folder):
    done = mxc("verify", "scan.onnx", "--per-node", cwd=folder)
    assert done.returncode == 0, done.stderr
    assert 'the nodes inside for "last" are not compared' in done.stderr


@pytest.mark.parametrize("name", sorted(CASES.keys() - SPECIALISED))
def test_written_files_agree(mxc, folder, name):
    written = folder / f"{name}.written.onnx"
    succeeded(mxc("compile", folder / f"{name}.onnx", "-o", written))
    onnx.checker.check_model(written)
    original, copy = open_session(folder / f"{name}.onnx"), open_session(written)
    names = [it.name for it in onnx.load(written).graph.input]
    for values in CASES[name][1]:
        inputs = dict(zip(names, values, strict=True))
        actual = copy(inputs)
        for output, expected in original(inputs).items():
            np.testing.assert_allclose(actual[output], expected, atol=2e-5, rtol=1e-5, strict=True)


@pytest.mark.parametrize("name", ["durations", "masked"])
def test_a_size_is_bound_once(mxc, folder, name):
    report = json.loads(succeeded(mxc("compile", f"{name}.onnx", "--json", cwd=folder)))
    assert report["ops_before"]["bind"] == 1
