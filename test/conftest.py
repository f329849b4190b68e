"""Options and fixtures for the end-to-end tests."""

import os
import subprocess
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="add the slow tests, marked `full`")
    parser.addoption(
        "--all-variants",
        action="store_true",
        help="with --full, test every export of the full-size models and not only the usual ones",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "full: slow; deselected without --full")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--full"):
        return
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("full")])
    items[:] = [item for item in items if not item.get_closest_marker("full")]


@pytest.fixture(scope="session")
def mxc(pytestconfig):
    """Runs `build/bin/mxc`, or `$MXC_BIN`: `mxc("compile", path, "-O3")`.

    Returns the completed process, with its output as text, whatever its exit status. Keyword
    arguments go to `subprocess.run`.
    """
    executable = Path(os.environ.get("MXC_BIN", pytestconfig.rootpath / "build/bin/mxc")).resolve()
    if not executable.is_file():
        pytest.fail(f"{executable} is missing: run ./dev build, or set MXC_BIN", pytrace=False)

    def run(*arguments, **options):
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.run([executable, *map(str, arguments)], **defaults | options)

    return run


@pytest.fixture(scope="session")
def emulated_library(pytestconfig):
    """The CUDA back end on the emulator, for $MXC_CUDA_LIBRARY."""
    path = pytestconfig.rootpath / "build/test/lib/libmxc_cuda_emulated.so"
    if not path.is_file():
        pytest.fail(f"{path} is missing: run ./dev build", pytrace=False)
    return path


@pytest.fixture
def emulator(emulated_library, monkeypatch):
    """For the rest of the test, mxc's GPU is the emulator."""
    monkeypatch.setenv("MXC_CUDA_LIBRARY", str(emulated_library))


@pytest.fixture(scope="session")
def plugin(pytestconfig):
    """The path of one of the plug-ins in test/plugin: `plugin("trial")`."""

    def find(name):
        path = pytestconfig.rootpath / f"build/test/lib/lib{name}.so"
        if not path.is_file():
            pytest.fail(f"{path} is missing: run ./dev build", pytrace=False)
        return path

    return find


@pytest.fixture(scope="session")
def scaled_difference(pytestconfig):
    """A model with the fusion of those plug-ins: z = softmax(3 tanh(x) - y)."""
    return pytestconfig.rootpath / "test/plugin/scaled_difference.mxir"


@pytest.fixture
def no_gpu(monkeypatch):
    """For the rest of the test, mxc finds no GPU, whatever the machine has."""
    monkeypatch.delenv("MXC_CUDA_LIBRARY", raising=False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
