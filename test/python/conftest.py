"""Each test of the Python package runs in an empty folder, and any warning that it does not expect
fails it."""

import os
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

import mxc


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings():
        warnings.simplefilter("error", mxc.ModelWarning)
        yield


@pytest.fixture
def python():
    """Runs another interpreter, which can import mxc and the models of these tests."""
    folders = [Path(mxc.__file__).parent.parent, Path(__file__).parent]

    def run(*arguments, status=0):
        process = subprocess.run(
            [sys.executable, *map(str, arguments)],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))},
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert process.returncode == status, process.stdout + process.stderr
        return process

    return run
