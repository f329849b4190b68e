"""The include layering, types that share a name, links, and clang-tidy's cache and time cap."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tools.lint import definitions, layering, links
from tools.lint.sources import CPP_SUFFIXES, change_ranks, find_files
from tools.lint.tidy import Outcome, Tidy

# Stands in for clang-tidy: it fails a file that holds the word "bad", or a command of nvcc.
FAKE_TIDY = """#!/bin/sh
[ "$1" = --version ] && echo "version 1" && exit 0
! grep nvcc "$2/compile_commands.json" && ! grep bad "$3"
"""
UNITS = [Path("ir/a.cc"), Path("ir/b.cc")]


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def commit(root):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Test"]):
        subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True)


def tidy_for(root, tmp_path):
    entries = [
        {"file": str(root / unit), "command": f"c++ -I{root} {root / unit}"} for unit in UNITS
    ]
    write(root, {"build/compile_commands.json": json.dumps(entries)})
    return Tidy(root, root / "build", tmp_path / "cache", (str(tmp_path / "fake-tidy"),))


@pytest.fixture
def tidy(tmp_path):
    write(tmp_path, {"fake-tidy": FAKE_TIDY})
    (tmp_path / "fake-tidy").chmod(0o755)
    root = tmp_path / "checkout"
    headers = {"ir/a.h": '#include "ir/deep.h"\n', "ir/deep.h": "", ".clang-tidy": ""}
    write(root, headers | {"ir/a.cc": '#include "ir/a.h"\n', "ir/b.cc": ""})
    commit(root)
    return tidy_for(root, tmp_path)


def test_the_pages_have_no_broken_link(pytestconfig):
    pages = find_files(pytestconfig.rootpath, ".md")
    assert pages
    assert list(links.broken(pytestconfig.rootpath, pages)) == []


def test_a_link_needs_its_file_and_its_heading(tmp_path):
    page = """# Top
