"""What is wrong with a rule file is said when it is loaded, with its place."""

from pathlib import Path

import pytest

NEG = "fusion f(%x) { %0 = neg %x }"
EITHER = "%0 = neg %x  %1 = add %x, %y  %2 = either %0, %1"
MANY = ", ".join(["%x"] * 200)

# In each rule, `^` stands in front of what the caret must point at.
ERRORS = {
    "^rule f(%x) {}": 'expected "fusion" or "simplification", but found "rule"',
    f"{NEG} fusion ^f(%x) {{}}": "there is already a rule f, on line 2",
    "simplification ^f(%x) { %0 = neg %x }": "a simplification needs a replacement",
    "fusion f(%x) before ^nothing { %0 = neg %x }": 'there is no pass "nothing"',
    "fusion f(%x) before ^cse { %0 = neg %x }": 'no level runs the pass "cse"',
    "fusion f(%x: ^) { %0 = neg %x }": "expected a type",
    "fusion f(%x: ^flaot) { %0 = neg %x }": "expected an element type, but flaot is a name that",
    "fusion f(%x: ^[..., n, ...]) { %0 = neg %x }": "only one `...`",
    "fusion f(%x: [2 * ^n]) { %0 = neg %x }": "n has no value",
    "fusion f(%x: [^1.5]) { %0 = neg %x }": "expected an integer, but this is a number",
    "fusion f(%x, ^%x) { %0 = neg %x }": "%x is defined twice",
    "fusion f(%x, ^%y) { %0 = neg %x }": "the result, %0, does not depend on %y",
    "fusion f(%x) { ^%0 = neg %x  %1 = abs %x }": "the result, %1, does not depend on %0",
    "fusion f(%x) { ^}": "expected a statement",
    "fusion f(%x) { yield ^%x }": "the result of a pattern must be that of an op",
    "fusion f(%x) { %0 = neg %x  %1 = either %0, ^%x }": "must be that of an op",
    "fusion f(%x) { %0 = neg %x  yield %0^, %x }": "a rule has one result",
    "fusion f(%x) { %0^, %1 = neg %x }": "an op in a rule has one result",
    "fusion f(%x) { %0 = ^frob %x }": 'there is no op "frob"',
    "fusion f(%x) { %0 = ^mine.my-op %x }": 'load the plug-in "mine" with --plugin',
    "fusion f(%x) { %0 = ^fused %x }": "cannot hold fused, which has a region",
    "fusion f(%x) { %0 = ^quantize_dynamic %x }": "does not have one result",
    "fusion f(%x) { %0 = neg ^%y }": "%y is not defined",
    "fusion f(%x) { %0 = ^add %x }": "add needs 2 operands, but has 1",
    "fusion f(%x) { %0 = ^neg %x, %x }": "neg takes at most 1 operands",
    "fusion f(%x) { %0 = add %x, ^none }": "this operand cannot be left out",
    "fusion f(%x: optional) { %0 = neg ^%x }": "%x is optional, but",
    "fusion f(%x: [n]) { %0 = div %x, ^n }": "an operand of a pattern is a value or a fixed number",
    "fusion f(%x) { %0 = neg %x {^axis = 1} }": "neg has no attribute axis",
    "fusion f(%x) { %0 = softmax %x {axis = 1, ^axis = 1} }": "axis is given twice",
    "fusion f(%x) { %0 = ^softmax %x }": "softmax needs the attribute axis; `axis = _` matches any",
    "fusion f(%x) { %0 = gelu %x {form = ^tahn} }": "expected one of erf, tanh, but tahn is a name",
    "fusion f(%x) { %0 = softmax %x {axis = ^[1]} }": "expected an integer, but this is a list",
    f"fusion f(%x, %y) {{ {EITHER}  %3 = either ^%2, %0 }}": "%2 is an `either` itself",
    f"fusion f(%x, %y) {{ {EITHER} }} where rank(^%y) > 1": "a match may lack %y",
    f"fusion f(%x, %y) {{ {EITHER} }} => {{ yield ^%y }}": "a match may lack %y",
    f"{NEG} where ^%x > 0": "only a parameter `%x: scalar` can be a number",
    f"{NEG} where ^rank(%x)": "expected true or false, but this is an integer",
    f"{NEG} where ^size(%x) > 0": "size is not rank, shape,",
    f"{NEG} where ^min(1) > 0": "min takes two arguments",
    f"{NEG} where rank(^1) > 0": "expected a value",
    f"{NEG} where ^dtype(%x) > 0": "expected a number, but this is an element type",
    f"{NEG} where ^mod(1, 0) > 0": "0 is not proved to be positive",
    f"{NEG} where ^none == 1": "`none` stands only for an operand",
    f'{NEG} else ^""': "the reason is empty",
    f"{NEG} => {{ %1 = softmax %x {{axis = ^_}} }}": "can only be matched",
    f"{NEG} => {{ %1 = gelu %x {{form = ^tahn}} }}": "expected one of erf, tanh, but found tahn",
    f"{NEG} => {{ %1 = ^either %x, %x }}": "only a pattern can have alternatives",
    f"{NEG} => {{ %1 = abs ^%0 }}": "%0 is what the rule replaces",
    "fusion f(%x) { %0 = neg %x  %1 = abs %0 } => { %2 = abs ^%0 }": "a simplification may use it",
}

