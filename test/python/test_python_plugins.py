"""Plug-ins and rules from Python. A plug-in stays loaded, so each test has its own interpreter."""

import shutil
from pathlib import Path

import pytest

import mxc

PRELUDE = """
import os, pickle, shutil, numpy as np, pytest, mxc
x, y = np.random.default_rng(0).normal(size=(2, 3, 5)).astype(np.float32)
powers = np.exp(3 * np.tanh(x) - y)
def check(model):
    np.testing.assert_allclose(model(x, y)["z"], powers / powers.sum(1, keepdims=True), rtol=1e-5)
"""


@pytest.fixture
def script(python, plugin, scaled_difference):
    shutil.copy(plugin("trial"), "libtrial.so")
    shutil.copy(scaled_difference, "model.mxir")
    return lambda text: python("-c", PRELUDE + text)


def test_compiling_loading_and_pickling(script):
    script("""
saved = mxc.compile("model.mxir", "model.mxc", plugins=["libtrial.so"])
assert saved.report["plugins"][0]["op"] == "trial.scaled-difference"
assert mxc.verify(saved).passed
in_memory = mxc.compile("model.mxir", plugins=["libtrial.so"]).with_threads(2)
with open("models.pickle", "wb") as file:
    pickle.dump([saved, in_memory], file)
check(saved)
""")
    script("""
with pytest.raises(mxc.InputError, match='plug-in "trial"'):
    mxc.load("model.mxc")
check(mxc.load("model.mxc", plugins=["libtrial.so"]))
""")
    script("""
contents = open("models.pickle", "rb").read()
os.chdir("/")
for model in pickle.loads(contents):
    check(model)
""")


def test_a_job_uses_only_its_own_plug_ins(script):
    Path("my.mxrules").write_text(
        "mxrules 1 fusion scaled-difference(%y, %k: scalar, %x) "
        "{ %0 = mul %x, %k  %1 = sub %0, %y }"
    )
    script("""
mxc.compile("model.mxir", plugins=["libtrial.so"])
report = mxc.compile("model.mxir", rules=["my.mxrules"]).report
assert (report["rewrites"]["scaled-difference"], report["plugins"]) == (1, [])
""")


def test_a_rebuilt_plug_in_is_not_taken_for_the_old_one(script):
    script("""
mxc.compile("model.mxir", plugins=["libtrial.so"])
os.replace(shutil.copy("libtrial.so", "new.so"), "libtrial.so")
with pytest.raises(mxc.InputError, match="has changed since this process loaded it"):
    mxc.compile("model.mxir", plugins=["libtrial.so"])
""")


def test_a_model_outlives_its_kernels_failure(script):
    script("""
model = mxc.compile("model.mxir", plugins=["libtrial.so"])
os.environ["TRIAL_FAULT"] = "throws-in-a-loop"
with pytest.raises(mxc.InputError, match="in the loop"):
    check(model)
with pytest.raises(mxc.CheckError, match="in the loop"):
    mxc.compile("model.mxir", plugins=["libtrial.so"])
del os.environ["TRIAL_FAULT"]
check(model)
""")


def test_the_package_has_the_headers():
    assert (Path(mxc.get_include()) / "mxc/plugin.hpp").is_file()
    assert (Path(mxc.get_include()).parent / "lib/cmake/mxc/mxcConfig.cmake").is_file()
