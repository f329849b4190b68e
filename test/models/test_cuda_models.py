"""Every model compiles for cuda, and its tiny form gives PyTorch's numbers on the emulator."""

import json
import re

import numpy as np
import pytest

from tools.bench.engine import Precision, read_arrays
from tools.bench.measurement import TOLERANCES, largest_difference, largest_relative_error
from tools.models import cache, catalog, classifiers
from tools.models.precisions import is_calibrated, largest_error
from tools.models.variants import Attention, Exporter, Size, Variant

TINY_MODELS = [name for name, model in catalog.MODELS.items() if Size.TINY in model.sizes]
PRECISIONS = ["fp32", "fp16", "int8"]
MOST_LAUNCHES_IN_A_LAYER = 8


def fetch_tiny(name):
    if name in classifiers.MODELS:
        variant = classifiers.MODELS[name].usual_variants[0]
        return classifiers.fetch(catalog.Key(Size.TINY, name, variant))
    return cache.fetch(catalog.Key(Size.TINY, name, catalog.MODELS[name].usual_variants[0]))


@pytest.fixture
def report(mxc):
    def run(*arguments):
        process = mxc(*arguments, "--json")
        assert process.returncode == 0, process.stdout + process.stderr
        return json.loads(process.stdout)

    return run


@pytest.fixture
def compile_for_cuda(report, no_gpu, tmp_path):
    """Asserts that nothing is left to the CPU and that the fusions hold. Returns the file."""
    path = tmp_path / "model.mxc"

    def run(export, precision):
        options = ["--tf32" if precision == "tf32" else f"--precision={precision}"]
        if is_calibrated(export, precision):
            options += ["--calibrate", export.reference]
        result = report(
            "compile", export.model, "-O3", "--target=cuda", *options, "--no-verify", "-o", path
        )
        assert (result["target"], result["fallback_ops"]) == ("cuda", {})
        assert result["precision"] == precision.replace("tf32", "fp32")
        assert {op: result["ops_after"].get(op, 0) for op in export.sites} == export.sites
        return path

    yield run
    path.unlink(missing_ok=True)  # pytest keeps its folders, and the full sizes are large.


@pytest.fixture
def emulate(report, emulated_library, monkeypatch, tmp_path):
    """Returns a compiled model's outputs on the emulator."""

    def run(model, inputs):
        monkeypatch.setenv("MXC_CUDA_LIBRARY", str(emulated_library))
        given, got = tmp_path / "inputs.npz", tmp_path / "outputs.npz"
        np.savez(given, **inputs)
        assert report("run", model, "--inputs", given, "-o", got)["device"].startswith("cuda (")
        return read_arrays(got)

    return run


def joined(cases, names):
    """Each output's elements over all cases: one case alone may have only two."""
    return {name: np.concatenate([case[name].ravel() for case in cases]) for name in names}


@pytest.mark.parametrize(
    ("name", "precision"),
    [
        *(
            (name, precision)
            for name in [*TINY_MODELS, "bert-classifier"]
            for precision in PRECISIONS
        ),
        *(("eurobert", "bf16"), ("resnet", "bf16"), ("vit", "tf32")),
    ],
)
def test_tiny_model_matches_pytorch(compile_for_cuda, emulate, name, precision):
    """The cases have odd lengths and sizes, and padding on either side."""
    export = fetch_tiny(name)
    compiled = compile_for_cuda(export, precision)
    cases = export.cases().values()
    results = [emulate(compiled, {key: case[key] for key in export.input_names}) for case in cases]
    for case, outputs in zip(cases, results, strict=True):
        types = {key: (array.dtype, array.shape) for key, array in outputs.items()}
        assert types == {key: (case[key].dtype, case[key].shape) for key in export.output_names}

    actual, expected = (joined(each, export.output_names) for each in (results, cases))
    if precision == "fp32":
        assert largest_difference(actual, expected) <= TOLERANCES[Precision.FP32]
    else:
        assert largest_relative_error(actual, expected) <= largest_error(export, precision)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("exporter", [Exporter.OPSET13, Exporter.DYNAMO])
@pytest.mark.parametrize("name", TINY_MODELS)
def test_other_exports_and_levels(report, emulator, name, exporter, level):
    """They spell the same models in other primitives, which at -O0 each need a kernel."""
    attention = None if catalog.MODELS[name].convolutional else Attention.EAGER
    export = cache.fetch(catalog.Key(Size.TINY, name, Variant(exporter, attention)))
    result = report("verify", export.model, level, "--target=cuda", "--reference", export.reference)
    assert result["max_abs_diff"] <= TOLERANCES[Precision.FP32]


def layer_lengths(launches):
    """From each attention to the next is one layer's worth of launches."""
    places = [i for i, launch in enumerate(launches) if re.search("attention|attend", launch)]
    assert len(places) > 1, launches
    return np.diff(places).tolist()


def planned_launches(report, compiled):
    plan = report("inspect", compiled, "--plan")["plan"]
    return re.findall(r"^ *\d+  .*? = (\w+)<", plan, re.MULTILINE)


@pytest.fixture
def trace(compile_for_cuda, emulate, monkeypatch, tmp_path):
    """Returns a tiny model's file in FP16, and the emulator's events for its padded batch."""

    def run(name):
        export = fetch_tiny(name)
        compiled = compile_for_cuda(export, "fp16")
        log = tmp_path / f"{name}.jsonl"
        monkeypatch.setenv("MXC_EMULATOR_LOG", str(log))
        emulate(compiled, {key: export.cases()["padded"][key] for key in export.input_names})
        return compiled, [json.loads(line) for line in log.read_text().splitlines()]

    return run


def launched(events):
    return [e.get("kernel", "") for e in events if e["event"] in ("launch", "matmul")]


def waits(events):
    """How often the host waits between the first kernel and the last."""
    kinds = [event["event"] for event in events]
    places = [i for i, kind in enumerate(kinds) if kind in ("launch", "matmul")]
    return kinds[places[0] : places[-1]].count("synchronization")


def test_launches_in_a_bert_layer(report, trace):
    compiled, events = trace("bert")
    (length,) = layer_lengths(launched(events))
    assert layer_lengths(planned_launches(report, compiled)) == [length]
    assert length <= MOST_LAUNCHES_IN_A_LAYER


@pytest.mark.parametrize("name", ["bert-classifier", "roberta"])
def test_skipping_padding_costs_one_wait(report, trace, name):
    compiled, events = trace(name)
    steps = planned_launches(report, compiled)
    assert {step for step in steps if "attention" in step} == {"packed_attention"}
    assert waits(events) == 1


def test_relative_attention_takes_two_launches(report, trace):
    compiled, events = trace("deberta")
    layers = fetch_tiny("deberta").sites["attention"]
    assert planned_launches(report, compiled).count("relative_attention") == layers
    kernels = [kernel.split("<")[0] for kernel in launched(events)]
    assert kernels.count("position_products") == kernels.count("flash_attention") == layers


@pytest.mark.full
@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("name", catalog.MODELS)
def test_benchmark_model_compiles(report, compile_for_cuda, name, precision):
    export = cache.fetch(catalog.Key(Size.FULL, name, catalog.MODELS[name].usual_variants[0]))
    launches = planned_launches(report, compile_for_cuda(export, precision))
    assert sum(launch.endswith("attention") for launch in launches) == export.sites["attention"]
    if (name, precision) == ("bert", "fp16"):
        assert max(layer_lengths(launches)) <= MOST_LAUNCHES_IN_A_LAYER
