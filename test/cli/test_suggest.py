"""`mxc suggest`: what it counts, and the rules that it writes. Nothing here depends on a time."""

import json
from pathlib import Path

import numpy as np
import pytest

FLOAT = 4


def write_model(body, inputs="%x: f32[6, 8]", outputs="y"):
    Path("m.mxir").write_text(f"graph({inputs}) -> ({outputs}) {{\n{body}\n}}\n")


def normalize(source, name, axis=1, epsilon=0.5):
    """Three launches: a square, its sum, and a chain that ends in a division."""
    return f"""
      %{name}a = mul %{source}, %{source}
      %{name}b = reduce %{name}a {{kind = sum, axes = [{axis}]}}
      %{name}c = add %{name}b, {epsilon}
      %{name}d = sqrt %{name}c
      %{name} = div %{source}, %{name}d from "{name}"
    """


def assert_rules_hold(report, succeeds, suggestions, *options):
    succeeds("check-rules", "s.mxrules", "--instances", 20)
    compiled = report("compile", "m.mxir", "--rules", "s.mxrules", *options)
    assert compiled["check"]["status"] == "passed"
    for suggestion in suggestions:
        assert compiled["rewrites"][suggestion["name"]] == suggestion["occurrences"]


@pytest.fixture
def suggest(report, succeeds):
    """Returns the suggestions for m.mxir, once their rules have been checked and applied."""

    def run(*options):
        suggestions = report("suggest", "m.mxir", "-o", "s.mxrules", *options)["suggestions"]
        if suggestions:
            assert_rules_hold(report, succeeds, suggestions, *options)
        return suggestions

    return run


def pair(source, name, axis=1, epsilon=0.5):
    """Two launches, so there is one candidate whatever the times. The chain's inside is free."""
    return f"""
      %{name}a = add %{source}, {epsilon}
      %{name}b = tanh %{name}a
      %{name} = reduce %{name}b {{kind = sum, axes = [{axis}]}} from "{name}"
    """


@pytest.mark.parametrize("options", [[], ["-O3"], ["--precision=fp16"]], ids=str)
def test_sizes_do_not_split_a_structure(suggest, options):
    write_model(
        pair("x", "p") + pair("z", "q") + "yield %p, %q", "%x: f32[6, 8], %z: f32[5, 70]", "p, q"
    )
    (found,) = suggest(*options)
    assert (found["ops"], found["occurrences"]) == (["add", "tanh", "reduce"], 2)
    assert found["example"] in (["p"], ["q"])
    assert 0 < found["gain_ms"] <= found["ms"]
    assert 0 < found["share"] <= 1 + 1e-9
    if "--precision=fp16" not in options:
        assert (found["launches"], found["saved_bytes"]) == (4, 2 * FLOAT * (6 * 8 + 5 * 70))


@pytest.mark.parametrize("change", [{"axis": 0}, {"epsilon": 0.25}], ids=str)
def test_attributes_and_scalars_do(suggest, change):
    body = pair("x", "p") + pair("z", "q", **change) + "yield %p, %q"
    write_model(body, "%x: f32[8, 8], %z: f32[8, 8]", "p, q")
    found = suggest()
    assert [it["occurrences"] for it in found] == [1, 1]
    assert found[0]["name"] != found[1]["name"]
    assert found[0]["gain_ms"] >= found[1]["gain_ms"]


def test_a_view_is_free(suggest):
    write_model("""
      %0 = tanh %x
      %1 = reshape %0 {shape = [6, 2, 4]}
      %2 = reduce %1 {kind = max, axes = [2]}
      yield %2""")
    (found,) = suggest()
    assert found["ops"] == ["tanh", "reshape", "reduce"]
    assert (found["launches"], found["saved_bytes"]) == (2, 2 * FLOAT * 6 * 8)


def test_occurrences_do_not_overlap(suggest):
    scans = "".join(f"%{i + 1} = scan %{i} {{kind = sum, axis = 1}}\n" for i in range(9))
    write_model(scans + "yield %9", "%0: f32[6, 8]")
    assert 0 < sum(it["occurrences"] * len(it["ops"]) for it in suggest()) <= 9


