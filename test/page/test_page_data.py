"""What `mxc inspect --html` writes, read without a browser."""

import base64
import hashlib
import itertools
import json
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from pages import CONTROL_FLOW, Page, as_shown, marked_up, markup_names, stack, tangle

DEMO = Path(__file__).parents[2] / "examples/demo/encoder.onnx"


def assert_drawn_whole(graph):
    """Each node has one box, no boxes overlap, and each operand is an edge or a label."""
    drawn = [box.first for sheet in graph.sheets for box in sheet.boxes if box.kind == "node"]
    assert sorted(drawn) == [i for i, node in enumerate(graph.nodes) if node.op != "constant"]
    for sheet in graph.sheets:
        assert len(sheet.boxes) <= 106
        centres, sizes = (np.reshape(sheet.layout[it], (-1, 2)) for it in ("centres", "sizes"))
        overlaps = (2 * abs(centres[:, None] - centres) < sizes[:, None] + sizes).all(axis=2)
        assert overlaps.sum() == len(sheet.boxes)
        for index, box in enumerate(sheet.boxes):
            sources = [sheet.boxes[a] for a, b in sheet.layout["edges"] if b == index]
            for read in graph.nodes[box.first].reads if box.kind == "node" else []:
                has_edge = read is None or any(it.first <= read < it.end for it in sources)
                assert has_edge or read in box.labels


def assert_no_live_blocks_overlap(memory):
    for arena in memory["arenas"]:
        assert all(offset + size <= arena["bytes"] for offset, size, *_ in arena["blocks"])
        for a, b in itertools.combinations(arena["blocks"], 2):
            alive_together = a[2] <= b[3] and b[2] <= a[3]
            assert not (alive_together and a[0] < b[0] + b[1] and b[0] < a[0] + a[1])


def test_the_policy_allows_only_our_script_and_style(write_page):
    page = Page(write_page(DEMO, "--measure=none"))
    (policy,) = (it["content"] for _, it in page.tags if "http-equiv" in it)
    rules = dict(rule.split(" ", 1) for rule in policy.split("; "))
    assert rules["default-src"] == "'none'"
    for tag in ("script", "style"):
        digest = hashlib.sha256(page.inline(f"<{tag}>", tag).encode()).digest()
        assert rules[f"{tag}-src"] == f"'sha256-{base64.b64encode(digest).decode()}'"
    assert not re.search(r"https?:|\bsrc=|\bhref=|@import|innerHTML", page.html)


@pytest.mark.parametrize("named", [True, False])
def test_layers_are_collapsed_with_or_without_telling_names(write_page, tmp_path, named):
    naming = {} if named else {"name": lambda layer, part: f"node_{part}_{layer}"}
    page = Page(write_page(stack(tmp_path / "m.onnx", **naming), "--measure=none"))
    for graph in (page.before, page.after):
        assert graph.repeats == [12]
        assert [box.kind for box in graph.sheets[0].boxes] == ["node", "repeat", "node"]
        assert graph.plain_layouts == 0
        assert_drawn_whole(graph)


def test_a_stray_node_does_not_split_unnamed_layers(write_page, tmp_path):
    model = onnx.load(stack(tmp_path / "m.onnx", lambda layer, part: f"{part}_{layer}"))
    model.graph.node.insert(2, onnx.helper.make_node("Sin", ["bias0"], ["stray"]))
    model.graph.node[3].input[0] = "stray"
    onnx.save(model, tmp_path / "m.onnx")
    graph = Page(write_page(tmp_path / "m.onnx", "--measure=none")).before
    assert graph.repeats == [12]
    assert_drawn_whole(graph)


def test_numbered_names_alone_make_no_layers(write_page, tmp_path):
    model = tangle(tmp_path / "m.mxir", 40, reach=3)
    model.write_text(re.sub(r"(%v(\d+) = .*)", r'\1 from "step.\2/op"', model.read_text()))
    assert Page(write_page(model, "-O0", "--measure=none")).after.repeats == []


def test_nodes_have_the_names_of_the_irs_text(write_page, mxc, tmp_path):
    model = stack(tmp_path / "m.onnx", layers=2)
    assert mxc("compile", model, "-o", tmp_path / "m.mxir").returncode == 0
    printed = re.findall(r"(%\d+) = (\w+)", (tmp_path / "m.mxir").read_text())
    nodes = Page(write_page(model, "--measure=none")).after.nodes
    assert printed == [(it.name, it.op) for it in nodes if it.op not in ("input", "output")]


def test_figures_reach_the_nodes_inside_a_bind(write_page):
    page = Page(write_page(DEMO, "--unused-padding"))
    assert_drawn_whole(page.after)
    (bind,) = (i for i, node in enumerate(page.after.nodes) if node.op == "bind")
    inside = {i for i, node in enumerate(page.after.nodes) if node.op == "linear" and i > bind}
    assert inside
    assert inside <= {index for index, time, *_ in page.data["time"] if time > 0}
    # The slices of the one that packs Q, K and V have its errors.
    unpacked = {i for i in inside if len(page.after.nodes[i].sources) != 6}
    assert len(unpacked) == 6
    assert unpacked <= {index for index, error, *_ in page.data["error"] if 0 < error < 1e-4}
    assert inside <= {block[5] for block in page.data["memory"]["arenas"][1]["blocks"]}
    assert_no_live_blocks_overlap(page.data["memory"])


