"""Loading plug-ins, and the .mxc files that need them."""

import math
import os
import shutil
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def needy(succeeds, plugin, scaled_difference):
    """Writes model.mxc, which needs ./libtrial.so."""
    shutil.copy(plugin("trial"), "libtrial.so")
    succeeds("compile", scaled_difference, "--plugin", "libtrial.so", "-o", "model.mxc")


def test_the_file_records_no_path(needy, report):
    manifest = report("inspect", "model.mxc", "--plugin", "libtrial.so")["manifest"]
    assert {key: value for key, value in manifest.items() if key.startswith("plugin")} == {
        "plugin.trial.version": "1.0",
        "plugin.trial.ops": "scaled-difference",
        "plugin.trial.kernels": "scaled-difference",
    }
    assert b"libtrial" not in Path("model.mxc").read_bytes()


@pytest.mark.parametrize("command", ["inspect", "verify", "bench"])
def test_the_file_never_loads_one(needy, refuses, monkeypatch, command):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(Path.cwd()))
    saying = ['version "1.0" of the plug-in "trial", for "scaled-difference"', "--plugin"]
    refuses(command, "model.mxc", saying=saying)


@pytest.mark.parametrize(
    ("fault", "saying"),
    [
        ("other-version", 'libtrial.so" is version "2.0"'),
        ("lacks-the-kernel", 'has no op or kernel "scaled-difference"'),
        ("lacks-the-cpu", 'has no kernel "scaled-difference" for the target "cpu"'),
    ],
)
def test_a_mismatch_is_refused(needy, refuses, monkeypatch, fault, saying):
    monkeypatch.setenv("TRIAL_FAULT", fault)
    refuses("verify", "model.mxc", "--plugin", "libtrial.so", saying=saying)


def test_one_name_is_one_file(needy, succeeds, refuses, plugin):
    Path("link.so").symlink_to("libtrial.so")
    succeeds("verify", "model.mxc", "--plugin", "libtrial.so", "--plugin", "link.so")
    both = ("--plugin", "libtrial.so", "--plugin", plugin("trial"))
    refuses("verify", "model.mxc", *both, saying='a plug-in named "trial" is loaded already')


def test_one_rule_has_one_plug_in(refuses, plugin, scaled_difference):
    both = ("--plugin", plugin("trial"), "--plugin", plugin("malformed"))
    refuses("verify", scaled_difference, *both, saying="are both kernels for the rule")


def test_a_bare_name_is_not_searched_for(refuses, plugin, scaled_difference, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(plugin("trial").parent))
    for name in ("libtrial.so", "libm.so.6"):
        refuses("verify", scaled_difference, "--plugin", name, saying=[name, "No such file"])


def test_what_is_no_plug_in(refuses, plugin, emulated_library, scaled_difference):
    whole = plugin("trial").read_bytes()
    Path("text.so").write_text("int main() {}")
    Path("empty.so").touch()
    Path("cut.so").write_bytes(whole[:8192])
    Path("stub.so").write_bytes(whole[:20])
    Path("foreign.so").write_bytes(whole[:18] + b"\xb7\x00" + whole[20:])  # For AArch64.
    os.mkfifo("pipe.so")
    for path, saying in {
        "text.so": "no shared library",
        "empty.so": "no shared library",
        "cut.so": "cut short",
        "stub.so": "cut short",
        "foreign.so": "cannot be loaded",
        "pipe.so": "not a file",
        ".": "not a file",
        emulated_library: "exports no mxc_plugin_entry",
    }.items():
        refuses("verify", scaled_difference, "--plugin", path, saying=[str(path), saying])


MALFORMED = {
    "newer": "use a newer mxc, or build it with this one's headers",
    "later-field": "sets a field that this mxc does not have",
    "later-flag": "a flag that this mxc does not know",
    "null": "its mxc_plugin is NULL",
    "no-size": "the `size` of its mxc_plugin is 0",
    "bad-name": 'its name is "a.b"',
    "bad-version": 'its version is "1 0"',
    "bad-rules": "malformed.mxrules:2:",
    "two-ops": 'two ops named "op"',
    "two-kernels": "two cpu kernels",
    "null-list": "its ops are NULL",
    "no-type-rule": "no type rule",
    "no-meaning": "either a decomposition or an evaluator",
    "no-run": "has no `run`",
    "no-target": "neither the CPU nor CUDA",
}


@pytest.mark.parametrize("fault", MALFORMED)
def test_a_malformed_one_is_refused(refuses, plugin, scaled_difference, monkeypatch, fault):
    monkeypatch.setenv("TRIAL_FAULT", fault)
    saying = ["libmalformed.so", MALFORMED[fault]]
    refuses("inspect", scaled_difference, "--plugin", plugin("malformed"), saying=saying)


def test_one_that_cannot_start_says_why(refuses, plugin, scaled_difference, monkeypatch):
    monkeypatch.setenv("TRIAL_FAULT", "cannot-start")
    refuses("inspect", scaled_difference, "--plugin", plugin("trial"), saying="it has no licence")


def test_an_exception_through_the_c_interface(refuses, plugin, scaled_difference):
    arguments = ("verify", scaled_difference, "--plugin", plugin("malformed"))
    refuses(*arguments, saying="lets an exception escape", status=1)


def test_one_of_version_1_still_works(report, output, refuses, plugin):
    frozen = ("--plugin", plugin("version_1"))
    Path("model.mxir").write_text("""symbol n in [0, 100]
    graph(%x: f32[n]) -> (y) {
      %0 = mul %x, 2
      %1 = version_1.tripled %0
      %2 = version_1.times %1 {factor = 5, flag = true, real = 0.5, integers = [1], reals = [1.5]}
      %3 = sin %2
      %4 = erf %3
      yield %4
    }""")
    compiled = report("compile", "model.mxir", *frozen)
    assert {"find-doubling", "erf-of-sin"} <= set(compiled["rewrites"])
    assert [(it["op"], it["nodes"], not it["declined"]) for it in compiled["plugins"]] == [
        ("version_1.times", 2, True),
        ("version_1.tripled", 1, False),
    ]
    x = np.linspace(-1, 1, 7, dtype=np.float32)
    expected = [math.erf(math.sin(30 * it)) for it in x]
    np.testing.assert_allclose(output("model.mxc", *frozen, x=x), expected, atol=1e-5)

    fixed = report("compile", "model.mxir", *frozen, "--dim", "n=3")
    assert fixed["plugins"][0]["declined"] == "the length is fixed"
    Path("matrix.mxir").write_text(
        "graph(%x: f32[2, 2]) -> (y) { %0 = version_1.tripled %x  yield %0 }"
    )
    refuses("inspect", "matrix.mxir", *frozen, saying="needs a vector")
