"""Reads and changes ELF files, with the tools of the environment that runs this."""

import re
import sys
import tempfile
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from tools.package.errors import PackageError, output_of


@cache
def _tool(name: str) -> Path:
    folder = Path(sys.prefix, "bin")
    for path in [folder / name, *folder.glob(f"*-conda-linux-gnu-{name}")]:
        if path.exists():
            return path
    raise PackageError(f"{folder} has no {name}")


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def needed(path: Path) -> list[str]:
    return output_of(_tool("patchelf"), "--print-needed", path).split()


def defined_symbols(path: Path) -> set[str]:
    table = output_of(_tool("nm"), "--dynamic", "--defined-only", "--format=posix", path)
    rows = [line.split() for line in table.splitlines()]
    # The absolute ones are the names of versions.
    return {row[0].partition("@")[0] for row in rows if row[1] != "A"}


def needed_versions(path: Path) -> dict[str, set[str]]:
    """Such as {"libc.so.6": {"GLIBC_2.34"}}."""
    references = output_of(_tool("objdump"), "-p", path).partition("Version References:")[2]
    parts = re.split(r"required from (\S+):", references)[1:]
    return {
        library: {line.split()[-1] for line in versions.strip().splitlines()}
        for library, versions in zip(parts[::2], parts[1::2], strict=True)
    }


def strip(source: Path, target: Path) -> None:
    output_of(_tool("strip"), "--strip-unneeded", "-o", target, source)


def relink(
    path: Path,
    *,
    soname: str | None,
    libraries: Mapping[str, str],
    symbols: Mapping[str, str],
    search: Iterable[str],
) -> None:
    """Renames the file, the libraries that it needs, and the symbols that it defines or uses."""
    options = ["--set-rpath", ":".join(search), *(["--set-soname", soname] if soname else [])]
    for old, new in libraries.items():
        options += ["--replace-needed", old, new]
    with tempfile.NamedTemporaryFile("w") as table:
        table.writelines(f"{old} {new}\n" for old, new in symbols.items())
        table.flush()
        output_of(_tool("patchelf"), *options, "--rename-dynamic-symbols", table.name, path)
