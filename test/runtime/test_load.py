"""The long form of load_test."""

import os
import subprocess

import pytest


@pytest.mark.full
def test_a_hundred_thousand_runs_over_five_thousand_shapes(pytestconfig):
    done = subprocess.run(
        [pytestconfig.rootpath / "build/test/bin/load_test", "--gtest_filter=Load.*"],
        env=os.environ | {"MXC_FULL_LOAD": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "100000 runs over 5000 shapes" in done.stdout
