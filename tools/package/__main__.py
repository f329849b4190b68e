"""Makes the runtime archive, the tools archive and the wheel from a finished build."""

import argparse
import os
import platform
import re
import signal
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.package.archive import write_archive
from tools.package.errors import PackageError, output_of
from tools.package.wheel import write_wheel

_COMPONENTS = ("runtime", "tools", "python")


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev package", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: build")
    parser.add_argument("--output", type=Path, default=Path("dist"), help="default: dist")
    parser.add_argument("--only", choices=_COMPONENTS, help="make one package")
    return parser.parse_args()


def _setting(build: Path, name: str) -> str:
    cache = (build / "CMakeCache.txt").read_text(encoding="utf-8")
    found = re.search(rf"^{name}:\w+=(.+)$", cache, re.MULTILINE)
    if not found:
        raise PackageError(f"{build} is configured without {name}")
    return found[1]


def _make(build: Path, component: str, folder: Path) -> Path:
    tree = folder / component
    cmake, version = _setting(build, "CMAKE_COMMAND"), _setting(build, "CMAKE_PROJECT_VERSION")
    output_of(cmake, "--install", build, "--strip", "--component", component, "--prefix", tree)
    if not tree.exists():
        raise PackageError(f"{build} has no component {component}")
    if component == "python":
        return write_wheel(tree / "python/mxc", folder, version)
    return write_archive(tree, folder, f"mxc-{component}-{version}-linux-{platform.machine()}")


def _make_all(build: Path, components: tuple[str, ...], output: Path) -> None:
    _setting(build, "MXC_BUNDLE_FROM")
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=output) as folder:
        with ThreadPoolExecutor(len(components)) as pool:
            made = list(pool.map(lambda it: _make(build, it, Path(folder).resolve()), components))
        for path in made:
            with path.open("rb") as file:
                os.fsync(file.fileno())
        for path in made:
            final = path.replace(output / path.name)
            print(f"{final}  {final.stat().st_size / 1e6:.1f} MB")


def main() -> None:
    options = _parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _make_all(options.build, (options.only,) if options.only else _COMPONENTS, options.output)
    except (PackageError, OSError) as error:
        sys.exit(f"package: {error}")
    except KeyboardInterrupt:
        sys.exit("package: interrupted")


if __name__ == "__main__":
    main()
