"""The converters of ATen ops, against eager PyTorch."""

import hashlib
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from aten_cases import GROUPS, REFUSALS

from tools.models import cache

FORMS = ["exported", "decomposed"]
# PyTorch takes long to export these.
SLOW = {(group, "symbolic") for group in ("arithmetic", "attention", "products", "resizing")}
# Relative and absolute, by the type of the result.
TOLERANCES = {"float16": (2e-3, 1e-3), "float32": (2e-5, 1e-5), "float64": (1e-9, 1e-12)}

# The ops of the Core ATen set that no case has, beside those for gradients.
WITHOUT_A_CASE = {
    "aten._fft_r2c.default": "refused: there are no complex numbers",
    "aten.rand.default": "refused: it is random",
    "aten.randn.default": "refused: it is random",
    "aten.randperm.default": "refused: it is random",
    "aten.resize_.default": "torch.export does not record it",
    "aten.atan2.out": "torch.export does not record it",
    "aten._local_scalar_dense.default": "a number, which the tests of the graph cover",
    "aten.sym_numel.default": "a number, which the tests of the graph cover",
    "aten.sym_stride.int": "a number, which the tests of the graph cover",
    "aten.sym_storage_offset.default": "a number, which the tests of the graph cover",
    "aten.sym_is_contiguous.default": "a number, which the tests of the graph cover",
}


def cached(name, lines, fill):
    """The folder that `fill(aten_programs, folder)` makes, and the manifest that it returns."""

    def fill_folder(folder):
        import aten_programs  # Takes seconds, so only on a miss.

        return fill(aten_programs, folder)

    exporter = Path(__file__).with_name("aten_programs.py").read_text()
    definition = "\n".join([*lines, exporter, metadata.version("torch")])
    folder = cache.root() / "aten" / name
    return folder, cache.ensure(
        folder, hashlib.sha256(definition.encode()).hexdigest(), fill_folder
    )


def fetch(group, sizes):
    is_symbolic = sizes == "symbolic"
    lines = [line.strip() for line in GROUPS[group].strip().splitlines()]
    lines = [line for line in lines if not (is_symbolic and line.startswith("fixed:"))]
    lines = [line.removeprefix("fixed: ") for line in lines]
    return cached(
        f"{group}-{sizes}",
        lines,
        lambda programs, folder: programs.write_programs(lines, is_symbolic, folder),
    )


def arrays(path):
    with np.load(path) as archive:
        return [archive[f"output_{index}"] for index in range(len(archive))]


def difference(actual, expected):
    """Says how the two differ, or gives None."""
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"{actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
    if tolerances := TOLERANCES.get(expected.dtype.name):
        differs = ~np.isclose(actual, expected, *tolerances, equal_nan=True)
    else:
        differs = actual != expected
    if not differs.any():
        return None
    return f"{actual[differs][:4]}, not {expected[differs][:4]}, first at {np.argwhere(differs)[0]}"


def all_programs():
    return [
        pytest.param(group, sizes, marks=[pytest.mark.full] if (group, sizes) in SLOW else [])
        for group in GROUPS
        for sizes in ("fixed", "symbolic")
    ]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("group", "sizes"), all_programs())
def test_cases_match_pytorch(mxc, tmp_path, group, sizes, form):
    folder, manifest = fetch(group, sizes)
    output = tmp_path / "output.npz"
    faults = []
    for engine in ("-O0 --interpret", "-O3"):
        for run in range(manifest["runs"]):
            inputs = folder / f"inputs{run}.npz"
            done = mxc(
                "run", folder / f"{form}.pt2", "--inputs", inputs, "-o", output, *engine.split()
            )
            assert done.returncode == 0, f"{engine}, run {run}: {done.stderr}"
            pairs = zip(arrays(output), arrays(folder / f"expected{run}.npz"), strict=True)
            for label, (actual, expected) in zip(manifest["labels"], pairs, strict=True):
                if fault := difference(actual, expected):
                    faults.append(f"{engine}, run {run}, {label}: {fault}")
    assert not faults, "\n".join(faults)


def test_each_core_op_has_a_case_or_a_reason():
    _, core = cached("core", [], lambda programs, _: {"ops": programs.core_ops()})
    manifests = [fetch(group, "fixed")[1] for group in GROUPS]
    tested = {op for manifest in manifests for form in FORMS for op in manifest["ops"][form]}
    untested = {op for op in core["ops"] if op not in tested and "_backward" not in op}
    assert untested == set(WITHOUT_A_CASE)


@pytest.mark.parametrize("name", REFUSALS)
def test_what_cannot_be_matched_is_refused(mxc, name):
    line, message = REFUSALS[name]
    folder, _ = cached(
        name, [line], lambda programs, folder: programs.write_programs([line], False, folder)
    )
    done = mxc("inspect", folder / "exported.pt2")
    assert done.returncode == 2
    assert message in done.stderr