def test_a_name_is_not_one_that_a_rule_has(report):
    write_model(pair("x", "p") + "yield %p")
    Path("r.mxrules").write_text("mxrules 1\nfusion add-tanh-reduce(%x) { %0 = exp %x }")
    (found,) = report("suggest", "m.mxir", "--rules", "r.mxrules")["suggestions"]
    assert found["name"] == "add-tanh-reduce_2"


@pytest.mark.parametrize(
    ("body", "outputs"),
    [
        ("%0 = tanh %x\n%1 = exp %0\nyield %1", "y"),
        (pair("x", "p") + "yield %p, %pb", "y, inner"),
        ("yield %x", "y"),
    ],
    ids=["one-launch", "escapes", "empty"],
)
def test_nothing_to_suggest(suggest, succeeds, body, outputs):
    write_model(body, outputs=outputs)
    assert suggest() == []
    assert "none" in succeeds("suggest", "m.mxir").stdout
    succeeds("compile", "m.mxir", "--rules", "s.mxrules")


def test_scalars_that_have_no_numeral(suggest):
    write_model(
        """
      %low = constant f32[] [-inf]
      %zero = constant f32[] [0]
      %0 = select %keep, %zero, %low
      %1 = add %x, %0
      %2 = reduce %1 {kind = max, axes = [1]}
      yield %2""",
        "%x: f32[6, 8], %keep: bool[6, 8]",
    )
    assert [it["occurrences"] for it in suggest()] == [1]


def test_a_branch_that_does_not_run_is_counted(report, succeeds):
    branches = f"region() {{ {pair('x', 'p')} yield %p }} region() {{ {pair('z', 'q')} yield %q }}"
    write_model(
        f"%y = if %flag {branches}\nyield %y", "%x: f32[6, 8], %z: f32[6, 8], %flag: bool[]"
    )
    x = np.ones((6, 8), np.float32)
    np.savez("in.npz", x=x, z=x, flag=True)
    (found,) = report("suggest", "m.mxir", "--inputs", "in.npz", "-o", "s.mxrules")["suggestions"]
    assert (found["occurrences"], found["launches"], found["example"]) == (2, 2, ["p"])
    assert_rules_hold(report, succeeds, [found])


def test_what_rules_have_fused_is_not_suggested_again(suggest, report):
    write_model(pair("x", "p") + "yield %p")
    assert suggest()
    assert report("suggest", "m.mxir", "--rules", "s.mxrules")["suggestions"] == []


def test_the_best_rule_is_printed(succeeds):
    write_model(normalize("x", "p") + "yield %p")
    text = succeeds("suggest", "m.mxir").stdout
    Path("best.mxrules").write_text(text[text.index("mxrules 1") :])
    succeeds("check-rules", "best.mxrules")
    assert "saved traffic" in text


def test_names_stay_text(suggest, succeeds):
    name = r"a\x0a}\x0afusion evil(%x) { %0 = tanh %x }\x1b[2J\xff"
    write_model(pair("x", "p").replace('"p"', f'"{name}"') + "yield %p")
    assert len(suggest()) == 1
    lines = Path("s.mxrules").read_text().splitlines()
    assert sum(line.startswith("fusion") for line in lines) == 1
    assert "\x1b" not in succeeds("suggest", "m.mxir").stdout


def test_on_a_gpu(mxc, emulator):
    write_model(pair("x", "p") + "yield %p")
    result = json.loads(mxc("suggest", "m.mxir", "--target=cuda", "--json").stdout)
    assert result["device"].startswith("cuda")
    assert [it["saved_bytes"] for it in result["suggestions"]] == [2 * FLOAT * 6 * 8]


def test_refusals(refuses, succeeds):
    write_model(pair("x", "p") + "yield %p")
    succeeds("compile", "m.mxir")
    refuses("suggest", "m.mxc", "-o", "s.mxrules", saying="give its source model")
    refuses("suggest", "m.mxir", "-o", "m.mxir", saying="would overwrite")
    np.savez("in.npz", x=np.ones(3, np.float32))
    refuses("suggest", "m.mxir", "--inputs", "in.npz", "-o", "s.mxrules", saying="in.npz")
