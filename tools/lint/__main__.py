"""Checks the sources with clang-format, ruff, mypy and clang-tidy, and the project's own checks."""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from tools.lint import definitions, layering, links
from tools.lint.sources import CPP_SUFFIXES, UNIT_SUFFIXES, find_files
from tools.lint.tidy import Outcome, Tidy, tidy_command

ROOT = Path.cwd()  # `./dev` starts it in the checkout.


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="files or folders; default all"
    )
    parser.add_argument(
        "--tidy-seconds",
        type=float,
        metavar="N",
        help="stop clang-tidy after N seconds, and say how many files remain; it skips files that "
        "passed before, and takes the most recently changed first",
    )
    parser.add_argument("--format", action="store_true", help="only rewrite the sources in format")
    options = parser.parse_args()
    for path in options.paths:
        if not (path.exists() and path.resolve().is_relative_to(ROOT.resolve())):
            parser.error(f"{path} is not in the checkout")
    return options


def _select(paths: list[Path], *suffixes: str) -> list[Path]:
    return [
        file
        for file in find_files(ROOT, *suffixes)
        if not paths or any((ROOT / file).resolve().is_relative_to(p.resolve()) for p in paths)
    ]


def _passes(command: list[str], files: list[Path]) -> bool:
    return not files or subprocess.run([*command, *files], cwd=ROOT).returncode == 0


def _rewrite(cpp: list[Path], python: list[Path]) -> dict[str, bool]:
    sort_imports = ["ruff", "check", "--quiet", "--no-cache", "--select", "I", "--fix"]
    return {
        "clang-format": _passes(["clang-format", "-i"], cpp),
        "ruff check": _passes(sort_imports, python),
        "ruff format": _passes(["ruff", "format", "--quiet", "--no-cache"], python),
    }


def _finds_none(faults: Iterable[str]) -> bool:
    found = list(faults)
    for fault in found:
        print(fault, flush=True)
    return not found


def _check_tidy(cpp: list[Path], cache: Path, seconds: float | None) -> bool:
    tidy = Tidy(ROOT, ROOT / "build", cache / "clang-tidy", tidy_command(ROOT / "build"))
    counts = tidy.check([file for file in cpp if file.suffix in UNIT_SUFFIXES], seconds)
    print(
        f"clang-tidy: {counts[Outcome.CACHED]} files passed before, "
        f"{counts[Outcome.PASSED]} passed now, {counts[Outcome.FAILED]} failed, "
        f"{counts[Outcome.REMAINING]} remain unchecked"
    )
    return counts[Outcome.FAILED] == 0


def _check(
    cpp: list[Path], python: list[Path], pages: list[Path], seconds: float | None
) -> dict[str, bool]:
    cache = Path(os.environ.get("MXC_CACHE") or Path.home() / ".cache/mxc")
    typed = [file for file in python if file.parts[0] in ("python", "tools")]
    return {
        "clang-format": _passes(["clang-format", "--dry-run", "--Werror"], cpp),
        "ruff check": _passes(["ruff", "check", "--quiet", "--no-cache"], python),
        "ruff format": _passes(["ruff", "format", "--quiet", "--no-cache", "--diff"], python),
        "mypy": _passes(["mypy", "--no-error-summary", f"--cache-dir={cache / 'mypy'}"], typed),
        "layering": _finds_none(layering.violations(ROOT, cpp)),
        "definitions": _finds_none(definitions.clashes(ROOT, cpp)),
        "links": _finds_none(links.broken(ROOT, pages)),
        "clang-tidy": _check_tidy(cpp, cache, seconds),
    }


def main() -> int:
    options = _parse_options()
    cpp, python = _select(options.paths, *CPP_SUFFIXES), _select(options.paths, ".py", ".pyi")
    if options.format:
        results = _rewrite(cpp, python)
    else:
        results = _check(cpp, python, _select(options.paths, ".md"), options.tidy_seconds)
    failed = [name for name, passed in results.items() if not passed]
    if failed:
        print(f"lint: failed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
