"""Listing, timing and printing passes, and rules that loop."""

from pathlib import Path

import pytest

CHAIN = "".join(f"%{n + 1} = {'sin' if n % 2 else 'cos'} %{n}\n" for n in range(5000))
SIN = "simplification mine(%x) { %0 = sin %x }"


def write_rules(text):
    Path("my.mxrules").write_text("mxrules 1\n" + text)
    return "--rules=my.mxrules"


def test_added_passes_are_listed_in_their_place(succeeds, report):
    rules = write_rules("fusion mine(%x) { %0 = sin %x  %1 = cos %0 }")
    passes = {each["name"]: each for each in report("passes", rules)["passes"]}
    assert list(passes).index("rules-my") + 1 == list(passes).index("fuse-elementwise")
    assert (passes["rules-my"]["added"], passes["rules-my"]["rules"]) == (True, ["mine"])
    assert [passes[name]["level"] for name in ("simplify", "trim-rows", "cse")] == [1, 3, None]
    assert "rules-my" in succeeds("passes", rules).stdout


def test_times_and_ir_go_beside_the_result(succeeds, refuses, classifier):
    options = "--time-passes", "--print-after=fuse-epilogues", "--json"
    process = succeeds("compile", "model.onnx", *options)
    assert process.stdout.startswith("{")
    assert process.stderr.count("// after ") == 1
    assert "= linear " in process.stderr
    assert {"simplify", "total"} <= {line.split()[0] for line in process.stderr.splitlines()}
    assert "no effect" in succeeds("inspect", "model.onnx", "--print-after=trim-rows").stderr
    refuses("inspect", "model.onnx", "--print-after=fuse", saying='no pass "fuse"')


@pytest.mark.parametrize(
    ("rules", "saying"),
    [
        (SIN + "=> { %1 = sin %x }", 'the rule "mine" loops at sin'),
        (
            SIN + "=> { %1 = tanh %x } simplification back(%x) { %0 = tanh %x } => { %1 = sin %x }",
            'the rules "back" and "mine" loop',
        ),
        (SIN + "=> { %1 = sin %x  %2 = sin %1 }", '"mine" loops'),
        (
            "simplification mine(%x: f32[n]) { %0 = sin %x } => { %1 = concat %x, %x {axis = 0}"
            "%2 = sin %1  %3 = slice %2 {axis = 0, start = 0, size = n, step = 1} }",
            "a tensor has grown",
        ),
    ],
    ids=["alone", "pair", "more nodes", "larger tensors"],
)
def test_rules_that_loop_are_named(refuses, rules, saying):
    Path("m.mxir").write_text(f"graph(%0: f32[n]) {{ {CHAIN} yield %5000 }}")
    refuses("compile", "m.mxir", write_rules(rules), saying=['"rules-my"', saying], timeout=20)


def test_a_rule_that_undoes_a_simplification_does_not_loop(report):
    Path("m.mxir").write_text("""graph(%x: f32[2, 3]) {
      %0 = sin %x  %1 = transpose %0 {permutation = [1, 0]}  yield %1 }""")
    rules = write_rules("""simplification hoist(%x) {
      %0 = sin %x  %1 = transpose %0 {permutation = [1, 0]}
    } => { %2 = transpose %x {permutation = [1, 0]}  %3 = sin %2 }""")
    assert report("compile", "m.mxir", rules)["rewrites"]["hoist"] == 1
