"""The files of earlier releases still open, and give what they gave then."""

from pathlib import Path

import pytest

DATA = Path(__file__).parents[1] / "data"


@pytest.mark.parametrize("name", ["version1", "version1-O3"])
@pytest.mark.parametrize("extension", [".mxc", ".mxir"])
@pytest.mark.parametrize("engine", [[], ["--interpret"]], ids=["cpu", "interpreter"])
def test_old_file(report, name, extension, engine):
    model = DATA / (name + extension)
    result = report(
        "verify", model, "--reference", model.with_suffix(".npz"), "--tol", 1e-4, *engine
    )
    assert len(result["models"][0]["outputs"]) == {"version1": 8, "version1-O3": 4}[name]
