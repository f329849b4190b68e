"""Makes installed binaries independent of the conda environment that built them and runs this.

Their libraries go to lib/mxc, under private names. So do the libraries' symbols, since the loader
binds a symbol to the process's first definition, whatever file it is in: a host's older libstdc++,
OpenMP or protobuf would otherwise take the place of parts of ours.
"""

import argparse
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from tools.package import elf
from tools.package.conda import Environment
from tools.package.errors import PackageError

LIBRARIES = Path("lib/mxc")
LICENCES = Path("share/licenses/mxc")

# glibc, and the unwinder that it loads itself: a process must have only one.
_SYSTEM = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|util|gcc_s))\.so\.\d+")
_CUBLAS = re.compile(r"libcublasLt\.so\.(\d+)")


class Bundler:
    def __init__(self, environment: Environment, root: Path) -> None:
        self._environment = environment
        self._root = root
        self._tag = f"mxc{environment.digest[:6]}"
        self._needs: dict[str, list[str]] = {}
        self._symbols: dict[str, set[str]] = {}

    def bundle(self, binaries: Iterable[Path]) -> None:
        for binary in binaries:
            self._relink(binary, soname=None)
        (self._root / LIBRARIES).mkdir(parents=True, exist_ok=True)
        for name in list(self._needs):
            self._copy(name)

    def add_licences(self, compiled_in: Iterable[str]) -> None:
        """Those of the libraries that have been bundled, and of these packages."""
        owners = {self._environment.owner(self._source(name)).name for name in self._needs}
        for name in owners.union(compiled_in):
            package = self._environment.package(name)
            self._environment.copy_licence(package, self._root / LICENCES / name)

    def _source(self, name: str) -> Path:
        folder = self._environment.prefix / "lib"
        # Graphviz's layout plug-in, which mxc links as a library, has a folder of its own.
        for path in (folder / name, folder / "graphviz" / name):
            if path.exists():
                return path
        raise PackageError(f"the library {name} is neither glibc's nor in {folder}")

    def _private(self, name: str) -> str:
        return name.replace(".so", f"-{self._tag}.so", 1)

    def _closure(self, names: list[str]) -> set[str]:
        found: set[str] = set()
        pending = list(names)
        while pending:
            name = pending.pop()
            if name in found or _SYSTEM.fullmatch(name) or _CUBLAS.fullmatch(name):
                continue
            found.add(name)
            if name not in self._needs:
                self._needs[name] = elf.needed(self._source(name))
                self._symbols[name] = elf.defined_symbols(self._source(name))
            pending += self._needs[name]
        return found

    def _copy(self, name: str) -> None:
        target = self._root / LIBRARIES / self._private(name)
        if target.exists():  # From another component. The name tells that it is the same.
            return
        partial = target.with_name(f".{target.name}.partial")
        elf.strip(self._source(name), partial)
        self._relink(partial, soname=name)
        partial.rename(target)

    def _relink(self, path: Path, soname: str | None) -> None:
        needed = elf.needed(path)
        bundled = self._closure([soname] if soname else needed)
        way = os.path.relpath(self._root / LIBRARIES, path.parent)
        search = ["$ORIGIN" if way == "." else f"$ORIGIN/{way}"]
        for cublas in filter(None, map(_CUBLAS.fullmatch, needed)):
            # Where pip puts NVIDIA's package, beside the wheel.
            search += [f"$ORIGIN/../../nvidia/{it}/lib" for it in (f"cu{cublas[1]}", "cublas")]
        elf.relink(
            path,
            soname=soname and self._private(soname),
            libraries={name: self._private(name) for name in needed if name in bundled},
            symbols={it: f"{it}.{self._tag}" for name in bundled for it in self._symbols[name]},
            search=search,
        )
        self._forget_prefix(path)

    def _forget_prefix(self, path: Path) -> None:
        """It is in the messages of headers' assertions, and is where OpenSSL looks for plug-ins."""
        prefix = os.fsencode(self._environment.prefix)
        contents = path.read_bytes()
        if prefix in contents:
            nowhere = b"/dev/null".ljust(len(prefix), b"/")[: len(prefix)]
            path.write_bytes(contents.replace(prefix, nowhere))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiled-in", required=True, help="packages, with commas between")
    parser.add_argument("root", type=Path)
    parser.add_argument("binaries", nargs="+", type=Path, help="relative to the root")
    options = parser.parse_args()
    try:
        bundler = Bundler(Environment(Path(sys.prefix)), options.root)
        bundler.bundle(options.root / path for path in options.binaries)
        # Licences come from the package manager's cache, which a mere build must not need.
        if "MXC_INSTALL_FOR_BUILD" not in os.environ:
            bundler.add_licences(options.compiled_in.split(","))
    except (PackageError, OSError) as error:
        sys.exit(f"cannot bundle mxc's libraries: {error}")


if __name__ == "__main__":
    main()
