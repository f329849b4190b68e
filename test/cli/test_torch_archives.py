"""The .pt2 file: those of the newest PyTorch, damaged ones, and PyTorch's other formats."""

import hashlib
import json
import warnings
import zipfile
from pathlib import Path

import pytest
import torch
from torch import nn
from torch_programs import Function, assert_matches, edit_json, give, random, repack, save

NEWEST = Path(__file__).parents[1] / "data/torch"
WEIGHTS = "data/weights/model_weights_config.json"


@pytest.fixture
def linear():
    module = nn.Linear(4, 3)
    save(module, random(2, 4))
    return module


@pytest.mark.parametrize("name", ["network", "network_decomposed", "control", "draft"])
def test_archives_of_the_newest_release(report, name):
    reference = NEWEST / f"{name.removesuffix('_decomposed')}.npz"
    found = report("verify", NEWEST / f"{name}.pt2", "-O3", "--reference", reference)
    assert found["max_abs_diff"] <= 1e-5


def test_the_newest_release_records_a_branch_on_a_bool(succeeds, refuses):
    line = "if x.max() > 0:"
    assert line in succeeds("inspect", NEWEST / "draft.pt2").stdout
    refuses("run", NEWEST / "draft.pt2", *give(x=-torch.ones(3)), saying=line)


def test_it_is_recognised_by_content_and_hashed(succeeds, refuses, linear):
    Path("model.pt2").rename("download")
    digest = hashlib.sha256(Path("download").read_bytes()).hexdigest()
    refuses("compile", "download", "--expect-sha256", "0" * 64, saying=digest)
    succeeds("compile", "download", "--expect-sha256", digest, "--report", "report.json")
    assert json.loads(Path("report.json").read_text())["source"]["sha256"] == digest


def test_it_can_be_written_as_onnx(succeeds, linear):
    succeeds("compile", "model.pt2", "-o", "model.onnx")
    assert_matches(succeeds, linear, model="model.onnx", input=random(2, 4))


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_it_may_be_packed_again(succeeds, linear, compression):
    repack(lambda members: None, compression)
    assert_matches(succeeds, linear, input=random(2, 4))


@pytest.mark.parametrize("share", [0.03, 0.5, 0.999])
def test_cut(refuses, linear, share):
    whole = Path("model.pt2").read_bytes()
    Path("model.pt2").write_bytes(whole[: int(len(whole) * share)])
    refuses("compile", "model.pt2", saying=["damaged", "cut short", "torch.export.save"])


def test_a_changed_weight_fails_its_checksum(refuses, linear):
    weight = linear.weight.detach().numpy().tobytes()
    Path("model.pt2").write_bytes(Path("model.pt2").read_bytes().replace(weight, weight[::-1]))
    refuses("compile", "model.pt2", saying=['the weight "weight"', "damaged", "CRC"])


def test_zip_bomb(refuses, linear):
    repack(lambda members: members.update({WEIGHTS: bytes(50 << 20)}), zipfile.ZIP_DEFLATED)
    refuses("compile", "model.pt2", saying="zip bomb")


