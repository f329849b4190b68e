"""Times mxc against ONNX Runtime, OpenVINO and PyTorch, and prints Markdown tables."""

import argparse
import functools
import sys
from collections.abc import Callable
from pathlib import Path

from tools.bench import by_model
from tools.bench.options import add_shared_options, positive
from tools.bench.scorecard import driver


def _parse_command() -> Callable[[], list[str]]:
    """What the command line asks for. It returns what failed."""
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "--rounds", type=positive, default=5, metavar="N", help="default %(default)s"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every figure here")
    add_shared_options(parser)
    driver.add_options(parser)
    by_model.add_options(parser)
    options = parser.parse_args()
    for path in (options.json, options.svg):
        if path and not path.parent.is_dir():
            parser.error(f"{path.parent} is not a folder")
    try:
        if not by_model.is_asked_for(options):
            return functools.partial(driver.run, driver.open_scorecard(options), options)
        if driver.is_asked_for(options):
            parser.error("the options for the table of targets do not go with those for models")
        by_model.complete_options(options)
    except ValueError as error:
        parser.error(str(error))
    return functools.partial(by_model.run, options)


def main() -> int:
    failures = _parse_command()()
    for failure in failures:
        print(f"error: {failure}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
