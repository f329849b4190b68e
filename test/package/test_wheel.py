"""The wheel in fresh virtual environments, and `pip install` from the repository."""

import email
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from package_support import CONVOLUTION, DEMO, ROOT, SYSTEM_LIBRARY, run, tool

pytestmark = pytest.mark.full

# Prints the libraries that mxc's work has added to the process.
JOB = f"""
import numpy as np, numpy.random
def libraries():
    return {{line.split(None, 5)[5] for line in open("/proc/self/maps") if ".so" in line}}
before = libraries()
import mxc
model = mxc.compile("encoder.onnx", "encoder.mxc", level=3)
assert mxc.verify("encoder.mxc", "reference.npz").passed
assert (mxc.compile(b'''{CONVOLUTION}''')(np.ones((1, 34, 34, 4), "f"))["y"] == 18).all()
try:
    model(np.zeros(3))
except mxc.InputError:
    print(*sorted(libraries() - before), sep="", end="")
"""

PEERS = """
import numpy as np, onnx, onnxruntime, torch
image = torch.ones(1, 4, 64, 64)
assert (torch.nn.functional.conv2d(image, torch.ones(8, 2, 3, 3), groups=2) == 18).all()
onnx.checker.check_model(onnx.load("encoder.onnx"))
peer = onnxruntime.InferenceSession("encoder.onnx")
cases = np.load("reference.npz")
inputs = {it.name: cases["padded_" + it.name] for it in peer.get_inputs()}
assert np.allclose(peer.run(None, inputs)[0], cases["padded_last_hidden_state"], atol=1e-3)
"""


def install(folder, requirement, python=sys.executable, *options):
    run(python, "-m", "venv", *options, folder / "venv")
    run(folder / "venv/bin/pip", "install", requirement)
    shutil.copytree(DEMO, folder, dirs_exist_ok=True)
    return folder / "venv"


def assert_works_alone(venv):
    options = {"cwd": venv.parent, "env": {"LD_BIND_NOW": "1"}}
    loaded = list(map(Path, run(venv / "bin/python", "-c", JOB, **options).splitlines()))
    assert any("libstdc++-mxc" in path.name for path in loaded)
    # The standard library's modules bring libraries of their own.
    pythons = run(venv / "bin/python", "-c", "import sys; print(sys.base_prefix)").strip()
    for path in loaded:
        assert (
            path.is_relative_to(venv)
            or path.is_relative_to(pythons)
            or SYSTEM_LIBRARY.fullmatch(path.name)
        ), path
    run(venv / "bin/mxc", "verify", "encoder.mxc", "--reference", "reference.npz", **options)
    assert "absent.onnx" in run(venv / "bin/mxc", "compile", "absent.onnx", status=2, **options)


def test_in_a_fresh_environment(wheel, tmp_path):
    venv = install(tmp_path, wheel)
    assert_works_alone(venv)
    assert 'pip install "mxc[ray]"' in run(venv / "bin/python", "-c", "import mxc.ray", status=1)


def test_beside_pytorch_and_onnx_runtime(wheel, tmp_path):
    venv = install(tmp_path, wheel, sys.executable, "--system-site-packages")
    for script in (PEERS + JOB + PEERS, JOB + PEERS + JOB):
        assert str(venv) in run(venv / "bin/python", "-c", script, cwd=tmp_path, env={})


def test_tags_and_metadata(wheel, mxc, tmp_path):
    name, version, python, abi, platform = wheel.stem.split("-")
    assert (name, python, abi) == ("mxc", "cp312", "abi3")
    assert version in mxc("--version").stdout
    archive = zipfile.ZipFile(wheel)
    metadata = email.message_from_bytes(archive.read(f"mxc-{version}.dist-info/METADATA"))
    assert (metadata["License-Expression"], metadata["Provides-Extra"]) == ("Apache-2.0", "ray")
    for licence in metadata.get_all("License-File"):
        assert archive.read(f"mxc-{version}.dist-info/licenses/{licence}")
    assert "mxc/py.typed" in archive.namelist()

    run(tool("wheel"), "unpack", wheel, "-d", tmp_path)  # It checks RECORD's hashes.
    # `auditwheel show` would hold the versions of our own libstdc++ against the wheel.
    binaries = [*tmp_path.glob("*/mxc/**/*.so*"), *tmp_path.glob("*/mxc/bin/*")]
    versions = re.findall(r"Name: (GLIBC|GCC)_([\d.]+)", run(tool("readelf"), "-V", *binaries))
    newest = {"GLIBC": (2, 35), "GCC": (12, 0, 0)}
    assert platform == "manylinux_2_35_x86_64"
    assert {family for family, _ in versions} == set(newest)
    assert all(tuple(map(int, it.split("."))) <= newest[family] for family, it in versions)


def test_pip_installs_from_the_repository(tmp_path):
    """It builds the last commit, for the system's Python where there is one."""
    python = shutil.which("python3", path="/usr/bin") or sys.executable
    assert_works_alone(install(tmp_path, f"git+file://{ROOT}", python))