@pytest.mark.parametrize(
    ("member", "contents", "saying"),
    [
        ("models/model.json", '{"graph_module": ', "bad JSON"),
        ("models/model.json", "[" * 100_000 + "]" * 100_000, "nests too deeply"),
        (WEIGHTS, '{"config": {}}', "not among the weights"),
        ("data/weights/weight_0", "", "meta device"),
        ("archive_version", "1", 'version "1"'),
        ("byteorder", "big", "little-endian"),
        ("models/other.json", "{}", "2 programs"),
        ("data/weights/model.pt", "", "never unpickles"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_member(refuses, linear, member, contents, saying):
    repack(lambda members: members.update({member: contents}))
    refuses("compile", "model.pt2", saying=saying)


@pytest.mark.parametrize(
    ("field", "value", "saying"),
    [
        ("sizes", [{"as_int": 4}, {"as_int": 4}], "beyond its storage"),
        ("strides", [{"as_int": 5}, {"as_int": 1}], "beyond its storage"),
        ("storage_offset", {"as_int": 1}, "beyond its storage"),
        ("storage_offset", {"as_int": -1}, "negative"),
        ("sizes", [{"as_int": 2**62}, {"as_int": 4}], 'the weight "weight"'),
        ("sizes", [{"as_int": 12}], "one stride for each size"),
        ("dtype", 10, "complex"),
    ],
)
def test_bad_weight(refuses, linear, field, value, saying):
    edit_json(
        lambda table: table["config"]["weight"]["tensor_meta"].update({field: value}), WEIGHTS
    )
    refuses("compile", "model.pt2", saying=saying)


def test_a_pickled_weight_is_not_unpickled(refuses, linear):
    edit_json(lambda table: table["config"]["bias"].update(use_pickle=True), WEIGHTS)
    refuses("compile", "model.pt2", saying=['the weight "bias"', "never unpickles"])


def test_only_the_major_schema_version_matters(succeeds, refuses, linear):
    edit_json(lambda program: program["schema_version"].update(minor=99))
    succeeds("compile", "model.pt2")
    edit_json(lambda program: program["schema_version"].update(major=9))
    refuses("compile", "model.pt2", saying=["schema version 9.99", "newer mxc"])


def test_an_argument_that_no_converter_reads_is_refused(refuses, linear):
    argument = {"name": "novel", "arg": {"as_int": 1}}
    edit_json(lambda tree: tree["graph_module"]["graph"]["nodes"][0]["inputs"].append(argument))
    refuses("compile", "model.pt2", saying='the argument "novel" is not supported')


def test_a_result_that_differs_from_its_record_is_refused(refuses, linear):
    def widen(program):
        program["graph_module"]["graph"]["tensor_values"]["linear"]["sizes"][1] = {"as_int": 5}

    edit_json(widen)
    refuses("compile", "model.pt2", saying="PyTorch recorded the size 5 for axis 1")


@pytest.mark.full
def test_no_field_of_the_graph_can_crash_it(mxc):
    def body(module, x):
        y = torch.cond(x.sum() > 0, module.linear, torch.neg, (x,))
        y[0].add_(x.max().item())
        return y

    def places(tree, path=()):
        yield path
        if isinstance(tree, dict | list):
            for key in tree if isinstance(tree, dict) else range(len(tree)):
                yield from places(tree[key], (*path, key))

    module = Function(body, linear=nn.Linear(2, 2))
    save(module, random(3, 2), dynamic_shapes=({0: torch.export.Dim.DYNAMIC},))
    original = Path("model.pt2").read_bytes()
    with zipfile.ZipFile("model.pt2") as archive:
        paths = list(places(json.loads(archive.read("model/models/model.json"))))[1:]
    for *parents, last in paths:

        def remove(tree, parents=parents, last=last):
            for key in parents:
                tree = tree[key]
            del tree[last]

        Path("model.pt2").write_bytes(original)
        edit_json(remove)
        process = mxc("inspect", "model.pt2", "-O0")
        assert process.returncode in (0, 2), (parents, last)
        assert "fault in mxc" not in process.stderr, (parents, last, process.stderr)


def test_other_formats_say_what_they_are_and_how_to_export(refuses):
    module = nn.Linear(2, 2)
    torch.save(module.state_dict(), "weights.pt")
    torch.save(module.state_dict(), "legacy.pt", _use_new_zipfile_serialization=False)
    with warnings.catch_warnings(action="ignore"):
        torch.jit.trace(module, random(2)).save("script.pt")
    with zipfile.ZipFile("package.pt2", "w") as archive:
        archive.writestr("package/data/aotinductor/model/model.wrapper.so", "")
        archive.writestr("package/archive_format", "pt2")
    for path, kind in [
        ("weights.pt", "checkpoint"),
        ("legacy.pt", "checkpoint"),
        ("script.pt", "TorchScript"),
        ("package.pt2", "AOTInductor"),
    ]:
        refuses("compile", path, saying=[path, kind, "torch.export.save"])
