"""The built library, its installed tree, and the compilers that made it."""

import os
import re
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def build(pytestconfig):
    return pytestconfig.rootpath / "build"


@pytest.fixture(scope="session")
def library(build):
    path = build / "lib/libmxc.so"
    if not path.is_file():
        pytest.fail(f"{path} is missing: run ./dev build", pytrace=False)
    return path


@pytest.fixture(scope="session")
def tool(build):
    """Runs one of the build's tools, `tool("CXX", "--version")`, and returns what it prints."""
    cache = dict(
        re.findall(r"^CMAKE_(\w+):\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.M)
    )
    compiler = Path(cache["CXX_COMPILER"])
    tools = cache | {
        "CMAKE": cache["COMMAND"],
        "CXX": str(compiler),
        "CC": str(compiler.with_name(compiler.name.replace("g++", "gcc"))),
    }
    environment = os.environ | {
        "CC": tools["CC"],
        "CXX": tools["CXX"],
        "CFLAGS": "-Wall -Wextra -Wpedantic -Werror",
        "CXXFLAGS": "-Wall -Wextra -Wpedantic -Werror",
        "CMAKE_GENERATOR": cache["GENERATOR"],
        "PATH": f"{Path(cache['MAKE_PROGRAM']).parent}{os.pathsep}{os.environ['PATH']}",
    }

    def run(name, *arguments, **options):
        command = [tools[name], *map(str, arguments)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def installed(tool, build, library, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("installed")
    tool("CMAKE", "--install", build, "--prefix", prefix, "--component", "runtime")
    return prefix


@pytest.fixture(scope="session")
def demo_source(pytestconfig):
    return pytestconfig.rootpath / "examples/demo/encoder.onnx"


@pytest.fixture(scope="session")
def demo(mxc, demo_source, tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "encoder.mxc"
    assert mxc("compile", demo_source, "-o", path).returncode == 0
    return path
