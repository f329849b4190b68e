"""The rules that `mxc suggest` writes for a model are sound, and fire where it says."""

import json

import pytest


def report_of(process):
    assert process.returncode == 0, process.stdout + process.stderr
    return json.loads(process.stdout)


def assert_round_trip(mxc, export, level, tmp_path):
    rules = tmp_path / "suggested.mxrules"
    found = report_of(mxc("suggest", export.model, level, "-o", rules, "--json"))["suggestions"]
    assert found
    report_of(mxc("check-rules", rules, "--instances", 20, "--json"))
    path = tmp_path / "model.mxc"
    fired = report_of(
        mxc("compile", export.model, level, "--rules", rules, "--no-verify", "-o", path, "--json")
    )["rewrites"]
    assert {it["name"]: fired.get(it["name"]) for it in found} == {
        it["name"]: it["occurrences"] for it in found
    }
    assert report_of(mxc("verify", path, "--reference", export.reference, "--json"))["passed"]
    path.unlink()


@pytest.mark.models("efficientnet", "lstm", "swin")
def test_round_trip(mxc, export, tmp_path):
    assert_round_trip(mxc, export, "-O2", tmp_path)


@pytest.mark.full
def test_round_trip_of_every_model(mxc, export, tmp_path):
    assert_round_trip(mxc, export, "-O3", tmp_path)
