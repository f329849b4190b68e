"""`mxc check-rules`: the built-in rules pass, and planted faults are found, shrunk and kept."""

import json
import math
import os
import re
import subprocess
from pathlib import Path

import pytest

SOUND = Path(__file__).with_name("sound.mxrules")
UNSOUND = Path(__file__).with_name("unsound.mxrules")
NAMES = re.findall(r"^simplification ([\w-]+)", UNSOUND.read_text(), re.MULTILINE)

SWAP = "mxrules 1\nsimplification swap(%a, %b) { %0 = sub %a, %b } => { %1 = sub %b, %a }\n"


@pytest.fixture
def check(mxc, tmp_path, monkeypatch):
    """Runs check-rules in an empty folder, asserts its status, and returns the report."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        process = mxc("check-rules", *arguments, "--json")
        assert process.returncode == status, process.stdout + process.stderr
        report = json.loads(process.stdout)
        assert report["passed"] == (status == 0)
        return report

    return run


@pytest.fixture
def run_lit_test(mxc):
    """Runs a test's RUN line, with lit's substitutions."""
    tools = Path(mxc("--version").args[0]).parent

    def run(test):
        test = Path(test).resolve()
        line = test.read_text().splitlines()[0].removeprefix("// RUN: ")
        values = {"%s": f"'{test}'", "%S": str(test.parent), "%%": "%"}
        return subprocess.run(
            ["bash", "-c", re.sub("%[sS%]", lambda found: values[found[0]], line)],
            env=os.environ | {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"},
            capture_output=True,
            text=True,
        )

    return run


def rule_file(text, name="my.mxrules"):
    Path(name).write_text(text)
    return name


def statuses(report):
    return {rule["name"]: rule["status"] for rule in report["rules"]}


def test_every_built_in_rule_passes(check, pytestconfig):
    report = check()
    assert all(rule["fired"] >= 50 and rule["compared"] > 0 for rule in report["rules"])
    assert not Path("counter-examples").exists()

    declared = set()
    for source in (pytestconfig.rootpath / "passes").rglob("*.*"):
        text = source.read_text()
        declared |= set(re.findall(r'(?:fusion|simplification)\(\s*"([\w-]+)"', text))
        declared |= set(re.findall(r"^(?:fusion|simplification) ([\w-]+)\(", text, re.MULTILINE))
    assert len(declared) > 50
    assert declared <= set(statuses(report))
    assert {"cse", "trim-rows", "pack-linears"} <= set(report["passes_without_rules"])

    gelu = next(rule for rule in report["rules"] if rule["name"] == "erf-gelu")
    assert gelu["types"] == ["f16", "bf16", "f32", "f64"]
    assert {"scalar", "empty", "unit", "equal", "distinct", "symbolic"} <= set(gelu["shapes"])


@pytest.mark.full
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_built_in_rules_pass_with_other_seeds(check, seed):
    check("--seed", seed, "--instances", 1000)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_unsound_rules_are_caught_and_shrunk(check, seed):
    report = check(UNSOUND, "--seed", seed, status=1)
    assert statuses(report) == dict.fromkeys(NAMES, "unsound")
    for rule in report["rules"]:
        shapes = re.findall(r"\w\[([\d, ]*)\]", rule["counter_example"]["before"])
        sizes = [math.prod(map(int, re.findall(r"\d+", shape))) for shape in shapes]
        assert max(sizes) <= 12, rule["counter_example"]["before"]


@pytest.mark.parametrize("seed", [0, 1])
def test_their_twins_pass(check, seed):
    report = check(SOUND, "--seed", seed, "--instances", 400)
    assert statuses(report) == dict.fromkeys(NAMES, "passed")


def test_each_counter_example_fails_when_it_is_run(check, run_lit_test):
    for rule in check(UNSOUND, status=1)["rules"]:
        example = rule["counter_example"]
        assert example["test"] == f"counter-examples/{rule['name']}.mxir"
        process = run_lit_test(example["test"])
        assert process.returncode == 1, process.stderr
        assert example["difference"] in process.stderr


def test_a_counter_example_passes_once_the_rule_is_mended(check, run_lit_test):
    name = rule_file(SWAP, 'it\'s 100%s "$HOME".mxrules')
    test = check(name, "-o", "a/b", status=1)["rules"][0]["counter_example"]["test"]
    assert test == "a/b/swap.mxir"
    assert run_lit_test(test).returncode == 1
    rule_file(SWAP.replace("sub %b, %a", "sub %b, %a\n %2 = neg %1"), name)
    process = run_lit_test(test)
    assert process.returncode == 0, process.stderr
    assert "neg" in process.stdout


def test_the_text_shows_both_sides(check, mxc):
    process = mxc("check-rules", rule_file(SWAP))
    assert process.returncode == 1
    for part in ('"swap" is unsound', "sub %a, %b", "sub %b, %a", "result after", "swap.mxir"):
        assert part in process.stdout


def test_a_seed_gives_one_report(check):
    first, again, other = (check(UNSOUND, "--seed", seed, status=1) for seed in (5, 5, 6))
    assert first == again
    assert first["rules"] != other["rules"]


def test_a_rule_that_never_fires_does_not_pass(check):
    text = 'mxrules 1\nfusion never(%x: [n]) { %0 = neg %x } where n < 0 else "too long"\n'
    (rule,) = check(rule_file(text), status=1)["rules"]
    assert (rule["status"], rule["fired"]) == ("unchecked", 0)
    assert rule["refusal"]


def test_a_model_s_own_sizes_and_attributes_are_met(check):
    text = """mxrules 1
    fusion heads(%x: f32[batch, length, 48], %w: constant f32[48, 144], %b: constant) {
      %0 = linear %x, %w, %b
      %1 = slice %0 {axis = 2, start = 48, size = 48, step = 1}
      %2 = reshape %1 {shape = [batch, length, 4, 12]}
      %3 = transpose %2 {permutation = [0, 2, 1, 3]}
    }
    fusion squeeze(%x, %w: constant, %v: constant) {
      %0 = conv %x, %w {strides = [2, 2], dilations = [1, 1], pads_before = _, pads_after = _,
                        groups = _, activation = relu}
      %1 = reduce %0 {kind = mean, axes = [1, 2]}
      %2 = conv %1, %v {strides = [1, 1], dilations = [1, 1], pads_before = [0, 0],
                        pads_after = [0, 0], groups = 1, activation = sigmoid}
      %3 = mul %0, %2
    }"""
    report = check(rule_file(text), "--instances", 50)
    assert statuses(report) == {"heads": "passed", "squeeze": "passed"}


def test_an_overflow_that_any_bracketing_risks_is_only_noted(check):
    text = """mxrules 1
    simplification bracket(%a: f32, %b, %c) { %0 = div %a, %b  %1 = div %0, %c }
    => { %2 = mul %b, %c  %3 = div %a, %2 }"""
    (rule,) = check(rule_file(text))["rules"]
    assert rule["out_of_range"] > 0


def test_a_plug_in_s_kernel_is_compared_with_the_body(check, plugin, run_lit_test, monkeypatch):
    arguments = ("--plugin", plugin("trial"), "--rule", "scaled-difference", "--instances", 100)
    (rule,) = check(*arguments)["rules"]
    assert rule["kernel_runs"] > 0
    monkeypatch.setenv("TRIAL_FAULT", "writes-past")
    example = check(*arguments, status=1)["rules"][0]["counter_example"]
    assert "writes past the end" in example["difference"]
    assert run_lit_test(example["test"]).returncode == 1
    monkeypatch.delenv("TRIAL_FAULT")
    assert run_lit_test(example["test"]).returncode == 0


def test_a_gpu_kernel_is_compared_too(check, plugin, monkeypatch):
    monkeypatch.setenv("MXC_CUDA_LIBRARY", str(plugin("trial_gpu")))
    report = check("--plugin", plugin("trial_gpu"), "--target=cuda", "--instances", 30)
    assert report["rules"][0]["kernel_runs"] > 0


@pytest.mark.parametrize(
    ("arguments", "saying"),
    [
        (["missing.mxrules"], "missing.mxrules"),
        (["empty.mxrules"], "no rules"),
        (["--rule", "gelu"], 'no rule "gelu"'),
        (["--instances", "0"], "--instances"),
        (["my.mxrules", "-o", "my.mxrules/tests"], "my.mxrules/tests"),
    ],
)
def test_bad_usage(check, mxc, arguments, saying):
    rule_file(SWAP)
    rule_file("mxrules 1\n", "empty.mxrules")
    process = mxc("check-rules", *arguments)
    assert (process.returncode, process.stdout) == (2, "")
    assert saying in process.stderr


def test_a_name_cannot_become_a_command_of_the_test(check, run_lit_test):
    check("--rules", rule_file(SWAP.replace("%a", "%RUN")), status=1)
    test = Path("counter-examples/swap.mxir")
    assert test.read_text().count("RUN:") == 1
    assert run_lit_test(test).returncode == 1


def test_sizes_beyond_a_bound_in_an_attribute_are_tried(check):
    rule = """mxrules 1
    simplification long(%x: f32[n]) {
      %0 = slice %x {axis = 0, start = 0, size = min(n, 512), step = 1}
      %1 = reduce %0 {kind = sum, axes = [0]}
    } => { %y = reduce %x {kind = sum, axes = [0]} }"""
    assert statuses(check(rule_file(rule), status=1)) == {"long": "unsound"}


def test_a_counter_example_replaces_only_an_earlier_one(check):
    Path("swap.mxir").write_text("a model")
    for _ in range(2):
        (rule,) = check(rule_file(SWAP), "-o", ".", status=1)["rules"]
        assert Path(rule["counter_example"]["test"]) == Path("swap.2.mxir")
    assert Path("swap.mxir").read_text() == "a model"