TOO_LARGE = {
    " " * 2**20: "the limit is 1048576 bytes",
    "".join(f"fusion f{i}(%x) {{ %0 = neg %x }}" for i in range(1025)): "the limit is 1024 rules",
    f"fusion f({MANY})": "the limit is 64 parameters",
    "fusion f(%x) {" + "%0 = neg %x " * 65: "the limit is 64 statements",
    f"fusion f(%x) {{ %0 = concat {MANY}": "the limit is 192 operands",
    NEG + " where true" * 65: "the limit is 64 conditions",
    NEG + " where " + "(-" * 9999: "the limit is 32 levels",
    NEG + " where " + "1 + " * 9999: "the limit is 128 terms",
    "fusion f() { %0 = constant f32[99999] splat(0) }": "the limit is 1024 elements",
}


@pytest.fixture
def refuses_file(refuses):
    Path("model.mxir").write_text("graph(%x: f32[2]) { yield %x }")

    def run(text, *saying, options=()):
        Path("r.mxrules").write_bytes(text.encode("latin-1"))
        refuses("inspect", "model.mxir", *options, "--rules=r.mxrules", saying=saying)

    return run


@pytest.mark.parametrize(("marked", "message"), ERRORS.items(), ids=range(len(ERRORS)))
def test_an_error_has_its_place(refuses_file, marked, message):
    place = f"r.mxrules:2:{marked.index('^') + 1}: "
    refuses_file("mxrules 1\n" + marked.replace("^", ""), place, message)


@pytest.mark.parametrize(("text", "message"), TOO_LARGE.items(), ids=TOO_LARGE.values())
def test_limits(refuses_file, text, message):
    refuses_file("mxrules 1\n" + text, message)


def test_the_line_is_shown_as_plain_text_with_a_caret(refuses_file):
    text = "mxrules 1\nfusion f(%x) {\n\t%0 = frob %x // \x1b[2J\n}"
    refuses_file(text, '3:7: there is no op "frob"\n   %0 = frob %x // ?[2J\n        ^\n')


def test_the_version_comes_first(refuses_file):
    refuses_file(NEG, 'r.mxrules:1:1: expected the line "mxrules 1"')
    refuses_file("mxrules 2\nsomething new", "format version 2", "use a newer mxc")


def test_two_files_cannot_share_a_name(refuses_file):
    Path("first.mxrules").write_text(f"mxrules 1\n{NEG}")
    message = "r.mxrules:2:8: there is already a rule f, in the pass rules-first"
    refuses_file(f"mxrules 1\n{NEG}", message, options=["--rules=first.mxrules"])


def test_a_missing_file(refuses, classifier):
    refuses("compile", "model.onnx", "--rules=missing.mxrules", saying='"missing.mxrules"')