[a](b.md#the-callers-mxc-file) [b](#top) [c](..) [d](https://example.com) `x[0](y)`
```
# Code
z[0](y)
```
[e](c.md) [f](b.md#top)
[g](#code)
"""
    write(tmp_path, {"docs/a.md": page, "docs/b.md": "## The caller's `.mxc` file\n"})
    assert list(links.broken(tmp_path, [Path("docs/a.md")])) == [
        "docs/a.md:7: c.md leads nowhere",
        "docs/a.md:7: b.md#top leads nowhere",
        "docs/a.md:8: #code leads nowhere",
    ]


def test_the_project_is_layered(pytestconfig):
    root = pytestconfig.rootpath
    files = find_files(root, *CPP_SUFFIXES)
    assert files
    assert list(layering.violations(root, files)) == []


@pytest.mark.parametrize(
    ("file", "header", "allowed"),
    [
        ("ir/ops/a.cc", "ir/b.h", True),
        ("ir/a.cc", "passes/b.h", False),
        ("runtime/file/a.cc", "frontends/onnx/b.h", False),
        ("frontends/torch/a.cc", "frontends/onnx/b.h", False),
        ("frontends/torch/a.cc", "frontends/common/b.h", True),
        ("frontends/common/a.cc", "frontends/onnx/b.h", False),
        ("kernels/cpu/a.cc", "runtime/b.h", True),
        ("kernels/cpu/a.cc", "passes/b.h", False),
        ("kernels/cuda/a.cu", "kernels/cuda/b.cuh", True),
        ("kernels/cuda/a.cuh", "test/cuda/b.h", False),
        ("api/a.cc", "kernels/cpu/b.h", True),
        ("api/a.cc", "compiler/b.h", False),
        ("compiler/a.cc", "kernels/cpu/b.h", True),
        ("compiler/a.cc", "tools/mxc/b.h", False),
        ("test/a.cc", "compiler/b.h", True),
        ("ir/a.cc", "ir/../passes/b.h", False),
    ],
)
def test_layering(tmp_path, file, header, allowed):
    write(tmp_path, {file: f'#include <vector>\n\n#include "{header}"\n', header: ""})
    found = list(layering.violations(tmp_path, [Path(file)]))
    assert [text.split(": ")[0] for text in found] == ([] if allowed else [f"{file}:3"])


def test_examples_are_checked_though_no_target_builds_them(tidy):
    write(tidy.root, {"examples/good.c": "", "examples/wrong.cc": "bad"})
    files = [Path("examples/good.c"), Path("examples/wrong.cc")]
    assert tidy.check(files) == {Outcome.PASSED: 1, Outcome.FAILED: 1}


@pytest.mark.parametrize(("changed", "rechecked"), [("ir/deep.h", 1), (".clang-tidy", 2)])
def test_a_pass_is_cached_until_what_it_read_changes(tidy, changed, rechecked):
    assert tidy.check(UNITS) == {Outcome.PASSED: 2}
    assert tidy.check(UNITS) == {Outcome.CACHED: 2}
    write(tidy.root, {changed: "// changed\n"})
    assert tidy.check(UNITS)[Outcome.PASSED] == rechecked


def test_clones_share_the_cache(tidy, tmp_path):
    tidy.check(UNITS)
    clone = shutil.copytree(tidy.root, tmp_path / "clone")
    assert tidy_for(clone, tmp_path).check(UNITS) == {Outcome.CACHED: 2}


def test_a_failure_is_never_cached(tidy):
    write(tidy.root, {"ir/b.cc": "bad\n"})
    assert tidy.check(UNITS) == {Outcome.PASSED: 1, Outcome.FAILED: 1}
    assert tidy.check(UNITS) == {Outcome.CACHED: 1, Outcome.FAILED: 1}


def test_a_file_outside_the_build_fails(tidy):
    write(tidy.root, {"ir/c.cc": ""})
    assert tidy.check([Path("ir/c.cc")]) == {Outcome.FAILED: 1}


def test_a_kernel_is_checked_by_its_command_for_the_emulator(tidy):
    kernel = Path("kernels/cuda/a.cu")
    emulated, native = (
        {"file": str(tidy.root / kernel), "command": f"{compiler} {kernel}"}
        for compiler in ("c++ -x c++", "/cuda/bin/nvcc -x cu")
    )
    write(tidy.root, {kernel: "", "build/compile_commands.json": json.dumps([native])})
    assert tidy.check([kernel]) == {Outcome.FAILED: 1}
    write(tidy.root, {"build/compile_commands.json": json.dumps([emulated, native])})
    assert tidy.check([kernel]) == {Outcome.PASSED: 1}


def test_the_cap_leaves_files_unchecked(tidy):
    tidy.check(UNITS[:1])
    assert tidy.check(UNITS, seconds=0) == {Outcome.CACHED: 1, Outcome.REMAINING: 1}


def test_recent_changes_rank_first(tidy):
    write(tidy.root, {"ir/b.cc": "// committed\n"})
    commit(tidy.root)
    write(tidy.root, {"ir/deep.h": "// not committed\n"})
    ranks = change_ranks(tidy.root)
    assert ranks[Path("ir/deep.h")] < ranks[Path("ir/b.cc")] < ranks[Path("ir/a.cc")]


def test_a_type_may_be_defined_in_one_file_only(tmp_path):
    def inside(*namespaces, text="struct Source {\n};\n"):
        for name in reversed(namespaces):
            text = f"namespace {name} {{\n{text}}}  // namespace {name}\n".replace("  {", " {")
        return text

    files = {
        "first.h": inside("mxc"),
        "declared.h": inside("mxc", text="struct Source;\n"),
        "hidden.cc": inside("mxc", ""),
        "nested.h": inside("mxc", "cpu"),
        "second.h": inside("other") + inside("mxc", text="class Source final : public Base {\n"),
    }
    write(tmp_path, files)
    assert list(definitions.clashes(tmp_path, map(Path, files))) == [
        "second.h:6: mxc::Source is defined in first.h too"
    ]
