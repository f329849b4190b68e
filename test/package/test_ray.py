"""mxc.ray, from the wheel, on a real cluster of one machine."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from package_support import CACHE, DEMO, run

pytestmark = pytest.mark.full

RAY = "2.60.0"

# The cluster has a network with nothing but loopback, and no process of it outlives the test.
NAMESPACES = ["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
ISOLATED = ["unshare", *NAMESPACES, "sh", "-c", 'ip link set lo up && "$@"', "sh"]
PATH = f"{os.defpath}:/usr/sbin:/sbin"


@pytest.fixture(scope="module")
def python():
    venv = CACHE / f"venvs/ray-{RAY}-{Path(sys.base_prefix).name}"
    if not (venv / ".complete").exists():
        run(sys.executable, "-m", "venv", "--clear", venv)
        run(venv / "bin/pip", "install", f"ray[data]=={RAY}")
        (venv / ".complete").touch()
    return venv / "bin/python"


def test_every_row_comes_out_once_though_an_actor_dies(python, wheel, tmp_path):
    if subprocess.run([*ISOLATED, "true"], env={"PATH": PATH}).returncode != 0:
        pytest.skip("this needs unshare and ip, and the right to make a network namespace")
    run(python, "-m", "pip", "install", "--no-deps", "--target", tmp_path / "site", wheel)
    # Without this file Ray asks the clouds' metadata services where it is, statistics on or off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    variables = {
        "HOME": str(tmp_path),
        "PATH": PATH,
        "PYTHONPATH": str(tmp_path / "site"),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On Linux too, it means loopback alone.
    }
    job = [python, Path(__file__).with_name("ray_job.py"), DEMO / "encoder.onnx"]
    output = run(*ISOLATED, *job, cwd=tmp_path, env=variables, timeout=900)
    assert output.count("passed:") == 3
