"""The project's source files, and which of them include which."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

UNIT_SUFFIXES = (".c", ".cc", ".cu")
CPP_SUFFIXES = (*UNIT_SUFFIXES, ".h", ".hpp", ".cuh")

_PROJECT_INCLUDE = re.compile(r'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)


def _git(root: Path, *arguments: str) -> list[str]:
    command = ["git", "-c", "core.quotePath=false", *arguments]
    return subprocess.check_output(command, cwd=root, text=True).splitlines()


def find_files(root: Path, *suffixes: str) -> list[Path]:
    """The files that git tracks or would track, relative to `root`."""
    names = _git(root, "ls-files", "--cached", "--others", "--exclude-standard")
    return sorted(Path(n) for n in set(names) if n.endswith(suffixes) and (root / n).is_file())


def change_ranks(root: Path) -> dict[Path, int]:
    """0 for a file with uncommitted changes, and more the longer ago a file last changed.

    The history decides, since all files of a fresh clone have the same age.
    """
    uncommitted = _git(root, "ls-files", "--modified", "--others", "--exclude-standard")
    ranks = dict.fromkeys(map(Path, uncommitted), 0)
    for rank, name in enumerate(_git(root, "log", "--name-only", "--format="), start=1):
        ranks.setdefault(Path(name), rank)
    return ranks


def includes(root: Path, file: Path) -> Iterator[tuple[int, Path]]:
    """The line and the path of each `#include "..."`."""
    text = (root / file).read_text(encoding="utf-8")
    for match in _PROJECT_INCLUDE.finditer(text):
        yield text.count("\n", 0, match.start(1)) + 1, Path(match[1])


def with_headers(root: Path, file: Path) -> set[Path]:
    """`file`, and the project's headers that it includes, directly or not."""
    found, pending = {file}, [file]
    while pending:
        for _, header in includes(root, pending.pop()):
            if header not in found and (root / header).is_file():
                found.add(header)
                pending.append(header)
    return found
