"""Fuzzes mxc's parsers under AddressSanitizer and UndefinedBehaviorSanitizer.

The corpus, the findings and a record of all runs are kept in $MXC_CACHE/fuzz.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from tools.fuzz.fuzzer import Fuzzer
from tools.fuzz.torch_seeds import write_torch_seeds

_FORMATS = ("mxc", "mxir", "mxrules", "npz", "onnx", "pt2")
_ROOT = Path(__file__).parents[2]


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument(
        "formats", nargs="*", choices=_FORMATS, metavar="FORMAT", help="%(choices)s; default all"
    )
    parser.add_argument(
        "--minutes",
        type=float,
        default=15,
        metavar="N",
        help="processor time for each format; with 0, earlier findings are only tried again",
    )
    return parser.parse_args()


def _build(*command: str) -> None:
    subprocess.run([_ROOT / "dev", *command], check=True)


def _write_seeds(cache: Path, formats: list[str]) -> None:
    _build("build", "write_seeds")
    subprocess.run([_ROOT / "build/test/bin/write_seeds", cache / "fuzz"], check=True)
    if "pt2" in formats:
        exports = cache / "models/aten"
        if not exports.exists():
            _build("build", "mxc")
            _build("python", "-m", "pytest", "test/aten")
        write_torch_seeds(exports, cache / "fuzz/pt2/seeds")


def main() -> int:
    options = _parse_options()
    formats = list(options.formats or _FORMATS)
    cache = Path(os.environ["MXC_CACHE"]).resolve()
    _write_seeds(cache, formats)
    _build("sanitize", "--build", *(f"fuzz_{name}" for name in formats))
    status = 0
    for name in formats:
        fuzzer = Fuzzer(_ROOT / f"build/sanitize/test/bin/fuzz_{name}", cache / "fuzz" / name)
        print(f"fuzzing {name}", file=sys.stderr)
        fuzzer.run_for(options.minutes * 60)
        record, findings = fuzzer.record(), fuzzer.findings()
        print(
            f"{name}: {record.seconds / 60:.1f} minutes in all, {record.executions:,} executions, "
            f"{record.edges:,} edges, {len(findings)} kinds of finding",
            flush=True,
        )
        for path, fault in findings.items():
            print(f"  {fault}\n    {fuzzer.program} {path}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
