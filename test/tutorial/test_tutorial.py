"""Runs docs/tutorial.md as a reader would, and holds the page to what it shows.

Each line of an `sh` block is a command. A `text` block shows lines of what the command before it
prints, where `…` is any text. Any other block is a whole file, to which the text before it links.
"""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/tutorial.md"
BLOCKS = re.findall(r"(.*?)^```(\w*)\n(.*?)^```$", PAGE.read_text(), re.DOTALL | re.MULTILINE)

# What these print rests on times, so each has a test of its own.
SUGGEST = "mxc suggest"
COMPARE = "--compare"


@dataclass
class Step:
    command: str
    shown: list[str] = field(default_factory=list)
    status: int | None = None
    output: str = ""
    errors: str = ""


def read_steps():
    steps = []
    for _, language, text in BLOCKS:
        if language == "sh":
            steps += map(Step, text.splitlines())
        elif language == "text":
            steps[-1].shown += text.splitlines()
    return steps


def the(steps, words):
    (step,) = (step for step in steps if words in step.command)
    return step


def missing_lines(shown, output):
    """Those that the output lacks, or has in another order. Columns may have any width."""
    rest = iter(" ".join(line.split()) for line in output.splitlines())
    for index, line in enumerate(shown):
        pattern = ".*".join(map(re.escape, " ".join(line.split()).split("…")))
        if line != "…" and not any(re.fullmatch(pattern, printed) for printed in rest):
            return shown[index:]
    return []


def without_times(lines):
    return [re.sub(r"[\d.]+ ms|[\d.]+%|(?<=on cpu ).*", "…", line) for line in lines]


def statements(file, name):
    """A rule's pattern, but for the names of its values and the spelling of its numbers."""
    rule = re.search(rf"^fusion {name}(\(.*?^}})", Path(file).read_text(), re.DOTALL | re.MULTILINE)
    values = list(dict.fromkeys(re.findall(r"%\w+", rule[1])))
    body = rule[1].partition("{")[2]
    body = re.sub(r"%\w+", lambda value: f"%{values.index(value[0])}", body)
    return re.sub(r"\de-\d+", lambda number: str(float(number[0])), body).split()


@pytest.fixture(scope="module")
def checkout(tmp_path_factory, mxc):
    """Stands in for a built checkout, so that the real one stays clean."""
    root = tmp_path_factory.mktemp("checkout")
    (root / "build/bin").mkdir(parents=True)
    (root / "build/bin/mxc").symlink_to(mxc("--version").args[0])
    for name in ("api", "examples"):
        (root / name).symlink_to(ROOT / name)
    return root


@pytest.fixture(scope="module")
def steps(checkout, tmp_path_factory):
    """The page's commands, after they have run in one shell."""
    steps = read_steps()
    logs = tmp_path_factory.mktemp("logs")
    script = "".join(
        f'{{ {step.command}\n}} >"$1/{index}.out" 2>"$1/{index}.err"; echo $?\n'
        for index, step in enumerate(steps)
    )
    cache = (ROOT / "build/CMakeCache.txt").read_text()
    environment = os.environ | {
        "CXX": re.search(r"^CMAKE_CXX_COMPILER:\w+=(.+)$", cache, re.MULTILINE)[1],
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    statuses = subprocess.check_output(
        ["bash", "-c", script, "bash", logs], cwd=checkout, env=environment, text=True
    )
    for index, (step, status) in enumerate(zip(steps, statuses.split(), strict=True)):
        step.status = int(status)
        step.output = (logs / f"{index}.out").read_text()
        step.errors = (logs / f"{index}.err").read_text()
    return steps


@pytest.fixture
def folder(checkout, steps, monkeypatch):
    """Goes to where the reader is at the end of the page."""
    monkeypatch.chdir(checkout / "build/tutorial")


def test_the_files_on_the_page_are_those_that_run():
    shown = {
        (PAGE.parent / re.findall(r"\]\((.+?)\)", before)[-1]).resolve(): text
        for before, language, text in BLOCKS
        if language not in ("sh", "text")
    }
    files = (ROOT / "examples/tutorial").resolve().glob("grn.*")
    assert shown == {file: file.read_text() for file in files}
    assert len(shown) == 2


def test_each_command_ends_as_the_page_says(steps):
    for step in steps:
        expected = 1 if step.command.endswith("# Exits with 1") else 0
        assert step.status == expected, f"{step.command}\n{step.output}{step.errors}"


def test_each_command_prints_what_the_page_shows(steps):
    for step in steps:
        if step not in (the(steps, SUGGEST), the(steps, COMPARE)):
            assert missing_lines(step.shown, step.output) == [], f"{step.command}\n{step.output}"


def test_suggest_finds_the_fusion_and_writes_its_rule(mxc, steps, folder):
    header, first, *_, ops, _ = without_times(the(steps, SUGGEST).shown)
    assert missing_lines([header], the(steps, SUGGEST).output) == []

    # A busy machine can disturb a profile, one on several threads above all. Any rank will do.
    for _ in range(5):
        table = mxc("suggest", "convnext.mxir", "--threads=1", "-o", "again.mxrules").stdout
        if not missing_lines([first, ops], table):
            break
    assert missing_lines([first, ops], table) == [], table
    assert statements("again.mxrules", first.split()[-1]) == statements("grn.mxrules", "grn")


def test_the_loose_rule_passes_on_the_model(mxc, folder):
    done = mxc("verify", "convnext.mxir", "--rules=loose.mxrules", "--plugin=libgrn.so")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "warning" not in done.stderr, done.stderr  # As for a rule that never fires.


def test_the_kernel_saves_the_launches_that_the_page_shows(steps):
    step = the(steps, COMPARE)
    pipelines = without_times(step.shown[: step.shown.index("…")])
    assert missing_lines(pipelines, step.output) == [], step.output
    with_kernel, without = map(int, re.findall(r"in (\d+) launches", step.output))
    assert with_kernel < without


def test_the_graph_and_the_trace_show_the_kernel(folder):
    assert "tutorial.grn" in Path("grn.html").read_text()
    events = json.loads(Path("grn.json").read_text())["traceEvents"]
    assert any(event["name"] == "tutorial.grn" for event in events)
