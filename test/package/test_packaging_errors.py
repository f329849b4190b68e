"""What packaging does when something is missing."""

import json
import sys

import pytest
from package_support import ROOT, run

from tools.package.conda import Environment
from tools.package.errors import PackageError


@pytest.fixture
def environment(tmp_path):
    """It has one package, with one library."""
    record = {
        "name": "thing",
        "version": "1.0",
        "build": "0",
        "license": "MIT",
        "files": ["lib/libthing.so"],
        "extracted_package_dir": str(tmp_path / "cache"),
    }
    (tmp_path / "conda-meta").mkdir()
    (tmp_path / "conda-meta/thing-1.0-0.json").write_text(json.dumps(record))
    return Environment(tmp_path)


def test_a_missing_licence_is_an_error(environment, tmp_path):
    package = environment.owner(tmp_path / "lib/libthing.so")
    with pytest.raises(PackageError, match="the licence of thing is not in"):
        environment.copy_licence(package, tmp_path / "out")
    (tmp_path / "cache/info/licenses").mkdir(parents=True)
    (tmp_path / "cache/info/licenses/LICENSE").write_text("the terms")
    environment.copy_licence(package, tmp_path / "out")
    assert (tmp_path / "out/LICENSE").read_text() == "the terms"


def test_a_library_of_no_package_is_an_error(environment, tmp_path):
    with pytest.raises(PackageError, match="licence is unknown"):
        environment.owner(tmp_path / "lib/libstray.so")


def test_the_build_back_end_names_a_missing_prerequisite(tmp_path):
    script = f"from tools.package.backend import build_wheel; build_wheel({str(tmp_path)!r})"
    output = run(sys.executable, "-B", "-c", script, cwd=ROOT, env={"PATH": ""}, status=1)
    assert "needs micromamba, mamba or conda" in output
    assert "Traceback" not in output


def test_one_failure_leaves_every_old_package_alone(tmp_path):
    """This CMake installs the runtime, and fails on the others."""
    cmake = tmp_path / "cmake"
    cmake.write_text('#!/bin/sh\n[ "$5" = runtime ] && mkdir "$7" || { echo full >&2; exit 1; }')
    cmake.chmod(0o755)
    settings = {"CMAKE_COMMAND": cmake, "CMAKE_PROJECT_VERSION": 1, "MXC_BUNDLE_FROM": tmp_path}
    lines = [f"{name}:STRING={value}\n" for name, value in settings.items()]
    (tmp_path / "CMakeCache.txt").write_text("".join(lines))
    command = [sys.executable, "-B", "-m", "tools.package", "--build", tmp_path]
    command += ["--output", tmp_path / "dist"]
    run(*command, "--only", "runtime", cwd=ROOT)
    (old,) = (tmp_path / "dist").iterdir()
    old.write_text("old")
    assert "full" in run(*command, cwd=ROOT, status=1)
    assert list((tmp_path / "dist").iterdir()) == [old]
    assert old.read_text() == "old"
