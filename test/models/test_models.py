"""Every model, from every exporter, is fully fused and gives PyTorch's numbers."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

TOLERANCE = 1e-3


@dataclass(frozen=True)
class Compiled:
    path: Path
    report: dict


def output_of(process):
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def assert_verified(process):
    report = json.loads(output_of(process))
    assert report["passed"] is True
    assert report["max_abs_diff"] <= TOLERANCE


@pytest.fixture(scope="module")
def compiled(mxc, export, tmp_path_factory):
    path = tmp_path_factory.mktemp("compiled") / "model.mxc"
    report = json.loads(output_of(mxc("compile", export.model, "-O3", "--json", "-o", path)))
    yield Compiled(path, report)
    path.unlink()  # pytest keeps its folders, and the full sizes add up to gigabytes.


@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2", "-O3"])
def test_source_matches_pytorch(mxc, export, level):
    assert_verified(mxc("verify", export.model, level, "--reference", export.reference, "--json"))


def test_every_site_is_fused(export, compiled):
    expected = export.sites | {"softmax": 0}
    assert {op: compiled.report["ops_after"].get(op, 0) for op in expected} == expected


def test_every_op_has_a_kernel(compiled):
    assert compiled.report["fallback_ops"] == {}


@pytest.mark.models("bert", "deberta", "distilbert", "eurobert", "minilm", "roberta")
def test_no_tensor_is_length_by_length(mxc, compiled):
    plan = output_of(mxc("inspect", compiled.path, "--plan"))
    shapes = [shape.split(", ") for shape in re.findall(r"%\d+: \w+\[(.*?)\]", plan)]
    names = [[size for size in shape if size.isidentifier()] for shape in shapes]
    assert any(names)
    assert [shape for shape in names if len(set(shape)) < len(shape)] == []


def test_compiled_file_matches_pytorch(mxc, export, compiled):
    assert_verified(mxc("verify", compiled.path, "--reference", export.reference, "--json"))


def test_run_writes_pytorchs_outputs(mxc, export, compiled, tmp_path):
    """Compares in NumPy, so that a fault in `mxc verify` cannot hide a wrong result."""
    cases = export.cases()
    assert len(cases) > 1
    for case, arrays in cases.items():
        inputs, outputs = tmp_path / f"{case}-inputs.npz", tmp_path / f"{case}-outputs.npz"
        np.savez(inputs, **{name: arrays[name] for name in export.input_names})
        output_of(mxc("run", compiled.path, "--inputs", inputs, "-o", outputs))
        with np.load(outputs) as actual:
            assert set(actual) == set(export.output_names)
            for name in export.output_names:
                np.testing.assert_allclose(
                    actual[name],
                    arrays[name],
                    rtol=0,
                    atol=TOLERANCE,
                    equal_nan=False,
                    strict=True,
                    err_msg=f"{name} in the case '{case}'",
                )