def test_errors_are_those_of_verify(write_page, mxc, tmp_path):
    model = stack(tmp_path / "m.onnx", layers=3)
    page = Page(write_page(model, "--measure=error"))
    report = json.loads(mxc("verify", model, "--per-node", "--json").stdout)
    figures = set(map(float, re.findall(r'"rel_l2": ([^,}]+)', json.dumps(report))))
    assert {row[1] for row in page.data["error"]} == figures
    assert page.data["time"] is None


def test_the_arena_is_that_of_a_run_on_the_given_inputs(write_page, mxc, tmp_path):
    model = stack(tmp_path / "m.onnx", layers=3)
    np.savez(tmp_path / "in.npz", x=np.ones((37, 8), np.float32))
    options = ["--inputs", tmp_path / "in.npz", "--threads=1"]
    page = Page(write_page(model, *options))
    assert all("37" in note for note in page.data["notes"].values())
    report = json.loads(mxc("bench", model, *options, "--runs=1", "--json").stdout)
    assert [arena["bytes"] for arena in page.data["memory"]["arenas"]] == [report["arena_bytes"]]


def test_regions_open(write_page, tmp_path):
    (tmp_path / "m.mxir").write_text(CONTROL_FLOW)
    graph = Page(write_page(tmp_path / "m.mxir")).after
    boxes = [box for sheet in graph.sheets for box in sheet.boxes if box.sheets]
    assert [(graph.nodes[it.first].op, len(it.sheets)) for it in boxes] == [("if", 2), ("for", 1)]
    assert_drawn_whole(graph)


def test_names_stay_text(write_page, tmp_path):
    names = markup_names()
    plain = Page(write_page(DEMO, "--measure=none"))
    page = Page(write_page(marked_up(tmp_path / "<b>.onnx", names)))
    assert page.tags == plain.tags
    assert [node.sources[0] for node in page.before.nodes[1:-1]] == [*map(as_shown, names)]


def test_a_compiled_model_has_no_before(write_page, mxc, tmp_path):
    assert mxc("compile", stack(tmp_path / "m.onnx", layers=2)).returncode == 0
    page = Page(write_page(tmp_path / "m.mxc"))
    assert page.before is None
    assert page.data["time"]


def test_without_a_gpu_the_page_says_so(write_page, no_gpu):
    page = Page(write_page(DEMO, "--target=cuda"))
    for figure in ("time", "error", "memory"):
        assert page.data[figure] is None
        assert re.search("GPU|CUDA", page.data["notes"][figure])


def test_without_valid_inputs_the_page_says_so(write_page, tmp_path):
    (tmp_path / "m.mxir").write_text("""graph(%x: f32[]) -> (y) {
      %never = less %x, %x
      assert %never from "it is below itself"
      yield %x
    }""")
    page = Page(write_page(tmp_path / "m.mxir"))
    for figure in ("time", "error"):
        assert page.data[figure] is None
        assert "--inputs" in page.data["notes"][figure]


@pytest.mark.parametrize(
    ("count", "reach"),
    [(600, 600), *(pytest.param(50_000, it, marks=pytest.mark.full) for it in (8, 50_000))],
)
def test_a_graph_without_repetition_is_split(write_page, tmp_path, count, reach):
    page = Page(write_page(tangle(tmp_path / "m.mxir", count, reach), "-O0", "--measure=none"))
    assert_drawn_whole(page.after)
    assert (page.after.plain_layouts > 0) == (count == 50_000)


@pytest.mark.parametrize(
    ("options", "saying"),
    [
        (["--html", "m.onnx"], "would overwrite the source model"),
        (["--html", "link.html"], "would overwrite the source model"),
        (["--html", "in.npz", "--inputs", "in.npz"], "would overwrite the inputs"),
        (["--html", "old.html", "--inputs", "in.npz"], "in.npz"),
        (["--html", "absent/page.html"], "absent/page.html"),
        (["--html", "old.html", "--measure=some"], "expected all, time, error or none"),
        (["--measure=none"], "are for --html"),
    ],
)
def test_a_refusal_changes_no_file(mxc, tmp_path, options, saying):
    (tmp_path / "link.html").symlink_to(stack(tmp_path / "m.onnx", layers=1))
    (tmp_path / "old.html").write_text("old")
    np.savez(tmp_path / "in.npz", x=np.ones((2, 9), np.float32))
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    process = mxc("inspect", "m.onnx", *options, cwd=tmp_path)
    assert (process.returncode, process.stdout) == (2, "")
    assert saying in process.stderr
    assert files == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_the_report_is_that_of_inspect_and_names_the_page(mxc, tmp_path):
    plain = json.loads(mxc("inspect", DEMO, "--json").stdout)
    process = mxc("inspect", DEMO, "--json", "--html=p.html", "--measure=none", cwd=tmp_path)
    assert json.loads(process.stdout) == plain | {"html": "p.html"}
