"""Checks that each folder includes only the folders below it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tools.lint.sources import includes

# What each layer may include besides itself. Each front end and back end is a layer of its own.
_MAY_INCLUDE = {
    "ir": set[str](),
    "frontends": {"ir"},
    "passes": {"ir"},
    "runtime": {"ir"},
    "kernels": {"ir", "runtime"},
    "plugin": {"ir", "runtime", "kernels"},
    "api": {"ir", "runtime", "kernels", "plugin"},
    "compiler": {"ir", "frontends", "passes", "runtime", "kernels", "plugin"},
    "python": {"ir", "frontends", "passes", "runtime", "compiler"},
}
_FAMILIES = {"frontends", "kernels"}
# What the members of a family share.
_COMMON = {"frontends": Path("frontends/common")}
_UNRESTRICTED = {"tools", "test", "examples"}


def _layer(file: Path) -> Path:
    return Path(*file.parts[: 2 if file.parts[0] in _FAMILIES else 1])


def _is_allowed(file: Path, header: Path) -> bool:
    top = file.parts[0]
    return (
        top in _UNRESTRICTED
        or _layer(header) in {_layer(file), _COMMON.get(top)}
        or header.parts[0] in _MAY_INCLUDE.get(top, set())
    )


def _exists(path: Path) -> bool:
    """CMake makes a header from its template, NAME.in."""
    return path.is_file() or path.with_name(f"{path.name}.in").is_file()


def violations(root: Path, files: Iterable[Path]) -> Iterator[str]:
    for file in files:
        for line, header in includes(root, file):
            if ".." in header.parts or not _exists(root / header):
                yield f"{file}:{line}: {header} is no path from the project's root"
            elif not _is_allowed(file, header):
                yield f"{file}:{line}: {_layer(file)}/ may not include {header}"
