"""The packages, made once from the existing build."""

import pytest
from package_support import ROOT, run, tool


@pytest.fixture(scope="session")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(tool("python"), "-B", "-m", "tools.package", "--output", folder, cwd=ROOT)
    return folder


@pytest.fixture(scope="session")
def wheel(dist):
    (path,) = dist.glob("*.whl")
    return path
