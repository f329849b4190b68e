"""mxc explain."""

from pathlib import Path

import pytest

GELU = """
  %s{n} = div %h{n}, {divisor} from "/layer.{n}/Div"
  %e{n} = {curve} %s{n} from "/layer.{n}/Erf"
  %a{n} = add %e{n}, 1 from "/layer.{n}/Add"
  {between}
  %m{n} = mul %h{n}, {half} from "/layer.{n}/Mul"
  %h{next} = mul %m{n}, %{gate}{n} from "/layer.{n}/Mul_1"
"""


def write_layers(*changes):
    """A GELU for each of `changes`, with those to its formula."""
    usual = {"divisor": 1.4142135, "half": 0.5, "curve": "erf", "between": "", "gate": "a"}
    layers = [GELU.format(n=n, next=n + 1, **usual | each) for n, each in enumerate(changes)]
    Path("m.mxir").write_text(f"graph(%h0: f32[b, 8]) {{{''.join(layers)} yield %h{len(layers)} }}")


def write_rules(text):
    Path("my.mxrules").write_text("mxrules 1\n" + text)
    return "--rules=my.mxrules"


def rules_in(result):
    return {rule["name"]: rule for each in result["passes"] for rule in each["rules"]}


def misses_in(result):
    return {name: it["near_misses"] for name, it in rules_in(result).items() if it["near_misses"]}


def test_firings_have_source_names_and_layers_are_joined(succeeds, report):
    write_layers({}, {}, {})
    text = succeeds("explain", "m.mxir").stdout
    assert 'erf-gelu 3 mul "/layer.{0..2}/Mul_1"' in " ".join(text.split())
    assert "No near misses" in text
    fired = rules_in(report("explain", "m.mxir"))["erf-gelu"]["fired"]
    assert [site["node"] for site in fired] == [f"/layer.{n}/Mul_1" for n in range(3)]
    names = {f"/layer.1/{name}" for name in ("Div", "Erf", "Add", "Mul", "Mul_1")}
    assert set(fired[1]["nodes"]) == names


@pytest.mark.parametrize(
    ("change", "saying"),
    [
        ({"divisor": 1.415}, 'the divisor of div "/layer.1/Div" is 1.415, not 1.414214'),
        ({"half": 0.6}, "is 0.6, not 0.5"),
        ({"between": "%g1 = add %e1, 2", "gate": "g"}, "is 2, not 1, in `%gate = add %curve, 1`"),
        ({"curve": "sin"}, 'found sin "/layer.1/Erf"'),
        ({"between": '%g1 = abs %a1 from "stray"', "gate": "g"}, 'abs "stray" is in the way'),
    ],
)
def test_one_fault_in_a_pattern_is_named(report, change, saying):
    write_layers({}, change)
    [miss] = misses_in(report("explain", "m.mxir"))["erf-gelu"]
    assert (miss["node"], miss["matched"]) == ("/layer.1/Mul_1", False)
    assert saying in miss["reason"]


def test_two_faults_are_no_near_miss_unless_the_rule_is_asked_after(report):
    write_layers({"divisor": 3, "half": 0.6})
    assert not misses_in(report("explain", "m.mxir"))
    assert list(misses_in(report("explain", "m.mxir", "--rule=erf-gelu"))) == ["erf-gelu"]


def test_a_condition_that_fails_is_named_at_an_unnamed_node(report):
    Path("m.mxir").write_text("""graph(%x: f32[4, 4]) {
      %0 = sigmoid %x
      %1 = mul %x, %0
      yield %0, %1 }""")
    [miss] = misses_in(report("explain", "m.mxir"))["silu"]
    assert (miss["node"], miss["matched"]) == ("%1", True)
    assert 'sigmoid "%0" is used elsewhere' in miss["reason"]


def test_a_miss_that_a_later_fusion_takes_is_none(report):
    write_layers({"divisor": 1.415})
    rules = write_rules("""fusion mine(%x) {
      %0 = div %x, 1.415  %1 = erf %0  %2 = add %1, 1  %3 = mul %x, 0.5  %4 = mul %3, %2 }""")
    result = report("explain", "m.mxir", rules)
    assert len(rules_in(result)["mine"]["fired"]) == 1
    assert not misses_in(result)


def test_a_users_silent_rules_are_always_explained(succeeds, report):
    write_layers({})
    rules = write_rules("""
      simplification far(%x) { %0 = exp %x  %1 = cos %0  %2 = gelu %1 } => { %3 = neg %x }
      fusion absent(%x) { %0 = exp %x  %1 = cos %0 }
      fusion late(%x) { %0 = erf %x  %1 = add %0, 1 }""")
    found = rules_in(report("explain", "m.mxir", rules))
    assert "`%1 = cos %0` (line 3)" in found["far"]["near_misses"][0]["reason"]
    assert found["late"]["fires_before"] == "fuse-activations"
    text = succeeds("explain", "m.mxir", rules, "--rule=absent").stdout
    assert "no node has the op" in text
    assert "late" not in text


def test_names_cannot_reach_the_terminal(succeeds):
    write_layers({})
    Path("m.mxir").write_text(Path("m.mxir").read_text().replace("Mul_1", "\\x1b[2J"))
    assert "\x1b" not in succeeds("explain", "m.mxir").stdout


def test_what_cannot_be_explained(succeeds, refuses):
    write_layers({})
    refuses("explain", "m.mxir", "--rule=erf", saying='no rule or pass "erf"')
    succeeds("compile", "m.mxir")
    refuses("explain", "m.mxc", saying="give its source model")
