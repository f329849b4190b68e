"""Does one task and writes its outcome, or describes this Python."""

import argparse
import json
import sys
from pathlib import Path

from tools.bench.command import Mxc
from tools.bench.engine import EngineError, Precision
from tools.gpu_check import programs
from tools.gpu_check.results import Outcome, Status, write_json
from tools.gpu_check.worker import exports
from tools.gpu_check.worker.benchmark import time_model
from tools.gpu_check.worker.correctness import check_model
from tools.gpu_check.worker.libraries import describe


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("verb", choices=("describe", "check", "time"))
    for name in ("model", "precision", "provider"):
        parser.add_argument(name, nargs="?")
    parser.add_argument("--outcome", type=Path)
    parser.add_argument("--rehearse", action="store_true")
    return parser.parse_args()


def _do_task(options: argparse.Namespace) -> Outcome:
    mxc = Mxc(programs.MXC)
    try:
        export = exports.fetch(options.model, rehearsal=options.rehearse)
    except ImportError as error:
        return Outcome(Status.NOT_RUN, f"the model cannot be made here: {error}")
    try:
        if options.verb == "check":
            return check_model(mxc, export, options.precision)
        precision = Precision(options.precision)
        return time_model(mxc, export, precision, options.provider, rehearsal=options.rehearse)
    except EngineError as error:
        return Outcome(Status.FAILED, str(error).strip())


def main() -> int:
    options = _parse_options()
    if options.verb == "describe":
        print(json.dumps(describe()))
    else:
        write_json(options.outcome, _do_task(options).to_json())
    return 0


if __name__ == "__main__":
    sys.exit(main())
