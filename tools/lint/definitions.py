"""Finds C++ types that two files define under one name.

The linker silently keeps one copy of their inline members, such as the destructor.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

# These rely on the project's format, in which nothing in a namespace is indented.
_NAMESPACE = re.compile(r"(?:inline )?namespace ?([\w:]*) ?\{$")
_NAMESPACE_END = "}  // namespace"
_TYPE = re.compile(
    r"(?:struct|class|union|enum class|enum) (?:alignas\(\w+\) )?([\w:]+)(?: final)?(?: :[^;]*| )\{"
)


def _types(text: str) -> Iterator[tuple[int, str]]:
    """The line and the full name of each type that other files could see."""
    namespaces: list[str] = []
    for number, line in enumerate(text.splitlines(), start=1):
        if opened := _NAMESPACE.match(line):
            namespaces.append(opened[1])
        elif line.startswith(_NAMESPACE_END):
            namespaces = namespaces[:-1]
        elif (defined := _TYPE.match(line)) and all(namespaces):
            yield number, "::".join([*namespaces, defined[1]])


def clashes(root: Path, files: Iterable[Path]) -> Iterator[str]:
    homes: dict[str, Path] = {}
    for file in files:
        for line, name in _types((root / file).read_text(encoding="utf-8")):
            if (home := homes.setdefault(name, file)) != file:
                yield f"{file}:{line}: {name} is defined in {home} too"
